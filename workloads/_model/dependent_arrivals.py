"""Dropping jobs from chains of dependent arrivals, so that the others keep their times."""

from collections.abc import Sequence
from dataclasses import replace

from workloads._model.jobs import Job, in_order


def keeping(jobs: Sequence[Job], kept: set[str]) -> list[Job]:
    """A job then waits for what its dropped predecessors did, with their time added to its gap."""
    if all(kept.issuperset(job.after) for job in jobs if job.name in kept):
        return [job for job in jobs if job.name in kept]
    by_name = {job.name: job for job in jobs}
    before = {job.name: [name for name in job.after if name in by_name] for job in jobs}
    ends_s: dict[str, float] = {}
    nearest_kept: dict[str, list[str]] = {}
    bridged = dict(by_name)
    for name in in_order(before, "jobs wait for each other"):
        job = by_name[name]
        released_s = max((ends_s[other] for other in before[name]), default=None)
        arrival_s = (job.arrival_s or 0.0) if released_s is None else released_s + job.gap_s
        ends_s[name] = arrival_s + usual_time_s(job)
        reached = dict.fromkeys(
            found
            for other in before[name]
            for found in ([other] if other in kept else nearest_kept[other])
        )
        implied = {earlier for other in reached for earlier in nearest_kept[other]}
        after = nearest_kept[name] = [other for other in reached if other not in implied]
        if name not in kept or kept.issuperset(before[name]):
            continue
        if after:
            gap_s = arrival_s - max(ends_s[other] for other in after)
            bridged[name] = replace(job, after=after, gap_s=round(gap_s, 6))
        else:
            bridged[name] = replace(job, after=(), gap_s=0.0, arrival_s=round(arrival_s, 6))
    return [job for name, job in bridged.items() if name in kept]


def usual_time_s(job: Job) -> float:
    """The recorded completion time, or else that with unlimited executors."""
    if isinstance(recorded_s := job.attributes.get("recorded_jct_s"), int | float):
        return max(recorded_s, 0.0)
    ends_s = [0.0] * len(job.stages)
    for position in job.topological_order:
        stage = job.stages[position]
        ready_s = max((ends_s[parent] for parent in stage.parents), default=0.0)
        ends_s[position] = ready_s + stage.delay_s + stage.duration.nominal_s
    return max(ends_s)
