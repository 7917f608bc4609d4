"""When jobs arrive: one sequence, and the processes that make sequences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from math import inf

import numpy as np

from workloads._model.durations import check_seconds
from workloads._model.jobs import Job
from workloads._model.workload import Workload
from workloads.io.errors import InputError, unknown_name
from workloads.limits import MAX_ARRIVAL_S, MAX_JOBS_PER_SEQUENCE


@dataclass(frozen=True, eq=False)
class JobSequence:
    """Job number `i` is `workload.jobs[picks[i]]` and arrives at `arrivals_s[i]`.

    If it has `predecessors[i]`, it arrives its `gap_s` after the last of those jobs ends instead.
    """

    workload: Workload
    picks: np.ndarray
    arrivals_s: np.ndarray
    predecessors: Mapping[int, Sequence[int]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        picks = np.array(self.picks, np.int64)
        arrivals = np.array(self.arrivals_s, np.float64)
        is_short = not picks.size and self.workload.jobs
        if picks.ndim != 1 or picks.shape != arrivals.shape or is_short:
            raise InputError("a sequence needs at least one job, and one arrival time for each")
        if ((picks < 0) | (picks >= len(self.workload.jobs))).any():
            raise InputError(f"a sequence picks a job that {self.workload.name} does not have")
        if not ((arrivals >= 0) & (arrivals <= MAX_ARRIVAL_S)).all():
            raise InputError(f"arrival times must be from 0 to {MAX_ARRIVAL_S:.0e} seconds")
        for name, array in (("picks", picks), ("arrivals_s", arrivals)):
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        self._check_predecessors()

    def __len__(self) -> int:
        return len(self.picks)

    def job(self, number: int) -> Job:
        return self.workload.jobs[int(self.picks[number])]

    def _check_predecessors(self) -> None:
        for number, earlier in self.predecessors.items():
            if not earlier or not all(0 <= other < len(self) for other in (number, *earlier)):
                raise InputError(f"job {number} cannot follow the jobs {list(earlier)}")
        try:
            TopologicalSorter(self.predecessors).prepare()
        except CycleError as error:
            names = ", ".join(repr(self.job(number).name) for number in error.args[1][1:13])
            raise InputError(f"these jobs arrive after each other in a circle: {names}") from None


@dataclass(frozen=True)
class Poisson:
    """`jobs` jobs drawn uniformly from the workload, the first of them at time 0.

    Give the mean gap `interarrival_s` (0 is a batch), or the `load`: nominal work per second as a
    share of the cluster's capacity. A `pattern`, such as 24 numbers for a day, has the relative
    rates in equally long parts of the time that the jobs take to arrive on average.
    """

    jobs: int
    interarrival_s: float | None = None
    load: float | None = None
    pattern: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.jobs <= MAX_JOBS_PER_SEQUENCE:
            raise InputError(f"jobs must be from 1 to {MAX_JOBS_PER_SEQUENCE:,}, not {self.jobs}")
        if (self.interarrival_s is None) == (self.load is None):
            raise InputError("give either an interarrival time or a load")
        if self.interarrival_s is not None:
            check_seconds("the interarrival time", self.interarrival_s)
        if self.load is not None and not 0 < self.load < inf:
            raise InputError(f"the load must be above 0, not {self.load}")
        if not all(0 < rate < inf for rate in self.pattern):
            raise InputError(f"the pattern's rates must be above 0, not {list(self.pattern)}")

    def mean_gap_s(self, workload: Workload, capacity: float) -> float:
        if self.load is not None:
            return workload.mean_work_s / (self.load * capacity)
        return self.interarrival_s or 0.0

    def draw(self, workload: Workload, capacity: float, rng: np.random.Generator) -> JobSequence:
        picks = rng.integers(len(workload.jobs), size=self.jobs)
        gap_s = self.mean_gap_s(workload, capacity)
        gaps = rng.exponential(gap_s, self.jobs)
        gaps[0] = 0
        arrivals_s = np.cumsum(gaps)
        if self.pattern and gap_s:
            periods, share = np.divmod(arrivals_s / (self.jobs * gap_s), 1)
            arrived = np.cumsum([0, *self.pattern]) / sum(self.pattern)
            share = np.interp(share, arrived, np.linspace(0, 1, len(arrived)))
            arrivals_s = (periods + share) * self.jobs * gap_s
        return JobSequence(workload, picks, arrivals_s)


def batch(jobs: int) -> Poisson:
    """`jobs` jobs drawn from the workload, all arriving at time 0."""
    return Poisson(jobs, interarrival_s=0)


@dataclass(frozen=True)
class Replay:
    """Every job of the workload once, at its recorded time after the first, or else at time 0.

    The arrivals that a table or a hand-written JSON file states stay as they were typed.

    If `dependent`, a job that names others of the workload in `after` waits for them instead.
    """

    dependent: bool = True

    def sequence(self, workload: Workload) -> JobSequence:
        recorded = [job.arrival_s for job in workload.jobs]
        first = min((time for time in recorded if time is not None), default=0.0)
        if workload.format in ("table", "json"):
            first = 0.0
        arrivals = np.array([0.0 if time is None else time - first for time in recorded])
        predecessors = _predecessors(workload) if self.dependent else {}
        return JobSequence(workload, np.arange(len(recorded)), arrivals, predecessors)


def _predecessors(workload: Workload) -> dict[int, list[int]]:
    numbers = {job.name: number for number, job in enumerate(workload.jobs)}
    return {
        number: earlier
        for number, job in enumerate(workload.jobs)
        if (earlier := [numbers[name] for name in job.after if name in numbers])
    }


@dataclass(frozen=True)
class Fixed:
    """Given sequences of (arrival in seconds, job name), by sequence number."""

    sequences: Mapping[int, tuple[tuple[float, str], ...]] = field(repr=False)

    def __post_init__(self) -> None:
        if not self.sequences:
            raise InputError("fixed arrivals need at least one sequence")

    def sequence(self, workload: Workload, number: int) -> JobSequence:
        if number not in self.sequences:
            first, last = min(self.sequences), max(self.sequences)
            gaps = ", with gaps" if last - first >= len(self.sequences) else ""
            known = f"{first} to {last}{gaps}"
            raise InputError(f"there is no sequence {number}; the arrivals have {known}")
        positions = {job.name: position for position, job in enumerate(workload.jobs)}
        rows = self.sequences[number]
        for _, name in rows:
            if name not in positions:
                raise InputError(f"sequence {number}: {unknown_name('job', name, positions)}")
        picks = np.array([positions[name] for _, name in rows])
        return JobSequence(workload, picks, np.array([arrival for arrival, _ in rows]))


Arrivals = Poisson | Replay | Fixed
