"""A job's entry into the cluster, with the estimates that schedulers see, and its exit."""

import math

from sched_sim._core.draws import mix, normal
from sched_sim._core.event_queue.delays import submit_when_ready
from sched_sim._core.executors.idle import announce_change, end_idleness, idle_list, make_idle
from sched_sim._core.jobs.arrival_order import forget_job
from sched_sim._core.jobs.stages import child_slot, refresh
from sched_sim._core.rows import JobRow, Meta, StageRow
from sched_sim._core.state import NONE, POOL, State
from sched_sim._jit.kernels import inlined, kernel

_FADE = 0.99  # per arrival
_ESTIMATE_DRAW = 2**40  # no task has this number


@inlined
def count_provisioned(s: State) -> None:
    meta = s.meta
    if meta.arrived_jobs:
        meta.provisioned += meta.executors * float(meta.now - meta.counted_until)
    meta.counted_until = meta.now


@inlined
def typical_time(s: State) -> float:
    """How long recent jobs need at the least, on average: the unit of scale-free schedulers."""
    meta = s.meta
    total = meta.seen_work / max(meta.executors, 1) + meta.seen_path
    return max(total / max(meta.seen_jobs, 1.0), 1.0)


@inlined
def seen_load(s: State) -> float:
    """The estimated work that has been arriving, as a share of the cluster. 0 for a batch."""
    meta = s.meta
    elapsed = meta.seen_time + (meta.now - meta.last_arrival) + typical_time(s)
    return meta.seen_later_work / (elapsed * max(meta.executors, 1))


@inlined
def _take_slot(s: State, stages: int) -> int:
    meta = s.meta
    size_class = 0
    while 1 << size_class < stages:
        size_class += 1
    slot = s.free_jobs[size_class]
    if slot != NONE:
        s.free_jobs[size_class] = s.jobs[slot].next_free
        return slot
    slot = meta.job_slots
    s.jobs[slot].size_class = size_class
    s.jobs[slot].first_stage = meta.stage_slots
    meta.job_slots += 1
    meta.stage_slots += 1 << size_class
    return slot


@inlined
def has_ended(job: JobRow) -> bool:
    return job.ended_stages == job.stages


@inlined
def release_slot_if_unused(s: State, slot: int) -> None:
    job = s.jobs[slot]
    if has_ended(job) and job.incoming == 0:
        job.next_free = s.free_jobs[job.size_class]
        s.free_jobs[job.size_class] = slot


@inlined
def set_up_stage(s: State, job_slot: int, position: int) -> None:
    job = s.jobs[job_slot]
    job_spec = s.job_specs[job.spec]
    stage = s.stages[job.first_stage + position]
    stage.spec = job_spec.first_stage + position
    spec = s.stage_specs[stage.spec]
    stage.job, stage.position = job_slot, position
    stage.first_child, stage.children = job_spec.first_child + spec.first_child, spec.children
    stage.table, stage.kind = job_spec.first_table + spec.table, spec.kind
    stage.key = mix(mix(s.rules.seed, job.number), position)
    stage.tasks, stage.cpu, stage.memory = spec.tasks, spec.cpu, spec.memory
    stage.started = stage.ended = stage.issued = stage.is_pending = stage.was_open = 0
    stage.first_lost = stage.first_waiting = stage.open_index = stage.order_stage = NONE
    stage.unstarted_parents = stage.unended_parents = spec.parents + (spec.delay > 0)
    stage.delay = spec.delay
    stage.ready_at, stage.levels_for = 0.0, NONE
    stage.fits = 0
    for kind in range(len(s.classes)):
        if spec.cpu <= s.classes[kind].cpu and spec.memory <= s.classes[kind].memory:
            stage.fits |= 1 << kind


@inlined
def _estimate_stage(s: State, stage: StageRow) -> None:
    """Fill in a stage's estimates; those of its children are there already."""
    rules, spec = s.rules, s.stage_specs[stage.spec]
    if rules.assumed_duration:
        stage.duration = rules.assumed_duration
        stage.first_extra = stage.fresh_extra = stage.slowdown = 0.0
    else:
        error = 1.0
        if rules.estimate_noise:
            error = math.exp(rules.estimate_noise * normal(mix(stage.key, _ESTIMATE_DRAW)))
        stage.duration = math.floor(spec.nominal * error + 0.5)  # whole, so that sums stay exact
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
def _estimate_job(s: State, job: JobRow) -> None:
    first_spec = s.job_specs[job.spec].first_stage
    job.work = job.critical_path = job.warm_up = job.slowdown = 0.0
    for rank in range(job.stages - 1, -1, -1):
        stage = s.stages[job.first_stage + s.stage_specs[first_spec + rank].sorted_position]
        _estimate_stage(s, stage)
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
def admit(s: State, now: int, spec_index: int, number: int, fair_pool: int) -> None:
    meta, spec = s.meta, s.job_specs[spec_index]
    meta.now = now
    count_provisioned(s)
    slot = _take_slot(s, spec.stages)
    job = s.jobs[slot]
    job.number, job.spec, job.arrival = number, spec_index, now
    job.rank, job.fair_pool = meta.arrived_jobs, fair_pool
    job.stages, job.unfinished_tasks, job.ended_stages = spec.stages, spec.tasks, 0
    job.weight, job.deadline = spec.weight, now + spec.deadline
    job.active_index = meta.active_jobs
    s.job_lists[meta.active_jobs].active = slot
    meta.active_jobs += 1
    for position in range(job.stages):
        set_up_stage(s, slot, position)
    _estimate_job(s, job)
    remember_arrival(meta, job)
    outcome = s.outcomes[number]
    outcome.admitted, outcome.spec, outcome.arrival = True, spec_index, now
    outcome.start = outcome.end = NONE
    for position in range(job.stages):
        submit_when_ready(s, job.first_stage + position)
        refresh(s, job.first_stage + position)


@kernel
def end_job(s: State, slot: int) -> None:
    meta, job = s.meta, s.jobs[slot]
    for kind in range(len(s.classes)):
        idle = idle_list(s, slot, kind)
        while idle.length:
            number = idle.oldest
            end_idleness(s, number)
            make_idle(s, number, POOL)
    job.executors = 0
    forget_job(s, job)
    meta.active_jobs -= 1
    last = s.job_lists[meta.active_jobs].active
    s.job_lists[job.active_index].active = last
    s.jobs[last].active_index = job.active_index
    meta.ended_jobs += 1
    meta.last_ended_job = job.number
    s.outcomes[job.number].end = meta.now
    count_provisioned(s)
    meta.provisioned_at_last_end = meta.provisioned
    release_slot_if_unused(s, slot)
    announce_change(s, POOL)
