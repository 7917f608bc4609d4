"""The cluster and the scheduler that a Spark log was recorded with."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

from sched_sim import Autoscaler, CapacityChange, Cluster, ExecutorClass, Pool
from sched_sim.runs import MAX_EXECUTORS
from workloads import Job, Workload
from workloads.recorded import RecordedApplication

_SHORTEST_BACKLOG_S = 0.01
_ASSUMED_START_UP_S = 30.0


def own_setup(workload: Workload) -> tuple[Cluster, str]:
    """Return a fixed cluster of the log's peak size, and the name of Spark's scheduler."""
    applications = workload.applications
    if any(application.scheduling_mode == "fair" for application in applications):
        scheduler = "spark-fair"
    elif any(application.adaptive for application in applications):
        scheduler = "spark-fifo"
    else:
        scheduler = "fifo"
    classes = _peak_classes(applications)
    executors = None if classes else workload.executors
    return _as_spark(applications, executors=executors, classes=classes), scheduler


def own_autoscaler(workload: Workload) -> Autoscaler | None:
    """Return the dynamic allocation of the application with the most work among those with any.

    Where the settings allow more than the log's peak, the peak is the maximum: the log does not say
    what more the cluster manager would have granted.
    """
    largest = _largest(a for a in workload.applications if a.dynamic_allocation and a.cluster)
    if not (largest and largest.dynamic_allocation and largest.cluster):
        return None
    settings, peak = largest.dynamic_allocation, largest.cluster
    step = min(ceil(peak.slots / peak.executors), MAX_EXECUTORS)
    most = min(settings.maximum or peak.executors, peak.executors, MAX_EXECUTORS // step)
    again_s = settings.sustained_backlog_timeout_s
    return Autoscaler(
        minimum=step * min(settings.minimum, most),
        maximum=step * most,
        step=step,
        start_up_s=settings.start_up_s,
        idle_timeout_s=settings.idle_timeout_s,
        backlog_timeout_s=max(settings.backlog_timeout_s, _SHORTEST_BACKLOG_S),
        sustained_backlog_timeout_s=None if again_s is None else max(again_s, _SHORTEST_BACKLOG_S),
        allocation_ratio=settings.allocation_ratio,
        shuffle_tracking=settings.shuffle_tracking,
        shuffle_timeout_s=settings.shuffle_timeout_s,
    )


def slots_per_executor(workload: Workload) -> int:
    """Those of the application with the most work."""
    largest = _largest(each for each in workload.applications if each.cluster)
    cluster = largest.cluster if largest else workload.recorded_cluster
    if not cluster:
        return 1
    slots = cluster.cores_per_executor / (largest.cores_per_slot if largest else 1)
    return max(int(round(slots, 6)), 1)


def recorded_start_up_s(workload: Workload) -> float | None:
    recorded = own_autoscaler(workload)
    return (recorded.start_up_s or None) if recorded else None


def with_usual_timing(autoscaler: Autoscaler, workload: Workload) -> Autoscaler:
    """Fill in what is not set from the log. An instant start would flatter every autoscaler."""
    usual = {"start_up_s": recorded_start_up_s(workload) or _ASSUMED_START_UP_S}
    if recorded := own_autoscaler(workload):
        usual |= recorded.model_dump(exclude={"minimum", "maximum", "step", "start_up_s"})
    unset = {key: value for key, value in usual.items() if key not in autoscaler.model_fields_set}
    return autoscaler.model_copy(update=unset)


def recorded_initial_slots(autoscaler: Autoscaler, workload: Workload) -> int | None:
    """The size at the start that the logs ask for, as near as this autoscaler allows."""
    largest = _largest(each for each in workload.applications if each.dynamic_allocation)
    if not (largest and largest.dynamic_allocation and largest.dynamic_allocation.initial):
        return None
    steps = -(-largest.dynamic_allocation.initial * slots_per_executor(workload) // autoscaler.step)
    return min(max(steps * autoscaler.step, autoscaler.minimum), autoscaler.maximum)


def autoscaled_cluster(
    application: RecordedApplication, autoscaler: Autoscaler, slots: int
) -> Cluster:
    """Return a cluster that starts with the allowed size nearest to `slots`, rounded up."""
    whole = autoscaler.step * ceil(slots / autoscaler.step)
    initial = min(max(whole, autoscaler.minimum), autoscaler.maximum)
    return _as_spark([application], executors=initial, autoscaler=autoscaler)


def as_recorded(
    application: RecordedApplication, jobs: Sequence[Job]
) -> tuple[Cluster, float, float]:
    """Return a cluster whose executors come and go as recorded, the wall time of the jobs, and the
    slot-seconds held in it.

    A replay may still have work at the recorded end, so the last executors stay, and enough come
    back for the largest gang.
    """
    first_s = min(job.arrival_s or 0 for job in jobs)
    last_s = max((job.arrival_s or 0) + float(job.attributes["recorded_jct_s"]) for job in jobs)
    classes, changes = [], []
    timelines = application.class_timelines or {"": application.timeline}
    for number, (name, timeline) in enumerate(timelines.items()):
        steps = list({max(at_s - first_s, 0): slots for at_s, slots in timeline}.items())
        gang = max((s.gang for job in jobs for s in job.stages if s.runs_on == name), default=1)
        if steps[-1][1] < gang:
            remaining = next((slots for _, slots in reversed(steps) if slots >= gang), gang)
            steps.append((max(last_s - first_s, steps[-1][0]), remaining))
        classes.append(ExecutorClass(name=name, count=max(steps[0][1], 1)))
        changes += [
            CapacityChange(at_s=at_s, executors=slots, executor_class=number)
            for at_s, slots in (steps[1:] if steps[0][1] else steps)
        ]
    executors = sum(each.count for each in classes)
    cluster = _as_spark([application], executors=executors, classes=classes, capacity=changes)
    return cluster, last_s - first_s, application.slot_s(last_s) - application.slot_s(first_s)


def _largest(applications: Iterable[RecordedApplication]) -> RecordedApplication | None:
    return max(applications, key=lambda application: application.task_s, default=None)


def _as_spark(applications: Sequence[RecordedApplication], **settings: Any) -> Cluster:
    is_fair = any(application.default_pool_mode == "fair" for application in applications)
    pools = (Pool(name="default", mode="fair"),) if is_fair else ()
    return Cluster(move_delay_s=0, reclaim=True, pools=pools, **settings)


def _peak_classes(applications: Sequence[RecordedApplication]) -> list[ExecutorClass]:
    """Classes hold for one application only, as the next numbers its resource profiles anew."""
    timelines = applications[0].class_timelines if len(applications) == 1 else {}
    return [
        ExecutorClass(name=name, count=max(1, *(slots for _, slots in timeline)))
        for name, timeline in timelines.items()
    ]
