"""Jobs shaped like SQL queries on Spark: scans, a tree of joins, and a few closing stages."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workloads._model.durations import Profile
from workloads._model.jobs import Job, Stage
from workloads.draws import between, log_uniform

_LEVELS = (5, 10, 20, 50, 100)
_SAMPLES_PER_LIST = 8
_MOST_TASKS = 400
_SHORTEST_TASK_S = 0.02


class _Operator(NamedTuple):
    kind: str
    inputs: tuple[int, ...]
    rows_in: float
    rows_out: float


@dataclass(frozen=True)
class _Habits:
    """What the stages of one job have in common."""

    split_s: float  # the time to scan one input split
    partitions: int  # of a shuffle; 0 sizes them by the data
    warm_up_s: float
    slowdown: float  # durations grow as executors ** slowdown


def query_job(number: int, rng: Generator) -> Job:
    plan = _plan(rng)
    habits = _Habits(
        split_s=log_uniform(rng, 0.7, 5),
        partitions=(0, 32, 100, 200)[between(rng, 0, 3)],
        warm_up_s=rng.uniform(0.5, 3),
        slowdown=rng.uniform(0.02, 0.4),
    )
    costs = np.array([operator.rows_in * rng.lognormal(0, 0.5) for operator in plan])
    works = (costs / costs.sum() * log_uniform(rng, 30, 3000)).tolist()
    stages = []
    for position, (operator, work_s) in enumerate(zip(plan, works, strict=True)):
        tasks = _task_count(operator.kind, work_s, habits)
        profile = _profile(max(work_s / tasks, _SHORTEST_TASK_S), habits, rng)
        stages.append(Stage(tasks, profile, operator.inputs, f"{operator.kind}-{position}"))
    return Job(f"query-{number}", stages)


def _plan(rng: Generator) -> list[_Operator]:
    """Return 2 to 20 operators, each after its inputs."""
    plan: list[_Operator] = []

    def add(kind: str, inputs: tuple[int, ...], least_kept: float, most_kept: float) -> int:
        rows = sum(plan[source].rows_out for source in inputs) or log_uniform(rng, 0.01, 1)
        plan.append(_Operator(kind, inputs, rows, rows * log_uniform(rng, least_kept, most_kept)))
        return len(plan) - 1

    unjoined = [add("scan", (), 0.15, 1) for _ in range(between(rng, 1, 7))]
    if rng.random() < 0.35:  # a subquery reads a table that the query also joins: a diamond
        shared = unjoined.pop()
        unjoined += [add("aggregate", (shared,), 0.05, 0.5), add("filter", (shared,), 0.3, 1)]
    bushy = rng.random() < 0.5
    while len(unjoined) > 1:
        left = unjoined.pop(between(rng, 0, len(unjoined) - 1) if bushy else -1)
        right = unjoined.pop(between(rng, 0, len(unjoined) - 1))
        unjoined.append(add("join", tuple(sorted((left, right))), 0.3, 1.2))
    for _ in range(between(rng, 0, 3)):
        add("aggregate", (len(plan) - 1,), 0.1, 0.8)
    add("collect", (len(plan) - 1,), 1, 1)
    plan[-1] = plan[-1]._replace(rows_in=plan[-1].rows_in * 0.02)
    return plan


def _task_count(kind: str, work_s: float, habits: _Habits) -> int:
    if kind == "collect":
        return min(1 + int(work_s / habits.split_s), 8)
    if kind == "scan" or not habits.partitions:
        return min(1 + int(work_s / habits.split_s), _MOST_TASKS)
    return min(1 + int(work_s / _SHORTEST_TASK_S), habits.partitions)


def _profile(nominal_s: float, habits: _Habits, rng: Generator) -> Profile:
    growth = (np.array(_LEVELS) / _LEVELS[0]) ** (habits.slowdown * rng.uniform(0.5, 1.5))
    noise = rng.lognormal(0, rng.uniform(0.05, 0.35), (3, len(_LEVELS), _SAMPLES_PER_LIST))
    fresh, first, rest = nominal_s * growth[:, None] * noise / noise.mean(axis=2, keepdims=True)
    cold_caches = rng.uniform(1.05, 1.4)
    fresh = fresh * cold_caches + habits.warm_up_s * rng.uniform(0.7, 1.3, fresh.shape)
    waves = (wave.round(4).tolist() for wave in (fresh, first * cold_caches, rest))
    return Profile(_LEVELS, *waves)
