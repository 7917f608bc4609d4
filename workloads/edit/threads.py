"""The order in which dbt starts its nodes."""

from collections import deque
from dataclasses import replace
from heapq import heappop, heappush

from workloads._model.jobs import Job
from workloads._model.workload import Workload
from workloads.edit.batches import with_batches_for


def for_threads(workload: Workload, threads: int) -> Workload:
    """Keep `fifo` the same as dbt on another number of threads. Other workloads are left alone."""
    if workload.format != "dbt" or threads == workload.executors:
        return workload
    jobs = [in_dbt_order(job, threads) for job in workload.jobs]
    return replace(workload, jobs=jobs, executors=threads)


def in_dbt_order(job: Job, threads: int) -> Job:
    """Put the stages in the order in which dbt would start them on this many threads.

    dbt's priority queue ranks nodes by depth and then by id, but it is emptied at once into the
    thread pool's own queue. So nodes start in the order in which they became ready, and the rank
    only breaks ties. A scheduler that always starts the first runnable stage then does the same.
    """
    job = with_batches_for(job, threads)
    stages = job.stages
    children: list[list[int]] = [[] for _ in stages]
    ranks = [(0, "")] * len(stages)
    for position in job.topological_order:
        stage = stages[position]
        depths = (ranks[p][0] + (not _is_unit_test(job, p)) for p in stage.parents)
        # A model's unit tests take its place in the queue.
        ranks[position] = max(depths, default=0), stage.name.replace("unit_test.", "model.", 1)
        for parent in stage.parents:
            children[parent].append(position)
    unmet = [len(stage.parents) for stage in stages]
    ready = deque(sorted((p for p, count in enumerate(unmet) if not count), key=ranks.__getitem__))
    running: list[tuple[float, int, int]] = []
    started: dict[int, int] = {}
    now_s = 0.0
    while ready or running:
        while ready and len(running) < threads:
            position = ready.popleft()
            started[position] = len(started)
            heappush(running, (now_s + stages[position].work_s, len(started), position))
        now_s, _, ended = heappop(running)
        for child in sorted(children[ended], key=ranks.__getitem__):
            unmet[child] -= 1
            if not unmet[child]:  # a model follows its unit tests on their thread
                (ready.appendleft if _is_unit_test(job, ended) else ready.append)(child)
    ordered = [
        replace(
            stages[position], parents=tuple(sorted(started[p] for p in stages[position].parents))
        )
        for position in started
    ]
    return replace(job, stages=ordered)


def _is_unit_test(job: Job, position: int) -> bool:
    return job.stages[position].name.startswith("unit_test.")
