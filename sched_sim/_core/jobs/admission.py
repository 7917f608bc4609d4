"""A job's entry into the cluster and its exit."""

from sched_sim._core.draws import mix
from sched_sim._core.event_queue.delays import submit_when_ready
from sched_sim._core.executors.idle import announce_change, end_idleness, idle_list, make_idle
from sched_sim._core.jobs.arrival_order import forget_job
from sched_sim._core.jobs.estimates import estimate_job, remember_arrival
from sched_sim._core.jobs.fair_sharing import start_sharing
from sched_sim._core.jobs.limits import pass_turn, set_up_holds, take_turn
from sched_sim._core.jobs.stages import refresh
from sched_sim._core.network.data import drop_outputs
from sched_sim._core.rows import JobRow
from sched_sim._core.state import NONE, POOL, State
from sched_sim.jit.kernels import inlined, kernel


@inlined
def count_provisioned(s: State) -> None:
    """Add up the executors' time so far. Call this before their number changes."""
    meta = s.meta
    if meta.arrived_jobs:
        meta.provisioned += meta.executors * float(meta.now - meta.counted_until)
    meta.counted_until = meta.now


@inlined
def _take_slot(s: State, stages: int) -> int:
    """Reuse an ended job's rows, or take new ones. A slot has room for a power of two of stages."""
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
    stage.first_input, stage.first_output = job_spec.first_input + spec.first_input, NONE
    stage.inputs = spec.inputs if s.rules.has_network else 0
    stage.table, stage.kind = job_spec.first_table + spec.table, spec.kind
    stage.key = mix(mix(s.rules.seed, job.number), position)
    stage.tasks, stage.cpu, stage.memory = spec.tasks, spec.cpu, spec.memory
    stage.started = stage.ended = stage.issued = stage.is_pending = stage.was_open = 0
    stage.first_lost = stage.first_waiting = stage.open_index = stage.order_stage = NONE
    stage.delay, stage.gang, stage.observed_time = spec.delay, spec.gang, 0.0
    stage.holds, stage.contender_index = 0, NONE
    if len(s.limits):
        set_up_holds(s, stage)
    stage.has_delay = spec.delay > 0 or spec.gang > 1 or stage.holds > 0
    parents = spec.parents
    if not parents and not job.has_turn:
        parents = 1  # the turn
    stage.unstarted_parents = stage.unended_parents = parents + stage.has_delay
    stage.class_times = spec.class_times
    stage.first_class_time = job_spec.first_table + spec.first_class_time
    stage.ready_at, stage.levels_for, stage.scale = 0.0, NONE, 1.0
    fits = named = 0
    for kind in range(len(s.classes)):
        size = s.classes[kind]
        fits |= int(spec.cpu <= size.cpu and spec.memory <= size.memory) << kind
        named |= int(spec.runs_on != 0 and spec.runs_on == size.name) << kind
    stage.fits = fits & named if named else fits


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
    job.tree_order = 0
    job.weight, job.deadline = spec.weight, now + spec.deadline
    job.active_index = meta.active_jobs
    s.job_lists[meta.active_jobs].active = slot
    meta.active_jobs += 1
    meta.unended_tasks += spec.tasks
    take_turn(s, slot)
    for position in range(job.stages):
        set_up_stage(s, slot, position)
    estimate_job(s, job)
    remember_arrival(meta, job)
    start_sharing(s, job)
    outcome = s.outcomes[number]
    outcome.admitted, outcome.spec, outcome.arrival = True, spec_index, now
    outcome.start = outcome.end = NONE
    for position in range(job.stages):
        submit_when_ready(s, job.first_stage + position)
        refresh(s, job.first_stage + position)


@kernel
def _begin_turn(s: State, job: JobRow) -> None:
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        if s.stage_specs[stage.spec].parents == 0:
            stage.unstarted_parents -= 1
            stage.unended_parents -= 1
            submit_when_ready(s, slot)
            refresh(s, slot)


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
    if s.rules.has_network:
        drop_outputs(s, job)
    meta.unended_tasks -= s.job_specs[job.spec].tasks
    meta.active_jobs -= 1
    last = s.job_lists[meta.active_jobs].active
    s.job_lists[job.active_index].active = last
    s.jobs[last].active_index = job.active_index
    meta.ended_jobs += 1
    meta.ended_jct += meta.now - job.arrival
    meta.weighted_ends += job.weight * meta.now
    meta.last_ended_job = job.number
    s.outcomes[job.number].end = meta.now
    count_provisioned(s)
    meta.provisioned_at_last_end = meta.provisioned
    following = pass_turn(s, job)
    if following != NONE:
        _begin_turn(s, s.jobs[following])
    release_slot_if_unused(s, slot)
    announce_change(s, POOL)
