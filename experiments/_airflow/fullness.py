"""When each limit of a simulated run was too full for one more task or run."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from experiments._airflow.words import PARALLELISM
from sched_sim import Limit, Result, Scenario

SHARED = -1  # in place of a job's number


def capacities_of(scenario: Scenario) -> dict[str, int]:
    named = {limit.name: limit.capacity for limit in scenario.cluster.limits}
    return named | {PARALLELISM: scenario.cluster.executors or 1}


def with_capacities(scenario: Scenario, sizes: Mapping[str, int]) -> Scenario:
    cluster = scenario.cluster
    limits = tuple(
        Limit(name=each.name, capacity=sizes.get(each.name, each.capacity), per_job=each.per_job)
        for each in cluster.limits
    )
    update = {"limits": limits, "executors": sizes.get(PARALLELISM, cluster.executors)}
    return replace(scenario, cluster=cluster.model_copy(update=update))


class Fullness:
    def __init__(self, result: Result) -> None:
        assert result.task_log is not None
        cluster = result.cluster
        self._per_job = {limit.name for limit in cluster.limits if limit.per_job}
        self.capacities = {limit.name: limit.capacity for limit in cluster.limits}
        self.capacities[PARALLELISM] = cluster.executors or 1
        spans: dict[tuple[str, int], list[tuple[float, float, int]]] = defaultdict(list)
        rows = result.task_log[["job", "stage", "start_s", "end_s"]].tolist()
        for number, position, start_s, end_s in rows:
            spans[PARALLELISM, SHARED].append((start_s, end_s, 1))
            for name, amount in result.jobs[number].stages[position].holds.items():
                spans[self._key(name, number)].append((start_s, end_s, amount))
        self.turn_s = _turns_s(result, self.capacities)
        for job, turn_s, end_s in zip(result.jobs, self.turn_s, result.end_s, strict=True):
            if job.limit:
                spans[job.limit, SHARED].append((turn_s, end_s, 1))
        self._held = {}
        self.peaks: dict[str, int] = defaultdict(int)
        for key, own in spans.items():
            starts_s, ends_s, amounts = np.array(own).T
            times_s, steps = np.append(ends_s, starts_s), np.append(-amounts, amounts)
            order = np.argsort(times_s, kind="stable")
            self._held[key] = times_s[order], np.cumsum(steps[order])
            self.peaks[key[0]] = max(self.peaks[key[0]], int(self._held[key][1].max()))
        self._full_so_far_s: dict[tuple[tuple[str, int], int], np.ndarray] = {}

    def _key(self, limit: str, job: int) -> tuple[str, int]:
        return limit, job if limit in self._per_job else SHARED

    def full_s(self, limit: str, amount: int, job: int, start_s: float, end_s: float) -> float:
        """For how long between those times the job could not have taken that amount."""
        times_s, held = self._held[key := self._key(limit, job)]
        if (key, amount) not in self._full_so_far_s:
            is_full = held[:-1] + amount > self.capacities[limit]
            self._full_so_far_s[key, amount] = np.append(0, np.cumsum(np.diff(times_s) * is_full))
        before_s, after_s = np.interp([start_s, end_s], times_s, self._full_so_far_s[key, amount])
        return float(after_s - before_s)


def _turns_s(result: Result, capacities: Mapping[str, int]) -> np.ndarray:
    """Turns go by arrival, so the nth job beyond a limit's capacity gets that of the nth to end."""
    turns_s, numbers = result.arrival_s.copy(), defaultdict(list)
    for number in np.argsort(result.arrival_s, kind="stable").tolist():
        if limit := result.jobs[number].limit:
            numbers[limit].append(number)
    for limit, own in numbers.items():
        later = own[capacities[limit] :]
        turns_s[later] = np.maximum(turns_s[later], np.sort(result.end_s[own])[: len(later)])
    return turns_s
