"""The cluster and the scheduler that a Spark log was recorded with."""

from math import ceil

from sched_sim import Autoscaler, CapacityChange, Cluster
from sched_sim._internal import MAX_EXECUTORS
from workloads import Workload
from workloads._internal import RecordedApplication

_SHORTEST_BACKLOG_S = 0.01


def own_setup(workload: Workload) -> tuple[Cluster, str]:
    """Return a fixed cluster of the log's peak size, and the name of Spark's scheduler."""
    applications = workload.applications
    if any(application.scheduling_mode == "fair" for application in applications):
        scheduler = "spark-fair"
    elif any(application.adaptive for application in applications):
        scheduler = "spark-fifo"
    else:
        scheduler = "fifo"
    return Cluster(executors=workload.executors, move_delay_s=0, reclaim=True), scheduler


def own_autoscaler(workload: Workload) -> Autoscaler | None:
    """Return the dynamic allocation of the application with the most work among those with any.

    Where the settings allow more than the log's peak, the peak is the maximum: the log does not say
    what more the cluster manager would have granted.
    """
    dynamic = [each for each in workload.applications if each.dynamic_allocation and each.cluster]
    largest = max(dynamic, key=lambda application: application.task_s, default=None)
    if not (largest and largest.dynamic_allocation and largest.cluster):
        return None
    settings, peak = largest.dynamic_allocation, largest.cluster
    step = min(ceil(peak.slots / peak.executors), MAX_EXECUTORS)
    most = min(settings.maximum or peak.executors, peak.executors, MAX_EXECUTORS // step)
    return Autoscaler(
        minimum=step * min(settings.minimum, most),
        maximum=step * most,
        step=step,
        start_up_s=settings.start_up_s,
        idle_timeout_s=settings.idle_timeout_s,
        backlog_timeout_s=max(settings.backlog_timeout_s, _SHORTEST_BACKLOG_S),
    )


def autoscaled_cluster(autoscaler: Autoscaler, slots: int) -> Cluster:
    """Return a cluster that starts with the allowed size nearest to `slots`, rounded up."""
    whole = autoscaler.step * ceil(slots / autoscaler.step)
    initial = min(max(whole, autoscaler.minimum), autoscaler.maximum)
    return Cluster(executors=initial, autoscaler=autoscaler, move_delay_s=0, reclaim=True)


def timeline_cluster(application: RecordedApplication, first_s: float, last_s: float) -> Cluster:
    """Return a cluster whose executors come and go as recorded, with `first_s` as time 0.

    A replay may still have work at `last_s`, the recorded end, so the last executors stay.
    """
    steps = list({max(at_s - first_s, 0): slots for at_s, slots in application.timeline}.items())
    if not steps[-1][1]:
        remaining = next((slots for _, slots in reversed(steps) if slots), 1)
        steps.append((max(last_s - first_s, steps[-1][0]), remaining))
    initial = max(steps[0][1], 1)
    changes = steps[1:] if steps[0][1] else steps
    return Cluster(
        executors=initial,
        capacity=tuple(CapacityChange(at_s=at_s, executors=slots) for at_s, slots in changes),
        move_delay_s=0,
        reclaim=True,
    )
