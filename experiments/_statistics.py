"""Intervals for means and paired differences, and the test for a growing backlog.

Scores come as a table with a row per training seed (one row for a heuristic) and a column per
job sequence.
"""

from collections.abc import Callable, Sequence
from math import exp
from typing import NamedTuple

import numpy as np

_RESAMPLES = 4000
_MOST_JACKKNIFE_GROUPS = 100
_LEVEL = 0.95
_FEWEST_JOBS_FOR_A_TREND = 20
_NEARLY_FULL = 0.85


class Estimate(NamedTuple):
    """A value and its 95% interval, which is None for a single sequence."""

    value: float
    interval: tuple[float, float] | None

    @property
    def ends(self) -> list[float] | None:
        return list(self.interval) if self.interval else None

    @property
    def verdict(self) -> str:
        """Of a difference, where lower is better."""
        if self.interval is None:
            return "one sequence: no interval"
        low, high = self.interval
        return "better" if high < 0 else "worse" if low > 0 else "no clear difference"


def mean_of(scores: np.ndarray) -> Estimate:
    """If no score is negative, the interval stops at zero."""
    value, ends = difference(scores, np.zeros((1, scores.shape[1])))
    return Estimate(value, (max(ends[0], 0.0), ends[1]) if ends and scores.min() >= 0 else ends)


def difference(scores: np.ndarray, baseline: np.ndarray) -> Estimate:
    """Estimate the mean of `scores` minus that of `baseline`, paired by sequence."""
    by_sequence = scores.mean(axis=0) - baseline.mean(axis=0)
    value = float(by_sequence.mean())
    if len(by_sequence) < 2:
        return Estimate(value, None)
    # Sequences and each side's seeds are independent sources of error, so they add in squares.
    samples = (by_sequence, scores.mean(axis=1), -baseline.mean(axis=1))
    below, above = np.linalg.norm([_margins(sample) for sample in samples], axis=0).tolist()
    return Estimate(value, (value - below, value + above))


def change(scores: np.ndarray, baseline: np.ndarray) -> Estimate:
    """Estimate by what share the mean of `scores` lies above that of `baseline`; all are times.

    The baseline's mean is uncertain too, so the interval is that of the logarithm of the ratio. By
    the delta method, its error is that of the difference of the scores, each over its own mean.
    """
    ours, theirs = float(scores.mean()), float(baseline.mean())
    if not (ours and theirs):
        value = -1.0 if theirs else 0.0
        return Estimate(value, (value, value) if scores.shape[1] > 1 else None)
    ratio, errors = ours / theirs, difference(scores / ours, baseline / theirs).interval
    return Estimate(ratio - 1, errors and (ratio * exp(errors[0]) - 1, ratio * exp(errors[1]) - 1))


def pseudo_values(
    statistic: Callable[[np.ndarray], float], samples: Sequence[np.ndarray]
) -> np.ndarray:
    """Return scores whose spread gives the error of a statistic of all the samples together.

    This is the jackknife, which leaves out one sample at a time, or one group if there are many.
    """
    groups = np.array_split(np.arange(len(samples)), min(len(samples), _MOST_JACKKNIFE_GROUPS))
    parts = [np.concatenate([samples[index] for index in group]) for group in groups]
    whole, count = statistic(np.concatenate(parts)), len(parts)
    if count == 1:
        return np.array([whole])
    rest = np.array([statistic(np.concatenate(parts[:k] + parts[k + 1 :])) for k in range(count)])
    return np.asarray(whole + (count - 1) * (rest.mean() - rest))


def _margins(sample: np.ndarray) -> np.ndarray:
    """Return how far the interval of the sample's mean reaches below and above it."""
    if np.ptp(sample) == 0:
        return np.zeros(2)
    from scipy.special import ndtri, stdtrit  # scipy.stats takes longer to import than a run

    count, tail, rng = len(sample), (1 + _LEVEL) / 2, np.random.default_rng(0)
    batches = np.array_split(np.arange(_RESAMPLES), min(count // 2500 + 1, _RESAMPLES))
    means = [sample[rng.integers(count, size=(len(b), count))].mean(axis=1) for b in batches]
    ends = np.quantile(np.concatenate(means), [1 - tail, tail])
    # A plain bootstrap is too sure of a small sample; this widens it as Student's t would.
    widening = stdtrit(count - 1, tail) / ndtri(tail) * (count / (count - 1)) ** 0.5
    return np.asarray(widening * np.abs(ends - sample.mean()))


def jobs_in_system(arrival_s: np.ndarray, end_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    arrived = np.searchsorted(np.sort(arrival_s), times_s, "right")
    return np.asarray(arrived - np.searchsorted(np.sort(end_s), times_s, "right"))


def backlog_grows(runs: Sequence[np.ndarray], slots: int) -> bool:
    """Say whether jobs pile up while they arrive, given the jobs of each sequence.

    Averaged over sequences, the jobs in the system must rise from each quarter of the arrival
    period to the next, and from the second to the last by a half and by 5 jobs. Long jobs do that
    on an idle cluster too. So their work must nearly fill the cluster, or many must be overdue.
    """
    judged = [j for j in runs if len(j) >= _FEWEST_JOBS_FOR_A_TREND and np.ptp(j["arrival_s"])]
    if not judged:
        return False
    present, overdue = np.mean([_jobs_by_quarter(jobs) for jobs in judged], axis=0)
    load = np.mean([jobs["busy_s"].sum() / np.ptp(jobs["arrival_s"]) / slots for jobs in judged])
    rises = (np.diff(present) > 0).all() and present[3] >= max(1.5 * present[1], present[1] + 5)
    return bool(rises and (load >= _NEARLY_FULL or overdue[3] >= present[3] / 4))


def _jobs_by_quarter(jobs: np.ndarray) -> np.ndarray:
    """A job is overdue at twice the slowdown of the first jobs, which met an empty cluster."""
    arrival_s, end_s, ideal_s = jobs["arrival_s"], jobs["end_s"], jobs["ideal_s"]
    first = np.argsort(arrival_s, kind="stable")[: len(jobs) // 10]
    usual = np.median((end_s - arrival_s)[first] / ideal_s[first])
    due_s = np.minimum(arrival_s + 2 * usual * ideal_s, end_s)
    times_s = np.linspace(arrival_s.min(), arrival_s.max(), 400)
    counts = [jobs_in_system(from_s, end_s, times_s) for from_s in (arrival_s, due_s)]
    return np.asarray(np.reshape(counts, (2, 4, -1)).mean(axis=2))
