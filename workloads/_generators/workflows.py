"""Jobs shaped like scientific workflows: 20 to 150 stages of one task each."""

from collections import defaultdict
from collections.abc import Callable

from numpy.random import Generator

from workloads._model.durations import Constant, LogNormal
from workloads._model.jobs import Job, Stage
from workloads.draws import between, log_uniform, some_of


class _Graph:
    """Stages as (program, parents). Stages that run the same program take similar times."""

    def __init__(self) -> None:
        self.stages: list[tuple[str, tuple[int, ...]]] = []

    def add(self, program: str, *parents: int) -> int:
        self.stages.append((program, parents))
        return len(self.stages) - 1


def _fork_join(graph: _Graph, size: int, rng: Generator) -> None:
    rounds = between(rng, 1, 4)
    last = graph.add("split")
    for step in range(rounds):
        forks = [graph.add(f"work{step}", last) for _ in range((size - 1) // rounds - 1)]
        last = graph.add(f"join{step}", *forks)


def _pipelines(graph: _Graph, size: int, rng: Generator) -> None:
    depth = between(rng, 2, 6)
    ends = [graph.add("split")] * ((size - 3) // depth)
    for step in range(depth):
        ends = [graph.add(f"step{step}", end) for end in ends]
    graph.add("report", graph.add("merge", *ends))


def _layered(graph: _Graph, size: int, rng: Generator) -> None:
    widest = between(rng, 4, size // 3)
    most_parents = between(rng, 1, 4)
    layers: list[list[int]] = [[]]
    while room := size - len(graph.stages):
        layer = []
        for _ in range(min(between(rng, 2, widest), room)):
            parents = some_of(rng, layers[-1], between(rng, 1, most_parents))
            if len(layers) > 2 and rng.random() < 0.2:
                parents = some_of(rng, layers[-2], 1) + parents
            layer.append(graph.add(f"layer{len(layers)}", *parents))
        layers.append(layer)


def _mosaic(graph: _Graph, size: int, rng: Generator) -> None:
    """Project images, compare neighbours, fit one model, correct each image, and add them up."""
    overlaps = between(rng, 1, 2)
    count = (size - 4) // (2 + overlaps)
    images = [graph.add("project") for _ in range(count)]
    differences = [
        graph.add("compare", *sorted((image, images[(index + offset) % count])))
        for offset in range(1, overlaps + 1)
        for index, image in enumerate(images)
    ]
    model = graph.add("model", graph.add("gather", *differences))
    corrected = [graph.add("correct", image, model) for image in images]
    graph.add("shrink", graph.add("add", *corrected))


_SHAPES: dict[str, Callable[[_Graph, int, Generator], None]] = {
    "fork-join": _fork_join,
    "pipelines": _pipelines,
    "layered": _layered,
    "mosaic": _mosaic,
}


def workflow_job(number: int, rng: Generator) -> Job:
    shape = list(_SHAPES)[number % len(_SHAPES)]
    graph = _Graph()
    _SHAPES[shape](graph, round(log_uniform(rng, 25, 150)), rng)
    scale_s = log_uniform(rng, 2, 40)
    program_s: dict[str, float] = defaultdict(lambda: scale_s * log_uniform(rng, 0.15, 4))
    spread = rng.uniform(0.1, 0.8)
    sigma = round(rng.uniform(0.1, 0.5), 2) if rng.random() < 0.5 else 0
    stages = []
    for position, (program, parents) in enumerate(graph.stages):
        seconds = round(program_s[program] * rng.lognormal(0, spread), 3)
        duration = LogNormal(seconds, sigma) if sigma else Constant(seconds)
        stages.append(Stage(1, duration, parents, f"{program}-{position}"))
    return Job(f"{shape}-{number}", stages)
