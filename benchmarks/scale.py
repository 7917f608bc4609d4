"""Time and memory of large runs, each in a process of its own, on one core, after compilation.

python benchmarks/scale.py [CASE ...]
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from agents import make_scheduler
from experiments._compare.outcome import load_compiled_code
from sched_sim import Cluster, Scenario
from workloads import Constant, Job, Poisson, Stage, Workload, load


def stream(executors: int, jobs: int) -> Scenario:
    return Scenario(load("batch-trace"), Poisson(jobs, load=0.75), Cluster(executors=executors))


def one_job(stages: int, width: int) -> Scenario:
    """Layers of `width` stages, each with up to two parents in the layer before."""
    parents = [sorted({k - width, k - k % width - 1}) if k >= width else [] for k in range(stages)]
    job = Job("large", [Stage(4, Constant(1 + k % 7), parents[k]) for k in range(stages)])
    return Scenario(Workload((job,)), cluster=Cluster(executors=200))


def cases() -> dict[str, tuple[Callable[[], Scenario], str]]:
    return {
        "base": (partial(stream, 300, 20_000), "fair"),
        "more-jobs": (partial(stream, 300, 200_000), "fair"),
        "more-executors": (partial(stream, 3000, 20_000), "fair"),
        "largest": (partial(stream, 30_000, 20_000), "fair"),
        "largest-learned": (partial(stream, 30_000, 20_000), "learned"),
        "million": (partial(stream, 300, 1_000_000), "fair"),
        "deep-job": (partial(one_job, 100_000, 10), "fair"),
        "deep-job-learned": (partial(one_job, 100_000, 10), "learned"),
        "wide-job": (partial(one_job, 100_000, 10_000), "fair"),
        "wide-job-learned": (partial(one_job, 100_000, 10_000), "learned"),
    }


def measure(case: str) -> str:
    build, name = cases()[case]
    scenario, scheduler = build(), make_scheduler(name)
    load_compiled_code(scheduler)
    started = time.process_time()
    result = scenario.run(scheduler)
    seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{case:17}{scenario.cluster.executors:10,}{len(result.jobs):11,}{result.tasks:13,}"
        f"{seconds:8.1f}{1e9 * seconds / result.tasks:13,.0f}{megabytes:9.0f}"
        f"{result.mean_jct_s:14,.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=", ".join(cases()))
    names = parser.parse_args().names or list(cases())
    for name in set(names) - cases().keys():
        parser.error(f"there is no case {name!r}")
    print(
        "case              executors       jobs        tasks   CPU s  ns per task  peak MB"
        "  mean JCT (s)"
    )
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, names):
            print(line, flush=True)


if __name__ == "__main__":
    main()
