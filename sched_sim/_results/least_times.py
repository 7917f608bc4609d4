"""The least that each job of a run can take, given its draws. No scheduler may see this."""

import math
from typing import Any

import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._core.draws import Wave, task_duration
from sched_sim._core.jobs.admission import _set_up_stage
from sched_sim._core.jobs.stages import child_slot
from sched_sim._core.state import Row, State, record
from sched_sim._core.storage import rows
from sched_sim._jit.kernels import compiled, inlined, kernel
from sched_sim._simulation import Simulation
from workloads import JobSequence
from workloads._internal import DurationKind

# In microseconds. Work is time on an executor of speed 1.
LEAST = record(
    "spec",
    """
    work
    path    # from the start of its first task to the end of its last
    lead    # the mean, over its work, of the time from doing it to the job's end
    """,
)
_SLOT = 1


def least_times(sequence: JobSequence, cluster: Cluster, seed: int) -> np.ndarray:
    """Return a LEAST row for each job of the run that `simulate` makes of these arguments."""
    simulation = Simulation(sequence, cluster, seed)
    storage = simulation._storage
    storage.reserve(jobs=_SLOT + 1, stages=int(storage.state.job_specs["stages"].max()))
    storage.state.classes["online"] = simulation.cluster._peak_counts()
    least = rows(len(sequence), LEAST)
    least["spec"] = sequence.picks
    compiled(_measure_jobs)(storage.state, least, cluster.failures is not None)
    return np.asarray(least)


@kernel
def _shortest(s: State, stage: Row, task: int, speed: float, may_rest: bool, most: int) -> int:
    """The task's least duration over the waves and levels that `most` executors can bring."""
    shortest = task_duration(s, stage, task, Wave.FRESH, speed)
    if stage.kind != DurationKind.PROFILE:
        return shortest
    for index in range(s.tables[stage.table]):
        level = s.jobs[_SLOT].executors = s.tables[stage.table + 1 + index]
        for wave in (Wave.FRESH, Wave.FIRST, Wave.REST):
            if may_rest or wave != Wave.REST:
                shortest = min(shortest, task_duration(s, stage, task, wave, speed))
        if level >= most:
            break
    return shortest


@inlined
def _measure_stage(s: State, stage: Row, tasks_may_rerun: bool) -> tuple[float, float, float]:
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
            if stage.fits >> kind & 1 and size.online and size.speed != speed:
                speed = size.speed
                s.jobs[_SLOT].executors = 1
                # Nobody can have stayed on the stage before its first task.
                time = _shortest(s, stage, task, speed, task > 0 or tasks_may_rerun, executors)
                task_work, task_time = min(task_work, time * speed), min(task_time, time)
        work += task_work
        busy += task_time
        longest = max(longest, task_time)
        moment += task_work * task_time / 2
    length = max(longest, busy / slots, work / capacity)
    return work, length, max(moment, work * work / (2 * capacity))


@kernel
def _measure_jobs(s: State, least: Any, tasks_may_rerun: bool) -> None:
    job = s.jobs[_SLOT]
    for number in range(len(least)):
        row = least[number]
        job.number, job.spec = number, row.spec
        spec = s.job_specs[row.spec]
        for rank in range(spec.stages - 1, -1, -1):
            position = s.stage_specs[spec.first_stage + rank].sorted_position
            _set_up_stage(s, _SLOT, position)
            stage = s.stages[position]
            tail = 0.0
            for index in range(stage.children):
                tail = max(tail, s.stages[child_slot(s, stage, index)].critical_path)
            work, length, moment = _measure_stage(s, stage, tasks_may_rerun)
            stage.critical_path = length + tail
            row.path = max(row.path, stage.critical_path)
            row.work += work
            row.lead += moment + work * tail
        row.lead = row.lead / row.work if row.work else row.path
