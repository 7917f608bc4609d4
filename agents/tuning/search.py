"""Scoring many settings of a scheduler on the same training sequences."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from agents._heuristics.shares import Graphene, WeightedFair
from agents.workers.pool import WorkerChoice, Workers
from sched_sim import Scenario, Scheduler
from sched_sim.objectives import MeanJct, Objective
from sched_sim.runs import packed
from workloads import Poisson

_MOST_JOBS = 400
_TASKS_PER_STAGE_EVENT = 100  # a stage costs about as much simulation time as this many tasks
_GRID_EFFORT = 1_300_000  # in tasks, for each point of a grid
_FINALISTS, _FEWEST_IN_HEAT = 12, 3
FEWEST_TO_CONFIRM = 10  # sequences in a batch
_MOST_BATCHES, _CONFIDENCE = 5, 0.99  # together, under a 5% chance of a false gain

Parameters = Mapping[str, Any]


def _effort_per_job(scenario: Scenario) -> float:
    specs = packed(scenario.workload).jobs
    return float((specs["tasks"] + _TASKS_PER_STAGE_EVENT * specs["stages"]).mean())


def sized_for(scenario: Scenario, effort: float) -> tuple[Scenario, int]:
    """Shorten a drawn scenario if need be, and say how many sequences make about `effort` tasks."""
    assert isinstance(scenario.arrivals, Poisson)
    per_job = _effort_per_job(scenario)
    jobs = min(scenario.arrivals.jobs, max(round(effort / per_job), 20))
    if not scenario.arrivals.pattern:  # a shorter day would have shorter peaks
        jobs = min(jobs, _MOST_JOBS)
    shorter = replace(scenario, arrivals=replace(scenario.arrivals, jobs=jobs))
    return shorter, int(np.clip(round(effort / (jobs * per_job)), 1, 32))


@dataclass(frozen=True)
class Trials:
    """What a worker needs to score parameters. A run is (position of the scenario, sequence)."""

    scenarios: Sequence[Scenario]
    objectives: Sequence[Objective]  # by scenario

    def scores(self, trial: tuple[Scheduler, Sequence[tuple[int, int]]]) -> list[float]:
        scheduler, runs = trial
        return [
            self.objectives[case].score(self.scenarios[case].run(scheduler, number))
            for case, number in runs
        ]


def is_clearly_better(gains_in: Callable[[int], np.ndarray]) -> bool:
    """Run a paired t-test on batches of sequences, until the mean gain is clear or is none.

    The sequences must be others than those on which the winner was found.
    """
    from scipy.special import stdtrit

    gains = np.zeros(0)
    for batch in range(_MOST_BATCHES):
        gains = np.append(gains, gains_in(batch))
        error = gains.std(ddof=1) / len(gains) ** 0.5
        if gains.mean() > stdtrit(len(gains) - 1, _CONFIDENCE) * error:
            return True
        if gains.mean() <= 0:
            break
    return False


def fit_by_grid(
    kind: type[Scheduler], scenario: Scenario, fixed: Parameters, workers: WorkerChoice
) -> dict[str, Any]:
    """Choose weighted fair's exponent, and then Graphene's thresholds, by mean JCT.

    Each keeps its default, unless the grid's best is clearly better on further sequences.
    """
    training, sequences = sized_for(scenario.for_training(), _GRID_EFFORT)
    runs = [(0, number) for number in range(sequences)]
    split = max(sequences // 3, _FEWEST_IN_HEAT)
    heat, final = runs[:split], runs[split:]  # only the best points of a grid run the final
    size = max(sequences, FEWEST_TO_CONFIRM)
    chosen = dict(fixed)
    with Workers(Trials([training], [MeanJct()]), workers) as pool:

        def best(
            build: type[Scheduler], grid: Sequence[Parameters], default: Parameters
        ) -> Parameters:
            def totals(points: Iterable[int], part: Sequence[tuple[int, int]]) -> np.ndarray:
                trials = [(build(**grid[point]), part) for point in points]
                return np.array([sum(scores) for scores in pool.map(Trials.scores, trials)])

            first = totals(range(len(grid)), heat)
            finalists = np.sort(np.argsort(first, kind="stable")[:_FINALISTS])
            found = grid[int(finalists[np.argmin(first[finalists] + totals(finalists, final))])]

            def gains_in(batch: int) -> np.ndarray:
                part = [(0, (batch + 1) * size + number) for number in range(size)]
                pair = pool.map(Trials.scores, [(build(**each), part) for each in (default, found)])
                return np.asarray(np.subtract(pair[0], pair[1]))

            return found if found != default and is_clearly_better(gains_in) else default

        if "alpha" not in chosen:
            steps = sorted(range(-20, 21), key=abs)  # a tie goes to the one nearest plain fair
            chosen |= best(WeightedFair, [{"alpha": step / 10} for step in steps], {"alpha": 0.0})
        if kind is Graphene and chosen.keys() < Graphene.ranges.keys():
            thresholds = (1.1, 0.75, 0.5, 0.25)
            pairs = product(thresholds, thresholds)
            grid = [{"long_task": long, "large_request": large} | chosen for long, large in pairs]
            chosen |= best(Graphene, grid, chosen)
    return chosen
