"""Running a scenario on clusters of other sizes."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from statistics import fmean

import numpy as np

from experiments._sizing.answer import Limit, Scaling, Trial
from experiments._sizing.targets import Target
from experiments._statistics import backlog_grows
from sched_sim import Autoscaler, Cluster, Result, Scenario, Scheduler
from sched_sim._internal import peak_counts
from workloads import InputError, Poisson

_CLOCK_S = 1e-6


def resized(
    cluster: Cluster, minimum: int | None, maximum: int, step: int, scaling: Scaling
) -> Cluster:
    """Sizes count executors of `step` slots. An autoscaled cluster starts with at least one."""
    if minimum is None:
        return cluster.model_copy(update={"executors": maximum * step, "autoscaler": None})
    autoscaler = Autoscaler(
        minimum=minimum * step, maximum=maximum * step, step=step, **scaling.model_dump()
    )
    update = {"executors": max(minimum, 1) * step, "autoscaler": autoscaler}
    return cluster.model_copy(update=update)


class Trials:
    """Every cluster meets the same jobs and the same luck.

    `present` is the scenario's own size in whole executors, which relative targets refer to.
    """

    def __init__(
        self,
        scenario: Scenario,
        scheduler: Scheduler,
        sequences: Sequence[int],
        targets: Sequence[Target],
        step: int,
        scaling: Scaling,
    ) -> None:
        self._scenario, self._scheduler, self._sequences = scenario, scheduler, sequences
        self._targets, self._step, self._scaling = targets, step, scaling
        self._chosen = [self._jobs_of(target) for target in targets]
        own = scenario.cluster.autoscaler
        minimum = own.minimum // step if own else None
        maximum = -(-sum(peak_counts(scenario.cluster)) // step)
        results = self._run(minimum, maximum)
        self.limits = tuple(
            Limit(name=target.name, limit_s=target.limit * (value_s if target.is_relative else 1))
            for target, value_s in zip(targets, self._values_s(results), strict=True)
        )
        self.present = self._judged(minimum, maximum, results)

    def run(self, minimum: int | None, maximum: int) -> Trial:
        return self._judged(minimum, maximum, self._run(minimum, maximum))

    def _jobs_of(self, target: Target) -> list[np.ndarray]:
        jobs = self._scenario.workload.jobs
        is_covered = np.array([target.covers(job) for job in jobs])
        if target.selector and not is_covered.any():
            raise InputError(f"--target: {target.selector.why_none(jobs)}")
        picks = [self._scenario.sequence(number).picks for number in self._sequences]
        if not is_covered[np.concatenate(picks)].any():
            raise InputError(f"--target: no job with {target.selector} is drawn; add --sequences")
        return [np.flatnonzero(is_covered[own]) for own in picks]

    def _run(self, minimum: int | None, maximum: int) -> list[Result]:
        cluster = resized(self._scenario.cluster, minimum, maximum, self._step, self._scaling)
        scenario = replace(self._scenario, cluster=cluster)
        return [scenario.run(deepcopy(self._scheduler), number) for number in self._sequences]

    def _values_s(self, results: Sequence[Result]) -> list[float]:
        pairs = zip(self._targets, self._chosen, strict=True)
        return [target.measure(results, chosen) for target, chosen in pairs]

    def _judged(self, minimum: int | None, maximum: int, results: Sequence[Result]) -> Trial:
        values_s = self._values_s(results)
        is_stream = isinstance(self._scenario.arrivals, Poisson)
        grows = is_stream and backlog_grows([(each.arrival_s, each.end_s) for each in results])
        pairs = zip(values_s, self.limits, strict=True)
        held = fmean(result.provisioned_core_hours for result in results)
        price = self._scenario.cluster.price_per_core_hour
        return Trial(
            minimum=minimum,
            maximum=maximum,
            values_s=tuple(values_s),
            provisioned_core_hours=held,
            busy_core_hours=fmean(result.busy_core_hours for result in results),
            cost=None if price is None else price * held,
            backlog_grows=grows,
            meets=not grows and all(value_s < t.limit_s + _CLOCK_S for value_s, t in pairs),
        )
