"""What schedulers are told about durations: never the draws that tasks will really get."""

import math

from sched_sim._core.draws import mix, normal, on_class
from sched_sim._core.jobs.packed import FIRST_RUN, STATED, StageSpec
from sched_sim._core.jobs.stages import child_slot, reindex
from sched_sim._core.network.data import mean_transfer_time, size_for_child
from sched_sim._core.rows import JobRow, Meta, StageRow
from sched_sim._core.state import State
from sched_sim.jit.kernels import inlined, kernel

_NOISE_DRAW = 2**40  # the noise is drawn like a task's duration, for a number that no task has
_FADE = 0.99  # what each new arrival leaves of the sums over earlier jobs


@inlined
def typical_time(s: State) -> float:
    """How long recent jobs need at the least, on average: the unit of scale-free schedulers."""
    meta = s.meta
    total = meta.seen_work / max(meta.executors, 1) + meta.seen_path
    return max(total / max(meta.seen_jobs, 1.0), 1.0)


@inlined
def typical_jct(s: State) -> float:
    """The mean JCT so far. Before any job has ended, it is a guess."""
    guess = 2 * typical_time(s) / s.rules.mean_speed
    return (s.meta.ended_jct + guess) / (s.meta.ended_jobs + 1)


@inlined
def seen_load(s: State) -> float:
    """The estimated work that has been arriving, as a share of the cluster. 0 for a batch."""
    meta = s.meta
    elapsed = meta.seen_time + (meta.now - meta.last_arrival) + typical_time(s)
    return meta.seen_later_work / (elapsed * max(meta.executors, 1))


@inlined
def _expected_duration(s: State, spec: StageSpec) -> float:
    if spec.earlier == STATED or s.rules.hindsight:
        return spec.nominal
    if spec.earlier != FIRST_RUN:
        return spec.earlier
    if s.meta.observed_tasks:
        return s.meta.observed_time / s.meta.observed_tasks
    return s.rules.assumed_duration


@inlined
def _estimate_stage(s: State, stage: StageRow) -> None:
    """Fill in a stage's estimates; those of its children are there already."""
    rules, spec = s.rules, s.stage_specs[stage.spec]
    stage.is_observed = spec.earlier != STATED and not rules.hindsight and not rules.hidden
    if rules.hidden:
        stage.duration = rules.assumed_duration
        stage.first_extra = stage.fresh_extra = stage.slowdown = 0.0
    else:
        error = 1.0
        if rules.estimate_noise:
            error = math.exp(rules.estimate_noise * normal(mix(stage.key, _NOISE_DRAW)))
        # In whole microseconds, so that sums stay exact.
        stage.duration = math.floor(_expected_duration(s, spec) * error + 0.5)
        stage.first_extra = max(spec.first_mean - spec.nominal, 0.0) * error
        stage.fresh_extra = max(spec.fresh_mean - spec.nominal, 0.0) * error
        stage.slowdown = spec.slowdown
    path = path_work = 0.0
    for index in range(stage.children):
        child = s.stages[child_slot(s, stage, index)]
        path, path_work = max(path, child.critical_path), max(path_work, child.path_work)
    stage.critical_path = path + stage.duration
    stage.path_work = path_work + stage.duration * stage.tasks


@inlined
def _rank_stage(s: State, stage: StageRow) -> None:
    total = count = onward = stage.mean_transfer = 0.0
    for kind in range(len(s.classes)):
        if stage.fits >> kind & 1:
            weight = s.classes[kind].online + 1e-12  # they may all be offline
            total += weight * on_class(s, stage, kind, stage.duration)
            count += weight
    for index in range(stage.children):
        transfer = mean_transfer_time(s, size_for_child(s, stage, index))
        stage.mean_transfer = max(stage.mean_transfer, transfer)
        onward = max(onward, transfer + s.stages[child_slot(s, stage, index)].upward_rank)
    stage.mean_duration = total / count
    stage.upward_rank = stage.mean_duration + onward


@inlined
def estimate_job(s: State, job: JobRow) -> None:
    first_spec = s.job_specs[job.spec].first_stage
    job.work = job.critical_path = job.warm_up = job.slowdown = 0.0
    job.upward_rank = job.mean_task = job.mean_transfer = 0.0
    for rank in range(job.stages - 1, -1, -1):
        stage = s.stages[job.first_stage + s.stage_specs[first_spec + rank].sorted_position]
        _estimate_stage(s, stage)
        _rank_stage(s, stage)
        job.upward_rank = max(job.upward_rank, stage.upward_rank)
        job.mean_task += stage.mean_duration * stage.tasks / job.unfinished_tasks
        job.mean_transfer += stage.mean_transfer * stage.tasks / job.unfinished_tasks
        job.work += stage.duration * stage.tasks
        job.critical_path = max(job.critical_path, stage.critical_path)
        job.warm_up += stage.fresh_extra / job.stages
        job.slowdown += stage.slowdown * stage.duration * stage.tasks
    job.slowdown /= max(job.work, 1.0)
    job.remaining_work = job.unstarted_work = job.work


@inlined
def remember_arrival(meta: Meta, job: JobRow) -> None:
    if meta.arrived_jobs == 0:
        meta.first_arrival = meta.last_arrival = meta.now
    meta.seen_jobs = _FADE * meta.seen_jobs + 1
    meta.seen_work = _FADE * meta.seen_work + job.work
    meta.seen_path = _FADE * meta.seen_path + job.critical_path
    if meta.now > meta.first_arrival:
        meta.seen_later_work = _FADE * meta.seen_later_work + job.work
        meta.seen_time = _FADE * meta.seen_time + (meta.now - meta.last_arrival)
    meta.last_arrival = meta.now
    meta.arrived_jobs += 1


@kernel
def observe_task(s: State, slot: int, work: float) -> None:
    """Learn from a task that has ended, in a stage whose duration is not stated."""
    stage = s.stages[slot]
    s.meta.observed_tasks += 1
    s.meta.observed_time += work
    stage.observed_time += work
    is_power_of_two = stage.ended & (stage.ended - 1) == 0
    if s.stage_specs[stage.spec].earlier == FIRST_RUN and is_power_of_two:
        # Its ancestors have ended, so no other stage's path goes through it.
        job = s.jobs[stage.job]
        change = math.floor(stage.observed_time / stage.ended + 0.5) - stage.duration
        stage.duration += change
        stage.critical_path += change
        stage.path_work += change * stage.tasks
        job.work += change * stage.tasks
        job.remaining_work += change * (stage.tasks - stage.ended)
        job.unstarted_work += change * (stage.tasks - stage.started)
        job.critical_path = max(job.critical_path, stage.critical_path)
        _rank_stage(s, stage)
        reindex(s, stage)
