"""Workloads that are very unlike each other: the seed also draws what their jobs are like."""

from typing import NamedTuple

from numpy.random import Generator

from workloads._model.durations import Constant, Duration, Exponential, LogNormal
from workloads._model.jobs import Job, Stage
from workloads.draws import between, log_uniform, some_of

_SHAPES = ("chain", "tree", "fork-join", "layered", "random", "independent")
_MOST_TASKS = 2000  # of a job, roughly
_BYTES_PER_WORK_S = 1e8


class Style(NamedTuple):
    """Medians, and the sigmas of log-normal factors around them."""

    shapes: tuple[str, ...]
    stages: float
    tasks: float
    task_s: float
    job_spread: float
    stage_spread: float
    task_spread: float  # 0 for constant durations, and 1 for exponential ones


def random_style(rng: Generator) -> Style:
    shapes = some_of(rng, list(range(len(_SHAPES))), between(rng, 1, 3))
    return Style(
        shapes=tuple(_SHAPES[index] for index in shapes),
        stages=log_uniform(rng, 1.5, 40),
        tasks=1 if rng.random() < 0.25 else log_uniform(rng, 1.5, 100),
        task_s=log_uniform(rng, 0.1, 1000),
        job_spread=rng.uniform(0, 1.2),
        stage_spread=rng.uniform(0.1, 1.2),
        task_spread=(0, 0, rng.uniform(0.1, 0.8), 1)[between(rng, 0, 3)],
    )


def _parents(shape: str, position: int, count: int, rng: Generator) -> tuple[int, ...]:
    width = max(round(count**0.5), 1)
    match shape:
        case "chain":
            return (position - 1,) if position else ()
        case "tree":  # that narrows to its last stage
            first = 2 * position - count - 1
            return tuple(parent for parent in (first, first + 1) if parent >= 0)
        case "fork-join" if position:
            return tuple(range(1, position)) if position == count - 1 > 1 else (0,)
        case "layered":
            layer = position // width * width
            return some_of(rng, list(range(max(layer - width, 0), layer)), between(rng, 1, 3))
        case "random":
            return some_of(rng, list(range(position)), between(rng, 0, 3))
    return ()


def _duration(seconds: float, spread: float) -> Duration:
    if spread == 1:
        return Exponential(seconds)
    return LogNormal(seconds, round(spread, 2)) if spread else Constant(seconds)


def styled_job(style: Style, number: int, rng: Generator) -> Job:
    shape = style.shapes[number % len(style.shapes)]
    count = max(round(style.stages * rng.lognormal(0, 0.4)), 1)
    job_tasks, job_s = rng.lognormal(0, style.job_spread / 2**0.5, 2)
    stages = []
    for position in range(count):
        more_tasks, longer = rng.lognormal(0, style.stage_spread, 2)
        tasks = 1 if style.tasks == 1 else style.tasks * job_tasks * more_tasks
        tasks = max(round(min(tasks, 3 * _MOST_TASKS / count)), 1)
        seconds = round(style.task_s * job_s * longer, 4) + 0.001
        parents = _parents(shape, position, count, rng)
        sizes = rng.lognormal(0, 0.7, len(parents)) * tasks * seconds * _BYTES_PER_WORK_S
        duration = _duration(seconds, style.task_spread)
        stages.append(Stage(tasks, duration, parents, input_bytes=sizes.round()))
    return Job(f"{shape}-{number}", stages)
