"""Running a scenario on clusters of other sizes, and billing them."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from math import fsum

import numpy as np

from experiments._compare.outcome import job_rows
from experiments._sizing.answer import Billing, Limit, Scaling, Trial
from experiments._sizing.targets import Question, Target
from experiments._statistics import backlog_grows
from experiments._systems.lookup import system_of
from experiments._systems.recorded_cluster import as_recorded
from sched_sim import Autoscaler, Cluster, Result, Scenario, Scheduler
from sched_sim.runs import peak_counts
from workloads import InputError, Poisson
from workloads.edit.edits import by_application
from workloads.edit.selectors import label_of

_CLOCK_S = 1e-6
_HOUR_S = 3600
_USUAL_FIGURES = ("mean", "p95", "max", "wall")


def resized(
    cluster: Cluster, minimum: int | None, maximum: int, step: int, scaling: Scaling
) -> Cluster:
    """Sizes count Spark executors of `step` slots. An autoscaled cluster starts with at least 1."""
    if minimum is None:
        return cluster.model_copy(update={"executors": maximum * step, "autoscaler": None})
    autoscaler = Autoscaler(
        minimum=minimum * step, maximum=maximum * step, step=step, **scaling.model_dump()
    )
    update = {"executors": max(minimum, 1) * step, "autoscaler": autoscaler}
    return cluster.model_copy(update=update)


class Trials:
    """Every cluster meets the same jobs and the same luck.

    `present` is what relative targets refer to: the executors of the logs if `as_logged`, and else
    the scenario's own size. Executors that an autoscaler adds are billed from their request, and
    those that are there at the start for their start-up too, if the user has given one.
    """

    def __init__(
        self,
        scenario: Scenario,
        scheduler: Scheduler,
        sequences: Sequence[int],
        question: Question,
        step: int,
        scaling: Scaling,
        billing: Billing,
        as_logged: bool,
    ) -> None:
        self._scenario, self._scheduler, self._sequences = scenario, scheduler, sequences
        targets = question.targets
        self._targets, self._step, self._scaling = targets, step, scaling
        self._billing, self._system = billing, system_of(scenario.workload)
        self._first_start_up_s = scaling.start_up_s if question.is_start_up_given else 0
        self._parts = _applications(scenario) if billing == "separate" else [scenario]
        self._usual = [Target(statistic, False, 1, True, None) for statistic in _USUAL_FIGURES]
        self._chosen = [self._jobs_of(target) for target in (*targets, *self._usual)]
        own, held_s = scenario.cluster.autoscaler, None
        minimum = own.minimum // step if own else None
        maximum = -(-sum(peak_counts(scenario.cluster)) // step)
        if as_logged:
            parts, held_s = zip(*map(_as_logged, self._parts), strict=True)
            maximum = -(-max(sum(peak_counts(part.cluster)) for part in parts) // step)
        results = self._run(parts if as_logged else self._resized(minimum, maximum))
        values_s = self._values_s(results)
        self.limits = tuple(
            Limit(name=target.name, limit_s=target.limit * (value_s if target.is_relative else 1))
            for target, value_s in zip(targets, values_s, strict=False)
        )
        self.present = self._judged(minimum, maximum, results, held_s)

    def run(self, minimum: int | None, maximum: int) -> Trial:
        return self._judged(minimum, maximum, self._run(self._resized(minimum, maximum)))

    def _resized(self, minimum: int | None, maximum: int) -> list[Scenario]:
        cluster = resized(self._scenario.cluster, minimum, maximum, self._step, self._scaling)
        on_slots, slots = self._system.on_slots, maximum * self._step
        return [
            replace(p, workload=on_slots(p.workload, slots), cluster=cluster) for p in self._parts
        ]

    def _jobs_of(self, target: Target) -> list[np.ndarray]:
        """Return the numbers of the jobs that count, for each result of `_run`."""
        jobs = self._scenario.workload.jobs
        if target.selector and not any(map(target.covers, jobs)):
            raise InputError(f"--target: {target.selector.why_none(jobs)}")
        chosen = []
        for part in self._parts:
            is_covered = np.array([target.covers(job) for job in part.workload.jobs])
            chosen += [np.flatnonzero(is_covered[part.sequence(k).picks]) for k in self._sequences]
        if not any(map(len, chosen)):
            raise InputError(f"--target: no job with {target.selector} is drawn; add --sequences")
        return chosen

    def _run(self, parts: Sequence[Scenario]) -> list[Result]:
        return [part.run(deepcopy(self._scheduler), k) for part in parts for k in self._sequences]

    def _values_s(self, results: Sequence[Result]) -> list[float]:
        pairs = zip((*self._targets, *self._usual), self._chosen, strict=True)
        return [target.measure(results, chosen) for target, chosen in pairs]

    def _judged(
        self,
        minimum: int | None,
        maximum: int,
        results: Sequence[Result],
        logged_slot_s: Sequence[float] | None = None,
    ) -> Trial:
        values_s, count = self._values_s(results), len(self._targets)
        is_stream = isinstance(self._scenario.arrivals, Poisson)
        grows = is_stream and backlog_grows([*map(job_rows, results)], maximum * self._step)
        cluster, sequences = self._scenario.cluster, len(self._sequences)
        hours = (cluster.cores_per_slot or 1) / _HOUR_S / sequences
        held_s, start_up_s = np.sum([self._bill_s(result) for result in results], axis=0).tolist()
        if logged_slot_s is not None:
            held_s = fsum(logged_slot_s) * sequences
        held, price = (held_s + start_up_s) * hours, cluster.price_per_core_hour
        pairs = zip(values_s, self.limits, strict=False)
        return Trial(
            minimum=minimum,
            maximum=maximum,
            values_s=tuple(values_s[:count]),
            others_s={t.name: s for t, s in zip(self._usual, values_s[count:], strict=True)},
            provisioned_core_hours=held,
            start_up_core_hours=start_up_s * hours,
            busy_core_hours=fsum(float(result.busy_s.sum()) for result in results) * hours,
            cost=None if price is None else price * held,
            backlog_grows=grows,
            meets=not grows and all(value_s < t.limit_s + _CLOCK_S for value_s, t in pairs),
            is_as_logged=logged_slot_s is not None,
        )

    def _bill_s(self, result: Result) -> tuple[float, float]:
        """Return the slot-seconds that the cluster was held for, and those of its start-up."""
        times_s, sizes = result.capacity["at_s"], result.capacity["executors"]
        scaler = result.cluster.autoscaler
        added = np.diff(sizes).clip(0)[times_s[1:] <= result.end_s.max()].sum()
        start_up_s = added * (scaler.start_up_s if scaler else self._first_start_up_s)
        starts_s, ends_s = _periods_s(result, self._billing == "shared")
        at_starts = sizes[np.searchsorted(times_s, starts_s, "right") - 1].sum()
        edges_s = np.append(times_s, max(times_s[-1], ends_s[-1]) + 1)
        so_far_s = np.append(0, np.cumsum(np.diff(edges_s) * sizes))
        between_s = np.interp(starts_s[1:], edges_s, so_far_s)
        between_s -= np.interp(ends_s[:-1], edges_s, so_far_s)
        held_s = result.provisioned_s - between_s.sum()
        return float(held_s), float(start_up_s + at_starts * self._first_start_up_s)


def _periods_s(result: Result, are_apart: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and ends of the periods in which some application runs."""
    names = [label_of(job, "application") if are_apart else "" for job in result.jobs]
    codes = np.unique(names, return_inverse=True)[1]
    starts_s, ends_s = np.full(codes.max() + 1, np.inf), np.zeros(codes.max() + 1)
    np.minimum.at(starts_s, codes, result.arrival_s)
    np.maximum.at(ends_s, codes, result.end_s)
    order = np.argsort(starts_s)
    starts_s, ends_s = starts_s[order], np.maximum.accumulate(ends_s[order])
    is_gap = starts_s[1:] > ends_s[:-1]
    return starts_s[np.append(True, is_gap)], ends_s[np.append(is_gap, True)]


def _applications(scenario: Scenario) -> list[Scenario]:
    workload = scenario.workload
    known = {application.name: (application,) for application in workload.applications}
    return [
        replace(scenario, workload=replace(workload, jobs=jobs, applications=known.get(name, ())))
        for name, jobs in by_application(workload).items()
    ]


def _as_logged(part: Scenario) -> tuple[Scenario, float]:
    """Return an application on the executors of its log, and the slot-seconds that those held."""
    (application,) = part.workload.applications
    logged, _, held_s = as_recorded(application, part.workload.jobs)
    update = {key: getattr(logged, key) for key in ("executors", "classes", "capacity")}
    held_s *= application.cores_per_slot / (part.cluster.cores_per_slot or 1)
    return replace(part, cluster=part.cluster.model_copy(update=update)), held_s
