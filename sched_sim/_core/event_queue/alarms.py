"""When tasks, delays and moves end. Moves are soon over, so they have a small heap of their own."""

from sched_sim._core.event_queue.heap import drop_first, is_earlier, push, replace_first
from sched_sim._core.state import State
from sched_sim.jit.kernels import inlined


@inlined
def next_alarm_time(s: State) -> int:
    return min(s.alarms[0].time, s.move_alarms[0].time, s.meta.timer)


@inlined
def move_is_next(s: State) -> bool:
    return is_earlier(s.move_alarms[0].time, s.move_alarms[0].executor, s.alarms[0])


@inlined
def push_alarm(s: State, executor: int, time: int) -> None:
    push(s.alarms, s.meta.alarms, executor, time)
    s.meta.alarms += 1


@inlined
def replace_first_alarm(s: State, executor: int, time: int) -> None:
    replace_first(s.alarms, s.meta.alarms, executor, time)


@inlined
def drop_first_alarm(s: State) -> None:
    drop_first(s.alarms, s.meta.alarms)
    s.meta.alarms -= 1


@inlined
def push_move_alarm(s: State, executor: int, time: int) -> None:
    push(s.move_alarms, s.meta.move_alarms, executor, time)
    s.meta.move_alarms += 1


@inlined
def drop_first_move_alarm(s: State) -> None:
    drop_first(s.move_alarms, s.meta.move_alarms)
    s.meta.move_alarms -= 1
