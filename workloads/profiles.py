"""Profiles with waves and levels, from several recorded runs of one query."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import NamedTuple

import numpy as np

from workloads._model.durations import Profile, Recorded
from workloads._model.jobs import Job, Stage

MOST_SAMPLES = 24  # in one list of a profile
_UNLIKE = 1e9  # the cost of pairing stages that cannot be the same


class _Observation(NamedTuple):
    level: int
    stage: Stage


def profiled_job(name: str, runs: Mapping[int, Sequence[Job]]) -> tuple[Job, int]:
    """Merge the runs of a query that had the cluster to itself, given by their task slots.

    Also returns how many of the job's stages were not found at every level. No text of the runs
    is kept, since Spark's stage names hold paths.
    """
    reference = _usual_run(runs[max(runs)])
    seen: list[list[_Observation]] = [[] for _ in reference.stages]
    for level, jobs in sorted(runs.items()):
        for run in jobs:
            for position, stage in _matches(reference, run):
                seen[position].append(_Observation(level, stage))
    stages = [
        replace(
            stage,
            duration=_profile(_without_extremes(own)),
            name="",
            delay_s=_delay_s(own),
            earlier_runs_s=None,
        )
        for stage, own in zip(reference.stages, seen, strict=True)
    ]
    partial = sum(len({level for level, _ in own}) < len(runs) for own in seen)
    return Job(name, stages), partial


def _usual_run(runs: Sequence[Job]) -> Job:
    """Adaptive execution may plan a query differently, depending on which stage ends first."""
    shapes = [
        tuple(sorted(zip(_depths(run), (stage.tasks for stage in run.stages), strict=True)))
        for run in runs
    ]
    return runs[shapes.index(Counter(shapes).most_common(1)[0][0])]


def _depths(job: Job) -> list[int]:
    depths = [0] * len(job.stages)
    for position in job.topological_order:
        depths[position] = max((depths[p] + 1 for p in job.stages[position].parents), default=0)
    return depths


def _matches(reference: Job, run: Job) -> Iterator[tuple[int, Stage]]:
    """Pair stages with as many tasks by depth and share of the work. Their ids vary by run."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    def traits(job: Job) -> np.ndarray:
        work = np.array([stage.work_s for stage in job.stages]) + 0.001
        tasks = [stage.tasks for stage in job.stages]
        return np.column_stack([tasks, _depths(job), np.log(work / work.sum())])

    tasks, depth, share = np.abs(traits(reference)[:, None] - traits(run)).transpose(2, 0, 1)
    costs = np.where(tasks > 0, _UNLIKE, 2 * depth + share**2)
    for position, own in zip(*linear_sum_assignment(costs), strict=True):
        if costs[position, own] < _UNLIKE:
            yield int(position), run.stages[int(own)]


def _without_extremes(seen: Sequence[_Observation]) -> list[_Observation]:
    """Of three or more runs at a level, drop the fastest and the slowest: a JVM has hiccups."""
    kept = []
    for _, group in groupby(seen, key=lambda each: each.level):
        by_work = sorted(group, key=lambda each: each.stage.work_s)
        kept += by_work[1:-1] or by_work
    return kept


def _profile(seen: Sequence[_Observation]) -> Profile:
    """Each slot's first task at the stage makes the first wave, whether or not it was idle before.

    A run shows only one of the two cases for a stage, so `fresh` and `first` share their samples.
    """
    openings: dict[int, list[float]] = {}
    others: dict[int, list[float]] = {}
    for level, stage in seen:
        assert isinstance(stage.duration, Recorded)
        openings.setdefault(level, []).extend(stage.duration.seconds[:level])
        others.setdefault(level, []).extend(stage.duration.seconds[level:])
    first = [_thinned(samples) for samples in openings.values()]
    rest = [_thinned(others[level] or openings[level]) for level in openings]
    return Profile(list(openings), first, first, rest)


def _thinned(samples: Sequence[float]) -> list[float]:
    """Return the means of slices of equal probability, which keep the mean of the whole."""
    count = min(len(samples), MOST_SAMPLES)
    sums = np.concatenate([[0], np.cumsum(np.sort(samples))])
    cuts = np.interp(np.linspace(0, len(samples), count + 1), np.arange(len(sums)), sums)
    return [round(float(mean), 4) for mean in np.diff(cuts) * count / len(samples)]


def _delay_s(seen: Sequence[_Observation]) -> float:
    highest = seen[-1].level
    return round(median(stage.delay_s for level, stage in seen if level == highest), 4)
