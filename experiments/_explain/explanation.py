"""What a scheduler does, which is also the document `explanation.json`."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from pydantic import Field, field_serializer, model_validator

from agents.policies import Decision, PolicyScheduler, explain_decision
from experiments._explain.parallelism import Band, by_load, by_size, jobs_of
from sched_sim import Scenario, Scheduler
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located


class Explanation(Settings):
    """The first of `mean_jct_s` is the `scheduler` that is explained. Version 1 had no warnings."""

    format: str = "dag-sched-sim explanation"
    version: int = 2
    scheduler: str
    seed: int
    sequences: list[int] = Field(min_length=1)
    mean_jct_s: dict[str, float]
    by_size: list[Band] = Field(min_length=1)
    by_load: list[Band]
    decision: Decision | None
    command: str = ""
    config: dict[str, Any] = Field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names, bands = self.mean_jct_s.keys(), (*self.by_size, *self.by_load)
        if self.scheduler not in names or any(band.schedulers.keys() != names for band in bands):
            raise InputError("is damaged: its bands do not match its schedulers")
        return self

    @field_serializer("decision", when_used="unless-none")
    def _with_field_names(self, decision: Decision) -> dict[str, Any]:
        """Named tuples would be written as bare lists."""
        candidates = [
            each._asdict() | {"stage": each.stage and each.stage._asdict()}
            for each in decision.candidates
        ]
        limits = [limit._asdict() for limit in decision.limits]
        return asdict(decision) | {"candidates": candidates, "limits": limits}


def explain(
    scenario: Scenario,
    schedulers: Mapping[str, Scheduler],
    sequences: Sequence[int],
    decision: int | None,
    progress: Callable[[float], None],
) -> Explanation:
    """If the first scheduler is a learned one, also open a `decision` of the first sequence."""
    subject, first = next(iter(schedulers.items()))
    opened = None
    if isinstance(first, PolicyScheduler):
        opened = explain_decision(deepcopy(first), scenario, sequences[0], decision)
    elif decision is not None:
        raise InputError(f"{subject} has no scores to show: --decision needs a learned policy")
    jobs: dict[str, np.ndarray] = {}
    for name, scheduler in schedulers.items():
        parts = []
        for sequence in sequences:
            with located(f"{name}, sequence {sequence}"):
                parts.append(jobs_of(scenario.run(deepcopy(scheduler), sequence)))
            progress((len(jobs) + len(parts) / len(sequences)) / len(schedulers))
        jobs[name] = np.concatenate(parts)
    return Explanation(
        scheduler=subject,
        seed=scenario.seed,
        sequences=list(sequences),
        mean_jct_s={name: float(own["jct_s"].mean()) for name, own in jobs.items()},
        by_size=by_size(jobs),
        by_load=by_load(jobs),
        decision=opened,
    )
