"""The limits to raise until the targets are met, and those that could be lower."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from math import ceil

import numpy as np

from experiments._airflow.fullness import Fullness, capacities_of, with_capacities
from experiments._airflow.words import PARALLELISM
from experiments._sizing.targets import Target
from sched_sim import Scenario, Scheduler
from sched_sim.runs import MAX_EXECUTORS
from workloads import InputError

Sizes = dict[str, int]

_CLOCK_S = 1e-6
_MOST_CANDIDATES = 8
_MOST_STEPS = 40
_USUAL_TRIALS = 20


class LimitSearch:
    def __init__(
        self,
        scenario: Scenario,
        scheduler: Scheduler,
        sequences: Sequence[int],
        targets: Sequence[Target],
        progress: Callable[[float], None],
    ) -> None:
        self._scenario, self._scheduler, self._sequences = scenario, scheduler, sequences
        self._targets, self._progress = targets, progress
        self._tried: dict[tuple[int, ...], tuple[float, ...]] = {}
        self._chosen = [self._jobs_of(target) for target in targets]
        self.present = capacities_of(scenario)
        self.least = dict.fromkeys(self.present, 1)
        for job in scenario.workload.jobs:
            for stage in job.stages:
                for name, amount in stage.holds.items():
                    self.least[name] = max(self.least.get(name, 1), amount)
        self.limits_s = tuple(
            target.limit * (value_s if target.is_relative else 1)
            for target, value_s in zip(targets, self.values_s(self.present), strict=True)
        )
        # With no limit in the way, this much of each is held.
        self.unhindered = self._peaks(self._without_limits())

    def _jobs_of(self, target: Target) -> list[np.ndarray]:
        jobs = self._scenario.workload.jobs
        is_covered = np.array([target.covers(job) for job in jobs])
        if not is_covered.any():
            why = target.selector.why_none(jobs) if target.selector else "no run has a deadline"
            raise InputError(f"--target: {why}")
        sequences = map(self._scenario.sequence, self._sequences)
        chosen = [np.flatnonzero(is_covered[sequence.picks]) for sequence in sequences]
        if not any(map(len, chosen)):
            raise InputError(f"--target: no job with {target.selector} is drawn; add --sequences")
        return chosen

    def _without_limits(self) -> Sizes:
        tasks = sum(job.tasks for job in self._scenario.workload.jobs)
        sizes = {name: min(tasks * least, MAX_EXECUTORS) for name, least in self.least.items()}
        return {name: max(sizes[name], size) for name, size in self.present.items()}

    def _peaks(self, sizes: Sizes) -> Sizes:
        scenario, peaks = with_capacities(self._scenario, sizes), dict(self.least)
        for sequence in self._sequences:
            result = scenario.run(deepcopy(self._scheduler), sequence, task_log=True)
            for name, peak in Fullness(result).peaks.items():
                peaks[name] = max(peaks[name], peak)
        return peaks

    def values_s(self, sizes: Mapping[str, int]) -> tuple[float, ...]:
        if (key := tuple(sizes[name] for name in self.present)) not in self._tried:
            self._progress(len(self._tried) / (len(self._tried) + _USUAL_TRIALS))
            scenario = with_capacities(self._scenario, sizes)
            results = [scenario.run(deepcopy(self._scheduler), k) for k in self._sequences]
            pairs = zip(self._targets, self._chosen, strict=True)
            self._tried[key] = tuple(target.measure(results, chosen) for target, chosen in pairs)
        return self._tried[key]

    def _miss(self, sizes: Sizes) -> float:
        pairs = zip(self.values_s(sizes), self.limits_s, strict=True)
        return sum(
            max(value_s - limit_s - _CLOCK_S, 0) / (limit_s or 1) for value_s, limit_s in pairs
        )

    def meets(self, sizes: Sizes) -> bool:
        return self._miss(sizes) == 0

    def widest(self) -> Sizes:
        return {name: max(size, self.unhindered[name]) for name, size in self.present.items()}

    def raised(self) -> Sizes | None:
        """Raise the limit that helps most until the targets are met, then take back what can go."""
        sizes, widest = dict(self.present), self.widest()
        for _ in range(_MOST_STEPS):
            if self.meets(sizes):
                break
            peaks = self._peaks(sizes)
            full = [n for n, size in sizes.items() if peaks[n] + self.least[n] > size]
            full = sorted(full, key=lambda name: sizes[name] / widest[name])[:_MOST_CANDIDATES]
            steps = [
                sizes | {name: ceil(1.3 * sizes[name]) + self.least[name] - 1} for name in full
            ]
            best = min(steps, key=self._miss, default=sizes)
            if self._miss(best) >= self._miss(sizes):  # as when two limits must rise together
                break
            sizes = best
        if not self.meets(sizes):
            sizes = widest
        if not self.meets(sizes):
            return None
        for name in sorted(sizes, key=lambda name: sizes[name] / self.present[name]):
            sizes = self._least_of(name, sizes, self.present[name])
        return sizes

    def lowered(self) -> Sizes:
        """Pools guard what is scarce, and parallelism costs workers. A DAG's limits are free."""
        sizes = dict(self.present)
        pools = [name for name in sizes if name.startswith("pool:") and name != "pool:default_pool"]
        for name in (*sorted(pools, key=lambda name: -sizes[name]), PARALLELISM):
            sizes = self._least_of(name, sizes, self.least[name])
        return sizes

    def _least_of(self, name: str, sizes: Sizes, low: int) -> Sizes:
        """Halve the gap between a size that meets the targets and one that may not."""
        high = sizes[name]
        if low < high and self.meets(sizes | {name: low}):
            high = low
        while low + 1 < high:
            middle = (low + high) // 2
            if self.meets(sizes | {name: middle}):
                high = middle
            else:
                low = middle
        return sizes | {name: high}
