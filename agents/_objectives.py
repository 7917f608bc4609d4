"""Objectives by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.user_code import make_user_object, names_user_code
from sched_sim import Scenario
from sched_sim.objectives import Objective, built_in_objective, check_fits
from workloads import InputError


def check_scores(scores: Any, is_mix: bool) -> None:
    """A mix is scored by a geometric mean, which negative scores would turn upside down."""
    if not np.isfinite(scores).all():
        raise InputError("the objective's score on a sequence is not finite")
    if is_mix and np.min(scores) < 0:
        raise InputError("on a mix, the objective's scores must not be negative")


def make_objective(objective: str | Objective, scenarios: Sequence[Scenario] = ()) -> Objective:
    """Accept a built-in name, FILE.py:Class or an objective itself, if it suits the scenarios."""
    if isinstance(objective, str) and names_user_code(objective):
        objective = make_user_object(objective, Objective)  # type: ignore[type-abstract]
    elif isinstance(objective, str):
        objective = built_in_objective(objective)
    for scenario in scenarios:
        jobs = (scenario.training_workload or scenario.workload).jobs
        check_fits(objective, jobs, scenario.cluster)
    return objective
