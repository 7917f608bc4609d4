"""The least that each job of a run can take, given its draws. No scheduler may see this."""

import math

import numpy as np

from sched_sim._cluster.cluster import Cluster, peak_counts
from sched_sim._core.draws import Wave, task_duration
from sched_sim._core.jobs.admission import set_up_stage
from sched_sim._core.jobs.packed import DurationKind
from sched_sim._core.jobs.stages import child_slot
from sched_sim._core.rows import StageRow
from sched_sim._core.state import HOLDS_PER_STAGE, State
from sched_sim._processes.run import Run
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Tables, array_of, record, rows
from workloads import JobSequence

_SLOT = 1  # of the one job that is measured at a time; the pool has slot 0


@record
class LeastTimes(Row):
    """In microseconds. Work is time on an executor of speed 1."""

    spec: int
    work: float
    path: float  # from the start of its first task to the end of its last
    lead: float  # the mean, over its work, of the time from doing it to the job's end


class _Jobs(Tables):
    least: Table[LeastTimes]


def least_times(sequence: JobSequence, cluster: Cluster, seed: int) -> np.ndarray:
    """Return a LeastTimes for each job of the run that `simulate` makes of these arguments."""
    engine = Run(sequence, cluster, seed).engine
    state, jobs = engine.state, _Jobs(least=rows(LeastTimes, len(sequence)))
    stages = int(array_of(state.job_specs)["stages"].max())
    state.reserve(jobs=_SLOT + 1, stages=stages)
    if len(state.limits):
        state.reserve(holds=stages * HOLDS_PER_STAGE)
    array_of(state.classes)["online"] = peak_counts(engine.cluster)
    least: np.ndarray = array_of(jobs.least)
    least["spec"] = sequence.picks
    engine.kernel(_measure_jobs, [_measure_jobs])(state, jobs, cluster.failures is not None)
    return least


@kernel
def _shortest(s: State, stage: StageRow, task: int, kind: int, may_rest: bool, most: int) -> int:
    """The task's least duration over the waves and levels that `most` executors can bring."""
    shortest = task_duration(s, stage, task, Wave.FRESH, kind)
    if stage.kind != DurationKind.PROFILE:
        return shortest
    for index in range(s.tables[stage.table]):
        level = s.jobs[_SLOT].executors = s.tables[stage.table + 1 + index]
        for wave in (Wave.FRESH, Wave.FIRST, Wave.REST):
            if may_rest or wave != Wave.REST:
                shortest = min(shortest, task_duration(s, stage, task, wave, kind))
        if level >= most:
            break
    return shortest


@inlined
def _measure_stage(s: State, stage: StageRow, tasks_may_rerun: bool) -> tuple[float, float, float]:
    """Return its work, its length, and the sum over its work of the time left to its end."""
    executors = slots = 0
    capacity = 0.0
    for kind in range(len(s.classes)):
        size = s.classes[kind]
        executors += size.online
        if stage.fits >> kind & 1:
            slots += size.online
            capacity += size.online * size.speed
    work = longest = busy = moment = 0.0
    for task in range(stage.tasks):
        task_work = task_time = math.inf
        speed = 0.0
        for kind in range(len(s.classes)):
            size = s.classes[kind]
            is_like_the_last = size.speed == speed and not stage.class_times
            if stage.fits >> kind & 1 and size.online and not is_like_the_last:
                speed = size.speed
                s.jobs[_SLOT].executors = 1
                # Nobody can have stayed on the stage before its first task.
                time = _shortest(s, stage, task, kind, task > 0 or tasks_may_rerun, executors)
                task_work, task_time = min(task_work, time * speed), min(task_time, time)
        work += task_work
        busy += task_time
        longest = max(longest, task_time)
        moment += task_work * task_time / 2
    length = max(longest, busy / slots, work / capacity)
    return work, length, max(moment, work * work / (2 * capacity))


@kernel
def _measure_jobs(s: State, jobs: _Jobs, tasks_may_rerun: bool) -> None:
    job = s.jobs[_SLOT]
    for number in range(len(jobs.least)):
        least = jobs.least[number]
        job.number, job.spec = number, least.spec
        spec = s.job_specs[least.spec]
        for rank in range(spec.stages - 1, -1, -1):
            position = s.stage_specs[spec.first_stage + rank].sorted_position
            set_up_stage(s, _SLOT, position)
            stage = s.stages[position]
            tail = 0.0
            for index in range(stage.children):
                tail = max(tail, s.stages[child_slot(s, stage, index)].critical_path)
            work, length, moment = _measure_stage(s, stage, tasks_may_rerun)
            stage.critical_path = length + tail
            least.path = max(least.path, stage.critical_path)
            least.work += work
            least.lead += moment + work * tail
        least.lead = least.lead / least.work if least.work else least.path
