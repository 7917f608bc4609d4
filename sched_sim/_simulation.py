"""Running a sequence, and what a user's SimPy process can do meanwhile."""

import threading
from collections.abc import Callable, Iterable
from numbers import Integral
from weakref import WeakValueDictionary

import simpy

from sched_sim._cluster.cluster import Cluster
from sched_sim._core.engine import Steps
from sched_sim._processes.run import Run
from sched_sim._results.result import Result
from sched_sim._scheduling.adapters import adapter_of
from sched_sim._scheduling.naming import AnyScheduler, as_scheduler
from sched_sim._scheduling.scheduler import Scheduler
from sched_sim._scheduling.views import ClusterView
from workloads import InputError, Job, JobSequence
from workloads.io.errors import described

Process = Callable[["Simulation"], Steps]

# By the id of each scheduler that is in a run.
_scheduler_locks: "WeakValueDictionary[int, threading.RLock]" = WeakValueDictionary()
_finding_a_lock = threading.Lock()


def _lock_of(scheduler: Scheduler) -> "threading.RLock":
    """A scheduler keeps the state of one run, so threads that share one must take turns."""
    with _finding_a_lock:
        return _scheduler_locks.setdefault(id(scheduler), threading.RLock())


def _checked(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"a count of executors must be a whole number from 0, not {count!r}")
    return int(count)


class Simulation:
    """A run, as a user's SimPy process sees it. The clock of `env` is in seconds."""

    def __init__(
        self, sequence: JobSequence, cluster: Cluster, seed: int, task_log: bool = False
    ) -> None:
        self._run = Run(sequence, cluster, seed, task_log)
        self.env = self._run.engine.env
        self.cluster = self._run.engine.cluster

    def view(self) -> ClusterView:
        return self._run.viewer.cluster()

    def submit(self, job: Job) -> int:
        """Let a job arrive now. Its number, which is returned, follows those of the sequence."""
        if not isinstance(job, Job):
            raise InputError(f"only a workloads.Job can be submitted, not {job!r}")
        return self._run.engine.submit(job)

    def job_end(self, number: int | None = None) -> simpy.Event:
        """Return the event that this job, or else the next job, ends. Its value is the number."""
        if number is not None and number not in range(self._run.engine.job_count):
            raise InputError(f"there is no job number {number!r}")
        return self._run.engine.job_end(number)

    def add_executors(self, count: int, executor_class: int = 0) -> None:
        self._resize(executor_class, _checked(count))

    def remove_executors(self, count: int, executor_class: int = 0) -> None:
        """Remove executors, those without a task first. The others end their task and leave."""
        self._resize(executor_class, -_checked(count))

    def _resize(self, executor_class: int, difference: int) -> None:
        if self.cluster.autoscaler:
            raise InputError("a process cannot resize a cluster that has an autoscaler")
        executors = self._run.executors
        executors.resize(executor_class, executors.size(executor_class) + difference)


def start(simulation: Simulation, processes: Iterable[Process], sources: Iterable[Process]) -> Run:
    """Start a user's processes, and return the run behind their Simulation."""
    run = simulation._run  # noqa: SLF001
    for process in processes:
        simulation.env.process(process(simulation))
    run.sources += [simulation.env.process(source(simulation)) for source in sources]
    return run


def simulate(
    sequence: JobSequence,
    scheduler: AnyScheduler,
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
    if not isinstance(sequence, JobSequence):
        hint = "`Scenario(workload).run(scheduler)` runs a workload"
        raise InputError(f"sequence: must be a JobSequence, not {described(sequence)}; {hint}")
    if not isinstance(cluster, Cluster | None):
        raise InputError(f"cluster: must be a Cluster, not {described(cluster)}")
    scheduler = as_scheduler(scheduler)
    run = start(Simulation(sequence, cluster or Cluster(), seed, task_log), processes, sources)
    with _lock_of(scheduler):
        run.finish(adapter_of(scheduler, run.viewer, run.scheduler_rng).drive)
    if not run.engine.job_count:
        raise InputError("no job arrived: give a workload, or `sources` that submit jobs")
    return run.result()
