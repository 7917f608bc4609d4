"""A user's own features for the actor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from agents._user_code import make_user_object, names_user_code
from sched_sim import StageView, View
from workloads import InputError
from workloads._internal import unknown_name

_BUILT_IN = ("default", "paper")


class Features(ABC):
    """`count` numbers for each candidate stage. They replace ours, unless `keep_built_in`."""

    count: ClassVar[int]
    keep_built_in: ClassVar[bool] = False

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
