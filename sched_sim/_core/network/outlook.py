"""Estimates of how a task would fare on an offered executor, against all others.

A scheduler goes through the stages by falling upward rank. For each it calls `survey`, `weigh` and
`pencil_in`, which books the stage's best executor for this offer only. So later stages can tell
whose way they would be in. Times count from now.
"""

import math

from sched_sim._core.draws import on_class
from sched_sim._core.jobs.stages import child_slot, is_runnable, unclaimed
from sched_sim._core.network.data import (
    bytes_per_pair,
    data_wait,
    link_between,
    parent_of,
    size_for_child,
    transfer_time,
)
from sched_sim._core.orders import quickest_offered
from sched_sim._core.rows import ExecutorRow, StageRow
from sched_sim._core.state import NONE, State, Status
from sched_sim.jit.kernels import inlined, kernel

_MOST_MACHINES, _MOST_FOR_MANY_TASKS = 16, 4  # executors to compare, for one task and for many
_MOST_OFFERED = 4  # of a class, compared for their distance from the data
_FAR = 1e18
_MOST_CHILDREN, _MOST_INPUTS = 4, 16  # of a stage that are looked at


@inlined
def free_in(s: State, executor: ExecutorRow) -> float:
    """The time until its task should end. One that is overdue gets a quarter of its time more."""
    if executor.status == Status.IDLE:
        return 0.0
    stage = s.stages[executor.stage]
    duration = on_class(s, stage, executor.kind, stage.duration)
    if executor.status == Status.MOVING:
        return executor.due - s.meta.now + duration
    if executor.status == Status.WAITING:
        return max(stage.ready_at - s.meta.now, 0.0) + duration
    elapsed = s.meta.now - executor.since
    return duration - elapsed if duration > elapsed else elapsed / 4


@inlined
def _sample_step(s: State, stage: StageRow) -> int:
    """Of a large cluster, only every so many executors are looked at."""
    most = _MOST_MACHINES if stage.tasks == 1 else _MOST_FOR_MANY_TASKS
    return 1 + (s.meta.executors - 1) // most


@inlined
def can_run(stage: StageRow, executor: ExecutorRow) -> bool:
    return executor.status != Status.OFFLINE and stage.fits >> executor.kind & 1 != 0


@inlined
def _inputs_on(s: State, child: StageRow, machine: int, but: int) -> float:
    """The time until the child would have the data of its started parents, except `but`."""
    latest = 0.0
    for index in range(min(child.inputs, _MOST_INPUTS)):
        parent = parent_of(s, child, index)
        if parent.started and parent.position != but:
            executor = s.executors[parent.last_executor]
            if parent.running:
                end = free_in(s, executor)
            else:
                end = s.outputs[parent.first_output].last_end - s.meta.now if parent.ended else 0
            if executor.machine != machine:
                link = link_between(s, executor.machine, machine)
                end += transfer_time(link, bytes_per_pair(s, child, index))
            latest = max(latest, end)
    return latest


@kernel
def _onward_from(s: State, stage: StageRow, machine: int, finish: float) -> float:
    """The time until the paths from a task would end, with each child on its best executor."""
    latest = finish
    for index in range(min(stage.children, _MOST_CHILDREN)):
        child, best = s.stages[child_slot(s, stage, index)], math.inf
        size = size_for_child(s, stage, index)
        for number in range(0, s.meta.numbered, _sample_step(s, stage)):
            executor, start = s.executors[number], finish
            if size and executor.machine != machine:
                start += transfer_time(link_between(s, machine, executor.machine), size)
            duration = on_class(s, child, executor.kind, child.duration)
            if can_run(child, executor) and start + duration < best:
                start = max(start, _inputs_on(s, child, executor.machine, stage.position))
                best = min(best, start + duration)
        if best < math.inf:
            latest = max(latest, best + child.upward_rank - child.mean_duration)
    return latest


