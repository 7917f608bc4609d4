"""What features are computed from, and the scales that bring them near 1."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents._offers import surprise
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Vector, record
from sched_sim.kernel_api import JobRow, StageRow, State, idle_list, on_class


@record
class Context(Row):
    """What a feature may read beside the state, its job and its stage."""

    time: float  # the typical time of recent jobs
    pace: float  # how long one unit of the estimates really takes
    executors: float
    rank: int  # of the job among the open ones, smallest first
    ahead: float  # the work of those before it
    older: int  # the listed jobs that arrived before it
    fair_rank: int  # and those that ideal fair sharing would end before it
    virtual_time: float  # the clock of that sharing
    place: int  # of the stage among its job's candidates, the most critical first
    kind: int  # the executor class that would serve the stage
    task: float  # the stage's task on that class
    fastest_task: float
    faster_rate: float  # the tasks that all faster executors end in a microsecond
    faster: float  # their share of the cluster
    misfits: float  # the share that the stage does not fit
    transfer: float  # along an edge, over the mean link
    top_rank: float  # the highest upward rank of the job's candidates
    extra: int  # the executors that a limit adds
    most: int  # that it could add
    # Python sets these for a policy that sees the signal. Levels are against the coming day's mean.
    signal: float
    signal_soon: float
    signal_later: float
    signal_until: int
    may_idle: int  # a better time is forecast, so it may wait even while nothing runs


Value = Callable[[State, JobRow, StageRow, Context], float]


class Feature(NamedTuple):
    name: str
    meaning: str
    value: Value


def feature(name: str, meaning: str, value: Value) -> Feature:
    *arguments, result = State, JobRow, StageRow, Context, float
    value.__annotations__ = {f"_{k}": hint for k, hint in enumerate(arguments)} | {"return": result}
    return Feature(name, meaning, kernel(value))


@inlined
def describe(
    values: Table[Value], s: State, job: JobRow, stage: StageRow, at: Context, x: Vector, first: int
) -> None:
    for column in range(len(values)):
        x[first + column] = np.float32(values[column](s, job, stage, at))


@inlined
def pace_of(s: State) -> float:
    return (math.exp(surprise(s)) if s.rules.hidden else 1.0) / s.rules.mean_speed


@kernel
def compare_classes(s: State, stage: StageRow, at: Context) -> None:
    """Fill in how the class `at.kind` stands among those that fit the stage."""
    at.task = at.fastest_task = on_class(s, stage, at.kind, stage.duration) + 1
    at.faster_rate = at.faster = at.misfits = 0.0
    for kind in range(len(s.classes)):
        task, online = on_class(s, stage, kind, stage.duration) + 1, s.classes[kind].online
        if not stage.fits >> kind & 1:
            at.misfits += online / at.executors
        elif online and task < at.task:
            at.fastest_task = min(at.fastest_task, task)
            at.faster_rate += online / task
            at.faster += online / at.executors


@inlined
def against_faster(tasks: float, at: Context) -> float:
    """A task's time on the class, against the time in which faster ones would end so many."""
    if not at.faster_rate:
        return 0.0
    return min(math.log(1 + at.task / (at.fastest_task + tasks / at.faster_rate)), 4.0)


@inlined
def against_task(time: float, task: float) -> float:
    return min(math.log(1 + time / (task + 1)), 6.0) / 2 if time > 0 else 0.0


@inlined
def against_work(work: float, job: JobRow) -> float:
    """An amount of either sign, against the job's own work."""
    ratio = work / (job.work + 1)
    return 3 * ratio / (2 + abs(ratio))


@inlined
def move_time(s: State, at: Context) -> float:
    return s.rules.move_delay / at.pace


@inlined
def time_to_join(s: State, stage: StageRow, at: Context) -> float:
    is_own = stage.job == s.meta.offer_owner
    return stage.first_extra if is_own else move_time(s, at) + stage.fresh_extra


@inlined
def is_apart(s: State, job: JobRow) -> bool:
    """Whether the weighed executor is on another machine than the job's last task."""
    has_begun = job.unstarted_work < job.work
    return has_begun and s.executors[s.outlook.offered].machine != job.last_machine


@inlined
def log_count(count: float) -> float:
    return math.log(1.0 + count) / 2


@inlined
def log_ratio(numerator: float, denominator: float) -> float:
    return min(max(math.log((numerator + 1) / (denominator + 1)), -7.0), 7.0) / 3


@inlined
def log_time(time: float, at: Context) -> float:
    return math.log(min(max(time, 0.0) / at.time, 100.0) + 0.002) / 2 + 1


@inlined
def log_work(work: float, at: Context) -> float:
    return log_time(work / at.executors, at)


@inlined
def in_tasks(time: float, job: JobRow) -> float:
    """A time or a difference of times, against the job's mean task."""
    ratio = time / (job.mean_task + 1)
    return 3 * ratio / (2 + abs(ratio))


@inlined
def is_source(s: State, job: JobRow) -> bool:
    """Whether the job holds the offered executors. The pool is no job, and has no stages."""
    return job.stages > 0 and s.stages[job.first_stage].job == s.meta.offer_owner


@inlined
def held(s: State, job: JobRow) -> int:
    """The executors that the job has without the idle ones on offer."""
    return job.executors + job.incoming - (job.idle if is_source(s, job) else 0)


@inlined
def workers(stage: StageRow) -> int:
    return stage.running + stage.claims


@inlined
def memory_share(s: State, memory: float) -> float:
    largest = s.classes[s.classes[len(s.classes) - 1].by_size].memory
    return 0.0 if math.isinf(largest) else memory / largest


@inlined
def is_offer_warm(s: State) -> bool:
    for kind in range(len(s.classes)):
        idle = idle_list(s, s.meta.offer_owner, kind)
        if idle.length and s.executors[idle.newest].freed_at == s.meta.now:
            return True
    return False
