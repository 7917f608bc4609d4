"""How many executors a scheduler gives a job, by the job's size and by the load that it meets."""

from collections.abc import Mapping

import numpy as np

from experiments._statistics import jobs_in_system
from sched_sim import Result
from sched_sim.settings import Settings

JOB = np.dtype([(name, "f8") for name in ("work_s", "busy_s", "jct_s", "parallelism", "company")])
_SIZE_BANDS = 5


class BandFigures(Settings):
    """`inflation` is executor time over nominal work: the price of a high parallelism."""

    jobs: int
    parallelism_p25: float | None = None
    parallelism: float | None = None
    parallelism_p75: float | None = None
    inflation: float | None
    mean_jct_s: float | None


class Band(Settings):
    low: int | float
    high: int | float
    middle: float
    schedulers: dict[str, BandFigures]


def jobs_of(result: Result) -> np.ndarray:
    """`parallelism` is the mean number of a job's running tasks from its first task to its end.

    `company` is the mean number of jobs in the system over that time, itself included.
    """
    jobs = np.zeros(len(result.jobs), JOB)
    jobs["work_s"], jobs["busy_s"], jobs["jct_s"] = result.work_s, result.busy_s, result.jct_s
    times_s = np.unique(np.concatenate([result.arrival_s, result.end_s]))
    counts = jobs_in_system(result.arrival_s, result.end_s, times_s)
    job_seconds = np.concatenate([[0], np.cumsum(counts[:-1] * np.diff(times_s))])
    before, after = (np.interp(at, times_s, job_seconds) for at in (result.start_s, result.end_s))
    span_s = result.end_s - result.start_s
    with np.errstate(invalid="ignore"):  # a job that takes no time has neither figure
        jobs["parallelism"], jobs["company"] = result.busy_s / span_s, (after - before) / span_s
    return jobs


def by_size(jobs: Mapping[str, np.ndarray]) -> list[Band]:
    """Cut the jobs, which are the same for every scheduler, into bands of about equal counts."""
    work_s = next(iter(jobs.values()))["work_s"]
    shares = np.arange(_SIZE_BANDS) / _SIZE_BANDS
    lowest = np.unique(np.quantile(work_s, shares, method="higher"))
    places = np.searchsorted(lowest, work_s, "right") - 1
    bands = []
    for place, low in enumerate(lowest.tolist()):
        sizes_s = work_s[places == place]
        figures = {name: _figures(own[places == place]) for name, own in jobs.items()}
        high, middle = float(sizes_s.max()), float(np.median(sizes_s))
        bands.append(Band(low=low, high=high, middle=middle, schedulers=figures))
    return bands


def by_load(jobs: Mapping[str, np.ndarray]) -> list[Band]:
    """Bands of 1, 2, 3 to 4, 5 to 8, ... jobs in the system, which differ between schedulers."""
    places = {name: np.ceil(np.log2(np.rint(own["company"]))) for name, own in jobs.items()}
    pooled = np.concatenate(list(places.values()))
    bands = []
    for place in np.unique(pooled[np.isfinite(pooled)]):
        high = 2 ** int(place)
        low = high // 2 + 1
        figures = {name: _figures(own[places[name] == place]) for name, own in jobs.items()}
        bands.append(Band(low=low, high=high, middle=(low + high) / 2, schedulers=figures))
    return bands


def _figures(jobs: np.ndarray) -> BandFigures:
    measured, work_s = jobs["parallelism"][np.isfinite(jobs["parallelism"])], jobs["work_s"].sum()
    quartiles = np.percentile(measured, [25, 50, 75]).tolist() if len(measured) else []
    return BandFigures(
        jobs=len(jobs),
        **dict(zip(("parallelism_p25", "parallelism", "parallelism_p75"), quartiles, strict=False)),
        inflation=float(jobs["busy_s"].sum() / work_s) if work_s else None,
        mean_jct_s=float(jobs["jct_s"].mean()) if len(jobs) else None,
    )
