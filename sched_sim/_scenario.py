"""A workload, its arrivals and a cluster: everything that a run needs but the scheduler."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from numbers import Integral
from os import PathLike, fspath
from typing import Any

import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._processes.run import Run
from sched_sim._results.result import Result
from sched_sim._scheduling.naming import AnyScheduler, as_scheduler
from sched_sim._simulation import Process, Simulation, simulate, start
from workloads import Arrivals, Fixed, InputError, Job, JobSequence, Poisson, Replay, Workload, load
from workloads.fed import NoJobs
from workloads.io.errors import described


class Purpose(IntEnum):
    """One seed gives three families of sequences that share no random numbers."""

    TEST = 0
    TRAINING = 1
    VALIDATION = 2


@dataclass(frozen=True)
class Scenario:
    """Numbered job sequences. For each number, all schedulers meet the same jobs and luck.

    The `workload` may also be a source for `load`, or a list of jobs, and can be left out if
    `sources` submit all jobs. The cluster may stand in the place of the arrivals.
    Training and tuning draw their jobs from `training_workload`, if there is one. The SimPy
    `processes` and `sources` take part in every run, those of `compare` and `train` included.
    """

    workload: Workload = field(default_factory=NoJobs)
    arrivals: Arrivals = field(default_factory=Replay)
    cluster: Cluster = field(default_factory=Cluster)
    seed: int = 0
    training_workload: Workload | None = None
    _purpose: Purpose = field(default=Purpose.TEST, repr=False)
    processes: Sequence[Process] = field(default=(), kw_only=True)
    sources: Sequence[Process] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        arrivals: object = self.arrivals
        cluster: object = self.cluster
        if isinstance(arrivals, Cluster) and isinstance(cluster, Arrivals):
            arrivals, cluster = cluster, arrivals
        elif isinstance(arrivals, Cluster) and cluster == Cluster():
            arrivals, cluster = Replay(), arrivals
        if not isinstance(arrivals, Arrivals):
            kinds = "Poisson(...), batch(...), Replay() or Fixed(...)"
            raise InputError(f"arrivals: must be {kinds}, not {described(arrivals)}")
        if not isinstance(cluster, Cluster):
            raise InputError(f"cluster: must be a Cluster(...), not {described(cluster)}")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"the seed must be 0 or more, not {described(self.seed)}")
        workload = _as_workload("workload", self.workload)
        if not workload.jobs and not isinstance(arrivals, Replay):
            raise InputError("workload: is missing, so the arrivals have no jobs to draw")
        training = self.training_workload
        checked = {
            "workload": workload,
            "training_workload": training and _as_workload("training_workload", training),
            "arrivals": arrivals,
            "cluster": cluster.resolved(workload),
            "processes": _as_processes("processes", self.processes),
            "sources": _as_processes("sources", self.sources),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def sequence(self, number: int = 0) -> JobSequence:
        if not isinstance(number, Integral):
            raise InputError(f"sequence: must be a whole number, not {described(number)}")
        if isinstance(self.arrivals, Fixed):
            return self.arrivals.sequence(self.workload, number)
        if isinstance(self.arrivals, Replay):
            return self.arrivals.sequence(self.workload)
        rng = np.random.default_rng(_seeds(self, number)[0])
        return self.arrivals.draw(self.workload, self.cluster.total_speed, rng)

    def run(
        self,
        scheduler: AnyScheduler,
        sequence: int = 0,
        *,
        task_log: bool = False,
        processes: Iterable[Process] = (),
        sources: Iterable[Process] = (),
    ) -> Result:
        """The scheduler may be a name or a path, as for `make_scheduler`."""
        return simulate(
            self.sequence(sequence),
            as_scheduler(scheduler, self),
            self.cluster,
            seed=run_seed(self, sequence),
            task_log=task_log,
            processes=(*self.processes, *_as_processes("processes", processes)),
            sources=(*self.sources, *_as_processes("sources", sources)),
        )

    @property
    def load(self) -> float:
        """Nominal work arriving per second, as a share of the cluster. 0 for a batch."""
        if not self.workload.jobs:
            return 0.0
        speed = self.cluster.total_speed
        gap_s = self._like_poisson().mean_gap_s(self.workload, speed)
        work_s = self.workload.mean_work_s
        if isinstance(self.arrivals, Fixed):
            sequences = [self.sequence(number) for number in self.arrivals.sequences]
            picks = np.concatenate([sequence.picks for sequence in sequences])
            work_s = np.array([job.work_s for job in self.workload.jobs])[picks].mean()
        return float(work_s / (gap_s * speed)) if gap_s else 0.0

    def for_training(self) -> Scenario:
        """Return other sequences of the same kind, to fit a scheduler on.

        Fixed and replayed arrivals become Poisson arrivals with as many jobs and the same rate.
        """
        return self._drawn_for(Purpose.TRAINING)

    def for_validation(self) -> Scenario:
        """Return a third family of sequences, to choose among fitted schedulers on."""
        return self._drawn_for(Purpose.VALIDATION)

    def _drawn_for(self, purpose: Purpose) -> Scenario:
        signal = self.cluster.signal  # what is fitted should meet all of it
        signal = signal and signal.model_copy(update={"start_s": "random"})
        return replace(
            self,
            cluster=self.cluster.model_copy(update={"signal": signal}) if signal else self.cluster,
            workload=self.training_workload or self.workload,
            arrivals=self._like_poisson() if self.workload.jobs else self.arrivals,
            training_workload=None,
            _purpose=purpose,
        )

    def _like_poisson(self) -> Poisson:
        if isinstance(self.arrivals, Poisson):
            return self.arrivals
        numbers = self.arrivals.sequences if isinstance(self.arrivals, Fixed) else [0]
        sequences = [self.sequence(number) for number in numbers]
        gaps = sum(len(sequence) - 1 for sequence in sequences)
        span_s = sum(float(np.ptp(sequence.arrivals_s)) for sequence in sequences)
        return Poisson(round(gaps / len(sequences)) + 1, interarrival_s=span_s / max(gaps, 1))


def as_scenarios(given: Scenario | Iterable[Scenario]) -> list[Scenario]:
    """Check the scenario, or the mix of them, that a scheduler is to be fitted on."""
    mix = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not mix:
        raise InputError("scenarios: give at least one scenario")
    if wrong := [each for each in mix if not isinstance(each, Scenario)]:
        hint = "`Scenario(workload)` and `load_scenario(config)` make one"
        raise InputError(f"scenarios: must be a Scenario, not {described(wrong[0])}; {hint}")
    return mix


def _as_workload(argument: str, given: object) -> Workload:
    if isinstance(given, Workload):
        return given
    if isinstance(given, str | PathLike):
        return load(fspath(given))
    jobs: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(job, Job) for job in jobs):
        kinds = "a Workload, a list of jobs, a path or a built-in name"
        raise InputError(f"{argument}: must be {kinds}, not {described(given)}")
    return Workload(jobs) if jobs else NoJobs()


def _as_processes(argument: str, given: Iterable[Process] | Process) -> tuple[Process, ...]:
    functions = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(map(callable, functions)):
        raise InputError(f"{argument}: must be generator functions that take the Simulation")
    return functions


def _seeds(scenario: Scenario, number: int) -> list[np.random.SeedSequence]:
    if number < 0:
        raise InputError(f"a sequence number must be 0 or more, not {number}")
    key = scenario._purpose, number  # noqa: SLF001
    return np.random.SeedSequence(scenario.seed, spawn_key=key).spawn(2)


def run_seed(scenario: Scenario, number: int) -> int:
    """The seed of the draws that a sequence meets in its run."""
    return int(_seeds(scenario, number)[1].generate_state(1, np.uint64)[0])


def begin_run(scenario: Scenario, number: int, task_log: bool = False) -> Run:
    """The run that `Scenario.run` would finish, for those who drive it themselves."""
    sequence, seed = scenario.sequence(number), run_seed(scenario, number)
    simulation = Simulation(sequence, scenario.cluster, seed, task_log)
    return start(simulation, scenario.processes, scenario.sources)
