"""What a scheduler does, which is also the document `explanation.json`."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import Field

from agents.policies import Decision, PolicyScheduler, explain_decision
from experiments._explain.parallelism import Band, by_load, by_size, jobs_of
from sched_sim import Scenario, Scheduler
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located


class Explanation(Settings):
    """`decision` has the fields of the actor's `Decision`. Version 1 had no warnings."""

    format: str = "dag-sched-sim explanation"
    version: int = 2
    scheduler: str
    seed: int
    sequences: list[int] = Field(min_length=1)
    mean_jct_s: dict[str, float]
    by_size: list[Band] = Field(min_length=1)
    by_load: list[Band]
    decision: dict[str, Any] | None
    command: str = ""
    config: dict[str, Any] = Field(default_factory=dict)
    warnings: tuple[str, ...] = ()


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
        opened = _as_data(explain_decision(deepcopy(first), scenario, sequences[0], decision))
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


def _as_data(decision: Decision) -> dict[str, Any]:
    return asdict(decision) | {
        "candidates": [
            candidate._asdict() | {"stage": candidate.stage and candidate.stage._asdict()}
            for candidate in decision.candidates
        ],
        "limits": [limit._asdict() for limit in decision.limits],
    }
