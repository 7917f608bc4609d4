"""The cluster that applications ran on."""

import re
from collections import Counter
from contextlib import suppress

from workloads._model.recorded import RecordedCluster

_LOCAL_MASTER = re.compile(r"local(?:\[\s*([0-9]{1,5})\s*(?:,\s*[0-9]+\s*)?\])?")


class ExecutorHistory:
    """Follows one application's executors as they come and go, with their peak and timeline."""

    def __init__(self) -> None:
        self.master = ""
        self.task_cpus = 1.0
        self.added: set[str] = set()
        self.used: set[str] = set()
        self.slots = 0
        self.changes: list[tuple[int, int]] = []  # the time in ms, and the change in cores
        self._cores: dict[str, int] = {}
        self._sizes: Counter[int] = Counter()
        self._total = self._peak_total = 0
        self._peak_sizes: Counter[int] = Counter()

    def set_task_cpus(self, setting: str | float | None) -> None:
        with suppress(ValueError):
            if setting is not None and 0.001 <= float(setting) <= 100_000:
                self.task_cpus = float(setting)

    def add(self, executor: str, cores: int, at_ms: int) -> None:
        self.remove(executor, at_ms)
        self.added.add(executor)
        self._cores[executor] = cores
        self._sizes[cores] += 1
        self._total += cores
        self.slots += self._slots(cores)
        self.changes.append((at_ms, cores))
        if self._total > self._peak_total:
            self._peak_total, self._peak_sizes = self._total, +self._sizes

    def remove(self, executor: str, at_ms: int) -> None:
        if (cores := self._cores.pop(executor, None)) is not None:
            self._sizes[cores] -= 1
            self._total -= cores
            self.slots -= self._slots(cores)
            self.changes.append((at_ms, -cores))

    def timeline(self, first_ms: int, last_ms: int) -> list[tuple[int, int]]:
        """(time in ms, slots from then on), for the time from `first_ms` to before `last_ms`."""
        steps = {first_ms: 0}
        slots = 0
        for at_ms, cores in sorted(self.changes, key=lambda change: change[0]):
            if at_ms < last_ms:
                slots += self._slots(cores)
                steps[max(at_ms, first_ms)] = max(slots, 0)
        if any(steps.values()):
            return list(steps.items())
        # The log names no executors, or their times cannot be right.
        return [(first_ms, peak.slots)] if (peak := self.peak()) else []

    def _slots(self, cores: int) -> int:
        return int(cores / self.task_cpus)

    def peak(self) -> RecordedCluster | None:
        sizes = self._peak_sizes
        if not sizes and (local := _LOCAL_MASTER.fullmatch(self.master)):
            sizes = Counter([int(local[1] or 1)])
        slots = sum(count * self._slots(cores) for cores, count in sizes.items())
        if not slots:
            return None
        return RecordedCluster(sizes.total(), sizes.most_common(1)[0][0], slots)
