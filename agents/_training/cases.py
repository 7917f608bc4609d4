"""Deriving horizons and episode lengths from a scenario, so that no recipe has to state them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from agents._heuristics.planners.following import Planner
from agents._heuristics.shares import Fair
from agents._heuristics.tuned import Tuned
from agents._training.recipe import Recipe
from agents.tuning.search import sized_for
from sched_sim import Scenario, Scheduler
from sched_sim.objectives import Makespan, Objective
from workloads import Poisson

_TICKS_PER_JCT = 50
_MOST_TICKS = 6000
_STREAM_JCTS = (16, 60)  # the shortest and the longest episode of a stream, in mean JCTs
# For a user's network, many short streams cost less than a few long ones.
_LOCKSTEP_JCTS, _LOCKSTEP_VALIDATIONS = 8, 64
_MOST_OVERSHOOT = 6  # of the wanted decisions, where even the shortest episode has more
_MOST_SEQUENCES = 32
_TEACHER_TRIAL_TASKS = 30_000
_MOST_PLACEMENTS = 10_000  # of tasks on executors, that a teacher compares for a plan
_SIZES = (40, 200)  # between these numbers of jobs, a longer sequence counts more in a mix
# An episode that is cut from a stream starts empty, so it needs faster arrivals to meet the
# stream's backlogs.
_ARRIVAL_SPEED_UP = 1.05


@dataclass(frozen=True)
class Case:
    """One scenario of the training mix, with its scales."""

    training: Scenario
    validation: Scenario
    validation_sequences: int
    size: int  # how much it counts in a mix
    objective: Objective
    jct_s: float  # the mean under `tuned`, and the unit of the recipe's horizons
    episode_s: float | None  # where a stream is cut; None runs every job to its end
    tick_s: float  # between the times at which costs and the critic's features are read
    sequences: int  # per group
    keep_rate: float  # below 1 if even the shortest episode has more decisions than are wanted
    validation_decisions: float  # that one validation takes

    def at_some_hour(self, rng: np.random.Generator) -> Self:
        """Start a day with peaks at a random hour, the busier the likelier, for one episode."""
        arrivals = self.training.arrivals
        if not (self.episode_s and isinstance(arrivals, Poisson) and arrivals.pattern):
            return self
        rates = np.array(arrivals.pattern)
        first = rng.choice(len(rates), p=rates**2 / (rates**2).sum())
        later = replace(arrivals, pattern=tuple(np.roll(rates, -first).tolist()))
        return replace(self, training=replace(self.training, arrivals=later))


def plan_cases(
    scenarios: Sequence[Scenario], recipe: Recipe, objectives: Sequence[Objective]
) -> list[Case]:
    # A recipe with tiny iterations should not spend all its time validating.
    effort = recipe.validation_tasks * min(recipe.decisions_per_rollout / 1000, 1) ** 1.5
    # Wasted work tells only late in a stream, so long streams must stay long in a large mix.
    sizes = np.array([_size(each) for each in scenarios])
    shares = np.minimum((sizes / np.median(sizes)) ** 2 / len(scenarios) ** 0.7, 1)
    each = zip(scenarios, objectives, shares * effort, strict=True)
    return [plan_case(scenario, recipe, objective, tasks) for scenario, objective, tasks in each]


def _size(scenario: Scenario) -> int:
    arrivals = scenario.for_training().arrivals
    assert isinstance(arrivals, Poisson)
    return int(np.clip(arrivals.jobs, *_SIZES))


def plan_case(scenario: Scenario, recipe: Recipe, objective: Objective, effort: float) -> Case:
    """`effort` is how many tasks a validation should simulate."""
    validation, validation_sequences = sized_for(scenario.for_validation(), effort)
    training, in_lockstep = scenario.for_training(), recipe.network != "default"
    sample, count = sized_for(training, min(effort, 1.5e6))
    runs = [sample.run(Tuned(), number) for number in range(count)]
    counted = [sample.run(Fair())] if recipe.standing_orders else runs
    per_job = float(np.mean([run.decisions / len(run.jobs) for run in counted]))
    jct_s = max(float(np.mean([run.mean_jct_s for run in runs])), 1e-3)

    arrivals = training.arrivals
    assert isinstance(arrivals, Poisson)
    gap_s = arrivals.mean_gap_s(training.workload, training.cluster.total_speed)
    # A decision among many jobs has more candidates, so fewer such decisions are wanted.
    crowd = np.mean([run.jct_s.sum() / max(run.makespan_s, 1e-6) for run in runs])
    wanted_jobs = recipe.decisions_per_rollout / per_job / float(np.clip(crowd / 3, 1, 4))
    jobs: float = arrivals.jobs
    if gap_s:
        lengths = (_LOCKSTEP_JCTS, _LOCKSTEP_JCTS) if in_lockstep else _STREAM_JCTS
        shortest, longest = np.array(lengths) * jct_s / gap_s  # in jobs
        jobs = min(max(min(wanted_jobs, longest), shortest, 20), _MOST_OVERSHOOT * wanted_jobs + 20)
    if jobs < arrivals.jobs and not isinstance(objective, Makespan):
        episode_s = length_s = jobs * gap_s
        # More than can arrive in time, or else the whole day, of which an episode plays a part.
        drawn = arrivals.jobs if arrivals.pattern else ceil(4 * jobs + 20)
        arrivals = replace(arrivals, load=None, interarrival_s=gap_s / _ARRIVAL_SPEED_UP)
    else:
        drawn = jobs = min(arrivals.jobs, len(runs[0].jobs))
        episode_s, length_s = None, float(np.mean([run.makespan_s for run in runs]))
    if in_lockstep and episode_s:
        total = validation_sequences * len(validation.sequence())
        validation_sequences = int(np.clip(total // 20, 1, _LOCKSTEP_VALIDATIONS))
        shorter = Poisson(total // validation_sequences, interarrival_s=gap_s)
        validation = replace(validation, arrivals=shorter)
    return Case(
        training=replace(training, arrivals=replace(arrivals, jobs=drawn)),
        validation=validation,
        validation_sequences=validation_sequences,
        size=_size(scenario),
        objective=objective,
        jct_s=jct_s,
        episode_s=episode_s,
        tick_s=max(round(max(jct_s / _TICKS_PER_JCT, length_s / _MOST_TICKS), 6), 1e-6),
        sequences=int(np.clip(round(wanted_jobs / jobs), 1, _MOST_SEQUENCES)),
        keep_rate=min(1.5 * wanted_jobs / jobs, 1.0),
        validation_decisions=per_job * len(validation.sequence()) * validation_sequences,
    )


def best_on(case: Case, schedulers: Sequence[Scheduler]) -> Scheduler:
    sample, count = sized_for(case.validation, _TEACHER_TRIAL_TASKS)

    def total(scheduler: Scheduler) -> float:
        return sum(case.objective.score(sample.run(scheduler, k)) for k in range(count))

    affordable = [each for each in schedulers if _is_affordable(each, sample)] or schedulers
    return min(affordable, key=total) if len(affordable) > 1 else affordable[0]


def _is_affordable(teacher: Scheduler, scenario: Scenario) -> bool:
    """A planner plans all jobs again whenever the actor does not follow it."""
    if not isinstance(teacher, Planner):
        return True
    tasks = np.mean([job.tasks for job in scenario.workload.jobs])
    is_small = tasks * (scenario.cluster.executors or 1) <= _MOST_PLACEMENTS
    return bool(is_small) and len(scenario.sequence()) == 1
