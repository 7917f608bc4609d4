"""A job from a networkx graph."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

from workloads._model.durations import Constant, Duration, Recorded
from workloads._model.jobs import Job, Stage, check_bytes
from workloads.io.errors import InputError, located

if TYPE_CHECKING:
    import networkx as nx


def from_networkx(
    graph: nx.DiGraph[Any], name: str | None = None, *, arrival_s: float | None = None
) -> Job:
    """Make a job with a stage for each node. An edge runs from the parent to the child.

    A node needs a `duration`: seconds per task, or a duration model. It may have any other field
    of a Stage, and an edge may have `bytes`. The job is called `name`, or else as the graph is.
    """
    name = name or str(graph.name) or "job"
    if not graph.is_directed():
        raise InputError(f"job {name!r}: the graph is undirected; dependencies need a DiGraph")
    positions = {node: position for position, node in enumerate(graph)}
    stages = []
    for node, attributes in graph.nodes(data=True):
        sizes = dict.fromkeys((positions[parent] for parent in graph.predecessors(node)), 0.0)
        is_sized = False
        for parent, _, edge in graph.in_edges(node, data=True):
            with located(f"job {name!r}: the edge from {parent!r} to {node!r}"):
                check_bytes(size := _number(edge, "bytes", 0))
            sizes[positions[parent]] += size
            is_sized |= "bytes" in edge
        with located(f"job {name!r}: node {node!r}"):
            links = tuple(sizes), tuple(sizes.values()) if is_sized else ()
            stages.append(_stage(str(attributes.get("name", node)), attributes, *links))
    return Job(name, stages, arrival_s)


def _stage(
    name: str, attributes: Mapping[str, Any], parents: tuple[int, ...], sizes: tuple[float, ...]
) -> Stage:
    if "duration" not in attributes:
        raise InputError("has no 'duration' attribute")
    duration = attributes["duration"]
    if not isinstance(duration, Duration):
        duration = Constant(_number(attributes, "duration", 0))
    recorded = len(duration.seconds) if isinstance(duration, Recorded) else 1
    numbers = {"tasks": recorded, "gang": 1, "cpu": 0, "memory": 0, "delay_s": 0}
    given: dict[str, Any] = {key: _number(attributes, key, usual) for key, usual in numbers.items()}
    for key in attributes.keys() & {"runs_on", "earlier_runs_s", "seconds_by_class"}:
        given[key] = attributes[key]
    return Stage(duration=duration, parents=parents, name=name, input_bytes=sizes, **given)


def _number(attributes: Mapping[str, Any], key: str, default: float) -> float:
    value = attributes.get(key, default)
    if not isinstance(value, Real):
        raise InputError(f"{key} must be a number, not {value!r}")
    return float(value)
