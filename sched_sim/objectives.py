"""What training, tuning and a Gymnasium agent minimise."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._results.power import Power
from sched_sim._results.result import Result
from workloads import InputError, Job
from workloads.io.errors import unknown_name

AGEING = 0.1


class Stays(NamedTuple):
    """When jobs were in the system. `end_s` is infinite for those that had not ended."""

    jobs: Sequence[Job]
    arrival_s: np.ndarray
    end_s: np.ndarray
    ideal_s: np.ndarray
    power: Power | None = None


class Objective(ABC):
    """The mean over jobs of a cost that grows while a job is in the system.

    Each unit of the signal's total adds `signal_weight` to the jobs' summed cost.
    """

    signal_weight = 0.0

    @abstractmethod
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        """Return the job's cost if it ends at each of these ages.

        `ideal_s` is the longer of its critical path and its work on the whole cluster.
        """

    def score(self, result: Result) -> float:
        """A run's figure. Lower is better."""
        ages = result.jct_s[:, None]
        each = zip(result.jobs, ages, result.ideal_s.tolist(), strict=True)
        signal = self.signal_weight * (result.signal_total or 0) / len(result.jobs)
        return float(np.mean([_checked_cost(self, *arguments) for arguments in each])) + signal


def _checked_cost(objective: Objective, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
    costs = objective.cost(job, age_s, ideal_s)
    if np.shape(costs) != age_s.shape:
        raise InputError(
            f"{type(objective).__name__}: `cost` must return an array with a number for each age, "
            f"not {costs!r}"
        )
    return costs


def costs_between(objective: Objective, stays: Stays, ticks_s: np.ndarray) -> np.ndarray:
    """Return the cost that all jobs add from each tick to the next."""
    if isinstance(objective, Makespan):
        return objective.busy_times(stays, ticks_s)
    costs = np.zeros(len(ticks_s) - 1)
    firsts = np.maximum(np.searchsorted(ticks_s, stays.arrival_s, "right") - 1, 0)
    lasts = np.searchsorted(ticks_s, stays.end_s)
    for job, arrival, end, ideal, first, last in zip(*stays[:4], firsts, lasts, strict=True):
        ages = np.clip(ticks_s[first : last + 1], arrival, end) - arrival
        costs[first:last] += np.diff(_checked_cost(objective, job, ages, ideal))
    if objective.signal_weight and stays.power:
        ticks = np.rint(ticks_s * MICROSECONDS).astype(np.int64)
        costs += objective.signal_weight * np.diff(stays.power.signal_until(ticks))
    return costs


class MeanJct(Objective):
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return age_s

    def score(self, result: Result) -> float:
        return result.mean_jct_s


class MeanSlowdown(Objective):
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return np.asarray(age_s / ideal_s)


class Tail(Objective):
    """JCT, where a second of a job's time costs 1 + ageing * (age / mean_jct_s) ** 2.

    The mean alone does not mind which job waits, so it can be bought by starving a few.
    """

    def __init__(self, mean_jct_s: float, ageing: float = AGEING) -> None:
        self._rise_per_square_s = ageing / mean_jct_s**2

    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return np.asarray(age_s + self._rise_per_square_s / 3 * age_s**3)

    def score(self, result: Result) -> float:
        return float(self.cost(result.jobs[0], result.jct_s, 0.0).mean())


class Makespan(MeanJct):
    """Time costs the same however many jobs are left, until the last one ends."""

    def score(self, result: Result) -> float:
        return result.makespan_s

    def busy_times(self, stays: Stays, ticks_s: np.ndarray) -> np.ndarray:
        return np.asarray(np.diff(np.clip(ticks_s, stays.arrival_s.min(), stays.end_s.max())))


class WeightedJct(Objective):
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return np.asarray(float(job.attributes.get("weight", 1)) * age_s)


class Tardiness(WeightedJct):
    """The time past the deadline, times the weight."""

    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        late_s = np.maximum(age_s - float(job.attributes.get("deadline_s", inf)), 0).round(6)
        return super().cost(job, late_s, ideal_s)


class Misses(Tardiness):
    """A missed deadline costs the job's weight."""

    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        is_late = super().cost(job, age_s, ideal_s) > 0
        return np.asarray(float(job.attributes.get("weight", 1)) * is_late)


class JctAndSignal(Objective):
    def __init__(self, signal_weight: float) -> None:
        self.signal_weight = signal_weight

    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return age_s


def built_in_objective(name: str, others: Sequence[str] = ()) -> Objective:
    """`others` are names that the caller knows, for the message about an unknown one."""
    kinds = {"jct": MeanJct, "weighted-jct": WeightedJct, "makespan": Makespan}
    kinds |= {"slowdown": MeanSlowdown, "tardiness": Tardiness, "misses": Misses}
    if name in kinds:
        return kinds[name]()  # type: ignore[abstract]
    base, _, weight = name.partition(":")
    if base != "signal":
        raise InputError(unknown_name("objective", name, [*others, *kinds, "signal:WEIGHT"]))
    with suppress(ValueError):
        if isfinite(float(weight)) and float(weight) >= 0:
            return JctAndSignal(float(weight))
    raise InputError(f"{name}: give the seconds of JCT that a unit is worth, as in signal:0.5")


def check_fits(objective: Objective, jobs: Sequence[Job], cluster: Cluster) -> None:
    """Refuse an objective that would cost nothing, whatever a scheduler does."""
    if objective.signal_weight and not cluster.signal:
        raise InputError("the objective weighs a signal, and there is none; add --signal FILE")
    if isinstance(objective, Tardiness) and not any("deadline_s" in j.attributes for j in jobs):
        raise InputError("the objective needs deadlines, and no job has one; add --deadline FACTOR")
