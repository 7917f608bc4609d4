"""Changing a recorded workload: leaving jobs out, moving applications, and assigning pools."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from workloads._model.dependent_arrivals import keeping, usual_time_s
from workloads._model.jobs import Job
from workloads._model.workload import Workload
from workloads.edit.selectors import Selector, label_of
from workloads.io.errors import InputError
from workloads.recorded import RecordedCluster, joint_peak


def leaving_out(workload: Workload, tests: Mapping[str, Callable[[Job], bool]]) -> Workload:
    """Drop the jobs for which a test holds, and count each under the first such test's reason."""
    reasons = {
        job.name: reason
        for job in workload.jobs
        if (reason := next((reason for reason, test in tests.items() if test(job)), None))
    }
    if not reasons:
        return workload
    kept = keeping(workload.jobs, {job.name for job in workload.jobs} - reasons.keys())
    skipped = Counter(workload.skipped) + Counter(reasons.values())
    return _on_remaining_clusters(replace(workload, jobs=kept, skipped=dict(skipped)))


def _on_remaining_clusters(workload: Workload) -> Workload:
    """Forget the applications that have no job left, and the executors that they held."""
    jobs = by_application(workload)
    remaining = tuple(each for each in workload.applications if each.name in jobs)
    if len(remaining) == len(workload.applications):
        return workload
    spans = []
    for each in remaining:
        slots = max([1, *(slots for _, slots in each.timeline)])
        end_s = max((job.arrival_s or 0) + usual_time_s(job) for job in jobs[each.name])
        cluster = each.cluster or RecordedCluster(slots, 1, slots)
        spans.append((first_arrival_s(jobs[each.name]), end_s, cluster))
    peak = joint_peak(spans) if spans else None
    return replace(
        workload,
        applications=remaining,
        executors=peak.slots if peak else workload.executors,
        recorded_cluster=peak if all(each.cluster for each in remaining) else None,
    )


def by_application(workload: Workload) -> dict[str, list[Job]]:
    applications: dict[str, list[Job]] = {}
    for job in workload.jobs:
        applications.setdefault(label_of(job, "application"), []).append(job)
    return applications


def each_application(workload: Workload) -> list[Workload]:
    """Each as if its log had been read alone."""
    described = {each.name: each for each in workload.applications}
    parts = []
    for name, jobs in by_application(workload).items():
        part = replace(workload, jobs=jobs)
        if own := described.get(name):
            slots = own.cluster.slots if own.cluster else max([1, *(n for _, n in own.timeline)])
            part = replace(part, applications=(own,), executors=slots, recorded_cluster=own.cluster)
        parts.append(part)
    return parts


def first_arrival_s(jobs: Sequence[Job]) -> float:
    return min((job.arrival_s for job in jobs if job.arrival_s is not None), default=0.0)


def moved(workload: Workload, overlay: bool, starts: Sequence[tuple[float, Selector]]) -> Workload:
    """Move whole applications in time.

    With `overlay`, all start at once. Then the applications that have a job of each selector move
    together, so that the first of them starts at the given time.
    """
    applications = by_application(workload)
    origin_s = first_arrival_s(workload.jobs)
    recorded_s = {name: first_arrival_s(jobs) for name, jobs in applications.items()}
    starts_s = {name: 0.0 if overlay else at_s - origin_s for name, at_s in recorded_s.items()}
    for start_s, selector in starts:
        chosen = [name for name, jobs in applications.items() if any(map(selector.matches, jobs))]
        if not chosen:
            raise InputError(selector.why_none(workload.jobs))
        shift_s = start_s - min(starts_s[name] for name in chosen)
        starts_s |= {name: starts_s[name] + shift_s for name in chosen}

    def move(job: Job) -> Job:
        name = label_of(job, "application")
        within_s = 0.0 if job.arrival_s is None else job.arrival_s - recorded_s[name]
        return replace(job, arrival_s=max(round(starts_s[name] + within_s, 6), 0.0))

    return replace(workload, jobs=sorted(map(move, workload.jobs), key=lambda j: j.arrival_s or 0))


def in_pools(workload: Workload, rules: Sequence[tuple[str, Selector]], by: str | None) -> Workload:
    """Put each job in the pool of its first matching rule, or else in that of its label `by`."""

    def assign(job: Job) -> Job:
        otherwise = label_of(job, by) if by else ""
        pool = next((name for name, selector in rules if selector.matches(job)), otherwise)
        return replace(job, attributes={**job.attributes, "pool": pool}) if pool else job

    return replace(workload, jobs=[assign(job) for job in workload.jobs])
