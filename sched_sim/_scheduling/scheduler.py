"""The interface of a scheduler, and what it may answer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sched_sim._core.events import advance, answer_and_advance
from sched_sim._core.orders import Answer
from sched_sim._core.state import NO_LIMIT, NONE, Fault, Stop
from sched_sim._jit.kernels import compiled_once
from sched_sim._scheduling.views import StageView, View
from workloads import InputError

if TYPE_CHECKING:
    from sched_sim._simulation import Simulation

# Takes all decisions before a time in microseconds, and says why it stopped.
Driver = Callable[[int], Stop]


class SchedulerError(InputError):
    """A scheduler gave an illegal answer."""


@dataclass(frozen=True, slots=True)
class Order:
    """Send offered executors to `stage`, until its job has `limit` or the stage is full.

    `executor_class` restricts the order to one class; otherwise the smallest that fits goes first.
    A `standing` order also covers the offer's executors that come free later, and makes those that
    move wait at the stage if its parents still run. Without it, both are offered again.
    """

    stage: StageView
    limit: int | None = None
    executor_class: int | None = None
    standing: bool = True


class Scheduler(ABC):
    """Subclass this and write `decide`.

    The constructor's keyword arguments are the scheduler's parameters. `ranges` gives the lowest
    and highest value of those that tuning may fit.
    """

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = MappingProxyType({})

    def reset(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Called before each run, with a generator that follows from the run's seed."""

    @abstractmethod
    def decide(self, view: View) -> Order | None:
        """Answer an offer of executors. None leaves them idle until something changes."""

    def _driver(self, simulation: Simulation, rng: np.random.Generator) -> Driver:
        """Compiled schedulers replace this loop with one that does not return to Python."""
        self.reset(rng)
        return partial(_ask_python, self, simulation)


def _ask_python(scheduler: Scheduler, simulation: Simulation, until: int) -> Stop:
    stop = compiled_once(advance)(simulation._storage.state, until)
    while stop == Stop.DECISION:
        view = simulation._offer()
        stop = submit_answer(view, scheduler.decide(view), until, type(scheduler).__name__)
    return stop


def submit_answer(view: View, order: Order | None, until: int, author: str) -> Stop:
    """Carry out an answer and run on, or raise a SchedulerError that says why it is illegal."""
    problem = _malformed(view, order)
    if not problem:
        stop = compiled_once(answer_and_advance)(view._state, *_encode(order), until)
        if stop != Stop.ILLEGAL:
            return stop
        problem = _explain(Fault(view._lens.meta["fault"][0]), view, order)
    raise SchedulerError(f"{author} at {view.now_s:g} s: {problem}")


def _encode(order: Order | None) -> tuple[int, int, int, bool]:
    if order is None:
        return NONE, 0, NONE, False
    limit = NO_LIMIT if order.limit is None else max(min(int(order.limit), NO_LIMIT), 0)
    kind = NONE if order.executor_class is None else int(order.executor_class)
    return order.stage._slot, limit, kind, bool(order.standing)


def _malformed(view: View, order: object) -> str:
    if order is None:
        return ""
    if not isinstance(order, Order):
        return f"decide must return an Order or None, not {order!r}"
    if not isinstance(order.stage, StageView):
        return f"the order's stage must be one of view.open_stages, not {order.stage!r}"
    job = order.stage.job
    if job._lens is not view._lens or job is not view._job(job._slot):
        return f"{order.stage!r} is left over from another run, or from a job that has ended"
    if order.limit is not None and not isinstance(order.limit, int | Integral):
        return f"the limit must be a whole number, not {order.limit!r}"
    if order.executor_class is not None and order.executor_class not in range(len(view.classes)):
        return f"there is no executor class {order.executor_class!r}"
    return ""


def _explain(fault: Fault, view: View, order: Order | None) -> str:
    if order is None:
        return "waiting is not allowed while no task runs and no executor moves"
    stage = order.stage
    if fault == Fault.STAGE_NOT_OPEN and stage.unclaimed_tasks:
        return f"{stage!r} is not open: a parent still has tasks that have not started"
    if fault == Fault.STAGE_NOT_OPEN:
        return f"{stage!r} is not open: it has no unclaimed task"
    if fault == Fault.NOTHING_FITS:
        which = "" if order.executor_class is None else f" of class {order.executor_class}"
        return f"no offered executor{which} fits {stage!r} (offered: {view.offered_by_class})"
    held = stage.job.executors
    return f"a limit of {order.limit} places no executor, as {stage.job!r} already has {held}"


def decode_answer(view: View, answer: Answer) -> Order | None:
    """Turn a compiled scheduler's answer into the form that Python code gives."""
    if answer.stage == NONE:
        return None
    job = view._job(int(view._state.stages[answer.stage]["job"]))
    limit = None if answer.limit >= NO_LIMIT else answer.limit
    kind = None if answer.kind == NONE else answer.kind
    return Order(job.stages[answer.stage - job._first_stage], limit, kind, answer.standing)
