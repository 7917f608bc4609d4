"""Running a scenario on clusters of other sizes, and billing them."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from experiments._compare.outcome import job_rows
from experiments._sizing.answer import Billing, Limit, Scaling, Trial
from experiments._sizing.targets import Question, Target
from experiments._statistics import backlog_grows
from experiments._systems.apart import Part, parts_of
from experiments._systems.lookup import system_of
from sched_sim import Autoscaler, Cluster, Result, Scenario, Scheduler
from sched_sim.runs import peak_counts
from workloads import InputError, Poisson
from workloads.edit.selectors import label_of

_CLOCK_S = 1e-6
_HOUR_S = 3600
_USUAL_FIGURES = ("mean", "p95", "max", "wall")


def resized(
    cluster: Cluster, minimum: int | None, maximum: int, step: int, scaling: Scaling
) -> Cluster:
    """Sizes count units of `step` slots. An autoscaled cluster starts with at least 1."""
    if minimum is None:
        return cluster.model_copy(update={"executors": maximum * step, "autoscaler": None})
    autoscaler = Autoscaler(
        minimum=minimum * step, maximum=maximum * step, step=step, **scaling.model_dump()
    )
    update = {"executors": max(minimum, 1) * step, "autoscaler": autoscaler}
    return cluster.model_copy(update=update)


class Trials:
    """Every cluster meets the same jobs and the same luck, and each part gets one of its own.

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
        self._step, self._scaling = step, scaling
        self._billing, self._system = billing, system_of(scenario.workload)
        self._first_start_up_s = scaling.start_up_s if question.is_start_up_given else 0
        self._parts, self._targets = parts_of(scenario), question.targets
        is_one_job = all(len(part.sequence(sequences[0])) == 1 for part, _ in self._parts)
        figures = ["wall"] if is_one_job else _USUAL_FIGURES
        self._usual = [Target(statistic, False, 1, True, None) for statistic in figures]
        self._chosen = {t: self._jobs_of(t) for t in (*self._targets, *self._usual)}
        own = scenario.cluster.autoscaler
        minimum = own.minimum // step if own else None
        maximum = -(-max(sum(peak_counts(part.cluster)) for part, _ in self._parts) // step)
        results = self._run(self._parts if as_logged else self._resized(minimum, maximum))
        self.limits = tuple(self._limit(target, results) for target in self._targets)
        self._own_limits_s = {
            target: [
                _limit_s(target, value_s) for value_s in self._values_by_part_s(target, results)
            ]
            for target in self._targets
        }
        present = self._judged(minimum, maximum, results)
        self.present = present.model_copy(update={"is_as_logged": as_logged})

    def run(self, minimum: int | None, maximum: int) -> Trial:
        return self._judged(minimum, maximum, self._run(self._resized(minimum, maximum)))

    def results_of(self, trial: Trial) -> list[Result]:
        """Run it again, with task logs."""
        parts = self._parts if trial.is_as_logged else self._resized(trial.minimum, trial.maximum)
        return self._run(parts, task_log=True)

    def _resized(self, minimum: int | None, maximum: int) -> list[Part]:
        parts, steady = [], {"classes": self._scenario.cluster.classes, "capacity": ()}
        for part, scheduler in self._parts:
            cluster = part.cluster.model_copy(update=steady)
            cluster = resized(cluster, minimum, maximum, self._step, self._scaling)
            workload = self._system.on_slots(part.workload, maximum * self._step)
            parts.append(Part(replace(part, workload=workload, cluster=cluster), scheduler))
        return parts

    def _jobs_of(self, target: Target) -> list[np.ndarray]:
        """Return the numbers of the jobs that count, for each result of `_run`."""
        workload = self._scenario.workload
        if target.selector and not any(map(target.selector.matches, workload.jobs)):
            raise InputError(f"--target: {target.selector.why_none(workload.jobs)}")
        if not any(map(target.covers, workload.jobs)):
            raise InputError(f"--target deadline: {workload.name} states none for these jobs")
        chosen = []
        for part, _ in self._parts:
            is_covered = np.array([target.covers(job) for job in part.workload.jobs])
            chosen += [np.flatnonzero(is_covered[part.sequence(k).picks]) for k in self._sequences]
        if not any(map(len, chosen)):
            raise InputError(f"--target: no job with a {target.name} is drawn; add --sequences")
        return chosen

    def _run(self, parts: Sequence[Part], task_log: bool = False) -> list[Result]:
        return [
            part.run(deepcopy(own or self._scheduler), number, task_log=task_log)
            for part, own in parts
            for number in self._sequences
        ]

    def _value_s(self, target: Target, results: Sequence[Result]) -> float:
        return target.measure(results, self._chosen[target])

    def _values_by_part_s(self, target: Target, results: Sequence[Result]) -> list[float]:
        """A part without a job that counts has 0."""
        count, chosen = len(self._sequences), self._chosen[target]
        parts = [slice(first, first + count) for first in range(0, len(results), count)]
        return [
            target.measure(results[own], chosen[own]) if any(map(len, chosen[own])) else 0
            for own in parts
        ]

    def _limit(self, target: Target, present: Sequence[Result]) -> Limit:
        share = target.limit if target.is_relative and len(self._parts) > 1 else None
        limit_s = _limit_s(target, self._value_s(target, present))
        return Limit(name=target.name, limit_s=limit_s, share=share)

    def _judged(self, minimum: int | None, maximum: int, results: Sequence[Result]) -> Trial:
        values_s = [self._value_s(target, results) for target in self._targets]
        is_stream = isinstance(self._scenario.arrivals, Poisson)
        grows = is_stream and backlog_grows([*map(job_rows, results)], maximum * self._step)
        by_part = [
            np.less(self._values_by_part_s(target, results), np.add(limits_s, _CLOCK_S))
            for target, limits_s in ((t, self._own_limits_s[t]) for t in self._targets)
        ]
        meets = not grows and all(
            value_s < limit.limit_s + _CLOCK_S and (limit.share is None or each.all())
            for value_s, limit, each in zip(values_s, self.limits, by_part, strict=True)
        )
        cores = np.array([result.cluster.cores_per_slot or 1 for result in results])
        slot_s = [(*self._bill_s(result), result.busy_s.sum()) for result in results]
        held, start_up, busy = (cores @ slot_s / _HOUR_S / len(self._sequences)).tolist()
        late_s = np.fmax.reduce(np.concatenate([result.tardiness_s for result in results]))
        price = self._scenario.cluster.price_per_core_hour
        return Trial(
            minimum=minimum,
            maximum=maximum,
            values_s=tuple(values_s),
            others_s={target.name: self._value_s(target, results) for target in self._usual},
            provisioned_core_hours=held + start_up,
            start_up_core_hours=start_up,
            busy_core_hours=busy,
            cost=None if price is None else price * (held + start_up),
            backlog_grows=grows,
            meets=meets,
            lateness_s=None if np.isnan(late_s) else float(late_s),
            runs_met=int(np.all(by_part, axis=0).sum()),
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


def _limit_s(target: Target, present_s: float) -> float:
    return target.limit * present_s if target.is_relative else target.limit
