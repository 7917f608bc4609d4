"""Many stages at once: the attributes of `StageView` and `JobView`, as arrays."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._scheduling.views import Viewer
from sched_sim.jit.tables import array_of


class _Columns(dict[str, np.ndarray]):
    """Those of one table, kept since finding a column takes longer than reading from it."""

    def __init__(self, table: Any) -> None:
        self.table = table

    def __missing__(self, field: str) -> np.ndarray:
        self[field] = column = array_of(self.table)[field]
        return column  # type: ignore[no-any-return]


def _count(field: str) -> Any:
    return property(lambda rows: rows.columns[field][rows.slots])


def _seconds(field: str) -> Any:
    return property(lambda rows: rows.columns[field][rows.slots] / MICROSECONDS)


class _Arrays:
    """An attribute that has no property here is read from each view in turn."""

    table: ClassVar[str]
    view: ClassVar[Callable[[Viewer, int], Any]]

    def __init__(self, viewer: Viewer, slots: np.ndarray) -> None:
        table, columns = getattr(viewer.state, self.table), viewer.columns.get(self.table)
        if columns is None or columns.table is not table:  # it has grown
            columns = viewer.columns[self.table] = _Columns(table)
        self.viewer, self.slots, self.columns = viewer, slots, columns

    def __len__(self) -> int:
        return len(self.slots)

    def __getattr__(self, name: str) -> Any:
        values = [getattr(type(self).view(self.viewer, slot), name) for slot in self.slots.tolist()]
        return np.array(values) if isinstance(values[0], int | float | str) else values


class _JobArrays(_Arrays):
    table, view = "jobs", Viewer.job
    number, weight, idle_executors = map(_count, ("number", "weight", "idle"))
    remaining_tasks = _count("unfinished_tasks")
    arrival_s, due_s = map(_seconds, ("arrival", "deadline"))
    work_s, remaining_work_s = map(_seconds, ("work", "remaining_work"))

    @property
    def executors(self) -> Any:
        (owner, size, _), slots = self.viewer.offered, self.slots
        held = self.columns["executors"][slots] + self.columns["incoming"][slots]
        return held - size * (slots == owner)


class StageArrays(_Arrays):
    table, view = "stages", Viewer.stage
    position, tasks, cpu, memory = map(_count, ("position", "tasks", "cpu", "memory"))
    running_tasks, ended_tasks = map(_count, ("running", "ended"))
    task_s, critical_path_s = map(_seconds, ("duration", "critical_path"))

    @property
    def job(self) -> _JobArrays:
        return _JobArrays(self.viewer, self.columns["job"][self.slots])

    @property
    def is_runnable(self) -> Any:
        return self.columns["unended_parents"][self.slots] == 0

    @property
    def remaining_work_s(self) -> Any:
        return (self.tasks - self.ended_tasks) * self.task_s
