"""The scores behind one decision of a learned policy."""

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agents._actor.distribution import distribution
from agents._actor.scheduler import PolicyScheduler
from sched_sim import Order, Scenario, Scheduler, View, Wait
from workloads import InputError

_LEGIBLE_JOBS = 5


class StageFacts(NamedTuple):
    """A stage and its job at the moment of the decision."""

    job: int
    job_name: str
    job_remaining_work_s: float
    job_executors: int
    stage: int
    stage_name: str
    unclaimed_tasks: int
    critical_path_s: float
    is_runnable: bool
    executor_class: int


class Candidate(NamedTuple):
    """`stage` is None for waiting."""

    stage: StageFacts | None
    score: float
    probability: float
    is_chosen: bool
    features: dict[str, float]


class Limit(NamedTuple):
    """How many executors the chosen job may have."""

    executors: int
    probability: float
    is_chosen: bool


@dataclass(frozen=True)
class Decision:
    """`candidates` come best first; with none, the policy waits without scoring anything.

    `limits` is empty if the policy waits or sets no limit.
    """

    number: int
    time_s: float
    jobs_in_system: int
    offered: int
    offered_later: int
    source_job: int | None
    candidates: list[Candidate]
    limits: list[Limit]


def explain_decision(
    scheduler: PolicyScheduler, scenario: Scenario, sequence: int, number: int | None
) -> Decision:
    """Run a sequence up to a decision, counted from 0.

    Without a `number`, take the first decision among the most jobs, up to a legible count.
    """
    witness = _Witness(scheduler, number)
    with contextlib.suppress(_SeenEnoughError):
        scenario.run(witness, sequence)
    if witness.decision is None:
        raise InputError(
            f"there is no decision {number}: sequence {sequence} has {witness.count:,}, from 0"
        )
    return witness.decision


class _SeenEnoughError(Exception):
    """Ends the run early."""


class _Witness(Scheduler):
    """Takes the policy's own decisions, with its own random numbers, and notes one of them."""

    def __init__(self, scheduler: PolicyScheduler, wanted: int | None) -> None:
        self._scheduler, self._wanted = scheduler, wanted
        self._interest = (-1, False)
        self.count = 0
        self.decision: Decision | None = None

    def reset(self, rng: np.random.Generator) -> None:
        self._scheduler.reset(rng)

    def decide(self, view: View) -> Order | Wait | None:
        number, self.count = self.count, self.count + 1
        if self._wanted is None:
            return self._look_for_a_choice(view, number)
        if number < self._wanted:
            return self._scheduler.decide(view)
        _, self.decision = _watch(self._scheduler, view, number)
        raise _SeenEnoughError

    def _look_for_a_choice(self, view: View, number: int) -> Order | Wait | None:
        jobs = min(len({stage.job for stage in view.open_stages}), _LEGIBLE_JOBS)
        interest = jobs, view.offered > 1  # a single executor leaves no limit to choose
        if interest <= self._interest:
            return self._scheduler.decide(view)
        order, decision = _watch(self._scheduler, view, number)
        if decision.candidates:
            self.decision, self._interest = decision, interest
        if self._interest == (_LEGIBLE_JOBS, True):
            raise _SeenEnoughError
        return order


def _watch(
    scheduler: PolicyScheduler, view: View, number: int
) -> tuple[Order | Wait | None, Decision]:
    scored = sorted(distribution(scheduler.memory, view), key=lambda each: -each.score)
    order = scheduler.decide(view)
    candidates, limits = [], []
    for each in scored:
        is_chosen, stage = order in each.orders, _facts(next(iter(each.orders)))
        features = {name: value for name, value in each.features.items() if "unused" not in name}
        candidates.append(Candidate(stage, each.score, each.probability, is_chosen, features))
        for other, share in each.orders.items():
            if is_chosen and isinstance(other, Order) and other.limit is not None:
                limits.append(Limit(other.limit, share, other == order))
    decision = Decision(
        number=number,
        time_s=view.now_s,
        jobs_in_system=len(view.jobs),
        offered=view.offered,
        offered_later=view.offered_later,
        source_job=view.source.number if view.source else None,
        candidates=candidates,
        limits=limits,
    )
    return order, decision


def _facts(order: Order | Wait | None) -> StageFacts | None:
    if not isinstance(order, Order):
        return None
    stage = order.stage
    return StageFacts(
        job=stage.job.number,
        job_name=stage.job.name,
        job_remaining_work_s=stage.job.remaining_work_s,
        job_executors=stage.job.executors,
        stage=stage.position,
        stage_name=stage.name,
        unclaimed_tasks=stage.unclaimed_tasks,
        critical_path_s=stage.critical_path_s,
        is_runnable=stage.is_runnable,
        executor_class=order.executor_class or 0,
    )
