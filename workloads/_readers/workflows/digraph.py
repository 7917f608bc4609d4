"""A job from a networkx graph."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

from workloads._io.errors import InputError, located
from workloads._model.durations import Constant, Duration, Recorded
from workloads._model.jobs import Job, Stage

if TYPE_CHECKING:
    import networkx as nx


def from_networkx(
    graph: nx.DiGraph[Any], name: str | None = None, *, arrival_s: float | None = None
) -> Job:
    """Make a job with a stage for each node. An edge runs from the parent to the child.

    A node needs a `duration`: seconds per task, or a duration model. It may have `tasks`, `name`,
    `cpu` and `memory`. The job is called `name`, or else as the graph is.
    """
    name = name or str(graph.name) or "job"
    if not graph.is_directed():
        raise InputError(f"job {name!r}: the graph is undirected; dependencies need a DiGraph")
    positions = {node: position for position, node in enumerate(graph)}
    stages = []
    for node, attributes in graph.nodes(data=True):
        with located(f"job {name!r}: node {node!r}"):
            parents = tuple(positions[parent] for parent in graph.predecessors(node))
            stages.append(_stage(str(attributes.get("name", node)), attributes, parents))
    return Job(name, stages, arrival_s)


def _stage(name: str, attributes: Mapping[str, Any], parents: tuple[int, ...]) -> Stage:
    if "duration" not in attributes:
        raise InputError("has no 'duration' attribute")
    duration = attributes["duration"]
    if not isinstance(duration, Duration):
        duration = Constant(_number(attributes, "duration", 0))
    tasks = _number(
        attributes, "tasks", len(duration.seconds) if isinstance(duration, Recorded) else 1
    )
    if not tasks.is_integer():
        raise InputError(f"tasks must be a whole number, not {tasks}")
    cpu, memory = _number(attributes, "cpu", 0), _number(attributes, "memory", 0)
    return Stage(int(tasks), duration, parents, name, cpu, memory)


def _number(attributes: Mapping[str, Any], key: str, default: float) -> float:
    value = attributes.get(key, default)
    if not isinstance(value, Real):
        raise InputError(f"{key} must be a number, not {value!r}")
    return float(value)
