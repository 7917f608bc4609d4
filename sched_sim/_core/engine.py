"""The core as Python sees it: a run's state and clock, and the kernels that change them."""

from collections.abc import Callable, Generator, Iterable
from functools import partial
from typing import Any

import numpy as np
import simpy

from sched_sim._cluster.cluster import Cluster
from sched_sim._cluster.feasibility import check_feasible
from sched_sim._cluster.signal import SignalCourse
from sched_sim._core.events import Rule, ask, drive, pass_on
from sched_sim._core.executors.outages import bring_online, take_offline
from sched_sim._core.forks import Copied, copy_run, empty_fork
from sched_sim._core.jobs.admission import admit
from sched_sim._core.jobs.backlog import measure_backlog
from sched_sim._core.jobs.packed import MICROSECONDS, pack, packed
from sched_sim._core.jobs.pools import PoolTable
from sched_sim._core.state import NONE, State
from sched_sim._core.storage import Storage
from sched_sim.jit.kernels import F
from sched_sim.jit.library import interpreted, library_of
from workloads import Job, JobSequence

# Takes all decisions before a time in microseconds, and returns why it stopped: a Stop.
Driver = Callable[[int], int]
Steps = Generator[simpy.Event, Any, None]

ENTRIES = (drive, ask, pass_on, admit, bring_online, take_offline, measure_backlog, copy_run)
# Up to this effort, a run takes about a second as plain Python, and does not wait for the compiler.
_SMALL_RUN = 4000
_EFFORT_PER_STAGE = 10  # in tasks


class Engine:
    signal: SignalCourse | None = None

    def __init__(self, sequence: JobSequence, cluster: Cluster, seed: int, task_log: bool) -> None:
        jobs = packed(sequence.workload)
        self.env = simpy.Environment()
        self.cluster = cluster
        self.storage = Storage(cluster, jobs, seed, task_log)
        self.state = self.storage.state
        self.catalogue = list(sequence.workload.jobs)  # by spec
        self.job_count = len(sequence)
        self.job_end_events: dict[int | None, simpy.Event] = {}
        specs = jobs.jobs[sequence.picks]
        self._is_small = np.sum(specs["tasks"] + _EFFORT_PER_STAGE * specs["stages"]) < _SMALL_RUN
        self._pools = PoolTable(self.state, cluster.pools)
        self._submitted_specs: dict[int, int] = {}  # by id(job), which the catalogue keeps alive
        self._awaited_arrival: simpy.Event | None = None
        self.spare_forks: list[State] = []  # as making their arrays takes longer than filling them

    def kernel(self, function: F, entries: Iterable[Any] = ENTRIES) -> F:
        """Return one of a library's entries, in the form that this run calls."""
        library = library_of(*entries)
        is_ready = library.is_ready(wait=not self._is_small)
        return library[function] if is_ready else interpreted(function)

    def with_rule(self, function: Any, rule: Rule, entries: Iterable[Any]) -> Callable[..., Any]:
        library = library_of(*entries)
        if not library.is_ready(wait=not self._is_small):
            return partial(interpreted(function), self.state, rule)
        rule.link("choose", library.address(rule.choose))
        return partial(self.kernel(function), self.state, rule)

    def now(self) -> int:
        return round(self.env.now * MICROSECONDS)

    def sleep_until(self, microseconds: int) -> simpy.Event:
        return self.env.timeout(max(microseconds / MICROSECONDS - self.env.now, 0))

    def admit(self, spec_index: int, number: int) -> None:
        pool = self._pools.row_of(self.catalogue[spec_index])
        self.storage.reserve_for_job(spec_index, number)
        self.kernel(admit)(self.state, self.now(), spec_index, number, pool)
        if self._awaited_arrival:
            self._awaited_arrival.succeed()
            self._awaited_arrival = None

    def submit(self, job: Job) -> int:
        if id(job) not in self._submitted_specs:
            addition = pack([job])
            check_feasible(self.cluster, [job], addition, np.array([0]))
            self._submitted_specs[id(job)] = self.storage.add_spec(addition)
            self.catalogue.append(job)
        self.admit(self._submitted_specs[id(job)], self.job_count)
        self.job_count += 1
        return self.job_count - 1

    def next_arrival(self) -> simpy.Event:
        self._awaited_arrival = self._awaited_arrival or self.env.event()
        return self._awaited_arrival

    def job_end(self, number: int | None = None) -> simpy.Event:
        if number is not None and number < len(self.state.outcomes):
            outcome = self.state.outcomes[number]
            if outcome.admitted and outcome.end != NONE:
                return self.env.event().succeed(number)
        return self.job_end_events.setdefault(number, self.env.event())

    def announce_job_end(self, number: int) -> None:
        for key in (number, None):
            if event := self.job_end_events.pop(key, None):
                event.succeed(number)


class ForkedEngine(Engine):
    """A copy of a run's state, with a clock of its own and no SimPy."""

    def __init__(self, parent: Engine, now: int, seed: int) -> None:
        self.cluster, self.catalogue, self.signal = parent.cluster, parent.catalogue, parent.signal
        self._is_small, self.spare_forks = parent._is_small, parent.spare_forks  # noqa: SLF001
        self.state = self.spare_forks.pop() if self.spare_forks else empty_fork(parent.state)
        while self.kernel(copy_run)(parent.state, self.state, now, seed) == Copied.NO_ROOM:
            self.state = empty_fork(parent.state)

    def __del__(self) -> None:
        self.spare_forks.append(self.state)

    def now(self) -> int:
        return self.state.meta.now
