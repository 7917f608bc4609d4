"""The actor's inputs. The default set is free of scale; the paper's has its five raw counts.

Changing a feature changes what stored weights mean, so it needs a new FeatureSet.
"""

import math
from typing import Any, NamedTuple

from agents._actor.compiled.trace import FeatureSet
from agents._heuristics.tuned import (
    backlog,
    expected_wait,
    joining_time,
    unstarted_work,
    wasted_memory,
)
from sched_sim._internal import (
    POOL,
    Row,
    State,
    counted_executors,
    idle_list,
    inlined,
    is_runnable,
    kernel,
    seen_load,
    typical_time,
    unclaimed,
)

# The paper's code divides executors, seconds of work and tasks by these.
_PAPER_EXECUTORS = 20.0
_PAPER_WORK = 100e6
_PAPER_TASKS = 200.0


class Scale(NamedTuple):
    feature_set: int
    time: float  # the typical time of recent jobs
    executors: float


@inlined
def current_scale(s: State, feature_set: int) -> Scale:
    return Scale(feature_set, typical_time(s), float(max(s.meta[0].executors, 1)))


@inlined
def _log_count(count: float) -> float:
    return math.log(1.0 + count) / 2


@inlined
def _log_ratio(numerator: float, denominator: float) -> float:
    return min(max(math.log((numerator + 1) / (denominator + 1)), -7.0), 7.0) / 3


@inlined
def _log_time(time: float, scale: Scale) -> float:
    return math.log(min(max(time, 0.0) / scale.time, 100.0) + 0.002) / 2 + 1


@inlined
def _log_work(work: float, scale: Scale) -> float:
    return _log_time(work / scale.executors, scale)


@inlined
def _clear(x: Any) -> None:
    for column in range(len(x)):
        x[column] = 0


@inlined
def _held(s: State, job_slot: int) -> int:
    """The executors that the job has without the idle ones on offer."""
    job = s.jobs[job_slot]
    return int(job.executors + job.incoming - job.idle * (job_slot == s.meta[0].offer_owner))


@inlined
def _memory_share(s: State, memory: float) -> float:
    largest = s.classes[s.classes[len(s.classes) - 1].by_size].memory
    return 0.0 if math.isinf(largest) else float(memory / largest)


@kernel
def describe_node(s: State, stage: Row, scale: Scale, x: Any) -> None:
    """What never changes about a stage, relative to its own job."""
    job, work = s.jobs[stage.job], stage.duration * stage.tasks
    _clear(x)
    if scale.feature_set == FeatureSet.PAPER:
        x[0], x[1] = work / _PAPER_WORK, stage.tasks / _PAPER_TASKS
    elif scale.feature_set == FeatureSet.DEFAULT:
        overhead = s.rules[0].move_delay + stage.fresh_extra
        x[0] = _log_count(stage.tasks) - 1
        x[1] = work / (job.work + 1)
        x[2] = _log_ratio(work, job.work) + 1
        x[3] = _log_ratio(stage.duration, job.critical_path) + 1
        x[4] = stage.critical_path / (job.critical_path + 1)
        x[5] = stage.path_work / (job.work + 1)
        x[6] = _log_ratio(stage.fresh_extra + stage.duration, stage.duration)
        x[7] = _log_ratio(work, overhead)
        x[8] = 3 * stage.slowdown
        x[9] = _log_count(stage.children)
        x[10] = _log_count(s.stage_specs[stage.spec].parents)
        x[11] = _memory_share(s, stage.memory)


@kernel
def describe_member(job: Row, scale: Scale, x: Any) -> None:
    """A job's part in the cluster's summary, when a piece begins."""
    _clear(x)
    if scale.feature_set == FeatureSet.PAPER:
        x[0], x[1] = job.remaining_work / _PAPER_WORK / 10, job.executors / _PAPER_EXECUTORS
    elif scale.feature_set == FeatureSet.DEFAULT:
        x[0] = _log_work(job.remaining_work, scale)
        x[1] = 2 * (job.executors + job.incoming) / scale.executors
        x[2] = math.log(job.weight) / 2
        x[3] = 3 * job.slowdown


@kernel
def describe_offer(s: State, scale: Scale, x: Any) -> None:
    meta = s.meta[0]
    owner = s.jobs[meta.offer_owner]
    _clear(x)
    if scale.feature_set == FeatureSet.PAPER:
        x[0] = meta.offer_size / _PAPER_EXECUTORS
        x[1] = meta.active_jobs / _PAPER_EXECUTORS  # which the paper's sum over jobs conveys
    elif scale.feature_set == FeatureSet.DEFAULT:
        x[0] = _log_count(owner.idle) - 0.5
        x[1] = 2 * owner.idle / scale.executors
        x[2] = _log_count(meta.offer_size - owner.idle)
        x[3] = 2 * _log_count(min(meta.active_jobs, 200)) - 1.5
        x[4] = _log_count(min(meta.open_jobs, 200)) - 0.5
        x[5] = _log_work(backlog(s), scale) - 1
        x[6] = 2 * min(seen_load(s), 1.2) - 1
        x[7] = 2 * (1 - meta.in_motion / scale.executors)
        x[8] = 2 * s.jobs[POOL].idle / scale.executors
        x[9] = min(math.log(scale.executors / 50), 2.0) / 2
        x[10] = _log_time(s.rules[0].move_delay, scale) / 2
        x[11] = s.rules[0].reclaim
        if meta.offer_owner != POOL:
            x[12] = 1
            x[13] = _log_work(owner.remaining_work, scale)
            x[14] = _log_count(_held(s, meta.offer_owner))
            for kind in range(len(s.classes)):
                idle = idle_list(s, meta.offer_owner, kind)
                if idle.length and s.executors[idle.newest].freed_at == meta.now:
                    x[15] = 1  # still warm


