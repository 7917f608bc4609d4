"""A view as arrays. The columns are part of the environment's version."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sched_sim._scheduling.views import ClusterView, JobView, StageView, View

STAGE_FEATURES = (
    "unclaimed_tasks",
    "running_tasks",
    "task_s",
    "remaining_work_s",
    "critical_path_s",
    "cpu",
    "memory",
    "is_open",
    "is_runnable",
    "job_remaining_work_s",
    "job_age_s",
    "job_executors",
    "job_is_source",
)
# One more column for each class follows: its offered executors.
CLUSTER_FEATURES = (
    "jobs",
    "remaining_work_s",
    "executors",
    "idle_executors",
    "offered_later",
    "may_wait",
)

LARGEST = 1e30
_MOST_ROWS = 2**31 - 1


def _features(count: int) -> spaces.Box:
    return spaces.Box(0, LARGEST, (count,), np.float32)


def observation_space(classes: int, candidates: int) -> spaces.Dict:
    return spaces.Dict(
        graph=spaces.Graph(_features(len(STAGE_FEATURES)), spaces.Discrete(1)),
        job_of_node=spaces.Sequence(spaces.Discrete(_MOST_ROWS), stack=True),
        candidates=spaces.Box(-1, _MOST_ROWS, (candidates,), np.int64),
        cluster=_features(len(CLUSTER_FEATURES) + classes),
    )


def ranked_open_stages(jobs: Sequence[JobView]) -> list[StageView]:
    """Each job's first open stage, then each one's second: a short list still covers many jobs."""
    ranked = [
        pair
        for job in jobs
        for pair in enumerate(sorted(job.open_stages, key=lambda stage: not stage.is_runnable))
    ]
    return [stage for _, stage in sorted(ranked, key=lambda pair: pair[0])]


def observe(view: ClusterView, candidates: Sequence[StageView], slots: int) -> dict[str, Any]:
    jobs = view.jobs
    source, later, may_wait, offered = None, 0, False, [0] * len(view.classes)
    if isinstance(view, View):
        source, later, may_wait = view.source, view.offered_later, view.may_wait
        offered = view.offered_by_class
    nodes: dict[StageView, int] = {}
    rows: list[tuple[float, ...]] = []
    job_of_node = []
    for index, job in enumerate(jobs):
        of_job = job.remaining_work_s, view.now_s - job.arrival_s, job.executors, job is source
        for stage in job.stages:
            if stage.ended_tasks < stage.tasks:
                nodes[stage] = len(rows)
                rows.append(_describe(stage) + of_job)
                job_of_node.append(index)
    links = [
        (nodes[parent], node)
        for stage, node in nodes.items()
        for position in stage.parents
        if (parent := stage.job.stages[position]) in nodes
    ]
    listed = np.full(slots, -1, np.int64)
    listed[: len(candidates)] = [nodes[stage] for stage in candidates]
    work_s = sum(job.remaining_work_s for job in jobs)
    cluster = len(jobs), work_s, view.executors, view.idle_executors, later, may_wait, *offered
    return {
        "graph": spaces.GraphInstance(
            np.clip(rows, 0, LARGEST).astype(np.float32).reshape(-1, len(STAGE_FEATURES)),
            np.zeros(len(links), np.int64),
            np.array(links, np.int64).reshape(-1, 2),
        ),
        "job_of_node": np.array(job_of_node, np.int64),
        "candidates": listed,
        "cluster": np.array(cluster, np.float32),
    }


def _describe(stage: StageView) -> tuple[float, ...]:
    return (
        stage.unclaimed_tasks,
        stage.running_tasks,
        stage.task_s,
        stage.remaining_work_s,
        stage.critical_path_s,
        stage.cpu,
        stage.memory,
        stage.is_open,
        stage.is_runnable,
    )
