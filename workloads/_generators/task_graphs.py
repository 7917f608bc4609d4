"""Problems of the kind that HEFT solves: single tasks with data on the edges, on a few machines."""

from collections.abc import Callable
from itertools import combinations
from statistics import fmean

from numpy.random import Generator

from workloads._model.durations import Constant
from workloads._model.jobs import Job, Stage
from workloads._model.network import RecordedNetwork
from workloads.draws import between, log_uniform, some_of

_Parents = list[tuple[int, ...]]


def random_network(rng: Generator) -> RecordedNetwork:
    names = [f"machine-{number}" for number in range(between(rng, 3, 6))]
    speeds = {name: round(log_uniform(rng, 0.5, 2), 2) for name in names}
    links = {pair: round(log_uniform(rng, 0.5, 2), 2) for pair in combinations(names, 2)}
    return RecordedNetwork(speeds, links)


def equal_machines(rng: Generator) -> RecordedNetwork:
    names = [f"machine-{number}" for number in range(round(log_uniform(rng, 2, 16)))]
    return RecordedNetwork(dict.fromkeys(names, 1.0), dict.fromkeys(combinations(names, 2), 1.0))


def _random(size: int, rng: Generator) -> _Parents:
    most, reach = between(rng, 2, 4), between(rng, 8, size)
    earlier = (list(range(max(task - reach, 0), task)) for task in range(size))
    return [some_of(rng, choices, between(rng, 1, most)) for choices in earlier]


def _layered(size: int, rng: Generator) -> _Parents:
    parents: _Parents = []
    layer: list[int] = []
    widest = between(rng, 5, 12)
    while room := size - len(parents):
        width = min(between(rng, 3, widest), room)
        parents += [some_of(rng, layer, between(rng, 1, 3)) for _ in range(width)]
        layer = list(range(len(parents) - width, len(parents)))
    return parents


def _fork_join(size: int, rng: Generator) -> _Parents:
    """Parallel chains between one first and one last task."""
    width = between(rng, 4, size // 2)
    chains: _Parents = [(max(task - width, 0),) for task in range(1, size - 1)]
    return [(), *chains, tuple(range(size - 1 - width, size - 1))]


def _out_tree(size: int, rng: Generator) -> _Parents:
    branches = between(rng, 2, 4)
    return [((task - 1) // branches,) if task else () for task in range(size)]


def _in_tree(size: int, rng: Generator) -> _Parents:
    outward = _out_tree(size, rng)[::-1]
    return [
        tuple(child for child in range(task) if outward[child] == (size - 1 - task,))
        for task in range(size)
    ]


def _gaussian_elimination(size: int, rng: Generator) -> _Parents:
    """Each step finds a pivot, and then updates every later column: 35, 44 or 54 tasks."""
    columns = 8 + (size - 30) // 11
    parents: _Parents = []
    last: dict[int, tuple[int, ...]] = {}
    for step in range(columns - 1):
        pivot = len(parents)
        parents.append(last.get(step, ()))
        for column in range(step + 1, columns):
            parents.append((*last.get(column, ()), pivot))
            last[column] = (len(parents) - 1,)
    return parents


def _fft(size: int, rng: Generator) -> _Parents:
    """A tree that splits the input in eight, and three rounds of butterflies: 39 tasks."""
    parents: _Parents = [((task - 1) // 2,) if task else () for task in range(15)]
    for stride in (1, 2, 4):
        first = len(parents) - 8
        parents += [(first + point, first + (point ^ stride)) for point in range(8)]
    return parents


def _fork(size: int, rng: Generator) -> _Parents:
    return [(), *[(0,)] * (size - 1)]


def _join(size: int, rng: Generator) -> _Parents:
    return [*[()] * (size - 1), tuple(range(size - 1))]


def _stencil(size: int, rng: Generator) -> _Parents:
    """Rows in which a task needs the three nearest of the row before."""
    width = between(rng, 2, 6)
    parents: _Parents = [()] * width
    for task in range(width, size):
        first = (task // width - 1) * width
        above = range(task - width - 1, task - width + 2)
        parents.append(tuple(each for each in above if first <= each < first + width))
    return parents


def _series_parallel(size: int, rng: Generator) -> _Parents:
    """From one edge, each new task goes into an edge, or beside it."""
    edges = [(0, 1)]
    for task in range(2, size):
        parent, child = edges[between(rng, 0, len(edges) - 1)]
        if rng.random() < 0.4:
            edges.remove((parent, child))
        edges += [(parent, task), (task, child)]
    return [tuple(sorted(p for p, child in edges if child == task)) for task in range(size)]


_SHAPES: dict[str, Callable[[int, Generator], _Parents]] = {
    "random": _random,
    "layered": _layered,
    "fork-join": _fork_join,
    "out-tree": _out_tree,
    "in-tree": _in_tree,
    "gaussian-elimination": _gaussian_elimination,
    "fft": _fft,
}
_SMALL_SHAPES = {
    **{name: _SHAPES[name] for name in ("random", "layered", "fork-join", "out-tree", "in-tree")},
    "fork": _fork,
    "join": _join,
    "stencil": _stencil,
    "series-parallel": _series_parallel,
}


def task_graph_job(network: RecordedNetwork, number: int, rng: Generator) -> Job:
    shape = list(_SHAPES)[number % len(_SHAPES)]
    parents = _SHAPES[shape](between(rng, 30, 60), rng)
    ratio, scale_s = round(log_uniform(rng, 0.3, 3), 2), log_uniform(rng, 5, 20)
    return _job(f"{shape}-{number}", parents, network, ratio, scale_s, rng)


def small_graph_job(network: RecordedNetwork, number: int, rng: Generator) -> Job:
    shape = list(_SMALL_SHAPES)[number % len(_SMALL_SHAPES)]
    parents = _SMALL_SHAPES[shape](between(rng, 10, 30), rng)
    return _job(f"{shape}-{number}", parents, network, round(log_uniform(rng, 0.1, 10), 2), 10, rng)


def _job(
    name: str,
    parents: _Parents,
    network: RecordedNetwork,
    ratio: float,
    scale_s: float,
    rng: Generator,
) -> Job:
    """`ratio` is the mean transfer's time over the mean task's, which is about `scale_s`."""
    seconds = (scale_s * rng.uniform(0.1, 1.9, len(parents))).round(3).tolist()
    shares = [rng.uniform(0.1, 1.9, len(own)) for own in parents]
    task_s = fmean(seconds) * fmean(1 / speed for speed in network.speeds.values())
    share_s = fmean([share for own in shares for share in own] or [1])  # one layer has no edges
    share_s *= fmean(1 / bandwidth for bandwidth in network.bandwidths.values())
    sizes = [(own * ratio * task_s / share_s).round(3) for own in shares]
    stages = [
        Stage(1, Constant(seconds[task]), own, input_bytes=sizes[task])
        for task, own in enumerate(parents)
    ]
    return Job(name, stages, attributes={"transfer_ratio": ratio})
