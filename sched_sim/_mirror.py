"""A moment of a real cluster in the simulator's own arrays, so that any scheduler can answer it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._core.events import _end_stage, advance
from sched_sim._core.jobs.admission import admit
from sched_sim._core.jobs.stages import count_unstarted_parent, refresh
from sched_sim._core.pools import PoolTable
from sched_sim._core.state import State, Stop
from sched_sim._core.storage import Storage
from sched_sim._jit.kernels import compiled_once, kernel
from sched_sim._processes.executors import Fleet
from sched_sim._scheduling.columns import Lens
from sched_sim._scheduling.scheduler import Scheduler, submit_answer
from sched_sim._scheduling.views import View
from workloads import Job, Workload
from workloads._internal import MAX_SECONDS, MICROSECONDS, pack


@dataclass(frozen=True)
class LiveJob:
    """`ended` counts each stage's tasks. Only `submitted` stages, whose parents have ended, may run."""

    number: int
    job: Job
    ended: Sequence[int]
    submitted: Sequence[bool]


@kernel
def skip_tasks(s: State, slot: int, count: int) -> None:
    stage = s.stages[slot]
    job = s.jobs[stage.job]
    stage.started = stage.ended = stage.issued = count
    job.unfinished_tasks -= count
    job.remaining_work -= count * stage.duration
    job.unstarted_work -= count * stage.duration
    refresh(s, slot)
    if count == stage.tasks:
        count_unstarted_parent(s, stage, -1)
        _end_stage(s, slot)


class Mirror:
    def __init__(self, scheduler: Scheduler, move_delay_s: float = 0.0) -> None:
        self._scheduler = scheduler
        self._move_delay_s = move_delay_s

    def hand_out(self, live, slots: int, now_s: float):
        jobs = [
            replace(
                each.job,
                stages=[
                    replace(
                        stage, delay_s=0.0 if is_submitted or ended == stage.tasks else MAX_SECONDS
                    )
                    for stage, ended, is_submitted in zip(
                        each.job.stages, each.ended, each.submitted
                    )
                ],
            )
            for each in live
        ]
        cluster = Cluster(executors=slots, move_delay_s=self._move_delay_s, reclaim=True).resolved(
            Workload(jobs)
        )
        storage = Storage(cluster, pack(jobs), 0, False)
        now = round(now_s * MICROSECONDS)
        pools = PoolTable(storage, ())
        Fleet(storage, lambda: 0).resize(0, slots)
        for index, each in enumerate(live):
            pool = pools.row_of(each.job)
            storage.reserve_for_job(index, index)
            compiled_once(admit)(
                storage.state, round(each.job.arrival_s * MICROSECONDS), index, index, pool
            )
            first = int(storage.state.jobs[index + 1]["first_stage"])
            for position, ended in enumerate(each.ended):
                if ended:
                    compiled_once(skip_tasks)(storage.state, first + position, ended)
        storage.meta["now"] = now
        lens = Lens(storage, jobs)
        self._scheduler.reset(np.random.default_rng(0))
        chosen = {}
        stop = compiled_once(advance)(storage.state, now + 1)
        while stop == Stop.DECISION:
            view = View(lens, cluster.classes)
            order = self._scheduler.decide(view)
            stop = submit_answer(view, order, now + 1, type(self._scheduler).__name__)
            if order:
                chosen[order.stage] = None
        return [
            (live[s.job.number].number, s.position, s.tasks - s.ended_tasks - s.unclaimed_tasks)
            for s in chosen
        ]
