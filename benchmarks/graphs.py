"""Graphs with transfers, alone and in streams: `python benchmarks/graphs.py`.

Each figure is a geometric mean against `heft`, on machines and jobs that no training has seen.
"""

import time

import numpy as np

from agents import make_scheduler
from sched_sim import Cluster, Estimates, Scenario
from workloads import Arrivals, Poisson, batch, generate

NAMES = ("heft", "cpop", "peft", "min-min", "fair", "tuned", "learned", "lookahead")


def compare(title: str, arrivals: Arrivals, cluster: Cluster, names: tuple[str, ...]) -> None:
    workloads = (generate("task-graphs", 28, seed) for seed in range(9000, 9060))
    scenarios = [Scenario(each, arrivals, cluster, seed) for seed, each in enumerate(workloads)]
    logs = {}
    for name in names:
        scheduler, started = make_scheduler(name), time.process_time()
        logs[name] = np.log([scenario.run(scheduler).mean_jct_s for scenario in scenarios])
        seconds = (time.process_time() - started) / len(scenarios)
        ratio = np.exp(np.mean(logs[name] - logs["heft"]))
        print(f"{title:8}{name:10}{ratio:6.3f}{seconds:8.3f} CPU s a run", flush=True)


if __name__ == "__main__":
    compare("alone", batch(1), Cluster(), NAMES)
    compare("streams", Poisson(30, load=0.6), Cluster(estimates=Estimates(noise=0.5)), NAMES[:-1])
