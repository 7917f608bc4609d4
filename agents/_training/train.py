"""The way into the trainer, which imports torch only when it is called."""

import time
from collections.abc import Callable, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents._training.recipe import Recipe
from agents._training.record import LogRow, TrainingRun
from agents.workers.pool import WorkerChoice, backend_for
from sched_sim import Scenario
from sched_sim.objectives import Objective
from sched_sim.runs import AnyScheduler, as_scenarios, as_scheduler
from workloads import InputError
from workloads.io.files import exclusive

if TYPE_CHECKING:
    from agents._training.losses import Loss
    from agents._training.time_based_baseline import Baseline


def train(
    scenarios: Scenario | Sequence[Scenario],
    out: str | Path,
    recipe: Recipe | None = None,
    *,
    objective: Objective | None = None,
    loss: "Loss | None" = None,
    baseline: "Baseline | None" = None,
    teacher: AnyScheduler | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    workers: WorkerChoice = None,
    resume: bool = False,
    device: str = "cpu",
    origin: Mapping[str, Any] | None = None,
    progress: Callable[[float, LogRow], None] | None = None,
) -> TrainingRun:
    """Train a policy on a scenario or a mix, and keep the best one in the folder `out`.

    By default it fine-tunes `learned`. The run ends after `minutes` or `iterations`, counted over
    all resumptions; without either, after its earlier budget or 10 minutes. With `iterations`, the
    first scenario's seed fixes the weights, however many workers there are. An `objective`, `loss`,
    `baseline` or `teacher` replaces the one that the recipe names. `origin` is stored with the
    policy, and `progress` gets the share that is done and the latest row of the log.
    """
    started = time.monotonic()
    mix = as_scenarios(scenarios)
    for name, amount in (("minutes", minutes), ("iterations", iterations)):
        if amount is not None and not 0 < amount < inf:
            raise InputError(f"{name} must be above 0, not {amount}")
    recipe = recipe or Recipe()
    if objective:
        recipe = recipe.model_copy(update={"objective": type(objective).__name__})
    teacher = None if teacher is None else as_scheduler(teacher)
    parts = {"algorithm": loss, "baseline": baseline, "teacher": teacher}
    names = {key: f"object:{type(part).__name__}" for key, part in parts.items() if part}
    recipe = recipe.model_copy(update=names)

    from agents._training.folder import check_usable

    with exclusive(Path(out)), backend_for(workers) as backend:
        check_usable(Path(out), resume)
        others = min(backend.count, recipe.groups) - backend.is_local
        backend.warm_up(others, "agents._training.iteration")

        from agents._training.loop import Budget, Parts, run_training

        run_training(
            mix,
            Path(out),
            recipe,
            Parts(objective, loss, baseline, teacher),
            Budget(minutes, iterations),
            backend=backend,
            device=device,
            origin=origin or {},
            progress=progress,
            started=started,
        )
    return TrainingRun.load(out)
