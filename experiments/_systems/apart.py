"""Replays in which each recorded application, or each run of a pipeline, has its own cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from math import fsum
from typing import Any, NamedTuple

import numpy as np

from sched_sim import Result, Scenario, Scheduler
from sched_sim.runs import CAPACITY
from workloads import Workload
from workloads.edit.selectors import label_of


class Part(NamedTuple):
    """A `scheduler` of its own takes the place of the one that a run is given."""

    scenario: Scenario
    scheduler: Scheduler | None = None


@dataclass(frozen=True)
class Apart(Scenario):
    """Its parts run side by side from time 0, each just as it would alone.

    `replace` drops the parts, so a changed copy, such as one to train on, has one shared cluster.
    """

    parts: tuple[Part, ...] = field(default=(), init=False, repr=False)

    def run(self, scheduler: Any, sequence: int = 0, **options: Any) -> Result:
        if not self.parts:
            return super().run(scheduler, sequence, **options)
        results = [part.run(own or scheduler, sequence, **options) for part, own in self.parts]
        return _joined(self, results) if len(results) > 1 else results[0]


@dataclass(frozen=True, eq=False, repr=False)
class Joined(Result):
    """Executors are numbered through, and their time counts in slots of the whole's size."""

    parts: Sequence[Result] = ()


def with_parts(scenario: Scenario, parts: Iterable[Part]) -> Scenario:
    whole = Apart(**{each.name: getattr(scenario, each.name) for each in fields(Scenario)})
    object.__setattr__(whole, "parts", tuple(parts))
    return whole


def is_apart(scenario: Scenario) -> bool:
    return isinstance(scenario, Apart) and bool(scenario.parts)


def parts_of(scenario: Scenario) -> tuple[Part, ...]:
    """Any other scenario is its own only part."""
    return scenario.parts if isinstance(scenario, Apart) and scenario.parts else (Part(scenario),)


def results_of(result: Result) -> Sequence[Result]:
    return result.parts if isinstance(result, Joined) else [result]


def numbers_by_application(workload: Workload) -> list[np.ndarray]:
    """The places of each part's jobs in the whole, in the order of the parts."""
    numbers: dict[str, list[int]] = {}
    for number, job in enumerate(workload.jobs):
        numbers.setdefault(label_of(job, "application"), []).append(number)
    return [np.array(own) for own in numbers.values()]


def _joined(whole: Scenario, results: Sequence[Result]) -> Result:
    numbers = numbers_by_application(whole.workload)
    order = np.argsort(np.concatenate(numbers))
    cores = whole.cluster.cores_per_slot or 1
    sizes = [(result.cluster.cores_per_slot or 1) / cores for result in results]
    *firsts, executors = np.cumsum([0, *(len(result.executor_classes) for result in results)])

    def by_job(name: str) -> np.ndarray:
        return np.asarray(np.concatenate([getattr(result, name) for result in results])[order])

    def rows(name: str) -> np.ndarray | None:
        if getattr(results[0], name) is None:
            return None
        tables = [getattr(result, name).copy() for result in results]
        for table, own, first in zip(tables, numbers, firsts, strict=True):
            table["job"], table["executor"] = own[table["job"]], table["executor"] + first
        return np.concatenate(tables)

    def total(name: str) -> int:
        return sum(getattr(result, name) for result in results)

    jobs = [job for result in results for job in result.jobs]
    busy_s = np.concatenate([r.busy_s * size for r, size in zip(results, sizes, strict=True)])
    per_job = ("arrival_s", "start_s", "end_s", "work_s", "ideal_s", "tardiness_s")
    joined = {name: by_job(name) for name in per_job}
    joined_rows = {name: rows(name) for name in ("task_log", "transfers")}
    first = Joined(**{each.name: getattr(results[0], each.name) for each in fields(Result)})
    return replace(
        first,
        **joined | joined_rows,  # type: ignore[arg-type]
        jobs=tuple(jobs[place] for place in order),
        cluster=whole.cluster,
        busy_s=busy_s[order],
        tasks=total("tasks"),
        decisions=total("decisions"),
        lost_tasks=total("lost_tasks"),
        compute_time_s=total("compute_time_s"),
        signal_total=total("signal_total") if whole.cluster.signal else None,
        provisioned_s=fsum(r.provisioned_s * size for r, size in zip(results, sizes, strict=True)),
        fragmentation=None,
        executor_classes=np.zeros(executors, int),
        executor_machines=np.arange(executors),
        capacity=_capacity(results),
        parts=results,
    )


def _capacity(results: Sequence[Result]) -> np.ndarray:
    """A cluster goes when its application ends."""
    changes: dict[float, int] = {}
    for result in results:
        end_s, before = float(result.end_s.max()), 0
        for at_s, size in [*result.capacity[result.capacity["at_s"] < end_s].tolist(), (end_s, 0)]:
            changes[at_s] = changes.get(at_s, 0) + size - before
            before = size
    times_s = sorted(changes)
    sizes = np.cumsum([changes[at_s] for at_s in times_s]).tolist()
    return np.array(list(zip(times_s, sizes, strict=True)), CAPACITY)
