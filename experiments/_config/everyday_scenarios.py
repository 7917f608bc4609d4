"""Scenarios like those that users bring, as tables of settings: a few jobs that keep coming back.

`random_scenarios` covers all that the simulator models, and so seldom draws such plain cases.
"""

from collections.abc import Callable
from functools import cache
from statistics import fmean

import numpy as np

from experiments._config.random_scenarios import Table, rounded
from workloads import Job, Workload, generate
from workloads.draws import between, log_uniform

_SOURCES = {"workflows": 0.45, "random": 0.3, "task-graphs": 0.15, "batch-trace": 0.1}
_BUILT_IN_SEEDS = 3  # as generating them takes a while
_Generate = Callable[[str, None, int], Workload]


def everyday(seed: int, count: int) -> list[Table]:
    generated: _Generate = cache(generate)
    tables = []
    for number in range(count):
        rng = np.random.default_rng((seed, 2, number))
        kind = number % 10
        if kind < 6:
            table = _recurring_jobs(generated, rng)
        elif kind < 8:
            table = _one_job_at_a_time(generated, rng)
        else:
            table = _small_graphs(rng)
        tables.append({"seed": int(rng.integers(2**31)), **table})
    return tables


def _recurring_jobs(generated: _Generate, rng: np.random.Generator) -> Table:
    workload, jobs = _some_jobs(generated, 1 if rng.random() < 0.6 else between(rng, 2, 5), rng)
    cluster = _cluster_for(workload, jobs, log_uniform(rng, 0.7, 4), rng)
    arrivals: Table = {"jobs": 120, "load": rounded(rng.uniform(0.6, 0.9))}
    if rng.random() < 0.4 and "network" not in cluster:
        task_s = sum(job.work_s for job in jobs) / sum(job.tasks for job in jobs)
        in_tasks = log_uniform(rng, 0.1, 1) if rng.random() < 0.7 else log_uniform(rng, 1, 10)
        cluster["move_delay_s"] = rounded(in_tasks * task_s)
        arrivals["load"] = rounded(arrivals["load"] / (1 + in_tasks) ** 0.6)
    if rng.random() < 0.1:  # a day whose peak is over what the cluster can do
        rates = rng.uniform(1, 4, 6)
        arrivals |= {"jobs": 400, "pattern": [rounded(rate) for rate in rates]}
        arrivals["load"] = rounded(arrivals["load"] * 1.3 * rates.mean() / rates.max())
    return {"workload": workload, "arrivals": arrivals, "cluster": cluster}


def _one_job_at_a_time(generated: _Generate, rng: np.random.Generator) -> Table:
    workload, jobs = _some_jobs(generated, 20, rng)
    cluster = _cluster_for(workload, jobs, log_uniform(rng, 0.4, 1.5), rng)
    return {"workload": workload, "arrivals": {"jobs": 1, "interarrival_s": 0}, "cluster": cluster}


def _small_graphs(rng: np.random.Generator) -> Table:
    """A scheduler that picks a class picks the machine, unless all machines are of one class."""
    workload = {"source": "small-graphs", "seed": 1 + int(rng.integers(2**31))}
    cluster: Table = {}
    if rng.random() < 0.6:
        cluster = {"classes": [{"count": 2 ** between(rng, 1, 4)}], "network": {"bandwidth": 1}}
    return {"workload": workload, "arrivals": {"jobs": 1, "interarrival_s": 0}, "cluster": cluster}


def _some_jobs(
    generated: _Generate, count: int, rng: np.random.Generator
) -> tuple[Table, list[Job]]:
    source = str(rng.choice(list(_SOURCES), p=list(_SOURCES.values())))
    seed = 1 + int(rng.integers(2**31 if source == "random" else _BUILT_IN_SEEDS))
    every = generated(source, None, seed).jobs
    jobs = [every[index] for index in rng.choice(len(every), count, replace=False)]
    return {"source": source, "seed": seed, "only": [f"name={job.name}" for job in jobs]}, jobs


def _cluster_for(workload: Table, jobs: list[Job], share: float, rng: np.random.Generator) -> Table:
    """It has `share` times the executors that one of the jobs keeps busy on average."""
    parallelism = fmean(job.work_s for job in jobs) / fmean(job.critical_path_s for job in jobs)
    executors = int(np.clip(round(share * parallelism), 2, 128))
    is_graph = workload["source"] == "task-graphs"  # whose sizes suit a bandwidth of 1
    if not is_graph and rng.random() < 0.75:
        return {"executors": executors, "move_delay_s": 0}
    speeds = 1, rounded(log_uniform(rng, 1.3, 4))
    sizes = [int(rng.choice([1, 2, 4])) for _ in speeds]
    classes = [
        {"count": slots * between(rng, 1, 4), "speed": speed, "slots_per_machine": slots}
        for speed, slots in zip(speeds, sizes, strict=True)
    ]
    network = {"bandwidth": rounded(log_uniform(rng, 1, 300) * (1 if is_graph else 1e8))}
    return {"classes": classes, "network": network, "move_delay_s": 0}
