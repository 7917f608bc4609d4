"""Predicted against recorded figures. An error is a share of the recorded figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

import numpy as np

from experiments._validation.gain import Gain
from workloads.edit.driver_time import DriverTime
from workloads.io.errors import counted

TOLERANCE = 0.1
LOSSES = ("lost_s", "locality_wait_s", "closing_s")
_LOG_RESOLUTION_S = 0.001


def relative_error(predicted: float, recorded: float) -> float | None:
    return predicted / recorded - 1 if recorded > 0 else None


@dataclass(frozen=True)
class JobCheck:
    """`replayed_s` has the job's own delays, so it is no prediction.

    The rest is what the log shows and no prediction has: the task time of failed, killed and
    repeated attempts, waits for data locality, and the time after the last task.
    """

    name: str
    recorded_s: float
    predicted_s: float
    replayed_s: float
    lost_s: float = 0.0
    locality_wait_s: float = 0.0
    closing_s: float = 0.0

    @property
    def error(self) -> float:
        return (self.predicted_s - self.recorded_s) / max(self.recorded_s, _LOG_RESOLUTION_S)

    @property
    def replayed_error(self) -> float:
        return (self.replayed_s - self.recorded_s) / max(self.recorded_s, _LOG_RESOLUTION_S)

    @property
    def cause(self) -> str | None:
        """Where most of an error beyond the tolerance comes from."""
        if abs(self.error) <= TOLERANCE:
            return None
        missing_s = self.recorded_s - self.predicted_s
        seconds, cause = max(
            (self.lost_s, "failed attempts"),
            (self.locality_wait_s, "locality wait"),
            (self.closing_s, "time after the last task"),
        )
        if 0 < missing_s <= 2 * seconds:
            return cause
        is_replayed_well = abs(self.replayed_error) <= abs(self.error - self.replayed_error)
        return "time before stages" if is_replayed_well else "use of slots"


@dataclass(frozen=True)
class Totals:
    """From an application's first arrival to its last end."""

    wall_s: float
    core_hours: float
    busy_core_hours: float


@dataclass(frozen=True)
class ApplicationCheck:
    """`replayed` has the jobs' own delays, as a what-if does. `autoscaled` is that replay with the
    built-in autoscaler in place of the recorded executors.

    `driver_time` is fitted on all its jobs, for display; no prediction uses that.
    """

    name: str
    records_executors: bool
    peak_slots: int
    scheduler: str
    driver_time: DriverTime
    recorded: Totals
    predicted: Totals
    replayed: Totals
    autoscaled: Totals | None
    jobs: Sequence[JobCheck]
    gain: Gain | None = None


@dataclass(frozen=True)
class Validation:
    name: str
    applications: Sequence[ApplicationCheck]

    @property
    def jobs(self) -> list[JobCheck]:
        return [job for application in self.applications for job in application.jobs]

    def summary(self) -> dict[str, Any]:
        return summarise(self.applications)

    def headline(self) -> str:
        summary = self.summary()
        scaled = summary["autoscaled_core_hours_error"]
        return (
            f"On the log's own cluster, the median error of {counted(summary['jobs'], 'job')} is "
            f"{summary['median_error']:.1%} (90th percentile {summary['p90_error']:.1%}). With "
            f"their own delays, wall time is off by {summary['replayed_wall_error'] or 0:.1%} and "
            f"core-hours by {summary['replayed_core_hours_error'] or 0:.1%}"
            + ("." if scaled is None else f", or by {scaled:.1%} with the built-in autoscaler.")
        )


def summarise(applications: Sequence[ApplicationCheck]) -> dict[str, Any]:
    """Sizes of errors. Those of totals add up without their signs, so that none cancels another."""
    jobs = [job for application in applications for job in application.jobs]
    errors = np.abs([job.error for job in jobs])
    recorded_s = np.maximum([job.recorded_s for job in jobs], _LOG_RESOLUTION_S)

    def total_error(replay: str, figure: str) -> float | None:
        pairs = [
            (getattr(totals, figure), getattr(application.recorded, figure))
            for application in applications
            if (totals := getattr(application, replay))
        ]
        whole = fsum(recorded for _, recorded in pairs)
        return fsum(abs(ours - recorded) for ours, recorded in pairs) / whole if whole else None

    return {
        "jobs": len(jobs),
        "median_error": float(np.median(errors)),
        "p90_error": float(np.percentile(errors, 90)),
        "time_weighted_error": float(np.average(errors, weights=recorded_s)),
        "jobs_within_10_percent": int((errors <= TOLERANCE).sum()),
        "wall_error": total_error("predicted", "wall_s"),
        "core_hours_error": total_error("predicted", "core_hours"),
        "busy_core_hours_error": total_error("predicted", "busy_core_hours"),
        "autoscaled_wall_error": total_error("autoscaled", "wall_s"),
        "autoscaled_core_hours_error": total_error("autoscaled", "core_hours"),
        "replayed_median_error": float(np.median([abs(job.replayed_error) for job in jobs])),
        "replayed_wall_error": total_error("replayed", "wall_s"),
        "replayed_core_hours_error": total_error("replayed", "core_hours"),
    }
