"""Tasks that fetch their inputs once they are placed, from one machine after another.

A fetch gets its link's bandwidth over the number of fetches at the busier of its two ends.
"""

import math

from sched_sim._core.event_queue.alarms import push_alarm
from sched_sim._core.network.data import bytes_per_pair, link_between, parent_of
from sched_sim._core.state import NEVER, NONE, State
from sched_sim.jit.kernels import inlined, kernel

_ROUNDING = 1e-3  # microseconds that rates may have lost


@kernel
def _next_source(s: State, number: int) -> bool:
    """Move on to the next output that lies on another machine. False if none is left."""
    executor, fetch = s.executors[number], s.fetches[number]
    stage = s.stages[executor.stage]
    while True:
        if fetch.output != NONE:
            fetch.output = s.outputs[fetch.output].next
        if fetch.output == NONE:
            fetch.input += 1
            if fetch.input == stage.inputs:
                return False
            fetch.output = parent_of(s, stage, fetch.input).first_output
        output = s.outputs[fetch.output]
        if output.machine != executor.machine:
            fetch.source, fetch.rate = output.machine, 0.0
            fetch.bytes_left = output.tasks * bytes_per_pair(s, stage, fetch.input)
            fetch.latency = max(
                fetch.latency, link_between(s, fetch.source, executor.machine).latency
            )
            _count(s, number, 1)
            return True


@inlined
def _count(s: State, number: int, difference: int) -> None:
    s.machines[s.fetches[number].source].sending += difference
    s.machines[s.executors[number].machine].receiving += difference


@kernel
def _share_bandwidth(s: State) -> None:
    meta = s.meta
    elapsed, meta.shared_at, meta.next_fetch_end = meta.now - meta.shared_at, meta.now, NEVER
    for index in range(meta.fetching):
        number = s.fetches[index].in_progress
        fetch, machine = s.fetches[number], s.executors[number].machine
        fetch.bytes_left -= fetch.rate * elapsed
        sharing = max(s.machines[fetch.source].sending, s.machines[machine].receiving)
        fetch.rate = link_between(s, fetch.source, machine).bandwidth / sharing
        fetch.end = meta.now + max(math.ceil(fetch.bytes_left / fetch.rate - _ROUNDING), 0)
        meta.next_fetch_end = min(meta.next_fetch_end, fetch.end)
    meta.timer = min(meta.wake_at, meta.next_fetch_end)


@kernel
def begin_fetch(s: State, number: int, duration: int) -> bool:
    """Return False if all inputs of the executor's task are on its machine already."""
    fetch = s.fetches[number]
    fetch.input, fetch.output, fetch.latency, fetch.duration = -1, NONE, 0, duration
    if not _next_source(s, number):
        return False
    s.executors[number].sent = s.meta.now
    s.fetches[s.meta.fetching].in_progress = number
    s.meta.fetching += 1
    _share_bandwidth(s)
    return True


@inlined
def _strike_off(s: State, index: int) -> None:
    s.meta.fetching -= 1
    s.fetches[index].in_progress = s.fetches[s.meta.fetching].in_progress


@kernel
def end_fetches(s: State) -> None:
    """Take those that are due to their next source, or else let their task run."""
    for index in range(s.meta.fetching - 1, -1, -1):
        number = s.fetches[index].in_progress
        executor, fetch = s.executors[number], s.fetches[number]
        if fetch.end == s.meta.now:
            _count(s, number, -1)
            if not _next_source(s, number):
                _strike_off(s, index)
                executor.since = executor.received = s.meta.now + fetch.latency
                executor.due = executor.since + fetch.duration
                s.meta.fetched_time += executor.received - executor.sent
                push_alarm(s, number, executor.due)
    _share_bandwidth(s)


@kernel
def cancel_fetch(s: State, number: int) -> None:
    for index in range(s.meta.fetching):
        if s.fetches[index].in_progress == number:
            _count(s, number, -1)
            _strike_off(s, index)
            _share_bandwidth(s)
            return
