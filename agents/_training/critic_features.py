"""The critic's features, sampled at even ticks of simulated time.

Only training reads them, so they may use what no scheduler knows: when running tasks will end.
"""

import math

import numpy as np

from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Tables, array_of, record, rows
from sched_sim.kernel_api import NEVER, JobRow, State, Status, Stop
from sched_sim.runs import Driver, Engine

_SIZE_BINS = 7
_MOST_COMPARED = 64  # other jobs, for each job


@record
class CriticFeatures(Row):
    """Sums over the jobs in the system, unless they say otherwise. Stored runs rely on the order.

    Times count in the scenario's mean JCT. Work is what is left, as time on the whole cluster.
    """

    stages: float  # unfinished ones
    root_stage_work: float
    committed_work: float  # of running stages, whose executors stay until the tasks run out
    age: float
    work: float
    square_work: float
    root_work: float
    slowed_work: float  # times how the job's tasks slow with parallelism
    time_left: float  # on the executors that the job holds
    unserved: float  # jobs that hold none
    path: float  # the critical path that is left
    longest_path: float
    largest_work: float
    weight: float
    weighted_time: float  # here and below, a job's time is its work plus its path
    inverse_ideal: float  # 1 over the job's ideal time
    time_over_ideal: float
    idle_share: float
    moving_share: float
    queueing: float  # over pairs of jobs, the work of the smaller, which delays the larger
    overrun: float  # how much longer than estimated the running tasks will take
    moving_time: float  # that moves in progress will take
    # Of the sum of the work:
    square_total: float
    root_total: float
    total_times_jobs: float
    square_jobs: float
    aged_time: float  # times the job's age
    lost_time_times_jobs: float  # the overrun and the moving time
    idleness_times_jobs: float
    square_age: float
    square_aged_time: float  # times the square of the job's age


class _Samples(Tables):
    by_tick: Table[CriticFeatures]
    sizes: Table[Table[float]]  # by tick, a histogram of the log of the jobs' work


@inlined
def _work_of(s: State, job: JobRow, unit: float) -> float:
    return max(job.remaining_work, 0.0) / (max(s.meta.executors, 1) * unit)


@inlined
def _add_job(s: State, job: JobRow, now: int, unit: float, x: CriticFeatures) -> None:
    executors, work, path = max(s.meta.executors, 1), _work_of(s, job, unit), 0.0
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        stage_work = stage.duration * (stage.tasks - stage.ended) / (executors * unit)
        if stage.ended < stage.tasks:
            path = max(path, stage.critical_path / unit)
            x.stages += 1
            x.root_stage_work += math.sqrt(stage_work)
        if stage.running:
            x.committed_work += stage_work
    held = job.executors + job.incoming
    ideal = max(job.critical_path, job.work / executors, 1e-3 * unit) / unit
    age, time = (now - job.arrival) / unit, work + path
    x.age += age
    x.work += work
    x.square_work += work * work
    x.root_work += math.sqrt(work)
    x.slowed_work += work * job.slowdown
    x.time_left += work * executors / (held + 0.1 * executors)
    x.unserved += held == 0
    x.path += path
    x.longest_path = max(x.longest_path, path)
    x.largest_work = max(x.largest_work, work)
    x.weight += job.weight
    x.weighted_time += job.weight * time
    x.inverse_ideal += 1 / ideal
    x.time_over_ideal += time / ideal
    x.idle_share += job.idle / executors
    x.moving_share += job.incoming / executors
    x.aged_time += age * time
    x.square_age += age * age
    x.square_aged_time += age * age * time


@inlined
def _add_to_histogram(sizes: Table[float], work: float) -> None:
    """A job is split between the two nearest bins."""
    place = min(max(math.log(work + 1e-9) + 5, 0.0), _SIZE_BINS - 1.001)
    sizes[int(place)] += 1 - place % 1
    sizes[int(place) + 1] += place % 1


@kernel
def _describe_state(s: State, samples: _Samples, tick: int, now: int, unit: float) -> None:
    meta, x = s.meta, samples.by_tick[tick]
    executors, jobs = max(meta.executors, 1), meta.active_jobs
    for index in range(jobs):
        job = s.jobs[s.job_lists[index].active]
        work = _work_of(s, job, unit)
        _add_job(s, job, now, unit, x)
        _add_to_histogram(samples.sizes[tick], work)
        for other in range(max(index - _MOST_COMPARED, 0), index):
            x.queueing += min(work, _work_of(s, s.jobs[s.job_lists[other].active], unit))
    for number in range(len(s.executors)):
        executor = s.executors[number]
        if executor.status == Status.BUSY:
            estimate = s.stages[executor.stage].duration
            x.overrun += (max(executor.due, now) - now - estimate) / (executors * unit)
        elif executor.status == Status.MOVING:
            x.moving_time += (executor.due - now) / (executors * unit)
    x.square_total = x.work * x.work
    x.root_total = math.sqrt(x.work)
    x.total_times_jobs = x.work * jobs
    x.square_jobs = jobs * jobs
    x.lost_time_times_jobs = (x.overrun + x.moving_time) * jobs
    x.idleness_times_jobs = (1 - meta.in_motion / executors) * jobs


class CriticSampler:
    """Wraps a driver, and samples the state at every tick on its way."""

    def __init__(self, engine: Engine, drive: Driver, tick: int, time_unit: float) -> None:
        self._state, self._drive, self._tick, self._unit = engine.state, drive, tick, time_unit
        self._describe = engine.kernel(_describe_state, [_describe_state])
        self._samples = _Samples(by_tick=rows(CriticFeatures, 64), sizes=np.zeros((64, _SIZE_BINS)))
        self._count = 0

    def __call__(self, until: int) -> int:
        meta = self._state.meta
        while (time := self._count * self._tick) <= until and (meta.active_jobs or until < NEVER):
            if time > meta.now and (stop := self._drive(time)) != Stop.TIME:
                return stop
            if self._count == len(self._samples.by_tick):
                self._samples.reserve(by_tick=self._count + 1, sizes=self._count + 1)
            self._describe(self._state, self._samples, self._count, time, self._unit)
            self._count += 1
        return self._drive(until)

    @property
    def features(self) -> np.ndarray:
        """A row for each tick: the `CriticFeatures`, and then the histogram."""
        by_tick = array_of(self._samples.by_tick)
        named = by_tick.view(np.float64).reshape(len(by_tick), -1)
        return np.hstack([named, array_of(self._samples.sizes)])[: self._count]
