"""Many stages at once: the attributes of `StageView` and `JobView`, as arrays."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._jit.tables import array_of
from sched_sim._scheduling.views import Viewer

Column = Callable[[Any], Any]


def _count(field: str) -> Column:
    return lambda rows: rows.column(field)


def _seconds(field: str) -> Column:
    return lambda rows: rows.column(field) / MICROSECONDS


class _Arrays:
    """An attribute without a quick way is read from each view in turn."""

    table: ClassVar[str]
    view: ClassVar[Callable[[Viewer, int], Any]]
    quick: ClassVar[Mapping[str, Column]]

    def __init__(self, viewer: Viewer, slots: np.ndarray) -> None:
        self.viewer, self.slots = viewer, slots

    def __len__(self) -> int:
        return len(self.slots)

    def column(self, field: str) -> Any:
        return array_of(getattr(self.viewer.state, self.table))[field][self.slots]

    def __getattr__(self, name: str) -> Any:
        if name in self.quick:
            return self.quick[name](self)
        values = [getattr(type(self).view(self.viewer, slot), name) for slot in self.slots.tolist()]
        return np.array(values) if isinstance(values[0], int | float | str) else values


class _JobArrays(_Arrays):
    table, view = "jobs", Viewer.job
    quick = MappingProxyType(
        {
            "number": _count("number"),
            "arrival_s": _seconds("arrival"),
            "due_s": _seconds("deadline"),
            "weight": _count("weight"),
            "work_s": _seconds("work"),
            "remaining_work_s": _seconds("remaining_work"),
            "remaining_tasks": _count("unfinished_tasks"),
            "idle_executors": _count("idle"),
            "executors": lambda jobs: (
                jobs.column("executors")
                + jobs.column("incoming")
                - jobs.viewer.offered[1] * (jobs.slots == jobs.viewer.offered[0])
            ),
        }
    )


class StageArrays(_Arrays):
    table, view = "stages", Viewer.stage
    quick = MappingProxyType(
        {
            "job": lambda stages: _JobArrays(stages.viewer, stages.column("job")),
            **{name: _count(name) for name in ("position", "tasks", "cpu", "memory")},
            "running_tasks": _count("running"),
            "ended_tasks": _count("ended"),
            "task_s": _seconds("duration"),
            "critical_path_s": _seconds("critical_path"),
            "is_runnable": lambda stages: stages.column("unended_parents") == 0,
            "remaining_work_s": lambda stages: (stages.tasks - stages.ended_tasks) * stages.task_s,
        }
    )
