"""A signal that varies in time, such as the grid's carbon intensity or its price."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.tables.series import read_series
from workloads.limits import MAX_SECONDS

_HOUR_S, _DAY_S = 3600, 86_400
_SHORTEST_STEP_S = 0.001


class Signal(Settings):
    """An amount per kWh. Each of `values` holds from its time to the next, and then all repeat.

    They repeat after `period_s`. Without it, the last value holds as long as the one before.
    Schedulers get `forecast`, or without one the values of a day earlier. A run begins `start_s`
    into the series, and the series passes `speed_up` times as fast as the run. An executor draws
    `busy_kw` while it runs a task, and otherwise `idle_kw`.
    """

    times_s: tuple[float, ...] = Field(min_length=1, repr=False)
    values: tuple[float, ...] = Field(repr=False)
    forecast: tuple[float, ...] = Field(default=(), repr=False)
    period_s: float | None = Field(default=None, gt=0, le=MAX_SECONDS)
    start_s: Annotated[float, Field(ge=0, le=MAX_SECONDS)] | Literal["random"] = 0.0
    speed_up: float = Field(default=1.0, ge=1e-3, le=1e6)
    busy_kw: float = Field(default=0.01, ge=0, le=1e9)
    idle_kw: float = Field(default=0.0, ge=0, le=1e9)

    @model_validator(mode="after")
    def _check_series(self) -> Self:
        if {len(self.values), len(self.forecast or self.values)} != {len(self.times_s)}:
            raise InputError("needs one value, and if any one forecast, for each of times_s")
        if self.times_s[0] or self.times_s[-1] > MAX_SECONDS:
            raise InputError(f"times_s must run from 0 to at most {MAX_SECONDS:.0e}")
        edges_s = (*self.times_s, self.period_s) if self.period_s else self.times_s
        if any(b - a < _SHORTEST_STEP_S * self.speed_up for a, b in pairwise(edges_s)):
            raise InputError("times_s must rise, by a millisecond of the run or more, to period_s")
        return self

    @classmethod
    def read(
        cls,
        file: str | Path,
        column: str | None = None,
        forecast_column: str | None = None,
        unit: Literal["kWh", "MWh"] | None = None,
        **settings: Any,
    ) -> Self:
        """Read a table. The columns need naming, by a part of their title, only if in doubt.

        `unit` is the energy that its amounts are for, where the table does not say.
        """
        return cls(**read_series(Path(file), column, forecast_column, unit)._asdict() | settings)


class SignalCourse:
    """A signal on one run's clock, in microseconds."""

    def __init__(self, signal: Signal, rng: np.random.Generator) -> None:
        scale, times_s = MICROSECONDS / signal.speed_up, signal.times_s
        last_s = times_s[-1] - times_s[-2] if len(times_s) > 1 else _DAY_S
        period_s = signal.period_s or times_s[-1] + last_s
        self._edges = np.rint(np.array([*times_s, period_s]) * scale).astype(np.int64)
        self._period, self.day = int(self._edges[-1]), round(_DAY_S * scale)
        start_s = signal.start_s
        self._start = int(rng.integers(self._period) if start_s == "random" else start_s * scale)
        self._values, self._forecast = np.array(signal.values), np.array(signal.forecast)
        hours = np.diff(self._edges) / (_HOUR_S * MICROSECONDS)
        self._sums = np.cumsum([0, *self._values * hours])

    def _step(self, times: Any) -> Any:
        return np.searchsorted(self._edges, (times + self._start) % self._period, "right") - 1

    def value(self, now: int) -> float:
        return float(self._values[self._step(now)])

    def next_change(self, now: int) -> int:
        return now + int(self._edges[self._step(now) + 1]) - (now + self._start) % self._period

    def forecast(self, now: int, ahead: np.ndarray) -> np.ndarray:
        if len(self._forecast):
            expected = self._forecast[self._step(now + ahead)]
        else:
            expected = self._values[self._step(now - (-ahead) % self.day)]
        return np.where(now + ahead < self.next_change(now), self.value(now), expected)

    def will_fall(self, now: int, ahead: np.ndarray) -> bool:
        """By the forecast alone. It is false at the series' lowest, so waiting for that ends."""
        present = self._forecast[self._step(now)] if len(self._forecast) else self.value(now)
        return bool(
            (self.forecast(now, ahead) < present)[now + ahead >= self.next_change(now)].any()
        )

    def per_kilowatt_until(self, times: np.ndarray) -> np.ndarray:
        """The signal's integral over hours, from some fixed time."""
        periods, within = np.divmod(times + self._start, self._period)
        return np.asarray(periods * self._sums[-1] + np.interp(within, self._edges, self._sums))


class SignalView:
    """What a scheduler knows of the signal: its `value`, which holds `until_s`, and a forecast.

    `day_s` is the length of the signal's day on the run's clock.
    """

    __slots__ = ("_course", "_now", "day_s", "until_s", "value")

    def __init__(self, course: SignalCourse, now: int) -> None:
        self._course, self._now, self.day_s = course, now, course.day / MICROSECONDS
        self.value, self.until_s = course.value(now), course.next_change(now) / MICROSECONDS

    def forecast(self, ahead_s: Any) -> np.ndarray:
        """The expected values, each of that many seconds from now."""
        ahead = np.rint(np.maximum(ahead_s, 0) * MICROSECONDS).astype(np.int64)
        return self._course.forecast(self._now, ahead)
