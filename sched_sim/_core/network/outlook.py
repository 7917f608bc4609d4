"""Estimates of when an executor is free, and of how a task would fare on it."""

import math

from sched_sim._core.draws import on_class
from sched_sim._core.jobs.stages import child_slot, unclaimed
from sched_sim._core.network.data import (
    bytes_per_pair,
    data_wait,
    link_between,
    parent_of,
    size_for_child,
    transfer_time,
)
from sched_sim._core.rows import ExecutorRow, StageRow
from sched_sim._core.state import State, Status
from sched_sim._jit.kernels import inlined, kernel

_MOST_MACHINES, _MOST_FOR_MANY_TASKS = 16, 4
_MOST_CHILDREN, _MOST_INPUTS = 4, 16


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
def sample_step(s: State, stage: StageRow) -> int:
    """Of a large cluster, only every so many executors are looked at."""
    most = _MOST_MACHINES if stage.tasks == 1 else _MOST_FOR_MANY_TASKS
    return 1 + (s.meta.executors - 1) // most


@inlined
def can_run(stage: StageRow, executor: ExecutorRow) -> bool:
    return executor.status != Status.OFFLINE and stage.fits >> executor.kind & 1 != 0


@kernel
def finish_on(s: State, stage: StageRow, executor: ExecutorRow) -> float:
    """The time until a task would end there, if it is the executor's next."""
    free = free_in(s, executor) + s.rules.move_delay * (executor.job != stage.job)
    data = data_wait(s, stage, executor.machine) if stage.inputs else 0
    start = free + data if s.rules.fetch else max(free, data)
    return start + on_class(s, stage, executor.kind, stage.duration)


@inlined
def _turn_of_last_task(s: State, stage: StageRow) -> float:
    return (unclaimed(stage) - 1) * stage.mean_duration / s.meta.executors


@kernel
def finish_elsewhere(s: State, stage: StageRow, number: int) -> float:
    """The soonest end of the stage's last task on another executor, or infinity."""
    best = math.inf
    for other in range(0, s.meta.numbered, sample_step(s, stage)):
        if other != number and can_run(stage, s.executors[other]):
            best = min(best, finish_on(s, stage, s.executors[other]))
    return best + _turn_of_last_task(s, stage)


@inlined
def _inputs_on(s: State, child: StageRow, machine: int, but: int) -> float:
    """The time until the child would have the data of its parents that have started."""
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
def onward_from(s: State, stage: StageRow, machine: int, finish: float) -> float:
    """The time until the paths from a task would end, with each child on its best executor."""
    latest = finish
    for index in range(min(stage.children, _MOST_CHILDREN)):
        child, best = s.stages[child_slot(s, stage, index)], math.inf
        size = size_for_child(s, stage, index)
        for number in range(0, s.meta.numbered, sample_step(s, stage)):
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
