"""How far schedulers are from the optimum, on small seeded batches."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from experiments._optimum.lower_bound import lower_bound_mean_jct_s
from experiments._optimum.solver import solve
from experiments._statistics import mean_of
from sched_sim import Scenario, Scheduler
from sched_sim.runs import run_seed
from workloads import Constant, Job, Stage, Workload
from workloads.io.errors import located

_SMALL_JOBS = 500
_ROUNDING = 1e-9


def small_jobs() -> Workload:
    """Jobs of 2 to 5 stages, each with 1 to 3 tasks of 1 to 9 s; half of all edges are there."""
    rng = np.random.default_rng(0)

    def stage(position: int) -> Stage:
        parents = np.flatnonzero(rng.random(position) < 0.5).tolist()
        return Stage(int(rng.integers(1, 4)), Constant(int(rng.integers(1, 10))), parents)

    jobs = [
        Job(f"small-{number}", [stage(position) for position in range(rng.integers(2, 6))])
        for number in range(_SMALL_JOBS)
    ]
    return Workload(jobs, name="small jobs")


def measure_gaps(
    scenario: Scenario,
    schedulers: Mapping[str, Scheduler],
    instances: int,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Run the first sequences of the scenario. A gap is a mean JCT over the optimum, less 1."""
    optima, bounds = [], []
    scores: dict[str, list[float]] = {name: [] for name in schedulers}
    for number in range(instances):
        sequence, cluster = scenario.sequence(number), scenario.cluster
        with located(f"instance {number}"):
            optima.append(solve(sequence, cluster).mean_jct_s)
        bounds.append(lower_bound_mean_jct_s(sequence, cluster, run_seed(scenario, number)))
        for name, scheduler in schedulers.items():
            with located(f"{name}, instance {number}"):
                scores[name].append(scenario.run(scheduler, number).mean_jct_s)
        if progress:
            progress((number + 1) / instances)
    return {
        "format": "dag-sched-sim optimality gaps",
        "version": 1,
        "seed": scenario.seed,
        "optimum": _gaps(optima, optima),
        "lower_bound": _gaps(bounds, optima),
        "schedulers": {name: _gaps(jcts, optima) for name, jcts in scores.items()},
    }


def _gaps(jcts_s: list[float], optima_s: list[float]) -> dict[str, Any]:
    gaps = np.array(jcts_s) / optima_s - 1
    gaps[abs(gaps) < _ROUNDING] = 0
    mean, interval = mean_of(gaps[None])
    return {
        "mean_jct_s": float(np.mean(jcts_s)),
        "mean_gap": mean,
        "mean_gap_interval": interval,
        "largest_gap": float(max(gaps, key=abs)),
        "optimal_instances": int((gaps == 0).sum()),
        "per_instance_mean_jct_s": jcts_s,
    }