@kernel
def _finish_on(s: State, stage: StageRow, number: int, gives_way: bool) -> float:
    """When a task would end on that executor. If `gives_way`, it waits for those pencilled in."""
    executor, booking = s.executors[number], s.bookings[number]
    start = free_in(s, executor) + (s.rules.move_delay if executor.job != stage.job else 0)
    data = float(data_wait(s, stage, executor.machine)) if stage.inputs else 0.0
    duration = on_class(s, stage, executor.kind, stage.duration)
    if s.rules.fetch:
        duration += data
    else:
        start = max(start, data)
    if not is_runnable(stage):
        inputs_there = _inputs_on(s, stage, executor.machine, NONE)
        start = max(start, inputs_there, stage.ready_at - s.meta.now)
    if gives_way and booking.round == s.outlook.round and start + duration > booking.start:
        start = max(start, booking.end)
    return start + duration


@inlined
def _onward(s: State, stage: StageRow, number: int, finish: float) -> float:
    if s.rules.has_network and stage.tasks == 1:
        return _onward_from(s, stage, s.executors[number].machine, finish)
    return finish + stage.upward_rank - stage.mean_duration


@inlined
def erase_pencil(s: State) -> None:
    s.outlook.round += 1


@kernel
def survey(s: State, stage: StageRow) -> None:
    """Find the stage's best executor, the two earliest ends of a task, and that of its paths."""
    o, least = s.outlook, math.inf
    o.best, o.soonest, o.second_soonest, o.best_onward = NONE, _FAR, _FAR, _FAR
    for number in range(0, s.meta.numbered, _sample_step(s, stage)):
        if can_run(stage, s.executors[number]):
            finish = _finish_on(s, stage, number, True)
            onward = _onward(s, stage, number, finish)
            o.second_soonest = min(o.second_soonest, max(finish, o.soonest))
            o.soonest, o.best_onward = min(o.soonest, finish), min(o.best_onward, onward)
            if finish + onward < least:
                o.best, o.best_finish, least = number, finish, finish + onward


@kernel
def weigh(s: State, stage: StageRow, kind: int) -> None:
    """After `survey`, fill in how the stage would fare on an offered class."""
    o = s.outlook
    number = o.offered = quickest_offered(s, stage, 1 << kind, _MOST_OFFERED if stage.inputs else 1)
    o.data_wait = data_wait(s, stage, s.executors[number].machine) if stage.inputs else 0
    o.finish = _finish_on(s, stage, number, False)
    in_turn = _finish_on(s, stage, number, True)
    turn = (unclaimed(stage) - 1) * stage.mean_duration / s.meta.executors  # of its last task
    elsewhere = o.second_soonest if in_turn == o.soonest else o.soonest
    o.obstruction, o.regret = in_turn - o.finish, max(in_turn - elsewhere - turn, -in_turn)
    o.onward = _onward(s, stage, number, in_turn)
    o.onward_regret = max(o.onward - o.best_onward - turn, 0.0)


@inlined
def pencil_in(s: State, stage: StageRow) -> None:
    """After `survey`, book the best executor. Its bookings merge into one span, without gaps."""
    o = s.outlook
    if stage.tasks == 1 and o.best != NONE:
        booking = s.bookings[o.best]
        start = o.best_finish - on_class(s, stage, s.executors[o.best].kind, stage.duration)
        if booking.round != o.round:
            booking.round, booking.start, booking.end = o.round, start, 0.0
        booking.start, booking.end = min(booking.start, start), max(booking.end, o.best_finish)


@kernel
def next_free_in(s: State) -> float:
    """The time until a busy executor should be free, judged by a few of them."""
    soonest = _FAR
    for number in range(0, s.meta.numbered, 1 + s.meta.numbered // _MOST_MACHINES):
        if s.executors[number].status == Status.BUSY:
            soonest = min(soonest, free_in(s, s.executors[number]))
    return soonest
