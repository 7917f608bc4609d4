"""What a heuristic consists of: a kernel, and the row of parameters that it reads."""

from collections.abc import Callable
from math import isfinite
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from sched_sim.jit.tables import Row, record
from sched_sim.kernel_api import Answer
from sched_sim.runs import Adapter, CompiledScheduler, Viewer
from workloads import InputError
from workloads.io.errors import unknown_name


@record
class Seed(Row):
    seed: int


class Heuristic(CompiledScheduler):
    """`choose` is the kernel, whose second argument is a Row.

    That gets `parameters`, the values that the heuristic was built with, and a field `seed` gets a
    new value for each run.
    """

    choose: ClassVar[Callable[..., Answer]]
    scans = False  # all jobs, for each decision

    def __init__(self, **parameters: float) -> None:
        for name, value in parameters.items():
            if name not in self.ranges:
                raise InputError(unknown_name("parameter", name, self.ranges))
            if not isinstance(value, Real) or not isfinite(value) or abs(value) > 20:
                raise InputError(f"{name} must be a number from -20 to 20, not {value!r}")
        self.parameters = parameters
        self._seed = 0

    def reset(self, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**62))

    def as_row(self) -> Any:
        _, kind, _ = type(self).choose.__annotations__.values()
        return kind(seed=self._seed, **self.parameters)

    def adapter(self, viewer: Viewer) -> Adapter:
        adapter = Adapter(viewer, type(self).choose, self.as_row())
        adapter.scans = self.scans
        return adapter
