"""Which executors exist and work, and the SimPy processes that change that."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import simpy

from sched_sim._cluster.cluster import MAX_EXECUTORS, CapacityChange, Failures
from sched_sim._cluster.feasibility import MOST_LIFETIMES_PER_TASK
from sched_sim._core.engine import Engine, Steps
from sched_sim._core.executors.outages import bring_online, take_offline
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.state import NONE, Status
from sched_sim.jit.tables import array_of
from workloads import InputError

_MOST_HOPELESS_ATTEMPTS = 100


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
        self._broken: set[int] = set()
        self._awaited_outage: simpy.Event | None = None
        self._hopeless_attempts: Counter[tuple[int, int, int]] = Counter()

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
        numbers = [self._add(kind) for _ in range(count)]
        self._note_size()
        return numbers

    def remove(self, numbers: Iterable[int]) -> None:
        """Take executors out of service. One that runs a task ends it first."""
        for number in numbers:
            self._in_service[self.kinds[number]].remove(number)
            self._spare[self.kinds[number]].append(number)
            self._take_offline(number, interrupt=False)
        self._note_size()

    def fail(self, number: int) -> None:
        self._broken.add(number)
        self._take_offline(number, interrupt=True)
        self._announce_outage()

    def repair(self, number: int) -> None:
        self._broken.remove(number)
        self._start_if_ready(number)
        self._announce_outage()

    def next_outage(self) -> simpy.Event:
        """Return the event that an executor fails or is repaired."""
        self._awaited_outage = self._awaited_outage or self._engine.env.event()
        return self._awaited_outage

    def follow_schedule(self, env: simpy.Environment, changes: tuple[CapacityChange, ...]) -> Steps:
        for change in sorted(changes, key=lambda change: change.at_s):
            yield env.timeout(max(change.at_s - env.now, 0))
            self.resize(change.executor_class, change.executors)

    def fail_at_random(
        self, env: simpy.Environment, failures: Failures, rng: np.random.Generator
    ) -> Steps:
        """Strike executor numbers whatever they are doing, so that all schedulers fare alike."""
        while True:
            yield env.timeout(rng.exponential(failures.mean_time_to_failure_s / len(self.kinds)))
            number = int(rng.integers(len(self.kinds)))
            repair_s = rng.exponential(failures.mean_repair_s)
            if number not in self._broken:
                self._refuse_endless_retries(number, failures.mean_time_to_failure_s)
                self.fail(number)
                env.process(self._repair_after(env, number, repair_s))

    def _refuse_endless_retries(self, number: int, lifetime_s: float) -> None:
        """A task keeps its draw when it runs again, so a very long one would never get through."""
        state = self._state
        executor = state.executors[number]
        seconds = (executor.due - executor.since) / MICROSECONDS
        if executor.status != Status.BUSY or seconds <= MOST_LIFETIMES_PER_TASK * lifetime_s:
            return
        job, stage = state.jobs[executor.job].number, state.stages[executor.stage]
        task = job, stage.position, executor.task
        self._hopeless_attempts[task] += 1
        if self._hopeless_attempts[task] == _MOST_HOPELESS_ATTEMPTS:
            raise InputError(
                f"job {job}, stage {stage.position}: a task of {seconds:g} s was lost "
                f"{_MOST_HOPELESS_ATTEMPTS} times, and would hardly ever finish on executors "
                f"that fail every {lifetime_s:g} s"
            )

    def _repair_after(self, env: simpy.Environment, number: int, seconds: float) -> Steps:
        yield env.timeout(seconds)
        self.repair(number)

    def _announce_outage(self) -> None:
        if self._awaited_outage:
            self._awaited_outage.succeed()
            self._awaited_outage = None

    def _note_size(self) -> None:
        self.sizes[self._engine.now()] = sum(map(len, self._in_service))

    def _add(self, kind: int) -> int:
        if self._spare[kind]:
            number = self._spare[kind].pop()
        else:
            number = len(self.kinds)
            self.kinds.append(kind)
            if number == len(self._state.executors):
                tables = "executors", "machines", "fetches", "bookings"
                self._state.reserve(**dict.fromkeys(tables, max(number + 1, 64)))
                self._engine.storage.reserve_for_outage()
            self._put_on_machine(number, kind)
        self._in_service[kind].add(number)
        self._start_if_ready(number)
        return number

    def _put_on_machine(self, number: int, kind: int) -> None:
        machine, free_slots = self._newest_machines.get(kind, (NONE, 0))
        if not free_slots:
            machine, free_slots = (
                self._machines,
                self._engine.cluster.classes[kind].slots_per_machine,
            )
            self._machines += 1
        self._newest_machines[kind] = machine, free_slots - 1
        executor = self._state.executors[number]
        executor.kind, executor.machine = kind, machine
        self._state.machines[machine].kind = kind

    def _start_if_ready(self, number: int) -> None:
        if number in self._in_service[self.kinds[number]] and number not in self._broken:
            self._engine.kernel(bring_online)(self._state, self._engine.now(), number)

    def _take_offline(self, number: int, interrupt: bool) -> None:
        self._engine.storage.reserve_for_outage()
        self._engine.kernel(take_offline)(self._state, self._engine.now(), number, interrupt)
