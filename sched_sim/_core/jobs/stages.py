"""Which stages are open: their parents' tasks have started, and an unclaimed task has room."""

from sched_sim._core.executors.idle import announce_change
from sched_sim._core.jobs.arrival_order import note_change
from sched_sim._core.jobs.best_stages import update_tree
from sched_sim._core.jobs.limits import charge, room_for
from sched_sim._core.rows import JobRow, StageRow
from sched_sim._core.state import NONE, POOL, State
from sched_sim.jit.kernels import inlined, kernel


@inlined
def unclaimed(stage: StageRow) -> int:
    return max(stage.tasks - stage.started - stage.claims, 0)


@inlined
def is_open(stage: StageRow) -> bool:
    return stage.open_index != NONE


@inlined
def is_runnable(stage: StageRow) -> bool:
    return stage.unended_parents == 0


@inlined
def child_slot(s: State, stage: StageRow, index: int) -> int:
    return s.jobs[stage.job].first_stage + s.children[stage.first_child + index]


@inlined
def open_stage_slot(s: State, job: JobRow, index: int) -> int:
    return s.stage_lists[job.first_stage + index].open


@inlined
def reindex(s: State, stage: StageRow) -> None:
    """Call this when what orders a stage among the open ones has changed."""
    if is_open(stage):
        note_change(s, stage.job)
        if s.jobs[stage.job].tree_order:
            update_tree(s, s.jobs[stage.job], stage.open_index)


@inlined
def _open(s: State, slot: int) -> None:
    meta, stage = s.meta, s.stages[slot]
    job = s.jobs[stage.job]
    stage.open_index = job.open_stages
    s.stage_lists[job.first_stage + job.open_stages].open = slot
    job.open_stages += 1
    reindex(s, stage)
    if job.open_stages == 1:
        job.open_index = meta.open_jobs
        s.job_lists[meta.open_jobs].open = stage.job
        meta.open_jobs += 1


@inlined
def _close(s: State, slot: int) -> None:
    meta, stage = s.meta, s.stages[slot]
    job = s.jobs[stage.job]
    job.open_stages -= 1
    last_stage = open_stage_slot(s, job, job.open_stages)
    s.stage_lists[job.first_stage + stage.open_index].open = last_stage
    s.stages[last_stage].open_index = stage.open_index
    if job.tree_order:
        update_tree(s, job, job.open_stages)
        update_tree(s, job, stage.open_index)
    stage.open_index = NONE
    note_change(s, stage.job)
    if job.open_stages == 0:
        meta.open_jobs -= 1
        last_job = s.job_lists[meta.open_jobs].open
        s.job_lists[job.open_index].open = last_job
        s.jobs[last_job].open_index = job.open_index


@inlined
def _set_open(s: State, slot: int, is_to_be_open: bool) -> None:
    if is_to_be_open and not is_open(s.stages[slot]):
        _open(s, slot)
    elif not is_to_be_open and is_open(s.stages[slot]):
        _close(s, slot)


@inlined
def _has_room(s: State, stage: StageRow) -> bool:
    """Whether its limits admit its next task, with the rest of that task's gang."""
    return room_for(s, stage) >= min(stage.gang - stage.claims % stage.gang, unclaimed(stage))


@kernel
def _contend(s: State, slot: int, is_ready: bool) -> None:
    """Open or close a stage that holds limits, and all others that its tasks make room for."""
    meta, stage = s.meta, s.stages[slot]
    if is_ready and stage.contender_index == NONE:
        stage.contender_index = meta.contenders
        s.contenders[meta.contenders] = slot
        meta.contenders += 1
    elif not is_ready and stage.contender_index != NONE:
        meta.contenders -= 1
        last = s.contenders[meta.contenders]
        s.contenders[stage.contender_index] = last
        s.stages[last].contender_index = stage.contender_index
        stage.contender_index = NONE
    if charge(s, stage):
        for index in range(meta.contenders):
            other = s.contenders[index]
            _set_open(s, other, _has_room(s, s.stages[other]))
    _set_open(s, slot, is_ready and _has_room(s, stage))


@kernel
def refresh(s: State, slot: int) -> None:
    """Bring the lists and counts of open stages up to date with one stage's counters."""
    stage = s.stages[slot]
    job = s.jobs[stage.job]
    is_pending = int(unclaimed(stage) > 0)
    if is_pending != stage.is_pending:
        job_was_pending = int(job.pending_stages > 0)
        job.pending_stages += is_pending - stage.is_pending
        s.meta.pending_jobs += int(job.pending_stages > 0) - job_was_pending
        stage.is_pending = is_pending
    is_ready = is_pending != 0 and stage.unstarted_parents == 0
    if stage.holds:
        _contend(s, slot, is_ready)
    else:
        _set_open(s, slot, is_ready)
    # Only the first opening is a change, or a released claim could be taken again for ever.
    if is_ready and not stage.was_open:
        stage.was_open = True
        announce_change(s, stage.job)


@inlined
def give_back(s: State, slot: int) -> None:
    """Call this when a stage has fewer tasks that run or are claimed."""
    if s.stages[slot].holds:
        refresh(s, slot)
        announce_change(s, POOL)


@kernel
def count_unstarted_parent(s: State, parent: StageRow, difference: int) -> None:
    for index in range(parent.children):
        child = child_slot(s, parent, index)
        s.stages[child].unstarted_parents += difference
        s.stages[child].ready_at = max(s.stages[child].ready_at, s.meta.now + parent.duration)
        refresh(s, child)
