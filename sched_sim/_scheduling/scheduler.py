"""The interface of a scheduler, and what it may answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from types import MappingProxyType
from typing import ClassVar

import numpy as np

from sched_sim._scheduling.views import StageView, View
from workloads import InputError


class SchedulerError(InputError):
    """A scheduler gave an illegal answer."""


@dataclass(frozen=True, slots=True)
class Order:
    """Send offered executors to `stage`, until its job has `limit` or the stage is full.

    `executor_class` restricts the order to one class; otherwise the smallest that fits goes first.
    A `standing` order also covers the offer's executors that come free later, and makes those that
    move wait at the stage if its parents still run. Without it, both are offered again.

    `executor` is the number of one of `view.offered_executors`. It alone goes, and is offered again
    after one task. Otherwise, a stage that needs data gets those on which it would end first.
    """

    stage: StageView
    limit: int | None = None
    executor_class: int | None = None
    standing: bool = True
    executor: int | None = None


@dataclass(frozen=True, slots=True)
class Wait:
    """Leave the offered executors idle until something changes, or until `until_s` at the latest.

    Unlike None, this is always allowed. With `decline_all`, the idle executors of the other jobs
    and of the pool are not offered until then either, which saves time on a large cluster.
    """

    until_s: float = inf
    decline_all: bool = False


class Scheduler(ABC):
    """Subclass this and write `decide`.

    The constructor's keyword arguments are the scheduler's parameters. `ranges` gives the lowest
    and highest value of those that tuning may fit.
    """

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = MappingProxyType({})

    def reset(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Called before each run, with a generator that follows from the run's seed."""

    @abstractmethod
    def decide(self, view: View) -> Order | Wait | None:
        """Answer an offer of executors. None, if `view.may_wait`, declines it."""
