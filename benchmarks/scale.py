"""How a run's cost grows with its size: `python benchmarks/scale.py [CASE ...]`.

Each case is a pair of runs. They are timed in CPU seconds after compilation, at the best of three.
"""

import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agents import make_scheduler
from sched_sim import (
    Autoscaler,
    Cluster,
    ExecutorClass,
    Failures,
    Fork,
    Order,
    Scenario,
    Scheduler,
    View,
)
from sched_sim.jit.library import library_of
from sched_sim.runs import ENTRIES
from workloads import Constant, Job, Poisson, Stage, Workload, batch, load

Build = Callable[[int], Scenario]
Run = tuple[Callable[[], Scenario], str]
_LONG_RUN_S = 3  # is timed only once


def stream(executors: int, jobs: int) -> Scenario:
    return Scenario(load("batch-trace"), Poisson(jobs, load=0.75), Cluster(executors=executors))


def reclaiming(jobs: int) -> Scenario:
    return Scenario(load("batch-trace"), batch(jobs), Cluster(reclaim=True))


def with_memory(jobs: int) -> Scenario:
    classes = tuple(ExecutorClass(count=25, memory=memory) for memory in (0.5, 1))
    return Scenario(load("batch-trace"), batch(jobs), Cluster(classes=classes))


def wide_job(stages: int) -> Scenario:
    job = Job("wide", [Stage(4, Constant(1 + k % 7)) for k in range(stages)])
    return Scenario(Workload((job,)), cluster=Cluster(executors=200))


def plain_batch(jobs: int) -> Scenario:
    return Scenario(load("batch-trace"), batch(jobs))


def with_failures(stages: int) -> Scenario:
    failures = Failures(mean_time_to_failure_s=100, mean_repair_s=5)
    return replace(wide_job(stages), cluster=Cluster(executors=20, failures=failures))


def one_day(autoscaler: Autoscaler | None) -> Scenario:
    workload = Workload((Job("day", [Stage(8, Constant(86_400))]),))
    return Scenario(workload, cluster=Cluster(executors=8, autoscaler=autoscaler))


def cases() -> dict[str, tuple[Run, Run]]:
    def grown(times: int, build: Build, size: int, name: str) -> tuple[Run, Run]:
        return (partial(build, size), name), (partial(build, times * size), name)

    fourfold, tenfold = partial(grown, 4), partial(grown, 10)
    batches = {"least-work": 1000, "srpt": 1000, "tuned": 1000, "learned": 1000, "lookahead": 100}
    large = partial(stream, 30_000, 20_000)
    return {
        "more-jobs": tenfold(partial(stream, 300), 20_000, "fair"),
        "more-executors": tenfold(partial(stream, jobs=20_000), 3000, "fair"),
        "reclaim": tenfold(reclaiming, 600, "fair"),
        "memory": tenfold(with_memory, 2000, "fair"),
        **{f"wide-{name}": tenfold(wide_job, 2000, name) for name in ("fair", "tuned", "learned")},
        "autoscaled": (
            (partial(one_day, None), "fair"),
            (partial(one_day, Autoscaler(maximum=8)), "fair"),
        ),
        **{f"large-{name}": ((large, "fair"), (large, name)) for name in ("tuned", "learned")},
        **{f"batch-{name}": fourfold(plain_batch, jobs, name) for name, jobs in batches.items()},
        **{f"failures-{name}": fourfold(with_failures, 1000, name) for name in ("heft", "min-min")},
    }


def cpu_s(run: Run) -> float:
    scenario, scheduler = run[0](), make_scheduler(run[1])
    stream(50, 100).run(scheduler)  # large enough to wait for the compiler
    timer = timeit.Timer(partial(scenario.run, scheduler), timer=time.process_time)
    first = timer.timeit(1)
    return first if first > _LONG_RUN_S else min(first, *timer.repeat(2, 1))


class _Forking(Scheduler):
    is_done = False

    def decide(self, view: View) -> Order:
        if not self.is_done and len(view.jobs) == 20 and view.idle_executors < 5:
            seconds = timeit.timeit(partial(Fork, view), timer=time.process_time, number=2000)
            print(f"A fork with 20 jobs takes {seconds / 2000 * 1e6:.0f} µs from Python.")
            self.is_done = True
        return Order(view.open_stages[-1], limit=view.open_stages[-1].job.executors + 3)


def main(*names: str) -> None:
    library_of(*ENTRIES).is_ready(wait=True)
    for name in names or cases():
        first, second = map(cpu_s, cases()[name])
        print(f"{name:18}{first:8.3f} s{second:8.3f} s{second / first:7.1f} times", flush=True)
    Scenario(load("synthetic"), batch(20)).run(_Forking())


if __name__ == "__main__":
    main(*sys.argv[1:])
