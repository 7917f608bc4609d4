"""What the workflow formats share: named tasks and edges that become one job."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite, nan
from pathlib import Path

from workloads._model.durations import Constant
from workloads._model.jobs import MAX_STAGES_PER_JOB, Job, Stage, check_bytes
from workloads._model.workload import Workload
from workloads._readers.default_cluster import default_executors
from workloads.io.errors import InputError, counted, located, quoted, unknown_name

MAX_EDGES_PER_JOB = 10_000_000

Files = Mapping[str, float]  # bytes by name, 0 where they are not stated


@dataclass
class TaskGraph:
    """Every task and edge carries its `place` in the file, for messages."""

    format: str
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _tasks: dict[str, tuple[str, float | None]] = field(default_factory=dict)
    _edges: dict[tuple[str, str], str] = field(default_factory=dict)
    _sizes: dict[tuple[str, str], float] = field(default_factory=dict)
    _read: dict[str, Files] = field(default_factory=dict)  # by task
    _written: dict[str, dict[str, float]] = field(default_factory=dict)  # by file, then by task
    _with_several_cores: int = 0

    def add_task(self, place: str, name: str, seconds: float | None, cores: str = "") -> None:
        if name in self._tasks:
            raise InputError(f"{place}: task {quoted(name)} is already at {self._tasks[name][0]}")
        if len(self._tasks) == MAX_STAGES_PER_JOB:
            raise InputError(f"{place}: over the limit of {MAX_STAGES_PER_JOB:,} stages in a job")
        self._tasks[name] = place, seconds
        self._with_several_cores += cores.replace(".", "", 1).isdecimal() and float(cores) > 1

    def add_edge(self, place: str, parent: str, child: str, size: float | None = None) -> None:
        if len(self._edges) == MAX_EDGES_PER_JOB:
            raise InputError(f"{place}: over the limit of {MAX_EDGES_PER_JOB:,} edges in a job")
        self._edges.setdefault((parent, child), place)
        if size is not None:
            with located(f"{place}: the edge from {quoted(parent)} to {quoted(child)}"):
                check_bytes(size)
            self._sizes.setdefault((parent, child), size)

    def add_files(self, task: str, read: Files, written: Files) -> None:
        """An edge carries the files that its parent writes and its child reads."""
        self._read[task] = read
        for file, size in written.items():
            self._written.setdefault(file, {})[task] = size

    def workload(self, path: Path, runtime: str, name: str | None = None) -> Workload:
        """`runtime` says where the format keeps a task's duration."""
        if not self._tasks:
            raise InputError("the workflow has no tasks")
        untimed = [task for task, (_, seconds) in self._tasks.items() if seconds is None]
        if len(untimed) == len(self._tasks):
            raise InputError(f"no task has {runtime}, so there is nothing to simulate")
        warnings = list(self.warnings)
        if untimed:
            tasks = f"{counted(len(untimed), 'task')} without a runtime"
            warnings.append(f"the duration is 0 for {tasks}, such as {quoted(untimed[0])}")
        if not self._edges and len(self._tasks) > 1:
            warnings.append(self._edges_from_files())
        notes = list(self.notes)
        if lost := self._sizes_from_files():
            inputs = counted(lost, "input file")
            notes.append(f"no transfer counts {inputs} written by a task that is no parent")
        if self._with_several_cores:
            tasks = counted(self._with_several_cores, "task")
            notes.append(f"a task takes one executor, also the {tasks} with several cores")
        jobs = [Job(name or _job_name(path), self._stages())]
        executors = default_executors(jobs)
        return Workload(
            jobs, str(path), self.format, executors, notes=tuple(notes), warnings=tuple(warnings)
        )

    def _edges_from_files(self) -> str:
        for child, read in self._read.items():
            for writers in filter(None, map(self._written.get, read)):
                if len(writers) == 1 and child not in writers:
                    self.add_edge(self._tasks[child][0], next(iter(writers)), child)
        if not self._edges:
            return "the workflow has no edges, so all tasks may run at once; are its parents lost?"
        edges = counted(len(self._edges), "edge")
        return f"the workflow states no edges, so {edges} come from the files that tasks pass on"

    def _sizes_from_files(self) -> int:
        """Return how many inputs come from a task that is no parent of their reader."""
        parents: dict[str, set[str]] = {}
        for parent, child in self._edges:
            parents.setdefault(child, set()).add(parent)
        lost = 0
        for child, read in self._read.items():
            own = parents.get(child, set())
            for file, size in read.items():
                writers = self._written.get(file, {})
                senders = writers.keys() & own
                lost += bool(writers) and not senders and child not in writers
                for parent in senders:
                    earlier = self._sizes.get((parent, child), 0.0)
                    self._sizes[parent, child] = earlier + (writers[parent] or size)
        return lost

    def _stages(self) -> Sequence[Stage]:
        positions = {name: position for position, name in enumerate(self._tasks)}
        parents: dict[str, dict[int, float]] = {name: {} for name in self._tasks}
        for (parent, child), place in self._edges.items():
            for kind, name in (("parent", parent), ("child", child)):
                if name not in positions:
                    raise InputError(f"{place}: {unknown_name(kind, name, positions)}")
            parents[child][positions[parent]] = self._sizes.get((parent, child), 0.0)
        stages = []
        for name, (place, seconds) in self._tasks.items():
            with located(f"{place}: task {quoted(name)}"):
                duration, own = Constant(seconds or 0.0), parents[name]
                sizes = own.values() if any(own.values()) else ()
                stages.append(Stage(1, duration, own, name, input_bytes=sizes))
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
