"""The JSON of SAGA's problem instances, which DAGBench shares: a task graph and its machines."""

from dataclasses import replace
from math import inf

from msgspec import Struct

from workloads._model.network import RecordedNetwork
from workloads._model.workload import Workload
from workloads._readers.workflows.task_graph import TaskGraph
from workloads.io.errors import InputError, located, quoted
from workloads.io.json import parse_json, validated
from workloads.io.text import TextFile
from workloads.limits import MAX_SECONDS

_SHORTEST_MEAN_S = 5e-5  # below it, rounding to microseconds can change a makespan by over 1%
_NEGLIGIBLE_SHARE = 0.01


class _Task(Struct):
    name: str | int
    cost: float


class _Machine(Struct):
    name: str | int
    speed: float


class _Edge(Struct):
    source: str | int
    target: str | int


class _Dependency(_Edge):
    size: float = 0.0


class _Link(_Edge):
    speed: float | None  # SAGA writes an infinite speed as null


class _Graph(Struct):
    tasks: list[_Task]
    dependencies: list[_Dependency] = []


class _Network(Struct):
    nodes: list[_Machine]
    edges: list[_Link] = []


class _Problem(Struct):
    task_graph: _Graph
    network: _Network | None = None
    name: str | None = None


def read_saga(file: TextFile) -> Workload:
    parsed = parse_json(file.read())
    if isinstance(parsed, dict) and "tasks" in parsed and "task_graph" not in parsed:
        problem = _Problem(validated(_Graph, parsed))
    else:
        problem = validated(_Problem, parsed)
    tasks = problem.task_graph.tasks
    graph = TaskGraph("saga", notes=["a task takes its cost divided by its machine's speed"])
    network = _network(problem.network) if problem.network else None
    fastest, unit = max(network.speeds.values()) if network else 1.0, 1.0
    if network and any(task.cost > MAX_SECONDS for task in tasks):  # in flop, say
        unit = fastest
        network = replace(network, speeds={name: x / unit for name, x in network.speeds.items()})
        graph.notes.append(f"costs and speeds are divided by the highest speed, {unit:g}")
    for index, task in enumerate(tasks):
        graph.add_task(f"task_graph.tasks[{index}]", str(task.name), task.cost / unit)
    for index, edge in enumerate(problem.task_graph.dependencies):
        place = f"task_graph.dependencies[{index}]"
        graph.add_edge(place, str(edge.source), str(edge.target), edge.size)
    if 0 < sum(task.cost for task in tasks) / fastest < _SHORTEST_MEAN_S * len(tasks):
        raise InputError(
            "the mean task takes under 50 microseconds, and the simulator counts whole ones; "
            "multiply all costs and sizes by one factor"
        )
    workload = graph.workload(file.path, "a cost", problem.name)
    if not network:
        return workload
    _refuse_slow_self_links(problem, sum(task.cost for task in tasks) / fastest)
    return replace(workload, network=network, executors=len(network.speeds))


def _refuse_slow_self_links(problem: _Problem, work_s: float) -> None:
    """SAGA charges for data that stay on their machine, and most files make that next to free."""
    size = sum(edge.size for edge in problem.task_graph.dependencies)
    for index, link in enumerate(problem.network.edges if problem.network else ()):
        is_to_itself = str(link.source) == str(link.target)
        if is_to_itself and link.speed and size / link.speed > _NEGLIGIBLE_SHARE * work_s:
            raise InputError(
                f"network.edges[{index}]: the link of {quoted(str(link.source))} to itself has the "
                f"speed {link.speed:g}, but here data on a task's own machine are free; remove "
                "such links, or set their speed to null"
            )


def _network(stated: _Network) -> RecordedNetwork:
    speeds: dict[str, float] = {}
    for index, machine in enumerate(stated.nodes):
        if (name := str(machine.name)) in speeds:
            raise InputError(f"network.nodes[{index}]: machine {quoted(name)} is stated twice")
        speeds[name] = machine.speed
    bandwidths: dict[tuple[str, str], float] = {}
    for index, link in enumerate(stated.edges):
        one, other = str(link.source), str(link.target)
        speed = inf if link.speed is None else link.speed
        pair = (other, one) if (other, one) in bandwidths else (one, other)
        if one != other and bandwidths.setdefault(pair, speed) != speed:
            raise InputError(
                f"network.edges[{index}]: the link between {quoted(one)} and {quoted(other)} has "
                f"the speeds {bandwidths[pair]:g} and {speed:g}, but one serves both directions"
            )
    with located("network"):
        return RecordedNetwork(speeds, bandwidths)
