"""What a policy was trained on, in a few figures, and how a scenario lies outside that."""

from collections.abc import Mapping, Sequence

import numpy as np

from sched_sim import Scenario
from sched_sim.runs import MICROSECONDS, packed

Ranges = Mapping[str, tuple[float, float]]
_MARGIN, _SLACK = 2.0, 0.2  # a factor, and an amount, by which a figure may be outside


def _figures(scenario: Scenario) -> dict[str, float]:
    cluster, jobs = scenario.cluster, packed(scenario.workload).jobs
    speeds = [kind.speed for kind in cluster.classes]
    task_s = max(jobs["work"].sum() / jobs["tasks"].sum(), 1) / MICROSECONDS
    # Jobs that arrive as others end cannot overload a cluster, however close their recorded times.
    waits_for_jobs = any(job.after for job in scenario.workload.jobs)
    return {
        "executors": cluster.autoscaler.maximum if cluster.autoscaler else cluster.executors or 1,
        "load": min(scenario.load, 1.0) if waits_for_jobs else scenario.load,
        "move delay in mean tasks": (cluster.move_delay_s or 0) / task_s,
        "stages a job": float(jobs["stages"].mean()),
        "tasks a stage": float(jobs["tasks"].sum() / jobs["stages"].sum()),
        "spread of speeds": max(speeds) / min(speeds) - 1,
        "spread of memory": len({kind.memory for kind in cluster.classes}) - 1,
        "noise of estimates": 2.0 if cluster.estimates.hidden else cluster.estimates.noise,
        "network": float(cluster.network is not None),
        "reclaim": float(cluster.reclaim),
    }


def ranges_of(scenarios: Sequence[Scenario]) -> Ranges:
    rows = [_figures(scenario.for_training()) for scenario in scenarios]
    columns = np.array([list(row.values()) for row in rows]).round(3).T.tolist()
    return {name: (min(column), max(column)) for name, column in zip(rows[0], columns, strict=True)}


def unfamiliar(scenario: Scenario, trained_on: Ranges) -> list[str]:
    """Return a warning, if the scenario is far from those of the training."""
    if not trained_on:
        return []
    causes = []
    for name, value in _figures(scenario).items():
        low, high = trained_on.get(name, (value, value))
        if low / _MARGIN - _SLACK <= value <= high * _MARGIN + _SLACK:
            continue
        if name in ("network", "reclaim"):
            causes.append(f"{name}: {'on' if value else 'off'} here, and never so in training")
        else:
            trained = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
            causes.append(f"{name}: {value:.4g} here, {trained} in training")
    if not causes:
        return []
    advice = "it may do badly, so compare it with a heuristic, or train it on this scenario"
    return [f"was not trained on anything like this ({'; '.join(causes)}); {advice}"]
