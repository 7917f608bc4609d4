"""Fixed weights that shorten the mean run: from critical paths, and then by local search."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from agents import make_scheduler
from experiments._airflow.weight_ranges import Range
from sched_sim import Scenario
from workloads import Job
from workloads.edit.stretch import stretched

Weights = dict[str, dict[str, int]]

_ENOUGH_TASKS = 2000  # a shorter history is repeated with noise, or the search would fit its luck
_NOISE = 0.15
_SIMULATED_TASKS = 2_000_000
_FEWEST_TRIES = 60
_LEAST_STEP = 0.0005


def run_times_s(scenario: Scenario, weights: Weights) -> np.ndarray:
    return scenario.run(make_scheduler("airflow", None, {"priorities": weights})).jct_s


def with_noisy_repeats(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    jobs = list(own := scenario.workload.jobs)
    alone_s = [job.work_s + sum(stage.delay_s for stage in job.stages) for job in own]
    period_s = 2 * (max(job.arrival_s or 0 for job in own) + sum(alone_s))
    for repeat in range(1, _ENOUGH_TASKS // sum(job.tasks for job in own)):
        if (repeat + 1) * period_s > 1e9:
            break
        for job in own:
            stages = [stretched(stage, rng.lognormal(0, _NOISE)) for stage in job.stages]
            shift_s = repeat * period_s + rng.uniform(0, _NOISE) * job.critical_path_s
            arrival_s = (job.arrival_s or 0) + shift_s
            jobs.append(
                replace(job, name=f"{job.name} #{repeat}", stages=stages, arrival_s=arrival_s)
            )
    return replace(scenario, workload=replace(scenario.workload, jobs=jobs))


def _paths_s(job: Job) -> list[float]:
    """From each stage's start to the end of the job."""
    after_s = [0.0] * len(job.stages)
    for position in reversed(job.topological_order):
        stage = job.stages[position]
        after_s[position] += stage.duration.nominal_s
        for parent in stage.parents:
            after_s[parent] = max(after_s[parent], after_s[position] + stage.delay_s)
    return after_s


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


class _Tasks:
    """The tasks that get weights, as arrays. A candidate has a number from 0 to 1 for each."""

    def __init__(self, jobs: Sequence[Job], ranges: Mapping[str, Range]) -> None:
        paths_s: dict[tuple[str, str], list[float]] = defaultdict(list)
        works_s: dict[str, list[float]] = defaultdict(list)
        for job in jobs:
            if (dag := str(job.attributes["dag"])) in ranges:
                works_s[dag].append(job.work_s)
                for stage, path_s in zip(job.stages, _paths_s(job), strict=True):
                    paths_s[dag, stage.name].append(path_s)
        self.names = sorted(paths_s)
        dags, self.dag_of = np.unique([dag for dag, _ in self.names], return_inverse=True)
        self._path_s = np.array([fmean(paths_s[name]) for name in self.names])
        self._work_s = np.array([fmean(works_s[dag]) for dag in dags])[self.dag_of]
        self._low, self._high = np.array([ranges[dag] for dag in dags])[self.dag_of].T
        longest_s = np.zeros(len(dags))
        np.maximum.at(longest_s, self.dag_of, self._path_s)
        self.ahead = self._path_s / np.maximum(longest_s[self.dag_of], 1e-6)

    def starts(self) -> Iterator[np.ndarray]:
        """The longest path first; the same inside the smallest DAG; and the least work left."""
        by_size = _ranks(-self._work_s)
        for score in (
            self._path_s,
            self.ahead,
            by_size + 0.99 * self.ahead,
            by_size + 3 * self.ahead,
            -self._work_s * self.ahead,
        ):
            ranks = _ranks(score)
            yield ranks / max(ranks.max(), 1)

    def weights(self, candidate: np.ndarray) -> Weights:
        numbers = np.rint(self._low + candidate * (self._high - self._low)).astype(int)
        weights: Weights = defaultdict(dict)
        for (dag, task), weight in zip(self.names, numbers.tolist(), strict=True):
            weights[dag][task] = weight
        return dict(weights)

    def near(self, candidate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move one task, or shift a DAG, or order it anew by its paths."""
        changed, task, kind = candidate.copy(), rng.integers(len(candidate)), rng.random()
        own = self.dag_of == self.dag_of[task]
        if kind < 0.6:
            changed[task] = rng.random()
        elif kind < 0.85:
            changed[own] += rng.normal(0, 0.25)
        else:
            changed[own] = changed[own].mean() + rng.normal(0.2, 0.4) * (self.ahead[own] - 0.5)
        return changed.clip(0, 1)


def fitted_weights(
    scenario: Scenario, ranges: Mapping[str, Range], progress: Callable[[float], None]
) -> Weights:
    if not any(job.attributes["dag"] in ranges for job in scenario.workload.jobs):
        return {}
    rng, tasks = np.random.default_rng(scenario.seed), _Tasks(scenario.workload.jobs, ranges)
    scenario = with_noisy_repeats(scenario, rng)

    def mean_s(candidate: np.ndarray) -> float:
        return float(run_times_s(scenario, tasks.weights(candidate)).mean())

    best_s, best = min(((mean_s(each), each) for each in tasks.starts()), key=lambda pair: pair[0])
    affordable = _SIMULATED_TASKS // sum(job.tasks for job in scenario.workload.jobs)
    tries = max(min(affordable, 20 * len(tasks.names)), _FEWEST_TRIES)
    for done in range(tries):
        progress(done / tries)
        candidate = tasks.near(best, rng)
        if (candidate_s := mean_s(candidate)) < (1 - _LEAST_STEP) * best_s:
            best_s, best = candidate_s, candidate
    return tasks.weights(best)
