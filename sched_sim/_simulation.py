"""One run: a SimPy environment whose processes drive the compiled core."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from math import inf
from numbers import Integral
from time import perf_counter

import numpy as np
import simpy

from sched_sim._cluster.cluster import Cluster
from sched_sim._cluster.feasibility import check_feasible
from sched_sim._core.events import advance
from sched_sim._core.jobs.admission import admit
from sched_sim._core.pools import PoolTable
from sched_sim._core.state import NEVER, NONE, Fault, Stop
from sched_sim._core.storage import Storage
from sched_sim._jit.kernels import compiled_once
from sched_sim._processes.arrivals import dependent_arrivals, timed_arrivals
from sched_sim._processes.autoscaling import Autoscaling
from sched_sim._processes.executors import Fleet, Steps
from sched_sim._results.result import Result, collect_result
from sched_sim._scheduling.columns import Lens
from sched_sim._scheduling.scheduler import Driver, Scheduler, SchedulerError
from sched_sim._scheduling.views import ClusterView, View
from workloads import InputError, Job, JobSequence
from workloads._internal import MICROSECONDS, pack

Process = Callable[["Simulation"], Steps]


def _checked(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"a count of executors must be a whole number from 0, not {count!r}")
    return int(count)


class Simulation:
    """A run, as a user's SimPy process sees it. The clock of `env` is in seconds."""

    def __init__(
        self, sequence: JobSequence, cluster: Cluster, seed: int, task_log: bool = False
    ) -> None:
        workload = sequence.workload
        self.env = simpy.Environment()
        self.cluster = cluster.resolved(workload)
        check_feasible(self.cluster, workload.jobs, workload._packed, sequence.picks)
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        luck, outages, choices = np.random.SeedSequence(seed).spawn(3)
        self._scheduler_rng = np.random.default_rng(choices)
        self._storage = Storage(self.cluster, workload._packed, luck.generate_state(1)[0], task_log)
        self._catalogue = list(workload.jobs)
        self._lens = Lens(self._storage, self._catalogue)
        self._submitted_specs: dict[int, int] = {}  # by id(job), which the catalogue keeps alive
        self._job_count = len(sequence)
        self._job_end_events: dict[int | None, simpy.Event] = {}
        self._awaited_arrival: simpy.Event | None = None
        self._awaited_answer: simpy.Event | None = None
        self._scheduling_time_s = 0.0
        self._pools = PoolTable(self._storage, self.cluster.pools)
        self._fleet = Fleet(self._storage, self._now)
        for kind, executor_class in enumerate(self.cluster.classes):
            self._fleet.resize(kind, executor_class.count)
        self._sources = [self.env.process(timed_arrivals(self, sequence))]
        if sequence.predecessors:
            self._sources.append(self.env.process(dependent_arrivals(self, sequence)))
        if self.cluster.autoscaler:
            self.env.process(Autoscaling(self, self.cluster.autoscaler).run())
        if self.cluster.capacity:
            self.env.process(self._fleet.follow_schedule(self.env, self.cluster.capacity))
        if self.cluster.failures:
            rng = np.random.default_rng(outages)
            self.env.process(self._fleet.fail_at_random(self.env, self.cluster.failures, rng))

    def view(self) -> ClusterView:
        return ClusterView(self._lens, self.cluster.classes, self._now())

    def submit(self, job: Job) -> int:
        """Let a job arrive now. Its number, which is returned, follows those of the sequence."""
        if not isinstance(job, Job):
            raise InputError(f"only a workloads.Job can be submitted, not {job!r}")
        if id(job) not in self._submitted_specs:
            packed = pack([job])
            check_feasible(self.cluster, [job], packed, np.array([0]))
            self._submitted_specs[id(job)] = self._storage.add_spec(packed)
            self._catalogue.append(job)
        self._admit(self._submitted_specs[id(job)], self._job_count)
        self._job_count += 1
        return self._job_count - 1

    def job_end(self, number: int | None = None) -> simpy.Event:
        """Return the event that this job, or else the next job, ends. Its value is the number."""
        if number is not None and number not in range(self._job_count):
            raise InputError(f"there is no job number {number!r}")
        outcomes = self._storage.state.outcomes
        if number is not None and number < len(outcomes):
            outcome = outcomes[number]
            if outcome["admitted"] and outcome["end"] != NONE:
                return self.env.event().succeed(number)
        return self._job_end_events.setdefault(number, self.env.event())

    def add_executors(self, count: int, executor_class: int = 0) -> None:
        self._resize(executor_class, _checked(count))

    def remove_executors(self, count: int, executor_class: int = 0) -> None:
        """Remove executors, those without a task first. The others end their task and leave."""
        self._resize(executor_class, -_checked(count))

    def _resize(self, executor_class: int, difference: int) -> None:
        if self.cluster.autoscaler:
            raise InputError("a process cannot resize a cluster that has an autoscaler")
        self._fleet.resize(executor_class, self._fleet.size(executor_class) + difference)

    def _now(self) -> int:
        return round(self.env.now * MICROSECONDS)

    def _offer(self) -> View:
        return View(self._lens, self.cluster.classes)

    def _admit(self, spec_index: int, number: int) -> None:
        pool = self._pools.row_of(self._catalogue[spec_index])
        self._storage.reserve_for_job(spec_index, number)
        self._lens.current_state()  # views that a process has kept follow the grown arrays
        compiled_once(admit)(self._storage.state, self._now(), spec_index, number, pool)
        if self._awaited_arrival:
            self._awaited_arrival.succeed()
            self._awaited_arrival = None

    def _next_arrival(self) -> simpy.Event:
        self._awaited_arrival = self._awaited_arrival or self.env.event()
        return self._awaited_arrival

    def _sleep_until(self, microseconds: int) -> simpy.Event:
        return self.env.timeout(max(microseconds / MICROSECONDS - self.env.now, 0))

    def _is_over(self) -> bool:
        return not self._storage.meta["active_jobs"] and not any(s.is_alive for s in self._sources)

    def _horizon(self) -> int:
        """The time of the next SimPy event, up to which the core may run on its own."""
        seconds = self.env.peek()
        return NEVER if seconds == inf else round(seconds * MICROSECONDS)

    def _scheduling(self, drive: Driver) -> Steps:
        """The scheduler's process. It runs the core ahead, then sleeps until SimPy catches up."""
        meta = self._storage.meta
        while True:
            until = self._horizon()
            if until > self._now():
                meta["stop_at_job_end"] = bool(self._job_end_events)
                started = perf_counter()
                stop = drive(until)
                self._scheduling_time_s += perf_counter() - started
                if stop == Stop.ILLEGAL:
                    raise SchedulerError(f"illegal answer: {Fault(meta['fault']).name}")
                if stop != Stop.TIME:
                    yield self._sleep_until(int(meta["now"]))
                    if stop == Stop.JOB_ENDED:
                        self._announce_job_end(int(meta["last_ended_job"]))
                    else:
                        self._awaited_answer = self.env.event()
                        yield self._awaited_answer
                    continue
                if self._is_over():
                    return
                if until == NEVER:
                    raise InputError(self._describe_standstill())
            yield self.env.timeout(self.env.peek() - self.env.now)

    def _announce_job_end(self, number: int) -> None:
        for key in (number, None):
            if event := self._job_end_events.pop(key, None):
                event.succeed(number)

    def _describe_standstill(self) -> str:
        if stages := self.view().open_stages:
            return f"at {self.env.now:g} s no executor is left that fits {stages[0]!r}"
        return f"at {self.env.now:g} s a source waits for an event that can no longer happen"

    def _run(self, drive: Driver) -> Result:
        self.env.run(until=self.env.process(self._scheduling(drive)))
        return self._result()

    def _offers(self) -> Iterator[View]:
        """Run, and pause at each decision, which the caller answers before it asks for the next."""
        run = self.env.process(
            self._scheduling(lambda until: compiled_once(advance)(self._storage.state, until))
        )
        while not run.processed:
            self.env.step()
            if self._awaited_answer:
                yield self._offer()
                self._awaited_answer.succeed()
                self._awaited_answer = None

    def _start(self, processes: Iterable[Process], sources: Iterable[Process]) -> None:
        for process in processes:
            self.env.process(process(self))
        self._sources += [self.env.process(source(self)) for source in sources]

    def _result(self) -> Result:
        return collect_result(
            self._storage.state,
            self._catalogue,
            self._job_count,
            self.cluster,
            self._fleet,
            self._scheduling_time_s,
        )


def simulate(
    sequence: JobSequence,
    scheduler: Scheduler,
    cluster: Cluster | None = None,
    *,
    seed: int = 0,
    task_log: bool = False,
    processes: Iterable[Process] = (),
    sources: Iterable[Process] = (),
) -> Result:
    """Run one sequence of jobs to its end.

    `processes` and `sources` are SimPy generator functions that take the `Simulation`. The run
    ends when no job is left and every source has returned; the other processes are then dropped.
    """
    simulation = Simulation(sequence, cluster or Cluster(), seed, task_log)
    simulation._start(processes, sources)
    return simulation._run(scheduler._driver(simulation, simulation._scheduler_rng))
