"""What the workflow formats share: named tasks and edges that become one job."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isfinite, nan
from pathlib import Path

from workloads._io.errors import InputError, counted, located, quoted, unknown_name
from workloads._model.durations import Constant
from workloads._model.jobs import MAX_STAGES_PER_JOB, Job, Stage
from workloads._model.workload import Workload
from workloads._readers.default_cluster import default_executors

MAX_EDGES_PER_JOB = 10_000_000
MAX_NESTING = 100


@dataclass
class TaskGraph:
    """Every task and edge carries its `place` in the file, for messages."""

    format: str
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _tasks: dict[str, tuple[str, float | None]] = field(default_factory=dict)
    _edges: dict[tuple[str, str], str] = field(default_factory=dict)
    _with_several_cores: int = 0

    def add_task(self, place: str, name: str, seconds: float | None, cores: str = "") -> None:
        if name in self._tasks:
            raise InputError(f"{place}: task {quoted(name)} is already at {self._tasks[name][0]}")
        if len(self._tasks) == MAX_STAGES_PER_JOB:
            raise InputError(f"{place}: over the limit of {MAX_STAGES_PER_JOB:,} stages in a job")
        self._tasks[name] = place, seconds
        self._with_several_cores += cores.replace(".", "", 1).isdecimal() and float(cores) > 1

    def add_edge(self, place: str, parent: str, child: str) -> None:
        if len(self._edges) == MAX_EDGES_PER_JOB:
            raise InputError(f"{place}: over the limit of {MAX_EDGES_PER_JOB:,} edges in a job")
        self._edges.setdefault((parent, child), place)

    def workload(self, path: Path, runtime: str) -> Workload:
        """`runtime` says where the format keeps a task's duration."""
        if not self._tasks:
            raise InputError("the workflow has no tasks")
        untimed = [name for name, (_, seconds) in self._tasks.items() if seconds is None]
        if len(untimed) == len(self._tasks):
            raise InputError(f"no task has {runtime}, so there is nothing to simulate")
        warnings = list(self.warnings)
        if untimed:
            tasks = f"{counted(len(untimed), 'task')} without a runtime"
            warnings.append(f"the duration is 0 for {tasks}, such as {quoted(untimed[0])}")
        notes = ["data transfers are not simulated", *self.notes]
        if self._with_several_cores:
            tasks = counted(self._with_several_cores, "task")
            notes.append(f"a task takes one executor, also the {tasks} with several cores")
        jobs = [Job(_job_name(path), self._stages())]
        executors = default_executors(jobs)
        return Workload(
            jobs, str(path), self.format, executors, notes=tuple(notes), warnings=tuple(warnings)
        )

    def _stages(self) -> Sequence[Stage]:
        positions = {name: position for position, name in enumerate(self._tasks)}
        parents: dict[str, list[int]] = {name: [] for name in self._tasks}
        for (parent, child), place in self._edges.items():
            for kind, name in (("parent", parent), ("child", child)):
                if name not in positions:
                    raise InputError(f"{place}: {unknown_name(kind, name, positions)}")
            parents[child].append(positions[parent])
        stages = []
        for name, (place, seconds) in self._tasks.items():
            with located(f"{place}: task {quoted(name)}"):
                stages.append(Stage(1, Constant(seconds or 0.0), tuple(parents[name]), name))
        return stages


def parse_number(text: str, what: str) -> float:
    """Parse a number of a format that programs write, where the decimal mark is a point."""
    try:
        number = float(text)
    except ValueError:
        number = nan
    if not isfinite(number):
        raise InputError(f"{what} must be a number, not {quoted(text)}")
    return number


def _job_name(path: Path) -> str:
    """The file's name without its extension, or its extensions if it is packed."""
    name = re.sub(r"(?i)(\.tar|\.tgz|\.gz|\.zip)+$", "", path.name)
    return Path(name).stem.encode(errors="replace").decode()
