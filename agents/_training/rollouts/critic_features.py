"""The critic's features, sampled at even ticks of simulated time.

Only training reads them, so they may use what no scheduler knows: when running tasks will end.
"""

import math

import numpy as np

from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Table, Tables, array_of
from sched_sim.kernel_api import NEVER, JobRow, State, Status, Stop
from sched_sim.runs import Driver, Engine

VALUE_FEATURES = 36
_SIZE_BINS = 7
_FIRST_BIN = 29
_MOST_COMPARED = 64


@inlined
def _describe_job(s: State, job: JobRow, now: int, unit: float, x: Table[float]) -> float:
    """Add a job's terms, and return its remaining work as time on the whole cluster."""
    executors = max(s.meta.executors, 1)
    work = max(job.remaining_work, 0.0) / (executors * unit)
    path = 0.0
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        left = stage.duration * (stage.tasks - stage.ended) / unit
        if stage.ended < stage.tasks:
            path = max(path, stage.critical_path / unit)
            x[0] += 1
            x[1] += math.sqrt(left / executors)
        if stage.running:  # executors stay until the stage runs out of tasks
            x[2] += left / executors
    held = job.executors + job.incoming
    ideal = max(job.critical_path, job.work / executors, 1e-3 * unit) / unit
    age = (now - job.arrival) / unit
    x[3] += age
    x[4] += work
    x[5] += work * work
    x[6] += math.sqrt(work)
    x[7] += work * job.slowdown
    x[8] += work * executors / (held + 0.1 * executors)
    x[9] += held == 0
    x[10] += path
    x[11] = max(x[11], path)
    x[12] = max(x[12], work)
    x[13] += job.weight
    x[14] += job.weight * (work + path)
    x[15] += 1 / ideal
    x[16] += (work + path) / ideal
    x[17] += job.idle / executors
    x[18] += job.incoming / executors
    x[26] += age * (work + path)
    place = min(max(math.log(work + 1e-9) + 5, 0.0), _SIZE_BINS - 1.001)
    x[_FIRST_BIN + int(place)] += 1 - place % 1
    x[_FIRST_BIN + int(place) + 1] += place % 1
    return work


class _Samples(Tables):
    by_tick: Table[Table[float]]


@kernel
def _describe_state(s: State, samples: _Samples, tick: int, now: int, unit: float) -> None:
    meta, x = s.meta, samples.by_tick[tick]
    executors, jobs = max(meta.executors, 1), meta.active_jobs
    for index in range(jobs):
        work = _describe_job(s, s.jobs[s.job_lists[index].active], now, unit, x)
        # Served shortest first, the smaller of two jobs delays the larger.
        for other in range(max(index - _MOST_COMPARED, 0), index):
            other_work = s.jobs[s.job_lists[other].active].remaining_work / (executors * unit)
            x[19] += min(work, other_work)
    for number in range(len(s.executors)):
        executor = s.executors[number]
        if executor.status == Status.BUSY:
            estimate = s.stages[executor.stage].duration
            x[20] += (max(executor.due, now) - now - estimate) / (executors * unit)
        elif executor.status == Status.MOVING:
            x[21] += (executor.due - now) / (executors * unit)
    total = x[4]
    x[22] = total * total
    x[23] = math.sqrt(total)
    x[24] = total * jobs
    x[25] = jobs * jobs
    x[27] = (x[20] + x[21]) * jobs
    x[28] = (1 - meta.in_motion / executors) * jobs


class CriticSampler:
    """Wraps a driver, and samples the state at every tick on its way."""

    def __init__(self, engine: Engine, drive: Driver, tick: int, time_unit: float) -> None:
        self._state, self._drive, self._tick, self._unit = engine.state, drive, tick, time_unit
        self._describe = engine.kernel(_describe_state, [_describe_state])
        self._samples, self._count = _Samples(by_tick=np.zeros((64, VALUE_FEATURES))), 0

    def __call__(self, until: int) -> int:
        meta = self._state.meta
        while (time := self._count * self._tick) <= until and (meta.active_jobs or until < NEVER):
            if time > meta.now and (stop := self._drive(time)) != Stop.TIME:
                return stop
            if self._count == len(self._samples.by_tick):
                self._samples.reserve(by_tick=self._count + 1)
            self._describe(self._state, self._samples, self._count, time, self._unit)
            self._count += 1
        return self._drive(until)

    @property
    def features(self) -> np.ndarray:
        return np.array(array_of(self._samples.by_tick)[: self._count])
