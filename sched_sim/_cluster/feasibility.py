"""Refusing, before the run, the jobs that could never finish."""

from collections.abc import Sequence

import numpy as np

from sched_sim._cluster.cluster import Cluster, class_sizes, final_counts
from sched_sim._core.packed import MICROSECONDS, PackedJobs
from workloads import InputError, Job

# A task this many times as long as the time to failure needs over a thousand attempts.
MOST_LIFETIMES_PER_TASK = 7
_LONGEST_RUN = 2.0**60


def check_feasible(
    cluster: Cluster, jobs: Sequence[Job], packed: PackedJobs, picks: np.ndarray
) -> None:
    """Raise an InputError for the first stage among the picked jobs that cannot run."""
    stages = packed.stages
    owners = np.repeat(np.arange(len(jobs)), packed.jobs["stages"])
    picked = np.isin(owners, picks)

    def refuse_any(hopeless: np.ndarray, cause: str) -> None:
        for index in np.flatnonzero(hopeless & picked)[:1]:
            job = jobs[owners[index]]
            position = index - packed.jobs["first_stage"][owners[index]]
            stage = job.stages[position]
            details = cause.format(stage=stage)
            raise InputError(f"job {job.name!r}, stage {job.stage_label(position)}: {details}")

    fits = np.zeros(len(stages), bool)
    for (cpu, memory), count in zip(class_sizes(cluster), final_counts(cluster), strict=True):
        fits |= (stages["cpu"] <= cpu) & (stages["memory"] <= memory) & (count > 0)
    when = " after the last change of capacity" if cluster.capacity else ""
    refuse_any(~fits, "no executor fits cpu {stage.cpu:g} and memory {stage.memory:g}" + when)
    if cluster.failures:
        lifetime_s = cluster.failures.mean_time_to_failure_s
        refuse_any(
            stages["nominal"] > MOST_LIFETIMES_PER_TASK * lifetime_s * MICROSECONDS,
            "tasks of {stage.duration.nominal_s:g} s would hardly ever finish on executors "
            f"that fail every {lifetime_s:g} s",
        )
    stretch = cluster.stragglers.factor if cluster.stragglers else 1.0
    stretch /= min(kind.speed for kind in cluster.classes)
    delays = np.bincount(owners, stages["delay"])
    if packed.jobs["work"][picks].sum() * stretch + delays[picks].sum() > _LONGEST_RUN:
        raise InputError("the jobs hold over 30,000 years of work, more than the clock can count")
