"""WfFormat 1.0 to 1.5, the JSON format of the WfCommons workflow instances."""

import re

from pydantic import ConfigDict, StrictFloat, TypeAdapter, with_config
from typing_extensions import TypedDict

from workloads._io.errors import InputError, quoted, unknown_name
from workloads._io.json import parse_json, validated
from workloads._io.text import TextFile
from workloads._model.workload import Workload
from workloads._readers.workflows.task_graph import TaskGraph

_NEWEST_MINOR_VERSION = 5

_lenient = with_config(ConfigDict(extra="ignore", coerce_numbers_to_str=True, allow_inf_nan=False))


@_lenient
class _Links(TypedDict, total=False):
    parents: list[str]
    children: list[str]


@_lenient
class _Usage(TypedDict, total=False):
    runtime: StrictFloat | None
    runtimeInSeconds: StrictFloat | None
    cores: float | None
    coreCount: float | None


@_lenient
class _NamedTask(_Links, _Usage):
    name: str


@_lenient
class _SpecifiedTask(_Links):
    id: str


@_lenient
class _ExecutedTask(_Usage):
    id: str


@_lenient
class _Specification(TypedDict):
    tasks: list[_SpecifiedTask]


@_lenient
class _Execution(TypedDict):
    tasks: list[_ExecutedTask]


@_lenient
class _Workflow(TypedDict, total=False):
    jobs: list[_NamedTask]  # 1.0 to 1.2
    tasks: list[_NamedTask]  # 1.3 and 1.4
    specification: _Specification  # 1.5
    execution: _Execution


def read_wfformat(file: TextFile) -> Workload:
    parsed = parse_json(file.read())
    if not isinstance(parsed, dict) or "workflow" not in parsed:
        raise InputError('not WfFormat: it has no "workflow"')
    graph = TaskGraph("wfformat", warnings=_version_warnings(str(parsed.get("schemaVersion", ""))))
    workflow = validated(TypeAdapter(_Workflow), parsed["workflow"], "workflow")
    if "specification" in workflow:
        _add_specified(graph, workflow)
    elif "tasks" in workflow or "jobs" in workflow:
        key = "tasks" if "tasks" in workflow else "jobs"
        for index, task in enumerate(workflow.get("tasks", workflow.get("jobs", []))):
            _add(graph, f"workflow.{key}[{index}]", task["name"], task, task)
    else:
        raise InputError('"workflow" has none of "specification", "tasks" and "jobs"')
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


def _add_specified(graph: TaskGraph, workflow: _Workflow) -> None:
    tasks = workflow["specification"]["tasks"]
    ids = dict.fromkeys(task["id"] for task in tasks)
    runs: dict[str, _Usage] = {}
    for index, run in enumerate(workflow["execution"]["tasks"] if "execution" in workflow else []):
        place = f"workflow.execution.tasks[{index}]"
        if run["id"] not in ids:
            raise InputError(f"{place}: {unknown_name('task', run['id'], ids)}")
        if runs.setdefault(run["id"], run) is not run:
            raise InputError(f"{place}: task {quoted(run['id'])} was already executed")
    for index, task in enumerate(tasks):
        place = f"workflow.specification.tasks[{index}]"
        _add(graph, place, task["id"], task, runs.get(task["id"], {}))


def _add(graph: TaskGraph, place: str, name: str, links: _Links, usage: _Usage) -> None:
    seconds = usage.get("runtimeInSeconds", usage.get("runtime"))
    graph.add_task(place, name, seconds, usage.get("coreCount") or usage.get("cores") or 1)
    for parent in links.get("parents", ()):
        graph.add_edge(place, parent, name)
    for child in links.get("children", ()):
        graph.add_edge(place, name, child)
