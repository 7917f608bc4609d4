"""Jobs flattened into arrays for compiled code. Times are microseconds."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate, chain, zip_longest
from math import inf, log
from statistics import fmean, linear_regression, median
from typing import NamedTuple

import numpy as np
import xxhash

from sched_sim.jit.tables import Row, dtype_of, record
from workloads import (
    Constant,
    Duration,
    Exponential,
    Job,
    LogNormal,
    Profile,
    Recorded,
    Stage,
    Workload,
)

MICROSECONDS = 1_000_000
# In place of a stage's duration in earlier runs:
STATED = -1.0  # the workload states its duration, so schedulers may know it
FIRST_RUN = -2.0  # it comes from a log, which has no earlier run of it


class DurationKind(IntEnum):
    CONSTANT = 0
    EXPONENTIAL = 1
    LOG_NORMAL = 2
    RECORDED = 3  # its table: one duration per task
    PROFILE = 4  # its table: n, n levels, 3n + 1 list bounds (fresh, first, rest), the samples
    ESTIMATED = 5  # in a fork, whatever the scheduler expects


@record
class JobSpec(Row):
    first_stage: int
    first_child: int
    first_table: int
    first_input: int
    stages: int
    edges: int
    tasks: int
    work: float
    critical_path: float
    weight: float
    deadline: float  # after arrival; infinite if there is none
    limit: int  # the name of its limit on running jobs, or 0


@record
class StageSpec(Row):
    """Offsets and positions count from the job's own start, so that packs can be concatenated."""

    tasks: int
    parents: int
    first_child: int
    children: int
    sorted_position: int  # in row i: the i-th stage in topological order
    table: int
    first_input: int
    inputs: int
    first_class_time: int  # in the tables: pairs of a class's name and a nominal duration
    class_times: int
    first_hold: int  # in the tables: pairs of a limit's name and an amount
    holds: int
    gang: int
    runs_on: int  # the name of a class, or 0
    earlier: float  # the duration in earlier runs, STATED or FIRST_RUN
    delay: int
    cpu: float
    memory: float
    nominal: float
    kind: int
    sigma: float
    first_mean: float  # of the first wave, at the lowest level
    fresh_mean: float
    slowdown: float  # durations grow about as executors ** slowdown


@record
class Input(Row):
    """An edge that carries data."""

    parent: int
    bytes: float


class PackedJobs(NamedTuple):
    jobs: np.ndarray  # JobSpec
    stages: np.ndarray  # StageSpec
    children: np.ndarray  # int64 stage positions
    tables: np.ndarray  # int64, laid out as DurationKind says
    inputs: np.ndarray  # Input
    edge_bytes: np.ndarray  # float64, beside `children`


