"""Objectives by name."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from agents._heuristics.shares import Fair
from agents.tuning.search import sized_for
from agents.user_code import make_user_object, names_user_code
from sched_sim import Scenario
from sched_sim.objectives import AGEING, MeanJct, Objective, Tail, built_in_objective, check_fits
from workloads import InputError

_TASKS_FOR_THE_MEAN, _JOBS_FOR_THE_MEAN = 500_000, 200  # at most


def check_scores(scores: Any, is_mix: bool) -> None:
    """A mix is scored by a geometric mean, which negative scores would turn upside down."""
    if not np.isfinite(scores).all():
        raise InputError("the objective's score on a sequence is not finite")
    if is_mix and np.min(scores) < 0:
        raise InputError("on a mix, the objective's scores must not be negative")


def objectives_for(
    objective: str | Objective, scenarios: Sequence[Scenario], ageing: float = AGEING
) -> list[Objective]:
    """Return one for each scenario, from a built-in name, FILE.py:Class or an objective itself."""
    if objective == "tail":
        return [_tail_of(scenario.for_training(), ageing) for scenario in scenarios]
    if isinstance(objective, str) and names_user_code(objective):
        objective = make_user_object(objective, Objective)  # type: ignore[type-abstract]
    elif isinstance(objective, str):
        objective = built_in_objective(objective, others=["tail"])
    for scenario in scenarios:
        jobs = (scenario.training_workload or scenario.workload).jobs
        check_fits(objective, jobs, scenario.cluster)
    return [objective] * len(scenarios)


def _tail_of(scenario: Scenario, ageing: float) -> Objective:
    """Ages count in the mean JCT under `fair`, which no fit and no training changes."""
    sample, count = sized_for(scenario, _TASKS_FOR_THE_MEAN)
    jobs = len(sample.sequence())
    if jobs == 1:  # a job alone delays no other
        return MeanJct()
    count = min(count, ceil(_JOBS_FOR_THE_MEAN / jobs), 8)
    mean_jct_s = np.mean([sample.run(Fair(), number).mean_jct_s for number in range(count)])
    return Tail(max(float(mean_jct_s), 1e-6), ageing)
