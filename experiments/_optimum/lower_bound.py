"""A mean JCT that no scheduler can beat. docs/optimality.md has the proof."""

import heapq
from collections.abc import Iterator
from math import inf

import numpy as np

from sched_sim import Cluster
from sched_sim.runs import MICROSECONDS, least_times, peak_counts, to_microseconds
from workloads import JobSequence


def lower_bound_mean_jct_s(sequence: JobSequence, cluster: Cluster, seed: int) -> float:
    """Bound `simulate(sequence, scheduler, cluster, seed=seed).mean_jct_s` for every scheduler.

    Processes that add executors or jobs are not covered.
    """
    cluster = cluster.resolved(sequence.workload)
    return bound_from(least_times(sequence, cluster, seed), sequence, cluster)


def bound_from(least: np.ndarray, sequence: JobSequence, cluster: Cluster) -> float:
    """`least` has a row of `least_times` for each job of the sequence."""
    pairs = zip(cluster.classes, peak_counts(cluster), strict=True)
    lengths = least["work"] / sum(kind.speed * count for kind, count in pairs)
    move_delay = round((cluster.move_delay_s or 0) * MICROSECONDS)
    if sequence.predecessors:  # the arrivals depend on the schedule, so each job is taken alone
        return float(move_delay + np.maximum(least["path"], lengths).mean()) / MICROSECONDS
    arrivals = to_microseconds(sequence.arrivals_s)
    arrivals -= arrivals.min()
    releases = arrivals + move_delay
    ends = max(
        _by_rank(releases, lengths, least["path"]),
        _by_mean_busy_time(releases, lengths, least["lead"]),
    )
    return float((ends - arrivals.sum(dtype=float)) / len(sequence) / MICROSECONDS)


def _by_rank(releases: np.ndarray, lengths: np.ndarray, paths: np.ndarray) -> float:
    """The k-th job to end does so no sooner than under SRPT, nor than if each ran alone."""
    ends = np.zeros(len(releases))
    for job, _, end in _one_machine(releases, lengths, by_remaining=True):
        ends[job] = end
    alone = releases + np.maximum(paths, lengths)
    return float(np.maximum(np.sort(ends), np.sort(alone)).sum())


def _by_mean_busy_time(releases: np.ndarray, lengths: np.ndarray, leads: np.ndarray) -> float:
    """A job ends at least its lead after the mean time at which its work is done."""
    total = float(releases.sum(dtype=float))
    for job, start, end in _one_machine(releases, lengths, by_remaining=False):
        if end > start:
            total += ((start + end) / 2 - releases[job]) * (end - start) / lengths[job]
    return total + float(np.maximum(leads, lengths / 2).sum())


def _one_machine(
    releases: np.ndarray, lengths: np.ndarray, by_remaining: bool
) -> Iterator[tuple[int, float, float]]:
    """Yield the (job, start, end) pieces of preemptive shortest first, by remaining or total."""
    order = np.argsort(releases, kind="stable").tolist()
    times = [*releases[order].tolist(), inf]
    queue: list[tuple[float, int, float]] = []
    for job, now, next_release in zip(order, times, times[1:], strict=False):
        length = float(lengths[job])
        heapq.heappush(queue, (length, job, length))
        while queue and now < next_release:
            key, running, left = heapq.heappop(queue)
            end = min(now + left, next_release)
            yield running, now, end
            if end < now + left:
                left -= end - now
                heapq.heappush(queue, (left if by_remaining else key, running, left))
            now = end
