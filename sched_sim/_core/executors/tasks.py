"""What an executor does on its way to a stage and at it."""

from sched_sim._core.draws import Wave, task_duration
from sched_sim._core.event_queue.alarms import push_alarm, push_move_alarm
from sched_sim._core.executors.idle import make_idle, offer_next
from sched_sim._core.jobs.admission import has_ended, release_slot_if_unused
from sched_sim._core.jobs.arrival_order import note_change
from sched_sim._core.jobs.stages import count_unstarted_parent, is_runnable, refresh
from sched_sim._core.state import NONE, POOL, State, Status
from sched_sim._jit.kernels import inlined, kernel


@inlined
def begin_task(s: State, number: int, wave: Wave) -> int:
    """Give an executor the next task of its stage, and return when that ends."""
    executor, now = s.executors[number], s.meta.now
    stage = s.stages[executor.stage]
    if stage.first_lost == NONE:
        executor.task = stage.issued
        stage.issued += 1
    else:
        executor.task = s.lost[stage.first_lost].task
        stage.first_lost = s.lost[stage.first_lost].next
    executor.since = now
    stage.started += 1
    stage.running += 1
    s.jobs[stage.job].unstarted_work -= stage.duration
    if stage.started + stage.claims >= stage.tasks:
        refresh(s, executor.stage)
        if stage.started == stage.tasks:
            count_unstarted_parent(s, stage, -1)
    return int(now + task_duration(s, stage, executor.task, wave, s.classes[executor.kind].speed))


@inlined
def complete_task(s: State, number: int) -> None:
    meta, executor = s.meta, s.executors[number]
    stage, job = s.stages[executor.stage], s.jobs[executor.job]
    stage.running -= 1
    stage.ended += 1
    job.unfinished_tasks -= 1
    job.remaining_work -= stage.duration
    duration = meta.now - executor.since
    s.outcomes[job.number].busy += duration
    meta.memory_held += duration * s.classes[executor.kind].memory
    meta.memory_used += duration * stage.memory
    if s.rules.keep_log:
        row = s.log[meta.log_size]
        row.job, row.stage, row.task = job.number, stage.position, executor.task
        row.executor, row.start, row.end = number, executor.since, meta.now
        meta.log_size += 1


@kernel
def start_on_stage(s: State, number: int) -> None:
    """Start an executor's first task at the runnable stage where it has just been put."""
    meta, executor = s.meta, s.executors[number]
    wave = Wave.FRESH
    if executor.freed_at == meta.now:
        wave = Wave.REST if executor.last_stage == executor.stage else Wave.FIRST
    outcome = s.outcomes[s.jobs[executor.job].number]
    if outcome.start == NONE:
        outcome.start = meta.now
    executor.status = Status.BUSY
    meta.in_motion += 1
    executor.due = begin_task(s, number, wave)
    push_alarm(s, number, executor.due)


@inlined
def _wait_at_stage(s: State, number: int) -> None:
    executor = s.executors[number]
    stage = s.stages[executor.stage]
    executor.status = Status.WAITING
    executor.next = stage.first_waiting
    stage.first_waiting = number
    stage.claims += 1
    refresh(s, executor.stage)


@kernel
def place(s: State, number: int, stage_slot: int, standing: bool) -> None:
    """Send an executor that is on no list to an open stage."""
    meta, executor, stage = s.meta, s.executors[number], s.stages[stage_slot]
    executor.stage, executor.standing, executor.placed_at = stage_slot, standing, meta.changes
    if executor.job != stage.job:
        if executor.job != POOL:
            s.jobs[executor.job].executors -= 1
            note_change(s, executor.job)
        executor.status, executor.job, executor.freed_at = Status.MOVING, stage.job, NONE
        s.jobs[stage.job].incoming += 1
        note_change(s, stage.job)
        meta.in_motion += 1
        stage.claims += 1
        refresh(s, stage_slot)
        executor.due = meta.now + s.rules.move_delay
        push_move_alarm(s, number, executor.due)
    elif is_runnable(stage):
        start_on_stage(s, number)
    else:
        _wait_at_stage(s, number)


@kernel
def end_move(s: State, number: int) -> None:
    executor = s.executors[number]
    stage, job = s.stages[executor.stage], s.jobs[executor.job]
    s.meta.in_motion -= 1
    job.incoming -= 1
    stage.claims -= 1
    if has_ended(job):
        release_slot_if_unused(s, executor.job)
        make_idle(s, number, POOL)
        offer_next(s, POOL)
        return
    job.executors += 1
    if stage.started == stage.tasks or stage.unstarted_parents:
        make_idle(s, number, executor.job)
        offer_next(s, executor.job)
    elif is_runnable(stage):
        start_on_stage(s, number)
    elif executor.standing:
        _wait_at_stage(s, number)
    else:
        make_idle(s, number, executor.job)  # the parents' end will offer it, if nothing else does
    refresh(s, executor.stage)
