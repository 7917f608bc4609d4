"""Idle executors, and the line in which their owners wait to be offered.

An owner is a job or the pool. One that is due for an offer stands before all that are not.
"""

from sched_sim._core.jobs.arrival_order import note_change
from sched_sim._core.state import NONE, POOL, IdleList, State, Status
from sched_sim.jit.kernels import inlined, kernel


@inlined
def idle_list(s: State, owner: int, kind: int) -> IdleList:
    return s.idle[owner * len(s.classes) + kind]


@inlined
def _leave_line(s: State, owner: int) -> None:
    job = s.jobs[owner]
    if job.previous_owner == NONE:
        s.meta.first_owner = job.next_owner
    else:
        s.jobs[job.previous_owner].next_owner = job.next_owner
    if job.next_owner == NONE:
        s.meta.last_owner = job.previous_owner
    else:
        s.jobs[job.next_owner].previous_owner = job.previous_owner


@inlined
def _join_line(s: State, owner: int, previous: int, following: int) -> None:
    s.jobs[owner].previous_owner = previous
    s.jobs[owner].next_owner = following
    if previous == NONE:
        s.meta.first_owner = owner
    else:
        s.jobs[previous].next_owner = owner
    if following == NONE:
        s.meta.last_owner = owner
    else:
        s.jobs[following].previous_owner = owner


@inlined
def offer_next(s: State, owner: int) -> None:
    """Put an owner's idle executors, if it has any, first in line."""
    if s.jobs[owner].idle:
        _leave_line(s, owner)
        _join_line(s, owner, NONE, s.meta.first_owner)
        s.jobs[owner].offered_at = NONE


@inlined
def offer_after_change(s: State, owner: int) -> None:
    """Put an owner last in line, where it stays until something changes."""
    _leave_line(s, owner)
    _join_line(s, owner, s.meta.last_owner, NONE)
    s.jobs[owner].offered_at = s.meta.changes
    s.jobs[owner].exhausted_stage = NONE


@inlined
def is_due(s: State, owner: int) -> bool:
    meta, offered_at = s.meta, s.jobs[owner].offered_at
    if offered_at == NONE:
        return True
    return offered_at != meta.changes and meta.all_declined_at != meta.changes


@inlined
def idle_classes(s: State, owner: int) -> int:
    """A bit mask of the classes of which the owner has idle executors."""
    classes = 0
    for kind in range(len(s.classes)):
        if idle_list(s, owner, kind).length:
            classes |= 1 << kind
    return classes


@inlined
def decline_whole_line(s: State) -> None:
    """Offer nobody until the next change. The owners keep their places in line."""
    meta, owner = s.meta, s.meta.first_owner
    meta.all_declined_at = meta.changes
    while owner != NONE and s.jobs[owner].offered_at == NONE:  # these are always at the front
        s.jobs[owner].offered_at, s.jobs[owner].exhausted_stage = meta.changes, NONE
        owner = s.jobs[owner].next_owner


@kernel
def announce_change(s: State, job_slot: int) -> None:
    """Offer all idle executors again: the changed job's, then the pool's, then the others."""
    s.meta.changes += 1
    offer_next(s, POOL)
    offer_next(s, job_slot)


@kernel
def make_idle(s: State, number: int, owner: int) -> None:
    """Add an executor to an owner's idle ones. An owner that had none goes last in line."""
    executor, job = s.executors[number], s.jobs[owner]
    idle = idle_list(s, owner, executor.kind)
    executor.status = Status.IDLE
    executor.job = owner
    executor.previous = NONE
    executor.next = idle.newest if idle.length else NONE
    if idle.length:
        s.executors[idle.newest].previous = number
    else:
        idle.oldest = number
    idle.newest = number
    idle.length += 1
    job.idle += 1
    if job.idle == 1:
        note_change(s, owner)
        _join_line(s, owner, s.meta.last_owner, NONE)
        job.offered_at = s.meta.changes
        job.exhausted_stage = NONE


@kernel
def end_idleness(s: State, number: int) -> None:
    executor = s.executors[number]
    idle = idle_list(s, executor.job, executor.kind)
    if executor.previous == NONE:
        idle.newest = executor.next
    else:
        s.executors[executor.previous].next = executor.next
    if executor.next == NONE:
        idle.oldest = executor.previous
    else:
        s.executors[executor.next].previous = executor.previous
    idle.length -= 1
    s.jobs[executor.job].idle -= 1
    if s.jobs[executor.job].idle == 0:
        note_change(s, executor.job)
        _leave_line(s, executor.job)
