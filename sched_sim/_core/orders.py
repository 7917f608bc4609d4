"""The decision protocol: who is offered, which answers are legal, and what they do.

An offer is the `offer_` fields of `State.meta`. It covers the idle executors of one owner, which
is a job or the pool. `prepare_offer` writes it, and `carry_out` takes the scheduler's `Answer`.
"""

import math
from typing import NamedTuple

from sched_sim._core.executors.idle import (
    decline_whole_line,
    end_idleness,
    idle_classes,
    idle_list,
    is_due,
    offer_after_change,
)
from sched_sim._core.executors.tasks import place
from sched_sim._core.jobs.arrival_order import wanted_classes
from sched_sim._core.jobs.stages import is_open
from sched_sim._core.network.data import time_on
from sched_sim._core.rows import StageRow
from sched_sim._core.state import NEVER, NONE, Fault, State, Status, Stop
from sched_sim.jit.kernels import inlined, kernel

# In place of a stage, an answer can hold NONE, which declines the offer, or one of these:
DECLINE_ALL = -2  # this offer, and all others until something changes
ASK_PYTHON = -3  # no answer yet: Python takes this decision, or a step of it
NEEDS_ROOM = -4  # no answer yet: the scheduler's tables are full
_MOST_COMPARED = 64  # idle executors of a class, for the one nearest to the data


class Answer(NamedTuple):
    stage: int  # a stage slot, or one of the codes above
    limit: int  # on the job's executors; when declining, the latest time to be asked again, or 0
    kind: int  # an executor class, or NONE for the smallest that fits
    standing: bool
    executor: int  # the one that is to run a single task, or NONE


@inlined
def send(stage: int, limit: int, kind: int, standing: bool) -> Answer:
    return Answer(stage, limit, kind, standing, NONE)


@inlined
def wait_until(time: int) -> Answer:
    return send(NONE, time, NONE, False)


@inlined
def wait() -> Answer:
    return send(NONE, 0, NONE, False)


@inlined
def decline_all() -> Answer:
    return send(DECLINE_ALL, NEVER, NONE, False)


@inlined
def ask_python() -> Answer:
    return send(ASK_PYTHON, 0, NONE, False)


@inlined
def needs_room() -> Answer:
    return send(NEEDS_ROOM, 0, NONE, False)


@inlined
def stop_for(answer: Answer) -> Stop:
    if answer.stage == ASK_PYTHON:
        return Stop.DECISION
    return Stop.NO_ROOM if answer.stage == NEEDS_ROOM else Stop.DONE


@inlined
def change_is_coming(s: State) -> bool:
    """Whether a task, a move, a stage's delay or a scheduler's `Wait` is yet to end."""
    meta = s.meta
    return meta.in_motion > 0 or meta.pending_delays > 0 or meta.wake_at != NEVER


@inlined
def may_wait(s: State) -> bool:
    return s.meta.may_wait != 0


@inlined
def fits_offer(s: State, stage: StageRow) -> bool:
    return bool(stage.fits & s.meta.offer_classes)


@inlined
def counted_executors(s: State, job_slot: int) -> int:
    """What a limit is compared with: the job's executors and incoming ones, less the offered."""
    job, meta = s.jobs[job_slot], s.meta
    offered = meta.offer_size if job_slot == meta.offer_owner else 0
    return job.executors + job.incoming - offered


@inlined
def _can_serve(s: State, classes: int) -> bool:
    """Whether one of these executor classes fits an open stage, given that there is one."""
    return len(s.classes) == 1 or classes & wanted_classes(s) != 0


@inlined
def _another_offer_follows(s: State) -> bool:
    owner = s.jobs[s.meta.offer_owner].next_owner
    while owner != NONE and is_due(s, owner):
        if _can_serve(s, idle_classes(s, owner)):
            return True
        owner = s.jobs[owner].next_owner
    return False


@inlined
def offer_is_due(s: State) -> bool:
    meta = s.meta
    return meta.open_jobs > 0 and meta.first_owner != NONE and is_due(s, meta.first_owner)


@inlined
def _wake_by(s: State, time: int) -> None:
    s.meta.wake_at = min(s.meta.wake_at, time)
    s.meta.timer = min(s.meta.timer, s.meta.wake_at)


@inlined
def _await_reaction(s: State) -> None:
    """Put off all offers until the scheduler has noticed the first of them."""
    meta = s.meta
    if meta.awake_at < meta.now:
        meta.awake_at = meta.now + s.rules.reaction
    _wake_by(s, meta.awake_at)
    decline_whole_line(s)


@kernel
def prepare_offer(s: State) -> bool:
    """Offer the first owner in line. One whose executors fit no open stage is passed over."""
    meta = s.meta
    if s.rules.reaction and meta.awake_at != meta.now:
        _await_reaction(s)
        return False
    owner = s.jobs[meta.first_owner]
    meta.offer_owner, meta.offer_stage, meta.offer_size = meta.first_owner, NONE, owner.idle
    meta.offer_classes = idle_classes(s, meta.offer_owner)
    if not _can_serve(s, meta.offer_classes):
        offer_after_change(s, meta.offer_owner)
        return False
    meta.may_wait = change_is_coming(s) or _another_offer_follows(s)
    if owner.exhausted_stage != NONE:
        stage = s.stages[owner.exhausted_stage]
        if stage.started == stage.tasks:
            meta.offer_stage = owner.exhausted_stage
            meta.offer_size += stage.running
    return True


