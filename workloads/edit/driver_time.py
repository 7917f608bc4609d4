"""A model of the driver's time, for jobs whose own delays are unknown or must not be used."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from math import sqrt
from statistics import fmean, median, median_high, median_low
from typing import Self

from workloads._model.durations import check_seconds
from workloads._model.jobs import Job


@dataclass(frozen=True)
class DriverTime:
    """Seconds before the root stages of a SQL query, before those of another Spark job, and
    between a stage's parents and the stage.

    The `first_` values are for a new driver, which still loads and compiles its code: they apply
    where the attribute `earlier_jobs` is 0. A job without that and `kind` is a later query.
    docs/validation.md says where the defaults come from.
    """

    query_start_s: float = 0.12
    job_start_s: float = 0.017
    between_stages_s: float = 0.025
    first_query_start_s: float = 0.7
    first_job_start_s: float = 0.24
    first_between_stages_s: float = 0.11

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            check_seconds(name, value)

    @classmethod
    def fit(cls, jobs: Iterable[Job], prior: Self | None = None) -> Self:
        """Take medians over jobs with recorded delays, in which `prior` counts as one more job."""
        samples: dict[str, list[float]] = defaultdict(list)
        for job in jobs:
            start, between = _parameters(job)
            samples[start].append(median(s.delay_s for s in job.stages if not s.parents))
            if later := [stage.delay_s for stage in job.stages if stage.parents]:
                samples[between].append(fmean(later))
        priors = asdict(prior or cls())
        return cls(**{name: _typical([*samples[name], value]) for name, value in priors.items()})

    def apply(self, job: Job) -> Job:
        """Return the job with the model's delays in place of its own."""
        start_s, between_s = (getattr(self, name) for name in _parameters(job))
        stages = [replace(s, delay_s=between_s if s.parents else start_s) for s in job.stages]
        return replace(job, stages=stages)


def _parameters(job: Job) -> tuple[str, str]:
    """The names of the values for the job's roots and for its other stages."""
    first = "first_" if job.attributes.get("earlier_jobs") == 0 else ""
    kind = "job" if job.attributes.get("kind") == "job" else "query"
    return f"{first}{kind}_start_s", f"{first}between_stages_s"


def _typical(samples: Sequence[float]) -> float:
    # Delays differ by factors, so the middle between two of them is their geometric mean.
    low, high = median_low(samples), median_high(samples)
    return low if low == high else sqrt(low * high)
