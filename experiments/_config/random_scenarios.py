"""Scenarios drawn from all that the simulator models, as tables of settings."""

from typing import Any

import numpy as np

from workloads import generate
from workloads.draws import log_uniform

Table = dict[str, Any]

# Each source's share, and for those with profiles the nominal load that fills a cluster.
_SOURCES = {
    "random": (0.55, 1.0),
    "task-graphs": (0.15, 0.7),
    "synthetic": (0.08, 0.6),
    "batch-trace": (0.08, 1.0),
    "workflows": (0.07, 1.0),
    "tpch": (0.07, 1.0),
}
_TASK_S = {
    "synthetic": 1.0,
    "batch-trace": 8.0,
    "workflows": 10.0,
    "tpch": 0.1,
    "task-graphs": 10.0,
}
_BUILT_IN_SEEDS = 3  # as generating them takes a while
_FIRST_TEST_SEED = 2**32
_JOBS = 40


def for_training(seed: int, count: int) -> list[Table]:
    """What is rare and hard to schedule comes up more often than in tests."""
    return [_draw(np.random.default_rng((seed, 1, number)), 1, 3) for number in range(count)]


def for_testing(seed: int, number: int) -> Table:
    """Its generated jobs are others than those of any scenario for training."""
    return _draw(np.random.default_rng((seed, 0, number)), _FIRST_TEST_SEED, 1)


def _draw(rng: np.random.Generator, first_seed: int, trouble: float) -> Table:
    source = str(rng.choice(list(_SOURCES), p=[share for share, _ in _SOURCES.values()]))
    is_varied = source in ("random", "task-graphs")
    seed = first_seed + int(rng.integers(2**31 if is_varied else _BUILT_IN_SEEDS))
    workload: Table = {"source": source, "seed": seed}
    task_s = _TASK_S.get(source) or _mean_task_s(seed)
    cluster = {} if source == "task-graphs" else _machines(workload, trouble, rng)
    cluster["move_delay_s"] = 0.0
    if rng.random() < (0.1 if source == "task-graphs" else 0.6):
        cluster["move_delay_s"] = rounded(task_s * log_uniform(rng, 0.02, 10))
    cluster |= _mishaps(task_s, trouble, rng)
    if source == "tpch" and rng.random() < 0.5:
        workload["slowdown"] = rounded(rng.uniform(0.05, 0.4))
    if rng.random() < 0.3:
        arrivals = {"jobs": round(log_uniform(rng, 1, 30)), "interarrival_s": 0.0}
    else:
        arrivals = {"jobs": _JOBS, "load": rounded(rng.uniform(0.1, 0.9) * _SOURCES[source][1])}
    seed = int(rng.integers(2**31))
    return {"seed": seed, "workload": workload, "arrivals": arrivals, "cluster": cluster}


def _machines(workload: Table, trouble: float, rng: np.random.Generator) -> Table:
    cluster: Table = {"executors": round(log_uniform(rng, 3, 1000))}
    classes: list[Table] = [{"count": 1}]
    has_network = workload["source"] == "random" and rng.random() < 0.2 * trouble
    has_speeds, has_memory = rng.random(2) < (0.5 if has_network else 0.25 * trouble**0.5, 0.2)
    spread = log_uniform(rng, 1.5, 10)
    if has_speeds or has_memory:
        classes = [{"count": int(rng.integers(1, 4))} for _ in range(rng.integers(2, 5))]
        cluster["executors"] = max(cluster["executors"], sum(each["count"] for each in classes))
    for rank, each in enumerate(classes, 1):
        each |= {"speed": rounded(log_uniform(rng, 1 / spread, spread))} if has_speeds else {}
        each |= {"memory": rounded(rank / len(classes))} if has_memory else {}
    if has_memory:
        workload["memory"] = "random"
    if has_network:
        slots = int(rng.choice([1, 4, 8]))
        classes = [each | {"slots_per_machine": slots} for each in classes]
        cluster["executors"] = min(cluster["executors"], 12 * slots)
        bandwidth = rounded(log_uniform(rng, 1e8, 3e9))
        cluster["network"] = {"bandwidth": bandwidth, "fetch": bool(rng.random() < 0.5)}
    if rng.random() < 0.15:
        cluster["reclaim"] = True
    return cluster | ({} if classes == [{"count": 1}] else {"classes": classes})


def _mishaps(task_s: float, trouble: float, rng: np.random.Generator) -> Table:
    noisy, hidden, stragglers, failures = rng.random(4) < (0.25, 0.03 * trouble, 0.1, 0.05)
    mishaps: Table = {}
    if noisy or hidden:
        noise = rounded(rng.uniform(0.1, 1))
        mishaps["estimates"] = {"hidden": True} if hidden else {"noise": noise}
    if stragglers:
        chance, factor = rounded(rng.uniform(0.01, 0.1)), rounded(rng.uniform(2, 6))
        mishaps["stragglers"] = {"chance": chance, "factor": factor}
    if failures:
        lifetime_s = rounded(task_s * log_uniform(rng, 300, 3000))
        mishaps["failures"] = {
            "mean_time_to_failure_s": lifetime_s,
            "mean_repair_s": lifetime_s / 50,
        }
    return mishaps


def _mean_task_s(seed: int) -> float:
    jobs = generate("random", 8, seed).jobs
    return sum(job.work_s for job in jobs) / sum(job.tasks for job in jobs)


def rounded(value: float) -> float:
    return float(f"{value:.3g}")
