"""The Spark settings that matter for a replay. One that cannot be read keeps Spark's default."""

import re

from msgspec import Struct, field

from workloads._model.durations import MAX_SECONDS
from workloads._model.recorded import DynamicAllocation

_Value = str | float | bool | None
_DYNAMIC = "spark.dynamicAllocation."
_TIME = re.compile(r"([0-9]{1,18}(?:\.0)?)\s*(us|ms|s|min|m|h|d|)")
_UNIT_S = {"us": 1e-6, "ms": 1e-3, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Settings(Struct):
    task_cpus: str | float | None = field(name="spark.task.cpus", default=None)
    master: str | None = field(name="spark.master", default=None)
    mode: _Value = field(name="spark.scheduler.mode", default=None)
    dynamic: _Value = field(name=f"{_DYNAMIC}enabled", default=None)
    minimum: _Value = field(name=f"{_DYNAMIC}minExecutors", default=None)
    maximum: _Value = field(name=f"{_DYNAMIC}maxExecutors", default=None)
    idle_timeout: _Value = field(name=f"{_DYNAMIC}executorIdleTimeout", default=None)
    backlog_timeout: _Value = field(name=f"{_DYNAMIC}schedulerBacklogTimeout", default=None)

    @property
    def is_fair(self) -> bool:
        return _text(self.mode) == "fair"

    def dynamic_allocation(self) -> DynamicAllocation | None:
        is_local = (self.master or "").split("[")[0] == "local"  # where Spark ignores the setting
        if _text(self.dynamic) != "true" or is_local:
            return None
        minimum, maximum = _count(self.minimum), _count(self.maximum)
        return DynamicAllocation(
            minimum,
            max(maximum, minimum) if maximum else None,
            _seconds(self.idle_timeout, DynamicAllocation.idle_timeout_s),
            _seconds(self.backlog_timeout, DynamicAllocation.backlog_timeout_s),
        )


def _text(value: _Value) -> str:
    return str(value).strip().lower()


def _count(value: _Value) -> int:
    digits = re.fullmatch(r"([0-9]{1,10})(?:\.0)?", _text(value))
    return int(digits[1]) if digits else 0


def _seconds(value: _Value, default: float) -> float:
    time = _TIME.fullmatch(_text(value))
    return min(float(time[1]) * _UNIT_S[time[2]], MAX_SECONDS) if time else default
