"""What training and tuning minimise."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agents._user_code import make_user_object, names_user_code
from sched_sim import Result
from sched_sim._internal import MICROSECONDS, NONE, Run, array_of, ideal_times_s
from workloads import InputError, Job
from workloads._internal import unknown_name


class Stays(NamedTuple):
    """When jobs were in the system. `end_s` is infinite for those that had not ended."""

    jobs: Sequence[Job]
    arrival_s: np.ndarray
    end_s: np.ndarray
    ideal_s: np.ndarray


def stays_in(run: Run) -> Stays:
    state = run.engine.state
    outcomes = array_of(state.outcomes)
    outcomes = outcomes[outcomes["admitted"] > 0]
    return Stays(
        jobs=[run.engine.catalogue[spec] for spec in outcomes["spec"].tolist()],
        arrival_s=outcomes["arrival"] / MICROSECONDS,
        end_s=np.where(outcomes["end"] == NONE, np.inf, outcomes["end"] / MICROSECONDS),
        ideal_s=ideal_times_s(array_of(state.job_specs)[outcomes["spec"]], run.engine.cluster),
    )


class Objective(ABC):
    """The mean over jobs of a cost that grows while a job is in the system."""

    @abstractmethod
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        """Return the job's cost if it ends at each of these ages.

        `ideal_s` is the longer of its critical path and its work on the whole cluster.
        """

    def score(self, result: Result) -> float:
        """A run's figure. Lower is better."""
        ages = result.jct_s[:, None]
        each = zip(result.jobs, ages, result.ideal_s.tolist(), strict=True)
        return float(np.mean([_checked_cost(self, *arguments) for arguments in each]))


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
    for job, arrival, end, ideal, first, last in zip(*stays, firsts, lasts, strict=True):
        ages = np.clip(ticks_s[first : last + 1], arrival, end) - arrival
        costs[first:last] += np.diff(_checked_cost(objective, job, ages, ideal))
    return costs


class MeanJct(Objective):
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return age_s

    def score(self, result: Result) -> float:
        return result.mean_jct_s


class MeanSlowdown(Objective):
    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return np.asarray(age_s / ideal_s)


class AgeingJct(MeanJct):
    """Mean JCT as it is scored, but trained with a cost rate that rises with a job's age."""

    def __init__(self, rise_per_square_s: float) -> None:
        self._rise_per_square_s = rise_per_square_s

    def cost(self, job: Job, age_s: np.ndarray, ideal_s: float) -> np.ndarray:
        return np.asarray(age_s + self._rise_per_square_s / 3 * age_s**3)


class Makespan(MeanJct):
    """Time costs the same however many jobs are left, until the last one ends."""

    def score(self, result: Result) -> float:
        return result.makespan_s

    def busy_times(self, stays: Stays, ticks_s: np.ndarray) -> np.ndarray:
        return np.asarray(np.diff(np.clip(ticks_s, stays.arrival_s.min(), stays.end_s.max())))


def check_scores(scores: Any, is_mix: bool) -> None:
    """A mix is scored by a geometric mean, which negative scores would turn upside down."""
    if not np.isfinite(scores).all():
        raise InputError("the objective's score on a sequence is not finite")
    if is_mix and np.min(scores) < 0:
        raise InputError("on a mix, the objective's scores must not be negative")


def make_objective(objective: str | Objective) -> Objective:
    """Accept `jct`, `makespan`, `slowdown`, FILE.py:Class, or an objective itself."""
    if isinstance(objective, Objective):
        return objective
    if names_user_code(objective):
        return make_user_object(objective, Objective)  # type: ignore[type-abstract]
    built_in = {"jct": MeanJct, "makespan": Makespan, "slowdown": MeanSlowdown}
    if objective not in built_in:
        raise InputError(unknown_name("objective", objective, built_in))
    return built_in[objective]()