@inlined
def _usable_classes(stage: StageRow, kind: int) -> int:
    return int(stage.fits if kind == NONE else stage.fits & (1 << kind))


@inlined
def fault_of(s: State, answer: Answer) -> Fault:
    if answer.stage < 0:
        return Fault.LEGAL if may_wait(s) or answer.limit > s.meta.now else Fault.MUST_NOT_WAIT
    stage = s.stages[answer.stage]
    if not is_open(stage):
        return Fault.STAGE_NOT_OPEN
    if not _usable_classes(stage, answer.kind) & s.meta.offer_classes:
        return Fault.NOTHING_FITS
    if answer.executor != NONE:
        executor = s.executors[answer.executor]
        if executor.status != Status.IDLE or executor.job != s.meta.offer_owner:
            return Fault.NOT_OFFERED
        if not _usable_classes(stage, answer.kind) >> executor.kind & 1:
            return Fault.NOTHING_FITS
    if answer.limit <= counted_executors(s, stage.job):
        return Fault.LIMIT_REACHED
    return Fault.LEGAL


@kernel
def quickest_offered(s: State, stage: StageRow, classes: int, most: int) -> int:
    """Return the offered executor of those classes on which a task would end first, or NONE.

    Of each class, the `most` that have been idle for longest are compared.
    """
    best, best_time = NONE, math.inf
    for rank in range(len(s.classes)):
        kind = s.classes[rank].by_size
        if not classes >> kind & 1:
            continue
        idle = idle_list(s, s.meta.offer_owner, kind)
        number = idle.oldest
        for _ in range(min(idle.length, most)):
            time = time_on(s, stage, s.executors[number])
            if time < best_time:
                best, best_time = number, time
            number = s.executors[number].previous
    return best


@inlined
def _place_idle(s: State, answer: Answer) -> int:
    """Place the offer's idle executors, and return how many more the limit allows."""
    owner, stage = s.meta.offer_owner, s.stages[answer.stage]
    room = answer.limit - counted_executors(s, stage.job)
    if answer.executor != NONE:
        end_idleness(s, answer.executor)
        place(s, answer.executor, answer.stage, answer.standing)
        s.executors[answer.executor].is_pinned = True
        return 0
    while stage.inputs and room and is_open(stage):
        number = quickest_offered(s, stage, _usable_classes(stage, answer.kind), _MOST_COMPARED)
        if number == NONE:
            break
        end_idleness(s, number)
        place(s, number, answer.stage, answer.standing)
        room -= 1
    for rank in range(len(s.classes)):
        kind = s.classes[rank].by_size
        if not _usable_classes(stage, answer.kind) >> kind & 1:
            continue
        idle = idle_list(s, owner, kind)
        while idle.length and room and is_open(stage):
            # The newest may still be warm, which only helps in its own job.
            number = idle.newest if stage.job == owner else idle.oldest
            end_idleness(s, number)
            place(s, number, answer.stage, answer.standing)
            room -= 1
    return room


@inlined
def _decline(s: State, answer: Answer) -> None:
    meta = s.meta
    if answer.limit > meta.now:
        _wake_by(s, answer.limit)
    offer_after_change(s, meta.offer_owner)
    if answer.stage == DECLINE_ALL:
        decline_whole_line(s)


@kernel
def carry_out(s: State, answer: Answer) -> bool:
    """Carry out the answer to the current offer. An illegal one only sets Meta.fault."""
    meta = s.meta
    meta.fault = fault_of(s, answer)
    if meta.fault != Fault.LEGAL:
        return False
    meta.decisions += 1
    if meta.offer_stage != NONE:
        s.stages[meta.offer_stage].order_stage = NONE
    if answer.stage < 0:
        _decline(s, answer)
        return True
    room = _place_idle(s, answer)
    target = s.stages[answer.stage]
    if target.gang > 1:
        meta.gathering = answer.stage
    elif answer.standing and meta.offer_stage != NONE and room and is_open(target):
        source = s.stages[meta.offer_stage]
        source.order_stage, source.order_job_number = answer.stage, s.jobs[target.job].number
        source.order_limit, source.order_class = answer.limit, answer.kind
    return True


@kernel
def follow_standing_order(s: State, number: int) -> bool:
    """Place an executor that has just left its stage, or let that stage's order lapse."""
    executor = s.executors[number]
    source = s.stages[executor.stage]
    target = s.stages[source.order_stage]
    job = s.jobs[target.job]
    counted = job.executors + job.incoming
    if target.job == source.job:
        counted -= job.idle + source.running + 1
    if (
        job.number == source.order_job_number
        and s.meta.gathering == NONE
        and not s.rules.reaction
        and is_open(target)
        and counted < source.order_limit
        and _usable_classes(target, source.order_class) >> executor.kind & 1
    ):
        place(s, number, source.order_stage, True)
        return True
    source.order_stage = NONE
    return False
