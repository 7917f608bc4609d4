"""Allocating and growing the core's arrays. Kernels assume that there is room."""

from typing import Any

import numba
import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._core import state as layout
from sched_sim._core.event_queue.heap import CHILDREN
from sched_sim._core.state import NEVER, NONE, State
from workloads._internal import MICROSECONDS, PackedJobs


def rows(count: int, dtype: np.dtype) -> Any:
    return _for_kernels(np.zeros(count, dtype))


def _for_kernels(array: np.ndarray) -> Any:
    # Without the compiler, rows have attributes only as a recarray.
    return array.view(np.recarray) if numba.config.DISABLE_JIT and array.dtype.names else array


def grown(array: np.ndarray, size: int) -> Any:
    """Return the array itself if it has `size` rows, and else a roomier, zero-padded copy."""
    if len(array) >= size:
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return _for_kernels(larger)


class Storage:
    """Owns a run's `state`, which is replaced whenever an array grows. `meta` never moves."""

    def __init__(self, cluster: Cluster, packed: PackedJobs, seed: int, keep_log: bool) -> None:
        self.state = State(
            rules=_rules(cluster, seed, keep_log),
            meta=rows(1, layout.META),
            job_specs=_for_kernels(packed.jobs),
            stage_specs=_for_kernels(packed.stages),
            children=packed.children,
            tables=packed.tables,
            jobs=rows(1, layout.JOB),
            job_lists=rows(1, layout.JOB_LISTS),
            seniority=rows(2, layout.SENIORITY),
            fair_pools=rows(1, layout.FAIR_POOL),
            free_jobs=np.full(layout.SIZE_CLASSES, NONE),
            stages=rows(0, layout.STAGE),
            stage_lists=rows(0, layout.STAGE_LISTS),
            executors=rows(0, layout.EXECUTOR),
            classes=_classes(cluster),
            idle=rows(len(cluster.classes), layout.IDLE_LIST),
            alarms=_with_room(rows(0, layout.ALARM), 0),
            move_alarms=_with_room(rows(0, layout.ALARM), 0),
            lost=rows(0, layout.LOST_TASK),
            outcomes=rows(0, layout.OUTCOME),
            log=rows(0, layout.LOGGED_TASK),
        )
        self.meta = self.state.meta[0]
        self.meta["job_slots"] = 1  # the pool
        self.meta["first_owner"] = self.meta["last_owner"] = NONE
        self.meta["all_declined_at"] = NONE
        self._keep_log = keep_log
        self._admitted_tasks = 0
        self._spec_sizes = [len(array) for array in packed]

    def reserve(self, **sizes: int) -> None:
        for name, size in sizes.items():
            if len(array := getattr(self.state, name)) < size:
                self.state = self.state._replace(**{name: grown(array, size)})

    def reserve_for_job(self, spec_index: int, number: int) -> None:
        spec = self.state.job_specs[spec_index]
        self._admitted_tasks += int(spec["tasks"])
        job_slots = int(self.meta["job_slots"]) + 1
        stage_slots = int(self.meta["stage_slots"]) + 2 * int(spec["stages"])
        if job_slots > len(self.state.jobs):
            idle_lists = job_slots * len(self.state.classes)
            self.reserve(jobs=job_slots, job_lists=job_slots, idle=idle_lists)
        if stage_slots > len(self.state.stages):
            self.reserve(stages=stage_slots, stage_lists=stage_slots)
            self.reserve_alarms()
        self.reserve(outcomes=number + 1, log=self._admitted_tasks * self._keep_log)
        if len(self.state.seniority) <= 2 * self.meta["arrived_jobs"]:
            self.state = self.state._replace(seniority=_doubled_tree(self.state.seniority))

    def reserve_for_outage(self) -> None:
        self.reserve(lost=int(self.meta["lost_tasks"]) + 1)
        self.reserve_alarms()

    def reserve_alarms(self) -> None:
        # Every executor and stage may yet set one, beside the stale ones that outages leave behind.
        more = len(self.state.executors) + len(self.state.stages)
        for name in ("alarms", "move_alarms"):
            heap = getattr(self.state, name)
            if (larger := _with_room(heap, int(self.meta[name]) + more)) is not heap:
                self.state = self.state._replace(**{name: larger})

    def add_spec(self, packed: PackedJobs) -> int:
        """Append one packed job to those that can arrive, and return its index."""
        index, first_stage, first_child, first_table = self._spec_sizes
        job = packed.jobs
        job["first_stage"], job["first_child"] = first_stage, first_child
        job["first_table"] = first_table
        names = ("job_specs", "stage_specs", "children", "tables")
        for which, (name, addition) in enumerate(zip(names, packed, strict=True)):
            start = self._spec_sizes[which]
            self._spec_sizes[which] += len(addition)
            # The workload's own arrays are full, so the first addition goes into a copy.
            self.reserve(**{name: self._spec_sizes[which]})
            getattr(self.state, name)[start : self._spec_sizes[which]] = addition
        return index


def _with_room(heap: np.ndarray, size: int) -> Any:
    larger = grown(heap, size + CHILDREN)
    if larger is not heap:
        larger["time"][len(heap) :] = NEVER
    return larger


def _doubled_tree(tree: np.ndarray) -> Any:
    """Return a tree with twice the leaves, whose left half is the old one."""
    larger = rows(2 * len(tree), tree.dtype)
    larger[1] = tree[1]
    width = 1
    while width < len(tree):
        larger[2 * width : 3 * width] = tree[width : 2 * width]
        width *= 2
    return larger


def _rules(cluster: Cluster, seed: int, keep_log: bool) -> Any:
    rules = rows(1, layout.RULES)
    rules["seed"], rules["keep_log"] = seed, keep_log
    rules["move_delay"] = round((cluster.move_delay_s or 0) * MICROSECONDS)
    rules["reclaim"], rules["farther_level"] = cluster.reclaim, cluster.farther_level
    rules["has_pools"] = bool(cluster.pools)
    if cluster.stragglers:
        rules["straggler_chance"] = cluster.stragglers.chance
        rules["straggler_factor"] = cluster.stragglers.factor
    rules["estimate_noise"] = cluster.estimates.noise
    if cluster.estimates.hidden:
        rules["assumed_duration"] = round(cluster.estimates.assumed_task_s * MICROSECONDS)
    return rules


def _classes(cluster: Cluster) -> Any:
    classes = rows(len(cluster.classes), layout.EXECUTOR_CLASS)
    classes["cpu"], classes["memory"] = cluster._class_sizes().T
    classes["speed"] = [kind.speed for kind in cluster.classes]
    classes["by_size"] = np.lexsort((-classes["speed"], classes["cpu"], classes["memory"]))
    return classes
