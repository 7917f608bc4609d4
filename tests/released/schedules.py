"""Digests of every scheduler's task log on varied scenarios.

After a change that is meant to alter schedules, `python -m tests.released.schedules` records them
again, and the diff shows which ones it touched.
"""

import hashlib
import json
from pathlib import Path

from agents import SCHEDULERS, make_scheduler
from sched_sim import (
    Autoscaler,
    CapacityChange,
    Cluster,
    Estimates,
    ExecutorClass,
    Failures,
    Pool,
    Scenario,
    Stragglers,
)
from workloads import Job, Poisson, Stage, Workload, batch, load

RECORD = Path(__file__).with_name("schedules.json")


def in_pools_with_delays(workload):
    return Workload(
        [
            Job(
                job.name,
                [Stage(s.tasks, s.duration, s.parents, delay_s=0.3) for s in job.stages],
                attributes={"pool": "abc"[number % 3], "weight": 1 + number % 2, "deadline_s": 90},
            )
            for number, job in enumerate(workload.jobs[:30])
        ]
    )


def scenarios():
    queries, tpch, trace, workflows = map(load, ("synthetic", "tpch", "batch-trace", "workflows"))
    stream = Poisson(15, load=0.6)
    sizes = [ExecutorClass(count=5, memory=memory) for memory in (0.25, 0.5, 1)]
    speeds = [ExecutorClass(count=6, speed=speed) for speed in (0.5, 2)]
    failures = Failures(mean_time_to_failure_s=300, mean_repair_s=10)
    capacity = [CapacityChange(at_s=20, executors=5), CapacityChange(at_s=90, executors=25)]
    pools = [Pool(name="a", weight=2, min_share=3), Pool(name="b", cap=6, mode="fair")]
    scaler = Autoscaler(maximum=24, step=4, start_up_s=3, idle_timeout_s=5)
    luck = {"stragglers": Stragglers(chance=0.05, factor=4), "estimates": Estimates(noise=0.5)}
    cases = {
        "stream": (queries, stream, {"executors": 20, "move_delay_s": 2}),
        "batch": (queries, batch(10), {"executors": 50, "move_delay_s": 2}),
        "profiles": (tpch, stream, {"executors": 8, "move_delay_s": 0.1, "farther_level": True}),
        "workflows": (workflows, batch(4), {"executors": 10, "move_delay_s": 0}),
        "reclaim": (queries, stream, {"executors": 20, "move_delay_s": 0, "reclaim": True}),
        "reclaim-moves": (trace, batch(25), {"executors": 30, "move_delay_s": 1, "reclaim": True}),
        "memory": (queries.with_random_memory(), stream, {"classes": sizes, "move_delay_s": 1}),
        "speeds": (workflows, Poisson(5, load=0.5), {"classes": speeds, "move_delay_s": 0.5}),
        "failures": (queries, stream, {"executors": 15, "failures": failures, **luck}),
        "capacity": (
            queries,
            stream,
            {"executors": 15, "capacity": capacity, "estimates": Estimates(hidden=True)},
        ),
        "pools": (in_pools_with_delays(queries), stream, {"executors": 16, "pools": pools}),
        "autoscaler": (queries, stream, {"autoscaler": scaler, "move_delay_s": 0.5}),
        "large": (trace, Poisson(150, load=0.7), {"executors": 2000, "move_delay_s": 1}),
    }
    return {
        name: Scenario(workload, arrivals, Cluster(**cluster), seed=5)
        for name, (workload, arrivals, cluster) in cases.items()
    }


def digests(scheduler, cases):
    logs = {
        name: case.run(make_scheduler(scheduler), task_log=True) for name, case in cases.items()
    }
    return {
        name: hashlib.sha256(result.task_log.tobytes()).hexdigest()[:16]
        for name, result in logs.items()
    }


if __name__ == "__main__":
    cases = scenarios()
    # `lookahead` would take minutes here.
    record = {
        scheduler: digests(scheduler, cases) for scheduler in SCHEDULERS if scheduler != "lookahead"
    }
    RECORD.write_text(json.dumps(record, indent=1) + "\n")
