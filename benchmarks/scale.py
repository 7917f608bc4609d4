"""How a run's cost grows with its size: `python benchmarks/scale.py [CASE ...]`.

Each case is a pair of runs. They are timed in CPU seconds after compilation, at the best of three.
"""

import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

from agents import make_scheduler
from sched_sim import Autoscaler, Cluster, ExecutorClass, Fork, Order, Scenario, Scheduler, View
from sched_sim.jit.library import library_of
from sched_sim.runs import ENTRIES
from workloads import Constant, Job, Poisson, Stage, Workload, batch, load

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


def one_day(autoscaler: Autoscaler | None) -> Scenario:
    workload = Workload((Job("day", [Stage(8, Constant(86_400))]),))
    return Scenario(workload, cluster=Cluster(executors=8, autoscaler=autoscaler))


def cases() -> dict[str, tuple[Run, Run]]:
    def tenfold(build: Callable[[int], Scenario], size: int, name: str) -> tuple[Run, Run]:
        return (partial(build, size), name), (partial(build, 10 * size), name)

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
        "large-learned": ((large, "fair"), (large, "learned")),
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
        print(f"{name:15}{first:8.3f} s{second:8.3f} s{second / first:7.1f} times", flush=True)
    Scenario(load("synthetic"), batch(20)).run(_Forking())


if __name__ == "__main__":
    main(*sys.argv[1:])
