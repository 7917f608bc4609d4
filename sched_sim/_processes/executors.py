"""Which executors exist, and which of them work."""

from collections.abc import Iterable

import numpy as np
import simpy

from sched_sim._cluster.cluster import MAX_EXECUTORS, CapacityChange
from sched_sim._core.engine import Engine, Steps
from sched_sim._core.executors.outages import bring_online, take_offline
from sched_sim._core.state import NONE, Status
from sched_sim.jit.tables import array_of
from workloads import InputError


class Executors:
    """An executor is online while it is in service and not broken."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._state = engine, engine.state
        self.kinds: list[int] = []  # by executor number
        self.sizes: dict[int, int] = {}  # executors in service, from each time on
        self._in_service: list[set[int]] = [set() for _ in engine.cluster.classes]
        self._spare: list[list[int]] = [[] for _ in engine.cluster.classes]
        self._machines = 0
        self._newest_machines: dict[int, tuple[int, int]] = {}  # by class, with its free slots
        self.broken: set[int] = set()
        self.outage = engine.env.event()  # the next failure or repair
        self.growth = engine.env.event()  # the next time that executors are added

    def size(self, kind: int) -> int:
        if kind not in range(len(self._in_service)):
            raise InputError(f"there is no executor class {kind!r}")
        return len(self._in_service[kind])

    def resize(self, kind: int, size: int) -> None:
        missing = size - self.size(kind)
        if not 0 <= size <= MAX_EXECUTORS:
            raise InputError(f"class {kind} cannot go from {self.size(kind)} to {size} executors")
        self.add(kind, missing)
        if missing < 0:
            busy = array_of(self._state.executors)["status"] == Status.BUSY
            leaving = sorted(self._in_service[kind], key=lambda number: (busy[number], -number))
            self.remove(leaving[:-missing])

    def add(self, kind: int, count: int) -> list[int]:
        numbers = [self._spare[kind].pop() for _ in range(min(count, len(self._spare[kind])))]
        self._in_service[kind].update(numbers)
        for number in numbers:
            self._start_if_ready(number)
        if count > len(numbers):
            numbers += self._add_new(kind, count - len(numbers))
        self._note_size()
        self.growth = _announce(self.growth)
        return numbers

    def remove(self, numbers: Iterable[int]) -> None:
        """Take executors out of service. One that runs a task ends it first."""
        for number in numbers:
            self._in_service[self.kinds[number]].remove(number)
            self._spare[self.kinds[number]].append(number)
            self._take_offline(number, interrupt=False)
        self._note_size()

    def fail(self, number: int) -> None:
        self.broken.add(number)
        self._take_offline(number, interrupt=True)
        self.outage = _announce(self.outage)

    def repair(self, number: int) -> None:
        self.broken.remove(number)
        self._start_if_ready(number)
        self.outage = _announce(self.outage)

    def follow_schedule(self, env: simpy.Environment, changes: tuple[CapacityChange, ...]) -> Steps:
        for change in sorted(changes, key=lambda change: change.at_s):
            yield env.timeout(max(change.at_s - env.now, 0))
            self.resize(change.executor_class, change.executors)

    def _note_size(self) -> None:
        self.sizes[self._engine.now()] = sum(map(len, self._in_service))

    def _add_new(self, kind: int, count: int) -> range:
        numbers = range(len(self.kinds), len(self.kinds) + count)
        self.kinds += [kind] * count
        self._in_service[kind].update(numbers)
        tables = "executors", "machines", "fetches", "bookings"
        self._state.reserve(**dict.fromkeys(tables, numbers.stop))
        self._engine.storage.reserve_for_outage()
        machines = self._machines_for(kind, count)
        rows = array_of(self._state.executors)[numbers.start : numbers.stop]
        rows["kind"], rows["machine"] = kind, machines
        array_of(self._state.machines)["kind"][machines] = kind
        self._engine.kernel(bring_online)(self._state, self._engine.now(), numbers.start, count)
        return numbers

    def _machines_for(self, kind: int, count: int) -> np.ndarray:
        """New executors fill the newest machine of their class, and then new machines."""
        slots = self._engine.cluster.classes[kind].slots_per_machine
        newest, free_slots = self._newest_machines.get(kind, (NONE, 0))
        beyond = np.arange(count) - free_slots
        machines = np.where(beyond < 0, newest, self._machines + beyond // slots)
        self._machines = max(self._machines, int(machines[-1]) + 1)
        self._newest_machines[kind] = int(machines[-1]), (free_slots - count) % slots
        return machines

    def _start_if_ready(self, number: int) -> None:
        if number in self._in_service[self.kinds[number]] and number not in self.broken:
            self._engine.kernel(bring_online)(self._state, self._engine.now(), number, 1)

    def _take_offline(self, number: int, interrupt: bool) -> None:
        self._engine.storage.reserve_for_outage()
        self._engine.kernel(take_offline)(self._state, self._engine.now(), number, interrupt)


def _announce(event: simpy.Event) -> simpy.Event:
    """Wake the processes that wait for an event, and return the one for the next time."""
    if not event.callbacks:
        return event
    event.succeed()
    return event.env.event()
