"""A view as arrays. The columns are part of the environment's version."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest
from math import inf
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from sched_sim._scheduling.views import ClusterView, ExecutorView, JobView, StageView, View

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
    "job_weight",
    "job_has_deadline",
    "job_time_to_deadline_s",
    "input_bytes",
)
_FORECAST_HOURS = (1, 2, 4, 8, 12)
# One more column for each class follows: its offered executors.
CLUSTER_FEATURES = (
    "jobs",
    "remaining_work_s",
    "executors",
    "idle_executors",
    "offered_later",
    "may_wait",
    "signal",
    "signal_holds_s",
    *(f"signal_in_{hours}h" for hours in _FORECAST_HOURS),
)

LARGEST = 1e30
_MOST_ROWS = 2**31 - 1


def ranked_open_stages(jobs: Sequence[JobView]) -> list[StageView]:
    """Each job's first open stage, then each one's second: a short list still covers many jobs."""
    ranked = [
        pair
        for job in jobs
        for pair in enumerate(sorted(job.open_stages, key=lambda stage: not stage.is_runnable))
    ]
    return [stage for _, stage in sorted(ranked, key=lambda pair: pair[0])]


class Observer:
    def __init__(self, classes: int, candidates: int, executors: int) -> None:
        self.candidates, self._executors = candidates, executors
        offered = (f"offered_of_class_{kind}" for kind in range(classes))
        self.columns = {
            "graph": STAGE_FEATURES,
            "cluster": (*CLUSTER_FEATURES, *offered),
            "executors": ("is_listed", "executor_class", "machine", "speed"),
            "placements": ("fits", "task_s", "data_wait_s", "local_input_share"),
        }

    def space(self) -> spaces.Dict:
        def table(name: str, *rows: int) -> spaces.Box:
            # Prices fall below 0, and deadlines pass.
            return spaces.Box(-LARGEST, LARGEST, (*rows, len(self.columns[name])), np.float32)

        return spaces.Dict(
            graph=spaces.Graph(table("graph"), spaces.Box(0, LARGEST, (1,), np.float32)),
            job_of_node=spaces.Sequence(spaces.Discrete(_MOST_ROWS), stack=True),
            candidates=spaces.Box(-1, _MOST_ROWS, (self.candidates,), np.int64),
            cluster=table("cluster"),
            executors=table("executors", self._executors),
            placements=table("placements", self.candidates, self._executors),
        )

    def distinct_executors(self, offer: View | None) -> list[ExecutorView]:
        """One of each class and machine: each class's first, then each one's second, and so on."""
        if not offer:
            return []
        distinct = {each[1:]: each for each in reversed(offer.offered_executors)}
        by_class = groupby(sorted(distinct.values(), key=itemgetter(1, 0)), itemgetter(1))
        ranked = sorted(pair for _, group in by_class for pair in enumerate(group))
        return [executor for _, executor in ranked[: self._executors]]

    def observe(
        self, view: ClusterView, candidates: Sequence[StageView], executors: Sequence[ExecutorView]
    ) -> dict[str, Any]:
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
            due = (True, job.due_s - view.now_s) if job.due_s < inf else (False, 0)
            for stage in job.stages:
                if stage.ended_tasks < stage.tasks:
                    nodes[stage] = len(rows)
                    input_bytes = sum(stage.input_bytes)
                    rows.append((*_describe(stage), *of_job, job.weight, *due, input_bytes))
                    job_of_node.append(index)
        links = [
            (nodes[parent], node, size)
            for stage, node in nodes.items()
            for position, size in _inputs(stage)
            if (parent := stage.job.stages[position]) in nodes
        ]
        listed = np.full(self.candidates, -1, np.int64)
        listed[: len(candidates)] = [nodes[stage] for stage in candidates]
        work_s = sum(job.remaining_work_s for job in jobs)
        cluster = len(jobs), work_s, view.executors, view.idle_executors, later, may_wait
        return {
            "graph": spaces.GraphInstance(
                _clipped(rows).reshape(-1, len(STAGE_FEATURES)),
                _clipped([link[2] for link in links]).reshape(-1, 1),
                np.array([link[:2] for link in links], np.int64).reshape(-1, 2),
            ),
            "job_of_node": np.array(job_of_node, np.int64),
            "candidates": listed,
            "cluster": _clipped([*cluster, *_signal(view), *offered]),
            **self._places(view, candidates, executors),
        }

    def _places(
        self, view: ClusterView, candidates: Sequence[StageView], executors: Sequence[ExecutorView]
    ) -> dict[str, np.ndarray]:
        listed = np.zeros((self._executors, len(self.columns["executors"])), np.float32)
        shape = self.candidates, self._executors, len(self.columns["placements"])
        placements = np.zeros(shape, np.float32)
        for column, (_, kind, machine) in enumerate(executors):
            listed[column] = True, kind, machine, view.classes[kind].speed
        for row, stage in enumerate(candidates):
            local = _input_shares(stage)
            for column, (_, kind, machine) in enumerate(executors):
                if stage.fits(kind):
                    times_s = stage.task_s_on(kind), stage.data_wait_s(machine)
                    placements[row, column] = True, *times_s, local[machine]
        return {"executors": listed, "placements": placements}


def _clipped(values: Any) -> np.ndarray:
    return np.asarray(np.clip(values, -LARGEST, LARGEST), np.float32)


def _signal(view: ClusterView) -> Sequence[float]:
    if not (signal := view.signal):
        return [0] * (2 + len(_FORECAST_HOURS))
    forecast = signal.forecast(np.array(_FORECAST_HOURS) * signal.day_s / 24)
    return [signal.value, signal.until_s - view.now_s, *forecast]


def _inputs(stage: StageView) -> Iterable[tuple[int, float]]:
    return zip_longest(stage.parents, stage.input_bytes, fillvalue=0)


def _input_shares(stage: StageView) -> dict[int, float]:
    """How much of a stage's input already lies on each machine."""
    shares, total = defaultdict[int, float](float), sum(stage.input_bytes)
    for position, size in _inputs(stage) if total else ():
        parent = stage.job.stages[position]
        for machine, tasks in parent.ended_by_machine.items():
            shares[machine] += size / total * tasks / parent.tasks
    return shares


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
