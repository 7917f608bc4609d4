"""The event loop, whose entry is `drive`.

The ends of tasks, moves and stages' delays are alarms in heaps. The alarm of a cancelled task or
move is dropped when it rings, since its executor is no longer due at that time.

Ties: at one instant SimPy's events come first, then a scheduler's wake-up and the ends of fetches,
then the ends of stages' delays in the order of their starts, then the ends of tasks and moves by
executor number, and decisions last.
"""

from collections.abc import Callable
from typing import Any

from sched_sim._core.draws import Wave
from sched_sim._core.event_queue.alarms import (
    drop_first_alarm,
    drop_first_move_alarm,
    move_is_next,
    next_alarm_time,
    replace_first_alarm,
)
from sched_sim._core.event_queue.delays import end_delay, is_delay, submit_when_ready
from sched_sim._core.executors.gangs import recruit
from sched_sim._core.executors.idle import announce_change, make_idle, offer_next
from sched_sim._core.executors.outages import switch_off
from sched_sim._core.executors.tasks import (
    begin_task,
    complete_task,
    end_move,
    start_waiting,
)
from sched_sim._core.jobs.admission import end_job, has_ended
from sched_sim._core.jobs.stages import child_slot, give_back, is_open, is_runnable
from sched_sim._core.network.fetches import end_fetches
from sched_sim._core.orders import (
    ASK_PYTHON,
    Answer,
    carry_out,
    follow_standing_order,
    offer_is_due,
    prepare_offer,
    stop_for,
)
from sched_sim._core.rows import ExecutorRow
from sched_sim._core.state import NEVER, NONE, POOL, State, Status, Stop
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Tables, record


@inlined
def _stays_on_stage(s: State, executor: ExecutorRow) -> bool:
    stage = s.stages[executor.stage]
    if stage.started == stage.tasks or executor.retiring or stage.gang > 1 or executor.is_pinned:
        return False
    if stage.holds or s.rules.reaction:
        return False
    if s.rules.reclaim and s.meta.gathering != NONE:
        return False
    # Asking again before anything has changed would only repeat the last answer.
    reclaimed = s.rules.reclaim and executor.placed_at != s.meta.changes
    return not (reclaimed and is_open(stage))


@inlined
def end_stage(s: State, slot: int) -> None:
    stage = s.stages[slot]
    job = s.jobs[stage.job]
    s.stage_lists[job.first_stage + job.ended_stages].ended = stage.position
    job.ended_stages += 1
    s.meta.ended_stages += 1
    for index in range(stage.children):
        child = s.stages[child_slot(s, stage, index)]
        child.unended_parents -= 1
        submit_when_ready(s, child_slot(s, stage, index))
        if is_runnable(child):
            start_waiting(s, child)
    announce_change(s, stage.job)


@kernel
def _leave_stage(s: State, number: int) -> None:
    meta, executor = s.meta, s.executors[number]
    slot, job_slot = executor.stage, executor.job
    stage = s.stages[slot]
    executor.freed_at = executor.used_until = meta.now
    executor.last_stage = slot
    meta.in_motion -= 1
    give_back(s, slot)
    if stage.ended == stage.tasks:
        end_stage(s, slot)
    if executor.retiring:
        switch_off(s, number)
    elif stage.order_stage == NONE or not follow_standing_order(s, number):
        make_idle(s, number, job_slot)
        offer_next(s, job_slot)
        s.jobs[job_slot].exhausted_stage = slot
    if has_ended(s.jobs[job_slot]):
        end_job(s, job_slot)


@inlined
def _notice_standstill(s: State, job_slot: int) -> None:
    """The end of the last task or move is a change, or those who declined would wait for ever."""
    if s.meta.in_motion == 0:
        announce_change(s, job_slot)


@inlined
def _ring_move_alarm(s: State) -> None:
    number, time = s.move_alarms[0].executor, s.move_alarms[0].time
    executor = s.executors[number]
    drop_first_move_alarm(s)
    if executor.due == time and executor.status == Status.MOVING:
        s.meta.now, executor.due = time, NONE
        end_move(s, number)
        _notice_standstill(s, executor.job)


@inlined
def _ring_alarm(s: State) -> None:
    meta, number, time = s.meta, s.alarms[0].executor, s.alarms[0].time
    if is_delay(number):
        meta.now = time
        drop_first_alarm(s)
        end_delay(s, number)
        return
    executor = s.executors[number]
    if executor.due != time or executor.status != Status.BUSY:
        drop_first_alarm(s)
        return
    meta.now = time
    complete_task(s, number)
    if _stays_on_stage(s, executor):
        executor.due = begin_task(s, number, Wave.REST)
        if executor.due == NONE:
            drop_first_alarm(s)
        else:
            replace_first_alarm(s, number, executor.due)
        return
    drop_first_alarm(s)
    executor.due = NONE
    _leave_stage(s, number)
    _notice_standstill(s, executor.job)


@kernel
def _ring_timer(s: State) -> None:
    meta = s.meta
    meta.now = meta.timer
    if meta.wake_at == meta.now:
        meta.wake_at, meta.timer = NEVER, meta.next_fetch_end
        announce_change(s, POOL)
    else:
        end_fetches(s)


@inlined
def _advance(s: State, until: int) -> Stop:
    """Run the events before `until`, up to the next decision or watched end of a job."""
    meta = s.meta
    ended_jobs = meta.ended_jobs
    while True:
        time = next_alarm_time(s)
        # Once this instant has no more events, idle executors go to a gang that is gathering, or
        # else are offered.
        if time > meta.now and meta.gathering != NONE and recruit(s):
            continue
        if time > meta.now and meta.gathering == NONE and offer_is_due(s):
            if prepare_offer(s):
                return Stop.DECISION
        elif time >= until:
            return Stop.TIME
        elif time == meta.timer:
            _ring_timer(s)
        elif move_is_next(s):
            _ring_move_alarm(s)
        else:
            _ring_alarm(s)
            if meta.stop_at_job_end and meta.ended_jobs != ended_jobs:
                return Stop.JOB_ENDED


class Rule(Tables):
    """A compiled scheduler: a kernel that answers offers, and the Row or Tables that it gets."""

    choose: Callable[[State, Any], Answer]
    memory: Any


@kernel
def drive(s: State, rule: Rule, until: int) -> Stop:
    """The decision loop. If the rule has no answer yet, the next call makes the offer again."""
    while True:
        stop = _advance(s, until)
        if stop != Stop.DECISION:
            return stop
        answer = rule.choose(s, rule.memory)
        if stop_for(answer) != Stop.DONE:
            return stop_for(answer)
        if not carry_out(s, answer):
            return Stop.ILLEGAL


@record
class Reply(Row):
    """An Answer on its way from or to Python."""

    stage: int
    limit: int
    kind: int
    standing: int
    executor: int


@kernel
def pass_on(s: State, reply: Reply) -> Answer:
    """The rule of every scheduler that decides in Python."""
    answer = Answer(reply.stage, reply.limit, reply.kind, reply.standing != 0, reply.executor)
    reply.stage = ASK_PYTHON
    return answer


@kernel
def ask(s: State, rule: Rule, reply: Reply) -> Stop:
    """Have the rule answer the current offer, without carrying the answer out."""
    answer = rule.choose(s, rule.memory)
    reply.stage, reply.limit, reply.kind, reply.standing, reply.executor = answer
    return stop_for(answer)
