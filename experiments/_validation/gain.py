"""What the plug-in of `deploy` gained, beside what the simulator expects of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from agents import make_scheduler
from agents.names import SchedulerName
from agents.tuning.parameters import read_parameters
from workloads import InputError
from workloads.io.errors import warn_about

_STAND_IN = "least-work"


@dataclass(frozen=True)
class Times:
    mean_s: float
    p99_s: float

    @classmethod
    def of(cls, jcts_s: ArrayLike) -> Self:
        values = np.asarray(jcts_s, float)
        return cls(float(values.mean()), float(np.percentile(values, 99)))


@dataclass(frozen=True)
class Gain:
    """`promised` is the replay with the deployed scheduler, and `without` that with `baseline`.

    A log does not say whether users would have waited for slower queries before they sent the
    next. `without` has them wait, and `without_waiting` keeps the recorded arrivals.
    """

    baseline: str
    recorded: Times
    promised: Times
    without: Times
    without_waiting: Times

    def summary(self) -> dict[str, list[float]]:
        """The least and the most by which the mean JCT lies below the baseline's, as shares."""
        baselines_s = sorted(max(run.mean_s, 1e-6) for run in (self.without, self.without_waiting))
        return {
            "recorded_gain": [1 - self.recorded.mean_s / each for each in baselines_s],
            "promised_gain": [1 - self.promised.mean_s / each for each in baselines_s],
        }


def replayable(name: str) -> str:
    """Return the scheduler that a log names, unless it is missing or would run a user's code."""
    try:
        names = [name]
        if file := SchedulerName.parse(name).parameter_file:
            fitted = read_parameters(file)
            names = [fitted.scheduler, *map(str, fitted.parameters.values())]
        if any(SchedulerName.parse(each).is_user_code for each in names):
            raise InputError("code that a log names is never run")
        make_scheduler(name)
    except InputError as error:
        cause = f"{error}; {_STAND_IN} is replayed in its place, unless --scheduler names it"
        warn_about(f"the deployed scheduler {name}", [cause])
        return _STAND_IN
    return name
