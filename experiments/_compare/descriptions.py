"""Saying what a scenario is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from experiments._systems.apart import is_apart, parts_of
from experiments._systems.lookup import system_of
from sched_sim.runs import peak_counts
from workloads import Fixed, Replay, Workload
from workloads.io.errors import counted

if TYPE_CHECKING:
    from sched_sim import Cluster, Limit, Pool, Scenario

_MOST_POOLS = 8
_MOST_LIMITS = 4
_ESTIMATES = {
    "history": "from earlier runs of a query, or else from the tasks that have ended",
    "hindsight": "with hindsight, from each stage's own run, which no real scheduler knows",
}


def describe(scenario: Scenario) -> dict[str, str]:
    """Return a few lines for people to read, by heading."""
    workload, training = scenario.workload, scenario.training_workload
    lines = {"Workload": _describe_workload(workload)}
    if training:
        lines["Training jobs"] = _describe_workload(training)
    lines["Arrivals"] = _describe_arrivals(scenario)
    lines["Cluster"] = _describe_cluster(scenario.cluster, unit_of(workload))
    if is_apart(scenario):
        lines["Cluster"] = _describe_parts(scenario)
    if scenario.cluster.pools and not is_apart(scenario):
        lines["Pools"] = _describe_pools(scenario.cluster.pools)
    if scenario.cluster.limits:
        lines["Limits"] = _describe_limits(scenario.cluster.limits)
    recorded = describe_recorded(workload, sum(peak_counts(scenario.cluster)))
    if recorded and len(parts_of(scenario)) == 1:
        lines["Slots"] = recorded
    if signal := scenario.cluster.signal:
        forecast = "its own forecast" if signal.forecast else "the day before as the forecast"
        lines["Signal"] = (
            f"{counted(len(signal.values), 'value')} from {min(signal.values):.4g} to "
            f"{max(signal.values):.4g} per kWh, with {forecast}; {signal.busy_kw:g} kW a task"
        )
    if estimates := _ESTIMATES.get(estimates_of(scenario)):
        lines["Estimates"] = estimates
    return lines


def estimates_of(scenario: Scenario) -> str:
    """What schedulers know of durations: `stated`, `hidden`, `history` or `hindsight`."""
    workload, estimates = scenario.workload, scenario.cluster.estimates
    if estimates.hidden:
        return "hidden"
    if any(stage.earlier_runs_s is not None for job in workload.jobs for stage in job.stages):
        return "hindsight" if estimates.hindsight else "history"
    return "hindsight" if workload.applications else "stated"  # a log converted by version 1


def unit_of(workload: Workload) -> str:
    """A log that the first release converted has its cluster, but nothing else of Spark."""
    return "task slot" if workload.recorded_cluster else system_of(workload).slot


def describe_recorded(workload: Workload, slots: int) -> str:
    recorded = workload.recorded_cluster
    if not recorded:
        return ""
    return (
        f"recorded {counted(recorded.executors, 'Spark executor')} of "
        f"{counted(recorded.cores_per_executor, 'core')}, simulating {counted(slots, 'task slot')}"
    )


def _describe_workload(workload: Workload) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in workload.skipped.items())
    left_out = f"; left out: {reasons}" if reasons else ""
    return f"{workload.name} ({workload.format}), {counted(len(workload.jobs), 'job')}{left_out}"


def _describe_arrivals(scenario: Scenario) -> str:
    arrivals, workload = scenario.arrivals, scenario.workload
    nominal = f" (nominal load {load:.0%})" if (load := scenario.load) else ""
    if isinstance(arrivals, Fixed):
        return f"{counted(len(arrivals.sequences), 'fixed sequence')}{nominal}"
    if isinstance(arrivals, Replay):
        if is_apart(scenario):
            return "every job once, as recorded"
        if waiting := len(scenario.sequence().predecessors):
            return f"every job once; {waiting:,} wait for earlier ones to end"
        is_timed = load or scenario.sequence().arrivals_s.any()
        return f"every job once, {'as recorded' if is_timed else 'at time 0'}{nominal}"
    gap_s = arrivals.mean_gap_s(workload, scenario.cluster.total_speed)
    spacing = f"{gap_s:.4g} s apart on average" if gap_s else "all at time 0"
    if arrivals.pattern and gap_s:
        peak = max(arrivals.pattern) * len(arrivals.pattern) / sum(arrivals.pattern)
        hours, busiest = arrivals.jobs * gap_s / 3600, f", at the peak {load * peak:.0%})"
        nominal = f" over {hours:.3g} h{nominal.replace(')', busiest)}"
    return f"{counted(arrivals.jobs, 'job')} drawn per sequence, {spacing}{nominal}"


def _describe_pools(pools: Sequence[Pool]) -> str:
    def described(pool: Pool) -> str:
        limits = {"minimum share": pool.min_share, "cap": pool.cap}
        given = [f"{name} {slots:,}" for name, slots in limits.items() if slots]
        return f"{pool.name} ({', '.join([f'weight {pool.weight:g}', *given, pool.mode])})"

    more = len(pools) - _MOST_POOLS
    shown = ", ".join(map(described, pools[:_MOST_POOLS]))
    return f"{shown} and {more:,} more" if more > 0 else shown


def _describe_parts(scenario: Scenario) -> str:
    clusters = [part.cluster for part, _ in parts_of(scenario)]
    least, *_, most = sorted(2 * [sum(peak_counts(cluster)) for cluster in clusters])
    size = counted(most, unit_of(scenario.workload))
    if least < most:
        size = f"{least:,} to {size}"
    if any(cluster.capacity for cluster in clusters):
        size += " at the peak, which come and go as logged"
    elif scenario.cluster.autoscaler:
        size += " at most, autoscaled"
    return f"{len(clusters):,} separate ones, of {size}; see --shared" if clusters[1:] else size


def _describe_limits(limits: Sequence[Limit]) -> str:
    tightest = sorted(limits, key=lambda limit: limit.capacity)[:_MOST_LIMITS]
    shown = ", ".join(f"{limit.name}={limit.capacity}" for limit in tightest)
    return f"{shown} and {len(limits) - _MOST_LIMITS:,} more" if limits[_MOST_LIMITS:] else shown


def _describe_cluster(cluster: Cluster, unit: str) -> str:
    classes = f" in {len(cluster.classes)} classes" if len(cluster.classes) > 1 else ""
    features = {
        "reclaim": cluster.reclaim,
        f"{cluster.reaction_s or 0:.2g} s to react": cluster.reaction_s,
        "failures": cluster.failures,
        "changing capacity": cluster.capacity,
        "stragglers": cluster.stragglers,
        "noisy estimates": cluster.estimates.noise,
        "hidden durations": cluster.estimates.hidden,
        "the farther level draw": cluster.farther_level,
    }
    size = f"{counted(cluster.executors or 0, unit)}{classes}"
    if scaler := cluster.autoscaler:
        size = (
            f"{scaler.minimum:,} to {counted(scaler.maximum, unit)} in steps of "
            f"{scaler.step:,} (start-up {scaler.start_up_s:g} s, "
            f"idle timeout {scaler.idle_timeout_s:g} s)"
        )
    if network := cluster.network:
        rates = sorted({link.bandwidth for link in network.links} | {network.bandwidth or 0} - {0})
        span = " to ".join(dict.fromkeys(f"{rate:.3g}" for rate in rates[:1] + rates[-1:]))
        features[f"{'shared links' if network.fetch else 'links'} of {span} bytes/s"] = bool(rates)
    if (price := cluster.price_per_core_hour) is not None:
        features[f"{price:g} per core-hour"] = True
    delay = f"move delay {cluster.move_delay_s:g} s"
    return ", ".join([size, delay, *(name for name, is_on in features.items() if is_on)])
