"""A user's own features for the actor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import isfinite
from typing import Any, ClassVar

import numpy as np

from agents.user_code import make_user_object, names_user_code
from sched_sim import StageView, View
from sched_sim.kernel_api import NONE
from sched_sim.runs import StageArrays, viewer_of
from workloads import InputError
from workloads.io.errors import unknown_name

_BUILT_IN = ("default", "paper")


class Features(ABC):
    """`count` numbers for each candidate stage. They replace ours, unless `keep_built_in`.

    With `vectorised`, `describe` gets all of a decision's stages at once: the numbers of `stage`
    and `stage.job` are then arrays, and so may be those that it returns. Waiting gets zeros.
    """

    count: ClassVar[int]
    keep_built_in: ClassVar[bool] = False
    vectorised: ClassVar[bool] = False

    @abstractmethod
    def describe(self, view: View, stage: StageView | None) -> Sequence[float]:
        """Describe a stage, or waiting if it is None. Values near 1 in size train best."""


def own_features(name: str) -> Features | None:
    """Return the user's object, or None for a built-in set."""
    if name in _BUILT_IN:
        return None
    if not names_user_code(name):
        raise InputError(unknown_name("feature set", name, _BUILT_IN))
    own = make_user_object(name, Features)  # type: ignore[type-abstract]
    if not isinstance(getattr(own, "count", None), int) or own.count < 1:
        raise InputError(f"{name}: `count` must say how many features there are")
    return own


def write_features(own: Features, view: View, slots: np.ndarray, x: np.ndarray) -> None:
    """Fill a row of `x` for each candidate's stage slot. Waiting, if it is one, comes last."""
    viewer = viewer_of(view)
    if not own.vectorised:
        for row, slot in enumerate(slots.tolist()):
            _write(own, own.describe(view, None if slot == NONE else viewer.stage(slot)), x[row])
        return
    if slots[-1] == NONE:
        x[-1], x, slots = 0, x[:-1], slots[:-1]
    stages: Any = StageArrays(viewer, slots)
    _write(own, own.describe(view, stages), x.T)


def _write(own: Features, given: Any, target: np.ndarray) -> None:
    try:
        for index, values in enumerate(given):
            target[index] = values
        if len(given) == own.count and isfinite(np.vdot(target, target)):
            return
    except (TypeError, ValueError, IndexError):
        pass
    what = "numbers, or arrays of one for each stage" if own.vectorised else "numbers"
    raise InputError(
        f"{type(own).__name__}: describe must give {own.count} finite {what}, not {given}"
    )