def to_microseconds(seconds: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.rint(np.asarray(seconds, dtype=np.float64) * MICROSECONDS).astype(np.int64)


def name_code(name: str) -> int:
    """A number for a name that is the same in every pack. No name gives 0."""
    return xxhash.xxh64_intdigest(name.encode(errors="replace")) >> 1 if name else 0


def packed(workload: Workload) -> PackedJobs:
    """The workload's jobs, packed once and then kept with it."""
    jobs: PackedJobs | None = getattr(workload, "_packed", None)
    if jobs is None:
        jobs = pack(workload.jobs)
        object.__setattr__(workload, "_packed", jobs)  # a Workload is frozen
    return jobs


def pack(jobs: Sequence[Job]) -> PackedJobs:
    job_rows = []
    stage_rows: list[tuple[float, ...]] = []
    children: list[tuple[int, float]] = []
    tables = [np.zeros(0, np.int64)]
    inputs: list[tuple[int, float]] = []
    table_size = 0
    for job in jobs:
        first_child, first_table, first_input = len(children), table_size, len(inputs)
        starts = len(stage_rows), first_child, first_table, first_input
        sizes = len(job.stages), job.edges, job.tasks
        times = job.work_s * MICROSECONDS, job.critical_path_s * MICROSECONDS
        weight = float(job.attributes.get("weight", 1))
        deadline = float(job.attributes.get("deadline_s", inf)) * MICROSECONDS
        job_rows.append((*starts, *sizes, *times, weight, deadline, name_code(job.limit)))
        for stage, own, sorted_position in zip(
            job.stages, _children(job), job.topological_order, strict=True
        ):
            links = len(stage.parents), len(children) - first_child, len(own), sorted_position
            children += own
            table, earlier_inputs = table_size - first_table, len(inputs)
            if isinstance(stage.duration, Recorded | Profile):
                tables.append(_table(stage.duration))
                table_size += len(tables[-1])
            class_times = table_size - first_table, len(stage.seconds_by_class)
            if stage.seconds_by_class:
                tables.append(_class_times(stage))
                table_size += len(tables[-1])
            holds = table_size - first_table, len(stage.holds)
            if stage.holds:
                tables.append(_holds(stage))
                table_size += len(tables[-1])
            if stage.input_bytes:
                inputs += [
                    edge for edge in zip(stage.parents, stage.input_bytes, strict=True) if edge[1]
                ]
            data = earlier_inputs - first_input, len(inputs) - earlier_inputs
            rules = stage.gang, name_code(stage.runs_on), _earlier(stage.earlier_runs_s)
            needs = round(stage.delay_s * MICROSECONDS), stage.cpu, stage.memory
            timing = _timing(stage.duration)
            stage_rows.append(
                (stage.tasks, *links, table, *data, *class_times, *holds, *rules, *needs, *timing)
            )
    return PackedJobs(
        np.array(job_rows, dtype_of(JobSpec)),
        np.array(stage_rows, dtype_of(StageSpec)),
        np.array([child for child, _ in children], np.int64),
        np.concatenate(tables),
        np.array(inputs, dtype_of(Input)),
        np.array([size for _, size in children], np.float64),
    )


def _children(job: Job) -> list[list[tuple[int, float]]]:
    children: list[list[tuple[int, float]]] = [[] for _ in job.stages]
    for position, stage in enumerate(job.stages):
        for parent, size in zip_longest(stage.parents, stage.input_bytes, fillvalue=0):
            children[parent].append((position, size))
    return children


def _earlier(runs_s: Sequence[float] | None) -> float:
    if runs_s is None:
        return STATED
    return median(runs_s) * MICROSECONDS if runs_s else FIRST_RUN


def _class_times(stage: Stage) -> np.ndarray:
    pairs = [
        (name_code(name), round(s * MICROSECONDS)) for name, s in stage.seconds_by_class.items()
    ]
    return np.array(pairs, np.int64).ravel()


def _holds(stage: Stage) -> np.ndarray:
    pairs = [(name_code(name), amount) for name, amount in stage.holds.items()]
    return np.array(pairs, np.int64).ravel()


def _timing(duration: Duration) -> tuple[float, ...]:
    """Return the last six fields of a StageSpec."""
    nominal = duration.nominal_s * MICROSECONDS
    match duration:
        case Constant():
            return nominal, DurationKind.CONSTANT, 0, nominal, nominal, 0
        case Exponential():
            return nominal, DurationKind.EXPONENTIAL, 0, nominal, nominal, 0
        case LogNormal():
            return nominal, DurationKind.LOG_NORMAL, duration.sigma, nominal, nominal, 0
        case Recorded():
            return nominal, DurationKind.RECORDED, 0, nominal, nominal, 0
        case Profile():
            first, fresh = (fmean(w[0]) * MICROSECONDS for w in (duration.first, duration.fresh))
            return nominal, DurationKind.PROFILE, 0, first, fresh, _slowdown(duration)


def _slowdown(profile: Profile) -> float:
    if len(profile.levels) == 1:
        return 0.0
    log_means = [log(fmean(samples) + 1 / MICROSECONDS) for samples in profile.rest]
    return linear_regression([log(level) for level in profile.levels], log_means).slope


def _table(duration: Recorded | Profile) -> np.ndarray:
    if isinstance(duration, Recorded):
        return to_microseconds(duration.seconds)
    lists = [*duration.fresh, *duration.first, *duration.rest]
    header_size = 1 + len(duration.levels) + len(lists) + 1
    bounds = accumulate(map(len, lists), initial=header_size)
    header = np.array([len(duration.levels), *duration.levels, *bounds], np.int64)
    return np.concatenate([header, to_microseconds(list(chain.from_iterable(lists)))])
