"""Executors that join the cluster, leave it or fail."""

from sched_sim._core.executors.idle import announce_change, end_idleness, make_idle
from sched_sim._core.jobs.admission import count_provisioned, release_slot_if_unused
from sched_sim._core.jobs.arrival_order import note_change
from sched_sim._core.jobs.fair_sharing import settle_virtual_time
from sched_sim._core.jobs.stages import child_slot, count_unstarted_parent, give_back, refresh
from sched_sim._core.network.fetches import cancel_fetch
from sched_sim._core.state import NONE, POOL, State, Status
from sched_sim.jit.kernels import inlined, kernel


@inlined
def _count_online(s: State, number: int, difference: int) -> None:
    count_provisioned(s)
    settle_virtual_time(s)
    s.meta.executors += difference
    s.meta.resizes += 1
    s.classes[s.executors[number].kind].online += difference


@kernel
def bring_online(s: State, now: int, first: int, count: int) -> None:
    s.meta.now = now
    s.meta.numbered = max(s.meta.numbered, first + count)
    for number in range(first, first + count):
        executor = s.executors[number]
        executor.retiring = False
        if executor.status == Status.OFFLINE:
            executor.freed_at, executor.used_until = NONE, now
            _count_online(s, number, 1)
            make_idle(s, number, POOL)
            announce_change(s, POOL)


@kernel
def switch_off(s: State, number: int) -> None:
    """Take an executor that is on no list out of its job and the cluster."""
    executor = s.executors[number]
    if executor.status != Status.MOVING and executor.job != POOL:
        s.jobs[executor.job].executors -= 1
    note_change(s, executor.job)
    executor.status, executor.retiring = Status.OFFLINE, False
    _count_online(s, number, -1)
    announce_change(s, POOL)


@inlined
def _stop_waiting(s: State, number: int) -> None:
    executor = s.executors[number]
    stage = s.stages[executor.stage]
    if stage.first_waiting == number:
        stage.first_waiting = executor.next
    else:
        before = s.executors[stage.first_waiting]
        while before.next != number:
            before = s.executors[before.next]
        before.next = executor.next
    stage.claims -= 1
    refresh(s, executor.stage)


@kernel
def _break_up_gangs(s: State, slot: int) -> None:
    """A gang has lost a member, so release all executors that wait at the stage or move to it."""
    stage = s.stages[slot]
    while stage.first_waiting != NONE:
        number = stage.first_waiting
        _stop_waiting(s, number)
        make_idle(s, number, stage.job)
    for index in range(s.meta.move_alarms):
        executor = s.executors[s.move_alarms[index].executor]
        if executor.status == Status.MOVING and executor.stage == slot and not executor.is_released:
            executor.is_released = True
            stage.claims -= 1
    stage.gathered = 0
    refresh(s, slot)
    give_back(s, slot)


@inlined
def _lose_task(s: State, number: int) -> None:
    meta, executor = s.meta, s.executors[number]
    stage = s.stages[executor.stage]
    cancel_fetch(s, number)
    lost = s.lost[meta.lost_tasks]
    lost.task, lost.next = executor.task, stage.first_lost
    stage.first_lost = meta.lost_tasks
    meta.lost_tasks += 1
    meta.in_motion -= 1
    if stage.started == stage.tasks:
        # Its children close again, and whoever waits there may be needed for the lost task.
        count_unstarted_parent(s, stage, 1)
        for index in range(stage.children):
            child = s.stages[child_slot(s, stage, index)]
            while child.first_waiting != NONE:
                waiting = child.first_waiting
                _stop_waiting(s, waiting)
                make_idle(s, waiting, stage.job)
    stage.started -= 1
    stage.running -= 1
    s.jobs[stage.job].unstarted_work += stage.duration
    refresh(s, executor.stage)


@kernel
def take_offline(s: State, now: int, number: int, interrupt: bool) -> None:
    """Remove an executor. A task that it runs is lost if `interrupt`, and else ends first."""
    s.meta.now = now
    executor = s.executors[number]
    if executor.status == Status.OFFLINE:
        return
    if executor.status == Status.BUSY and not interrupt:
        executor.retiring = True
        return
    if executor.status == Status.BUSY:
        _lose_task(s, number)
    elif executor.status == Status.IDLE:
        end_idleness(s, number)
    elif executor.status == Status.WAITING:
        _stop_waiting(s, number)
    else:
        s.meta.in_motion -= 1
        s.jobs[executor.job].incoming -= 1
        if not executor.is_released:
            s.stages[executor.stage].claims -= 1
        refresh(s, executor.stage)
        release_slot_if_unused(s, executor.job)
    executor.due = NONE  # its alarm stays in the heap, and is ignored when it rings
    had_stage = executor.status != Status.IDLE and not executor.is_released
    switch_off(s, number)
    if had_stage and s.stages[executor.stage].gang > 1:
        _break_up_gangs(s, executor.stage)
