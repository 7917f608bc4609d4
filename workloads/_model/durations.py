"""How long a stage's tasks take. Every model has a `nominal_s`, from which work is defined."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import fsum

from workloads.io.errors import InputError
from workloads.limits import MAX_SECONDS


def check_seconds(what: str, seconds: float) -> None:
    if not 0 <= seconds <= MAX_SECONDS:  # also false for NaN
        raise InputError(f"{what} must be from 0 to {MAX_SECONDS:.0e} seconds, not {seconds}")


def _checked_samples(what: str, seconds: Sequence[float]) -> tuple[float, ...]:
    if len(seconds) == 0:
        raise InputError(f"{what} needs at least one value")
    for suspect in (min(seconds), max(seconds), sum(seconds) / len(seconds)):  # a sum keeps NaN
        check_seconds(what, suspect)
    return tuple(map(float, seconds))


@dataclass(frozen=True, slots=True)
class Constant:
    """Every task takes the same time."""

    nominal_s: float

    def __post_init__(self) -> None:
        check_seconds("a duration", self.nominal_s)


@dataclass(frozen=True, slots=True)
class Exponential:
    """Exponentially distributed, with the mean `nominal_s`."""

    nominal_s: float

    def __post_init__(self) -> None:
        check_seconds("a mean duration", self.nominal_s)


@dataclass(frozen=True, slots=True)
class LogNormal:
    """Log-normal with the mean `nominal_s`; `sigma` is the standard deviation of the logarithm."""

    nominal_s: float
    sigma: float

    def __post_init__(self) -> None:
        check_seconds("a mean duration", self.nominal_s)
        if not 0 <= self.sigma <= 4:
            raise InputError(f"sigma must be from 0 to 4, not {self.sigma}")


@dataclass(frozen=True, slots=True)
class Recorded:
    """Task `i` takes `seconds[i]`."""

    seconds: Sequence[float]
    nominal_s: float = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "seconds", _checked_samples("a duration", self.seconds))
        object.__setattr__(self, "nominal_s", fsum(self.seconds) / len(self.seconds))


@dataclass(frozen=True, slots=True)
class Profile:
    """Measured samples in seconds, by wave and by the number of executors that the job holds.

    `fresh[i]` applies at `levels[i]` executors after a move or idle time, `first[i]` when the
    executor comes straight from another stage of the job, and `rest[i]` when it stays on its stage.
    """

    levels: Sequence[int]
    fresh: Sequence[Sequence[float]]
    first: Sequence[Sequence[float]]
    rest: Sequence[Sequence[float]]
    nominal_s: float = field(init=False, compare=False)

    def __post_init__(self) -> None:
        levels = tuple(self.levels)
        if not levels or any(low >= high for low, high in pairwise((0, *levels, 2**31))):
            raise InputError(f"levels must be rising, positive executor counts, not {levels}")
        object.__setattr__(self, "levels", levels)
        for wave in ("fresh", "first", "rest"):
            lists = getattr(self, wave)
            if len(lists) != len(levels):
                raise InputError(f"the {wave} wave has {len(lists)} lists for {len(levels)} levels")
            checked = tuple(_checked_samples(f"a {wave} duration", samples) for samples in lists)
            object.__setattr__(self, wave, checked)
        object.__setattr__(self, "nominal_s", fsum(self.rest[0]) / len(self.rest[0]))


Duration = Constant | Exponential | LogNormal | Recorded | Profile
