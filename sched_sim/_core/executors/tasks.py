"""What an executor does on its way to a stage and at it."""

from sched_sim._core.draws import Wave, task_duration
from sched_sim._core.event_queue.alarms import push_alarm, push_move_alarm
from sched_sim._core.executors.idle import make_idle, offer_next
from sched_sim._core.jobs.admission import has_ended, release_slot_if_unused
from sched_sim._core.jobs.arrival_order import note_change
from sched_sim._core.jobs.estimates import observe_task
from sched_sim._core.jobs.stages import count_unstarted_parent, is_runnable, refresh
from sched_sim._core.network.data import keep_output, last_transfer
from sched_sim._core.network.fetches import begin_fetch
from sched_sim._core.rows import StageRow
from sched_sim._core.state import NONE, POOL, State, Status
from sched_sim.jit.kernels import inlined, kernel


@inlined
def begin_task(s: State, number: int, wave: Wave) -> int:
    """Give an executor the next task of its stage, and return its end, or NONE while it fetches."""
    executor, now = s.executors[number], s.meta.now
    stage = s.stages[executor.stage]
    if stage.first_lost == NONE:
        executor.task = stage.issued
        stage.issued += 1
    else:
        executor.task = s.lost[stage.first_lost].task
        stage.first_lost = s.lost[stage.first_lost].next
    executor.since, executor.wave, stage.last_executor = now, wave, number
    stage.started += 1
    stage.running += 1
    s.jobs[stage.job].unstarted_work -= stage.duration
    if stage.started + stage.claims >= stage.tasks or stage.holds:
        refresh(s, executor.stage)
        if stage.started == stage.tasks:
            count_unstarted_parent(s, stage, -1)
    duration = task_duration(s, stage, executor.task, wave, executor.kind)
    return _wait_for_data(s, number, duration) if stage.inputs else now + duration


@kernel
def _wait_for_data(s: State, number: int, duration: int) -> int:
    executor = s.executors[number]
    executor.sent = executor.received = NONE
    if not s.rules.fetch:
        stage = s.stages[executor.stage]
        executor.sent, executor.received = last_transfer(s, stage, executor.machine)
        executor.since = max(executor.since, executor.received)
    elif begin_fetch(s, number, duration):
        return NONE
    return executor.since + duration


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
    meta.ended_time += duration
    meta.ended_estimates += stage.mean_duration
    meta.memory_held += duration * s.classes[executor.kind].memory
    meta.memory_used += duration * stage.memory
    if stage.is_observed:
        observe_task(s, executor.stage, duration * s.classes[executor.kind].speed)
    if s.rules.has_network and stage.children:
        keep_output(s, stage, executor.machine)
    if s.rules.keep_log:
        if stage.inputs and executor.sent != NONE:
            transfer = s.transfer_log[meta.transfer_log_size]
            transfer.task = meta.log_size
            transfer.start, transfer.end = executor.sent, executor.received
            meta.transfer_log_size += 1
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
    s.jobs[executor.job].last_machine = executor.machine
    outcome = s.outcomes[s.jobs[executor.job].number]
    if outcome.start == NONE:
        outcome.start = meta.now
    executor.status = Status.BUSY
    meta.in_motion += 1
    executor.due = begin_task(s, number, wave)
    if executor.due != NONE:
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
def _join_gang(s: State, number: int) -> None:
    slot = s.executors[number].stage
    stage = s.stages[slot]
    _wait_at_stage(s, number)
    stage.gathered += 1
    if stage.gathered == min(stage.gang, stage.tasks - stage.started):
        stage.gathered = 0
        start_waiting(s, stage)


@inlined
def start_waiting(s: State, stage: StageRow) -> None:
    while stage.first_waiting != NONE:
        number = stage.first_waiting
        stage.first_waiting = s.executors[number].next
        stage.claims -= 1
        start_on_stage(s, number)


@kernel
def place(s: State, number: int, stage_slot: int, standing: bool) -> None:
    """Send an executor that is on no list to an open stage."""
    meta, executor, stage = s.meta, s.executors[number], s.stages[stage_slot]
    executor.is_released = executor.is_pinned = False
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
    elif stage.gang > 1:
        _join_gang(s, number)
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
    if not executor.is_released:
        stage.claims -= 1
    if has_ended(job):
        release_slot_if_unused(s, executor.job)
        make_idle(s, number, POOL)
        offer_next(s, POOL)
        return
    job.executors += 1
    if stage.started == stage.tasks or stage.unstarted_parents or executor.is_released:
        make_idle(s, number, executor.job)
        offer_next(s, executor.job)
    elif stage.gang > 1:
        _join_gang(s, number)
    elif is_runnable(stage):
        start_on_stage(s, number)
    elif executor.standing:
        _wait_at_stage(s, number)
    else:
        make_idle(s, number, executor.job)  # the parents' end will offer it, if nothing else does
    refresh(s, executor.stage)