@kernel
def describe_job(s: State, job_slot: int, rank: int, ahead: float, scale: Scale, x: Any) -> None:
    """The first half of a candidate. `ahead` is the work of the `rank` smaller open jobs."""
    meta, job = s.meta[0], s.jobs[job_slot]
    own, held = job_slot == meta.offer_owner, _held(s, job_slot)
    _clear(x)
    if job_slot == POOL:
        return
    if scale.feature_set == FeatureSet.PAPER:
        x[1] = 2 if own else -2
        x[2] = counted_executors(s, job_slot) / _PAPER_EXECUTORS
        x[3] = job.remaining_work / _PAPER_WORK / 10  # which the paper's sum over stages conveys
    elif scale.feature_set == FeatureSet.DEFAULT:
        x[1] = own
        x[2] = _log_work(job.remaining_work, scale)
        x[3] = _log_work(job.unstarted_work, scale)
        x[4] = 2 * _log_count(held) - 2
        x[5] = 2 * held / scale.executors
        x[6] = 0 if own else _log_count(job.idle)
        x[7] = _log_count(job.incoming)
        x[8] = _log_count(rank)
        x[9] = _log_work(ahead, scale) / 2
        x[10] = 3 * job.slowdown
        x[11] = _log_count(min((meta.now - job.arrival) / scale.time, 100.0))
        x[12] = math.log(job.weight) / 2
        x[13] = 1 - math.tanh((job.deadline - meta.now) / (4 * scale.time))
        x[14] = _log_time(max(job.critical_path, job.work / scale.executors), scale)
        x[15] = _log_count(min(job.stages - job.ended_stages, 200)) - 1
        x[16] = _log_count(min(job.open_stages, 200)) - 0.5


@kernel
def describe_stage(s: State, stage: Row, kind: int, scale: Scale, x: Any) -> None:
    """The second half of a candidate: a stage, and the executor class that would serve it."""
    job, size = s.jobs[stage.job], s.classes[kind]
    if scale.feature_set == FeatureSet.PAPER:
        x[17] = unstarted_work(stage) / _PAPER_WORK
        x[18] = (stage.tasks - stage.started) / _PAPER_TASKS
        x[19] = wasted_memory(s, stage, kind)
    elif scale.feature_set == FeatureSet.DEFAULT:
        workers, joining = stage.running + stage.claims, joining_time(s, stage)
        path_work = stage.path_work - stage.duration * stage.ended
        x[17] = is_runnable(stage)
        x[18] = _log_time(expected_wait(s, stage), scale) / 2 + 1
        x[19] = _log_time(stage.duration, scale)
        x[20] = _log_count(unclaimed(stage)) - 1
        x[21] = 2 * _log_count(workers) - 1
        x[22] = _log_time(unstarted_work(stage) / (workers + 1), scale)
        x[23] = _log_ratio(unstarted_work(stage) / (workers + 1), joining)
        x[24] = _log_time(joining, scale) / 2
        x[25] = min(path_work / (job.remaining_work + 1), 1.0)
        x[26] = _log_time(stage.critical_path, scale)
        x[27] = 3 * stage.slowdown
        if len(s.classes) > 1:
            x[28] = 2 * wasted_memory(s, stage, kind)
            x[29] = _memory_share(s, size.memory)
            x[30] = math.log(size.speed)
            x[31] = _log_count(idle_list(s, s.meta[0].offer_owner, kind).length)


@kernel
def describe_limit(s: State, stage: Row, extra: int, most: int, scale: Scale, x: Any) -> None:
    """The limit that gives the stage `extra` more executors, out of `most` that it could get."""
    _clear(x)
    if scale.feature_set == FeatureSet.PAPER:
        x[0] = (counted_executors(s, stage.job) + extra) / _PAPER_EXECUTORS
        return
    held, workers = _held(s, stage.job) + extra, stage.running + stage.claims + extra
    x[0] = 2 * _log_count(extra) - 1.5
    x[1] = 2 * _log_count(held) - 2
    x[2] = 2 * held / scale.executors
    x[3] = extra / most
    x[4] = extra == most
    x[5] = _log_count(most - extra)
    if scale.feature_set == FeatureSet.DEFAULT:
        x[6] = _log_ratio(unstarted_work(stage) / workers, joining_time(s, stage))
        x[7] = _log_time(s.jobs[stage.job].remaining_work / held, scale) - 1
