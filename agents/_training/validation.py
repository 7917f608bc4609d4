"""Scoring policies and their rivals on the validation sequences, and when to do so."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from agents._actor.policy import Policy, Weights
from agents._actor.scheduler import PolicyScheduler
from agents._objectives import check_scores
from agents._training.cases import Case
from agents._training.iteration import Worker
from agents._training.record import LogRow
from agents.registry import make_scheduler
from agents.workers.pool import Workers
from sched_sim import Scheduler
from sched_sim.objectives import Objective

_TRAINING_PER_VALIDATION = 16  # decisions of training for each one that a validation takes
_CHEAP = 30_000  # decisions, which take a fraction of a second


class Validator:
    """It scores by the objective that is trained, and a mix by its ratios to `fair`."""

    def __init__(self, workers: Workers[Worker], cases: Sequence[Case], groups: int) -> None:
        self._workers, self._cases = workers, cases
        self._decisions = sum(case.validation_decisions for case in cases)
        # A task's sequences may run in lockstep, so tasks must not depend on the number of workers.
        self._tasks = [
            (position, sequences.tolist())
            for position, case in enumerate(cases)
            for sequences in np.array_split(np.arange(case.validation_sequences), groups)
            if len(sequences)
        ]
        self._under_fair = self._by_case(make_scheduler("fair")) if len(cases) > 1 else None

    def score(self, scheduler: Weights | Scheduler) -> float:
        scores = self._by_case(scheduler)
        if self._under_fair is None:
            return float(scores[0])
        ratios = (scores + 1e-12) / (self._under_fair + 1e-12)
        return float(np.exp(np.log(np.maximum(ratios, 1e-12)).mean()))

    def is_due(self, log: Sequence[LogRow]) -> bool:
        """Validate early, so that a policy exists, then more rarely, and then at even steps."""
        last = max(
            (row["iteration"] for row in log if not isnan(row["validation_score"])), default=0
        )
        trained = sum(row["decisions"] for row in log[last:])
        if trained >= _TRAINING_PER_VALIDATION * self._decisions:
            return len(log) >= 2
        if not last and log[-1]["phase"] == "imitation":  # its end is validated anyway
            return False
        is_affordable = self._decisions < _CHEAP or trained >= 4 * self._decisions
        return is_affordable and len(log) >= max(3 * last, last + 2)

    def _by_case(self, scheduler: Weights | Scheduler) -> np.ndarray:
        counts = np.array([case.validation_sequences for case in self._cases])
        tasks = [
            (scheduler, self._cases[position].objective, position, sequences)
            for position, sequences in self._tasks
        ]
        scores = np.concatenate(self._workers.deal(_scores, tasks))
        check_scores(scores, is_mix=len(self._cases) > 1)
        return np.asarray(np.add.reduceat(scores, np.cumsum(counts) - counts) / counts)


def _scores(
    worker: Worker, task: tuple[Weights | Scheduler, Objective, int, Sequence[int]]
) -> list[float]:
    """Score a policy's weights, or a rival, on some validation sequences of one case."""
    scheduler, objective, position, sequences = task
    case = worker.cases[position]
    if isinstance(scheduler, Scheduler):
        results = [case.validation.run(scheduler, sequence) for sequence in sequences]
    else:
        policy = PolicyScheduler(Policy(worker.recipe.architecture, scheduler), worker.device)
        results = policy.run_all(case.validation, sequences)
    return [objective.score(result) for result in results]
