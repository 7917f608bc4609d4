"""A heap of alarms, ordered by time and then by executor number.

A node has four children, which halves the chain of dependent reads in a large cluster. The rows
past the end must hold the time NEVER.
"""

from sched_sim._core.state import NEVER, Alarm
from sched_sim.jit.kernels import inlined
from sched_sim.jit.tables import Table

CHILDREN = 4


@inlined
def is_earlier(time: int, executor: int, other: Alarm) -> bool:
    return bool((time < other.time) | ((time == other.time) & (executor < other.executor)))


@inlined
def _earlier_of(heap: Table[Alarm], first: int, second: int) -> int:
    # Arithmetic, since a branch would be mispredicted half of the time.
    return first + (second - first) * is_earlier(
        heap[second].time, heap[second].executor, heap[first]
    )


@inlined
def push(heap: Table[Alarm], size: int, executor: int, time: int) -> None:
    hole = size
    while hole and is_earlier(time, executor, heap[(hole - 1) // CHILDREN]):
        heap[hole] = heap[(hole - 1) // CHILDREN]
        hole = (hole - 1) // CHILDREN
    heap[hole].time, heap[hole].executor = time, executor


@inlined
def replace_first(heap: Table[Alarm], size: int, executor: int, time: int) -> None:
    hole, left = 0, 1
    while left < size:
        child = _earlier_of(
            heap, _earlier_of(heap, left, left + 1), _earlier_of(heap, left + 2, left + 3)
        )
        if is_earlier(time, executor, heap[child]):
            break
        heap[hole] = heap[child]
        hole, left = child, CHILDREN * child + 1
    heap[hole].time, heap[hole].executor = time, executor


@inlined
def drop_first(heap: Table[Alarm], size: int) -> None:
    executor, time = heap[size - 1].executor, heap[size - 1].time
    heap[size - 1].time = NEVER
    if size > 1:
        replace_first(heap, size - 1, executor, time)
