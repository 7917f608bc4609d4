"""A moment of a real cluster in the simulator's own arrays, so that any scheduler can answer it."""

from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._core.engine import Engine
from sched_sim._core.events import end_stage
from sched_sim._core.jobs.estimates import remember_arrival
from sched_sim._core.jobs.stages import count_unstarted_parent, refresh
from sched_sim._core.rows import JobRow, Meta
from sched_sim._core.state import State, Status
from sched_sim._processes.executors import Executors
from sched_sim._scheduling.adapters import CompiledScheduler, PythonAdapter, adapter_of
from sched_sim._scheduling.scheduler import Scheduler
from sched_sim._scheduling.views import JobView, Viewer
from workloads import Job, JobSequence, Workload
from workloads.limits import MAX_SECONDS

_ARRIVALS_SO_FAR = ("seen_jobs", "seen_work", "seen_path", "seen_later_work", "seen_time")
_ARRIVAL_TIMES = ("first_arrival", "last_arrival")
_MOST_JOBS_KNOWN = 20_000


@dataclass(frozen=True)
class LiveJob:
    """`ended` counts each stage's tasks. The parents of a `submitted` stage must have ended."""

    number: int
    job: Job
    ended: Sequence[int]
    submitted: Sequence[bool]


class Grant(NamedTuple):
    number: int
    position: int
    slots: int


class Mirror:
    """Each moment starts with all slots free, and with the tasks that run yet to be started.

    So what the scheduler hands out is the allocation that it aims at, however tasks end.
    """

    def __init__(self, scheduler: Scheduler, move_delay_s: float = 0.0) -> None:
        self._scheduler, self._move_delay_s = scheduler, move_delay_s
        self._past = Meta()  # what schedulers know of the jobs that have arrived
        self._known: OrderedDict[int, None] = OrderedDict()
        scheduler.reset(np.random.default_rng(0))

    def hand_out(self, live: Sequence[LiveJob], slots: int, now_s: float) -> list[Grant]:
        """Return the stages that get slots, first served first. `live` is in order of arrival."""
        engine = self._engine(live, slots, now_s)
        state, viewer = engine.state, _LiveViewer(engine, live)
        if isinstance(self._scheduler, CompiledScheduler):  # its memory is of the last arrays
            adapter = adapter_of(self._scheduler, viewer, np.random.default_rng(0))
        else:
            adapter = PythonAdapter(self._scheduler, viewer)
        adapter.drive(engine.now() + 1)
        executors = (state.executors[number] for number in range(slots))
        counts = Counter(each.stage for each in executors if each.status != Status.IDLE)
        stages = ((viewer.stage(slot), count) for slot, count in counts.items())
        return [Grant(stage.job.number, stage.position, count) for stage, count in stages]

    def _engine(self, live: Sequence[LiveJob], slots: int, now_s: float) -> Engine:
        workload = Workload([_held_back(each) for each in live], executors=slots)
        cluster = Cluster(move_delay_s=self._move_delay_s, reclaim=True).resolved(workload)
        sequence = JobSequence(workload, np.arange(len(live)), np.zeros(len(live)))
        engine = Engine(sequence, cluster, seed=0, task_log=False)
        Executors(engine).resize(0, slots)
        state = engine.state
        for index, each in enumerate(live):
            _move_clock(engine, each.job.arrival_s or 0)
            engine.admit(index, index)
            row = state.jobs[state.meta.job_slots - 1]
            self._note_arrival(each.number, row)
            for position, ended in enumerate(each.ended):
                if ended:
                    _skip_tasks(state, row.first_stage + position, ended)
        _move_clock(engine, now_s)
        state.meta.now = engine.now()
        state.meta.pending_delays = 0  # they only hold back stages that Spark has not submitted
        for name in (*_ARRIVALS_SO_FAR, *_ARRIVAL_TIMES):
            setattr(state.meta, name, getattr(self._past, name))
        return engine

    def _note_arrival(self, number: int, row: JobRow) -> None:
        if number not in self._known:
            self._known[number] = None
            self._past.now = max(row.arrival, self._past.now)
            remember_arrival(self._past, row)
            if len(self._known) > _MOST_JOBS_KNOWN:
                self._known.popitem(last=False)


class _LiveViewer(Viewer):
    """Shows the jobs under their own numbers, which have no bound and so cannot index arrays."""

    def __init__(self, engine: Engine, live: Sequence[LiveJob]) -> None:
        super().__init__(engine)
        self._live = live
        self._shown: dict[int, JobView] = {}

    def job(self, slot: int) -> JobView:
        if slot not in self._shown:
            view = self._shown[slot] = super().job(slot)
            view.number = self._live[view.number].number
        return self._shown[slot]


def _held_back(live: LiveJob) -> Job:
    """A stage that has not been submitted is one whose driver still takes its time."""
    stages = [
        stage if is_submitted or ended == stage.tasks else replace(stage, delay_s=MAX_SECONDS)
        for stage, ended, is_submitted in zip(
            live.job.stages, live.ended, live.submitted, strict=True
        )
    ]
    return replace(live.job, stages=stages)


def _move_clock(engine: Engine, time_s: float) -> None:
    if time_s > engine.env.now:
        engine.env.run(until=time_s)


def _skip_tasks(s: State, slot: int, count: int) -> None:
    stage = s.stages[slot]
    job = s.jobs[stage.job]
    stage.started = stage.ended = stage.issued = count
    job.unfinished_tasks -= count
    job.remaining_work -= count * stage.duration
    job.unstarted_work -= count * stage.duration
    refresh(s, slot)
    if count == stage.tasks:
        count_unstarted_parent(s, stage, -1)
        end_stage(s, slot)
