"""WfFormat 1.0 to 1.6, the JSON format of the WfCommons workflow instances."""

import re
from typing import Annotated

from msgspec import Meta, Struct, field

from workloads._model.workload import Workload
from workloads._readers.workflows.task_graph import TaskGraph
from workloads.io.errors import InputError, quoted, unknown_name
from workloads.io.json import parse_json, validated
from workloads.io.text import TextFile

_NEWEST_MINOR_VERSION = 6

_Id = str | int
_Size = Annotated[float, Meta(ge=0, le=1e30)] | None


class _File(Struct, rename="camel"):
    id: _Id = ""  # from 1.5
    name: _Id = ""
    path: str = ""
    link: str = ""
    size_in_bytes: _Size = None
    size: _Size = None  # up to 1.3; the schema says KB, but the published files hold bytes

    @property
    def bytes(self) -> float:
        return self.size_in_bytes or self.size or 0.0


class _Usage(Struct, kw_only=True, rename="camel"):
    runtime: float | None = None
    runtime_in_seconds: float | None = None
    cores: float | str | None = None
    core_count: float | str | None = None


class _Task(_Usage):
    parents: list[_Id] = []
    children: list[_Id] = []


class _NamedTask(_Task, kw_only=True):
    key: _Id = field(name="name")
    files: list[_File] = []


class _IdentifiedTask(_Task, kw_only=True):
    key: _Id = field(name="id")
    input_files: list[_Id] = []
    output_files: list[_Id] = []


class _Section(Struct):
    tasks: list[_IdentifiedTask]
    files: list[_File] = []


class _Workflow(Struct):
    jobs: list[_NamedTask] | None = None  # 1.0 to 1.2
    tasks: list[_NamedTask] | None = None  # 1.3 and 1.4
    specification: _Section | None = None  # from 1.5
    execution: _Section | None = None


class _Document(Struct, rename="camel"):
    workflow: _Workflow
    schema_version: str | float | None = None


def read_wfformat(file: TextFile) -> Workload:
    document = validated(_Document, parse_json(file.read()))
    graph = TaskGraph("wfformat", warnings=_version_warnings(str(document.schema_version or "")))
    workflow = document.workflow
    if workflow.specification:
        _add_specified(graph, workflow.specification, workflow.execution or _Section([]))
    elif workflow.tasks is None and workflow.jobs is None:
        raise InputError('"workflow" has none of "specification", "tasks" and "jobs"')
    else:
        for index, task in enumerate(workflow.tasks or workflow.jobs or []):
            _add(graph, f"workflow.{'tasks' if workflow.tasks else 'jobs'}[{index}]", task, task)
            files = [(f.link.lower(), f"{f.path}{f.name}", f.bytes) for f in task.files]
            read, written = (
                {name: size for link, name, size in files if link == direction}
                for direction in ("input", "output")
            )
            graph.add_files(str(task.key), read, written)
    return graph.workload(file.path, "a runtime")


def _version_warnings(version: str) -> list[str]:
    known = f"1.0 to 1.{_NEWEST_MINOR_VERSION}"
    if not (match := re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})(\..*)?", version)):
        return [f"schemaVersion is {quoted(version) if version else 'missing'}; read as {known}"]
    if int(match[1]) > 1:
        raise InputError(f"WfFormat {version} is newer than the versions {known} that can be read")
    if int(match[2]) > _NEWEST_MINOR_VERSION:
        return [f"WfFormat {version} is newer than {known}; what it adds is ignored"]
    return []


def _add_specified(graph: TaskGraph, specification: _Section, execution: _Section) -> None:
    ids = dict.fromkeys(str(task.key) for task in specification.tasks)
    runs: dict[str, _Usage] = {}
    for index, run in enumerate(execution.tasks):
        place, name = f"workflow.execution.tasks[{index}]", str(run.key)
        if name not in ids:
            raise InputError(f"{place}: {unknown_name('task', name, ids)}")
        if runs.setdefault(name, run) is not run:
            raise InputError(f"{place}: task {quoted(name)} was already executed")
    sizes = {str(file.id): file.bytes for file in specification.files}
    for index, task in enumerate(specification.tasks):
        read, written = (
            {name: sizes.get(name, 0.0) for name in map(str, files)}
            for files in (task.input_files, task.output_files)
        )
        graph.add_files(str(task.key), read, written)
        usage = runs.get(str(task.key), _Usage())
        _add(graph, f"workflow.specification.tasks[{index}]", task, usage)


def _add(graph: TaskGraph, place: str, task: _NamedTask | _IdentifiedTask, usage: _Usage) -> None:
    name = str(task.key)
    seconds = usage.runtime if usage.runtime_in_seconds is None else usage.runtime_in_seconds
    graph.add_task(place, name, seconds, str(usage.core_count or usage.cores))
    for parent in task.parents:
        graph.add_edge(place, str(parent), name)
    for child in task.children:
        graph.add_edge(place, name, str(child))
