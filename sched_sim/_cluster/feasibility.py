"""Refusing, before the run, the jobs that could never finish."""

from collections.abc import Sequence

import numpy as np

from sched_sim._cluster.cluster import Cluster, class_sizes, final_counts, peak_counts, pool_of
from sched_sim._cluster.network import FASTEST, link_matrices
from sched_sim._core.jobs.packed import MICROSECONDS, PackedJobs, name_code
from workloads import InputError, Job
from workloads.io.errors import located, unknown_name

# A task this many times as long as the time to failure needs over a thousand attempts.
MOST_LIFETIMES_PER_TASK = 7
_LONGEST_RUN = 2.0**60


def check_feasible(
    cluster: Cluster, jobs: Sequence[Job], packed: PackedJobs, picks: np.ndarray
) -> None:
    """Raise an InputError for the first stage among the picked jobs that cannot run."""
    is_picked = np.bincount(picks, minlength=len(jobs)) > 0
    owners = np.repeat(np.arange(len(jobs)), packed.jobs["stages"])
    picked = np.flatnonzero(is_picked[owners])
    stages = packed.stages.take(picked)

    def refuse_any(hopeless: np.ndarray, cause: str) -> None:
        if hopeless.any():
            index = picked[hopeless][0]
            job = jobs[owners[index]]
            position = index - packed.jobs["first_stage"][owners[index]]
            stage = job.stages[position]
            details = cause.format(stage=stage)
            raise InputError(f"job {job.name!r}, stage {job.stage_label(position)}: {details}")

    if stages["holds"].any() or packed.jobs["limit"].any() or any(p.cap for p in cluster.pools):
        _check_limits(cluster, [jobs[pick] for pick in np.flatnonzero(is_picked).tolist()])
    names = np.array([name_code(kind.name) for kind in cluster.classes])
    is_bound = (stages["runs_on"][:, None] == names[names != 0]).any(axis=1)
    counts = peak_counts(cluster) if cluster.autoscaler else final_counts(cluster)
    slots = np.zeros(len(stages), np.int64)
    for (cpu, memory), name, count in zip(class_sizes(cluster), names, counts, strict=True):
        is_allowed = ~is_bound | (stages["runs_on"] == name)
        slots[is_allowed & (stages["cpu"] <= cpu) & (stages["memory"] <= memory)] += count
    when = " after the last change of capacity" if cluster.capacity else ""
    refuse_any(is_bound & (slots == 0), "no executor of class {stage.runs_on!r} can run it" + when)
    refuse_any(slots == 0, "no executor fits cpu {stage.cpu:g} and memory {stage.memory:g}" + when)
    refuse_any(
        slots < stages["gang"],
        "it needs {stage.gang} task slots at once, as a barrier stage or a wide task does, "
        "and the cluster has fewer that can run it" + when,
    )
    if cluster.failures:
        lifetime_s = cluster.failures.mean_time_to_failure_s
        refuse_any(
            stages["nominal"] > MOST_LIFETIMES_PER_TASK * lifetime_s * MICROSECONDS,
            "tasks of {stage.duration.nominal_s:g} s would hardly ever finish on executors "
            f"that fail every {lifetime_s:g} s",
        )
    stretch = cluster.stragglers.factor if cluster.stragglers else 1.0
    stretch /= min(kind.speed for kind in cluster.classes)
    delays = np.bincount(owners, packed.stages["delay"])
    if cluster.network:
        bandwidths, _ = link_matrices(cluster.network, [kind.name for kind in cluster.classes])
        slowest = np.fmin(bandwidths, FASTEST).min() / MICROSECONDS
        senders = np.repeat(owners, packed.stages["inputs"])
        delays = delays + np.bincount(senders, packed.inputs["bytes"] / slowest, len(jobs))
    if packed.jobs["work"][picks].sum() * stretch + delays[picks].sum() > _LONGEST_RUN:
        raise InputError("the jobs hold over 30,000 years of work, more than the clock can count")


def _check_limits(cluster: Cluster, jobs: Sequence[Job]) -> None:
    capacities = {limit.name: limit.capacity for limit in cluster.limits}
    caps = {pool.name: pool.cap for pool in cluster.pools}

    def capacity_of(name: str) -> int:
        if name not in capacities:
            raise InputError(f"{unknown_name('limit', name, capacities)} (--limit NAME=N sets one)")
        return capacities[name]

    for job in jobs:
        cap = caps.get(pool_of(job))
        with located(f"job {job.name!r}"):
            if job.limit:
                capacity_of(job.limit)
            for position, stage in enumerate(job.stages):
                for name, amount in stage.holds.items():
                    if amount * stage.gang > capacity_of(name):
                        raise InputError(
                            f"stage {job.stage_label(position)} needs {amount * stage.gang} of the "
                            f"limit {name!r} at once, which has only {capacities[name]}"
                        )
                if cap and stage.gang > cap:
                    raise InputError(
                        f"stage {job.stage_label(position)} needs {stage.gang} task slots at once, "
                        f"and the cap of its pool is {cap}"
                    )
