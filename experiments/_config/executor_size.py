"""What a new cluster takes over from the executors of a log."""

from experiments._config.recorded_cluster import own_autoscaler
from sched_sim import Autoscaler
from workloads import Workload

ASSUMED_START_UP_S = 30.0


def slots_per_executor(workload: Workload) -> int:
    """Those of the application with the most work."""
    known = [each for each in workload.applications if each.cluster]
    largest = max(known, key=lambda application: application.task_s, default=None)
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
    usual = {"start_up_s": recorded_start_up_s(workload) or ASSUMED_START_UP_S}
    if recorded := own_autoscaler(workload):
        usual |= recorded.model_dump(exclude={"minimum", "maximum", "step", "start_up_s"})
    unset = {key: value for key, value in usual.items() if key not in autoscaler.model_fields_set}
    return autoscaler.model_copy(update=unset)


def recorded_initial_slots(autoscaler: Autoscaler, workload: Workload) -> int | None:
    """The size at the start that the logs ask for, as near as this autoscaler allows."""
    dynamic = [each for each in workload.applications if each.dynamic_allocation]
    largest = max(dynamic, key=lambda application: application.task_s, default=None)
    if not (largest and largest.dynamic_allocation and largest.dynamic_allocation.initial):
        return None
    steps = -(-largest.dynamic_allocation.initial * slots_per_executor(workload) // autoscaler.step)
    return min(max(steps * autoscaler.step, autoscaler.minimum), autoscaler.maximum)
