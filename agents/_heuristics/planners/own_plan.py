"""Running by a user's static plan."""

import heapq
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from pathlib import Path

import numpy as np

from sched_sim import JobView, Order, Scheduler, StageView, View, Wait
from workloads import InputError
from workloads.io.errors import located, quoted, unknown_name
from workloads.plans import PlanRow, read_plan


class OwnPlan(Scheduler):
    """Each executor runs its rows of the file in their order, each as soon as it can.

    Jobs and stages go by name or number, and executors by number or by their class's name. A stage
    has a row for each task, or one for all.
    """

    def __init__(self, file: str | Path) -> None:
        self._file = Path(str(file))
        self._rows: dict[str, list[PlanRow]] = defaultdict(list)
        for row in read_plan(self._file):
            self._rows[row.job].append(row)

    def reset(self, rng: np.random.Generator) -> None:
        self._lanes: dict[int, list[tuple[float, int, int, int, StageView]]] = defaultdict(list)
        self._unsent: Counter[StageView] = Counter()
        self._last: dict[int, StageView] = {}  # by executor
        self._known: set[JobView] = set()

    def decide(self, view: View) -> Order | Wait | None:
        jobs = view.jobs
        for job in jobs:
            if job not in self._known:
                with located(self._file):
                    self._admit(view, job)
        self._known = set(jobs)
        for executor in view.offered_executors:
            if stage := self._next_for(executor.number):
                self._last[executor.number] = stage
                return Order(stage, executor=executor.number)
        return Wait()  # even if nothing runs, since the planned executor may be under repair

    def _next_for(self, executor: int) -> StageView | None:
        last, lane = self._last.get(executor), self._lanes[executor]
        if last and last.job in self._known and last.unclaimed_tasks > self._unsent[last]:
            return last if last.is_open else None  # a task was lost, and runs again
        while lane and not (lane[0][-1].job in self._known and lane[0][-1].unclaimed_tasks):
            heapq.heappop(lane)  # others have joined its gang
        if not (lane and lane[0][-1].is_open and lane[0][-1].is_runnable):
            return None
        stage = heapq.heappop(lane)[-1]
        self._unsent[stage] -= 1
        if not self._unsent[stage]:
            del self._unsent[stage]
        return stage

    def _admit(self, view: View, job: JobView) -> None:
        rows = self._rows.get(job.name) or self._rows.get("")
        offset_s = job.arrival_s if rows else 0.0  # a plan by job number has the run's own times
        if not (rows := rows or self._rows.get(str(job.number))):
            raise InputError(f"has no row for {job!r}")
        stages = {str(stage.position): stage for stage in job.stages}
        stages |= {stage.name: stage for stage in job.stages if stage.name}
        planned = []
        for row in rows:
            with located(f"line {row.line}"):
                if row.stage not in stages:
                    raise InputError(unknown_name("stage", row.stage, stages))
                planned.append((row, stages[row.stage], _executor(view, stages[row.stage], row)))
        counts = _check(job, planned)
        for row, stage, executor in planned:
            for task in range(stage.tasks // counts[stage]):
                entry = offset_s + row.start_s, job.number, row.line, task, stage
                heapq.heappush(self._lanes[executor], entry)
                self._unsent[stage] += 1


def _executor(view: View, stage: StageView, row: PlanRow) -> int:
    firsts = list(accumulate((kind.count for kind in view.classes), initial=0))
    named = {kind.name: first for kind, first in zip(view.classes, firsts, strict=False)}
    number = named.get(row.executor, int(row.executor) if row.executor.isdecimal() else -1)
    if number < 0:
        raise InputError(unknown_name("executor", row.executor, filter(None, named)))
    if number >= firsts[-1]:
        raise InputError(f"there is no executor {number}: the cluster has {firsts[-1]}, from 0")
    if not stage.fits(int(np.searchsorted(firsts, number, "right")) - 1):
        raise InputError(f"executor {quoted(row.executor)} cannot run stage {quoted(row.stage)}")
    return number


def _check(job: JobView, planned: list[tuple[PlanRow, StageView, int]]) -> Counter[StageView]:
    """Return how many rows each stage has, if the plan covers the job and cannot lock up."""
    counts = Counter(stage for _, stage, _ in planned)
    waits: TopologicalSorter[PlanRow | StageView] = TopologicalSorter()
    for stage in job.stages:
        if counts[stage] not in (1, stage.tasks):
            label = quoted(stage.name or str(stage.position))
            rows = f"{counts[stage]} rows for the {stage.tasks} tasks of"
            raise InputError(
                f"has {rows if counts[stage] else 'no row for'} stage {label} of {job!r}"
            )
    latest: dict[int, PlanRow] = {}
    for row, stage, executor in planned:
        before = [latest[executor]] if executor in latest else []
        waits.add(row, *before, *(job.stages[parent] for parent in stage.parents))
        waits.add(stage, row)
        latest[executor] = row
    try:
        waits.prepare()
    except CycleError as error:
        lines = sorted({each.line for each in error.args[1] if isinstance(each, PlanRow)})
        where = ", ".join(map(str, lines[:10]))
        raise InputError(f"lines {where}: a stage comes before one that it needs") from None
    return counts
