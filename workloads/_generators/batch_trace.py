"""Jobs like those of a production batch cluster: mostly small graphs, with heavy-tailed sizes."""

from numpy.random import Generator

from workloads._model.durations import Constant, LogNormal
from workloads._model.jobs import Job, Stage
from workloads.draws import between, log_uniform, some_of

_MOST_STAGES = 60
_MOST_TASKS = 1000
_LONGEST_TASK_S = 300.0
_MOST_STAGE_WORK_S = 5000.0


def batch_job(number: int, rng: Generator) -> Job:
    count = min(1 + int(rng.lognormal(1, 1.05)), _MOST_STAGES)
    usual_tasks = rng.lognormal(2.4, 1.3)
    usual_s = rng.lognormal(1.8, 0.8)
    sigma = round(rng.uniform(0.2, 0.7), 2) if rng.random() < 0.5 else 0
    stages: list[Stage] = []
    unread: list[int] = []
    for position in range(count):
        parents = _parents(position, unread, position == count - 1, rng)
        unread = [other for other in unread if other not in parents] + [position]
        tasks = min(1 + int(usual_tasks * rng.lognormal(0, 1.2)), _MOST_TASKS)
        if rng.random() < 0.25:
            tasks = 1
        longest_s = min(_LONGEST_TASK_S, _MOST_STAGE_WORK_S / tasks)
        seconds = round(min(0.5 + usual_s * rng.lognormal(0, 0.9), longest_s), 2)
        duration = LogNormal(seconds, sigma) if sigma else Constant(seconds)
        kind = ("map", "reduce", "join")[min(len(parents), 2)]
        memory = round(log_uniform(rng, 0.05, 1), 2)
        stages.append(Stage(tasks, duration, parents, f"{kind}-{position}", memory=memory))
    return Job(f"batch-{number}", stages)


def _parents(position: int, unread: list[int], is_last: bool, rng: Generator) -> tuple[int, ...]:
    """Choose inputs, mostly among the stages whose output nothing reads yet."""
    if is_last and rng.random() < 0.8:
        return tuple(unread)
    if position == 0 or rng.random() < 0.35:
        return ()
    sources = unread if rng.random() < 0.8 else list(range(position))
    return some_of(rng, sources, between(rng, 1, 3))
