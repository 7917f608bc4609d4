"""Which clusters to try. Sizes are in the system's unit.

Neither cost nor time need be monotonic in the size, so a coarse grid comes first, and then the
gaps around the cheapest cluster are halved until its neighbours have been tried.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import ceil

from experiments._sizing.answer import Limit, Trial
from workloads import Workload

Size = tuple[int | None, int]  # an autoscaler's minimum, or None, and the maximum

MOST_SLOTS = 100_000
_GROWTH = 2**0.5
_HOPELESS = 4.0  # times a limit; smaller clusters take ever longer to simulate
_FEWEST_LARGER = 3  # sizes above the first that meets the targets, for the plot
_EVERY_COUNT_UP_TO = 16
_STALLED_STEPS = 4
_AUTOSCALED_MINIMUMS = (0, 0.25, 0.5, 0.75)  # as shares of the cheapest fixed size
_AUTOSCALED_MAXIMUMS = (1, 1.4, 2, 4)


def cheapest(trials: Iterable[Trial]) -> Trial | None:
    """Of equally cheap ones, the simplest and then the smallest."""
    return min(
        (trial for trial in trials if trial.meets),
        key=lambda t: (float(f"{t.provisioned_core_hours:.9g}"), t.minimum is not None, t.maximum),
        default=None,
    )


def smallest(trials: Iterable[Trial]) -> Trial | None:
    return min((trial for trial in trials if trial.meets), key=lambda t: t.maximum, default=None)


def largest_gang(workload: Workload) -> int:
    """No cluster with fewer task slots can run the workload."""
    return max(stage.gang for job in workload.jobs for stage in job.stages)


class Search:
    def __init__(
        self,
        run: Callable[[int | None, int], Trial],
        limits: Sequence[Limit],
        least: int,
        most: int,
    ) -> None:
        self._run, self._limits, self._least, self.most = run, limits, least, most
        self._tried: dict[Size, Trial] = {}

    def trials(self, kind: str | None = None) -> list[Trial]:
        found = (trial for trial in self._tried.values() if kind in (None, trial.kind))
        return sorted(found, key=lambda t: (t.minimum is not None, t.minimum, t.maximum))

    def fixed(self, start: int) -> None:
        size = start = min(max(start, self._least), self.most)
        while not self._is_hopeless(self._try(None, size)) and size > self._least:
            size = max(int(size / _GROWTH), self._least)
        size, stalled = start, 0
        while size < self.most and stalled < _STALLED_STEPS and not self._has_enough_larger():
            before, size = self._try(None, size), min(ceil(size * _GROWTH), self.most)
            pairs = zip(self._try(None, size).values_s, before.values_s, strict=True)
            stalled = 0 if any(now < 0.999 * then for now, then in pairs) else stalled + 1
        self._refine("fixed")

    def fewest(self, present: int) -> None:
        """Try more and more until they are as fast as the most, and then find the fewest that meet
        the targets."""
        size, fastest = self._least, self._try(None, self.most)
        self._try(None, min(max(present, size), self.most))
        while not self._try(None, size).is_as_fast_as(fastest):
            size = size + 1 if size < _EVERY_COUNT_UP_TO else ceil(size * _GROWTH)
            size = min(size, self.most)
        while (best := smallest(self.trials())) and best.maximum > self._least:
            below = max(trial.maximum for trial in self.trials() if trial.maximum < best.maximum)
            if below + 1 == best.maximum:
                break
            self._try(None, (below + best.maximum) // 2)

    def autoscaled(self) -> None:
        """An autoscaler is hardly faster than a fixed cluster of its maximum, so start there."""
        if fixed := cheapest(self.trials("fixed")):
            for low in _AUTOSCALED_MINIMUMS:
                for high in _AUTOSCALED_MAXIMUMS:
                    self._try(int(low * fixed.maximum), min(ceil(high * fixed.maximum), self.most))
            self._try(fixed.maximum - 1, min(2 * fixed.maximum, self.most))
            self._refine("autoscaled")

    def _try(self, minimum: int | None, maximum: int) -> Trial:
        if (minimum, maximum) not in self._tried:
            self._tried[minimum, maximum] = self._run(minimum, maximum)
        return self._tried[minimum, maximum]

    def _is_hopeless(self, trial: Trial) -> bool:
        pairs = zip(trial.values_s, self._limits, strict=True)
        return any(value_s > _HOPELESS * target.limit_s for value_s, target in pairs)

    def _has_enough_larger(self) -> bool:
        return sum(trial.meets for trial in self.trials("fixed")) > _FEWEST_LARGER

    def _refine(self, kind: str) -> None:
        while best := cheapest(self.trials(kind)):
            untried = [size for size in self._around(best) if size not in self._tried]
            if not untried:
                return
            for size in untried:
                self._try(*size)

    def _around(self, best: Trial) -> Iterator[Size]:
        low, high = best.minimum, best.maximum
        in_line = [maximum for minimum, maximum in self._tried if minimum == low]
        for maximum in _halfway(high, in_line, max((low or 0) + 1, self._least), self.most):
            yield low, maximum
        if low is not None:
            in_line = [a for a, b in self._tried if b == high and a is not None]
            yield from ((minimum, high) for minimum in _halfway(low, in_line, 0, high - 1))


def _halfway(value: int, tried: Sequence[int], least: int, most: int) -> list[int]:
    """Return the middles between the value and what has been tried next to it on each side."""
    below = max((other for other in tried if other < value), default=least - 1)
    above = min((other for other in tried if other > value), default=min(2 * value + 2, most + 1))
    return [
        middle for middle in ((below + value + 1) // 2, (value + above) // 2) if middle != value
    ]
