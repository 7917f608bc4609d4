"""The built-in heuristics. Their rules are in `agents._rules`."""

from collections.abc import Mapping
from importlib.resources import files
from math import isfinite
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from agents._heuristics.drivers import Rule, choose, drive
from agents._heuristics.shares import Sharing
from agents._heuristics.tuned import Formula
from agents._tuning.parameters import read_parameters
from sched_sim import Order, Scheduler, Simulation, View
from sched_sim._internal import Driver, compiled_once, decode_answer, record, rows
from workloads import InputError
from workloads._internal import unknown_name

HEURISTIC = record("rule seed", " ".join(Sharing._fields + Formula._fields))
_NOTHING_IS_TROUBLESOME = 2.0


class Heuristic(Scheduler):
    """A compiled rule. `parameters` holds the values that it was built with."""

    def __init__(self, rule: Rule, **parameters: float) -> None:
        for name, value in parameters.items():
            if not isinstance(value, Real) or not isfinite(value) or abs(value) > 20:
                raise InputError(f"{name} must be a number from -20 to 20, not {value!r}")
        self.parameters = parameters
        self._rule = rule
        self._seed = 0

    def reset(self, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**62))

    def decide(self, view: View) -> Order | None:
        return decode_answer(view, compiled_once(choose)(view._state, self._as_row()))

    def _as_row(self) -> Any:
        row = rows(1, HEURISTIC)
        row["rule"], row["seed"] = self._rule, self._seed
        row["long_task"] = row["large_request"] = _NOTHING_IS_TROUBLESOME
        for name, value in self.parameters.items():
            row[name] = value
        return row

    def _driver(self, simulation: Simulation, rng: np.random.Generator) -> Driver:
        if type(self).decide is not Heuristic.decide:  # a subclass with ideas of its own
            return super()._driver(simulation, rng)
        self.reset(rng)
        storage, row, run = simulation._storage, self._as_row(), compiled_once(drive)
        return lambda until: run(storage.state, row, until)


class Random(Heuristic):
    """A random open stage, with a random number of the offered executors."""

    def __init__(self) -> None:
        super().__init__(Rule.RANDOM)


class Fifo(Heuristic):
    """The earliest job gets every executor that it can use."""

    def __init__(self) -> None:
        super().__init__(Rule.FIFO)


class SjfCp(Heuristic):
    """The job with the least total work first, and its critical path first inside it."""

    def __init__(self) -> None:
        super().__init__(Rule.SMALLEST_FIRST)


class Tetris(Heuristic):
    """The stage with the largest dot product of its request and the free resources."""

    def __init__(self) -> None:
        super().__init__(Rule.TETRIS)


class Fair(Heuristic):
    """Equal shares: by Decima's rule, or under `reclaim` by Spark's. It obeys the pools."""

    def __init__(self) -> None:
        super().__init__(Rule.FAIR)


class SparkFifo(Heuristic):
    """Stages in the order of their submission, as in Spark with adaptive execution."""

    def __init__(self) -> None:
        super().__init__(Rule.SPARK_FIFO)


class SparkFair(Heuristic):
    """Spark's FAIR rule between the jobs' pools, and each pool's own mode inside it."""

    def __init__(self) -> None:
        super().__init__(Rule.SPARK_FAIR)


class WeightedFair(Heuristic):
    """Shares in proportion to total work to the power `alpha`."""

    ranges = MappingProxyType({"alpha": (-2.0, 2.0)})

    def __init__(self, alpha: float = 0.0) -> None:
        super().__init__(Rule.SHARES, alpha=alpha)


class Graphene(Heuristic):
    """Weighted fair, with troublesome stages first.

    A stage is troublesome if one task takes `long_task` of its job's critical path, or asks for
    `large_request` of the largest executor class. A threshold above 1 is never met.
    """

    ranges = MappingProxyType(
        {"alpha": (-2.0, 2.0), "long_task": (0.0, 1.1), "large_request": (0.0, 1.1)}
    )

    def __init__(
        self, alpha: float = 0.0, long_task: float = 0.5, large_request: float = 0.75
    ) -> None:
        super().__init__(Rule.SHARES, alpha=alpha, long_task=long_task, large_request=large_request)


def _formula_ranges() -> Mapping[str, tuple[float, float]]:
    slopes = "crowded waited cap_work cap_jobs cap_backlog cap_executors width_payoff width_job"
    return MappingProxyType(
        {name: (-2.0, 2.0) if name in slopes.split() else (-6.0, 6.0) for name in Formula._fields}
    )


class Tuned(Heuristic):
    """A size-aware formula. Parameters that are left out come from a fit to varied workloads."""

    ranges = _formula_ranges()

    def __init__(self, **parameters: float) -> None:
        for name in parameters.keys() - self.ranges.keys():
            raise InputError(unknown_name("parameter", name, self.ranges))
        general = read_parameters(files("agents") / "shipped" / "tuned.json").parameters
        super().__init__(Rule.FORMULA, **{**general, **parameters})
