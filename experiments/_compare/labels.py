"""The application, user, pool and query of a comparison's jobs, and its results by them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from experiments._compare.outcome import SUBMITTED, jct_s, wait_s
from sched_sim import Scenario
from sched_sim.settings import Settings
from workloads import InputError, Job, JobSequence, Replay
from workloads.edit.selectors import LABELS, label_of

_HOUR_S = 3600
_MOST_NAMED_STAGES = 300_000


class Application(Settings):
    """`recorded_wall_s` is from the first arrival to the last end of the jobs that were kept."""

    name: str = ""
    recorded_wall_s: float | None = None


class Labels(Settings):
    """Each of `columns` has an entry for each of `picks`, which are rising places in the workload.

    Only a replay has `applications`, since drawn jobs do not form any.
    """

    picks: tuple[int, ...] = ()
    columns: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    applications: dict[str, Application] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if any(len(column) != len(self.picks) for column in self.columns.values()):
            raise InputError("is damaged: a column does not cover all jobs")
        return self

    def of(self, field: str, jobs: np.ndarray) -> np.ndarray:
        """Return the label of each of a run's jobs."""
        return np.take(np.array(self.columns[field], object), self.rows_of(jobs))

    def titles_of(self, jobs: np.ndarray) -> list[str]:
        """Names for where room is short: without the id of a Spark application in front."""
        names = self.of("name", jobs).tolist()
        if "application" not in self.columns:
            return list(names)
        pairs = zip(names, self.of("application", jobs), strict=True)
        return [name.removeprefix(f"{application}/") for name, application in pairs]

    def rows_of(self, jobs: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.picks, jobs["pick"])


def labels_of(scenario: Scenario, sequences: Sequence[int]) -> Labels:
    picks = np.unique(np.concatenate([scenario.sequence(number).picks for number in sequences]))
    jobs = [scenario.workload.jobs[pick] for pick in picks]
    fields = ["name", *(field for field in LABELS if has_label(scenario, field))]
    places = tuple(picks.tolist())
    columns = {field: tuple(label_of(job, field) for job in jobs) for field in fields}
    if scenario.processes or scenario.sources:
        places = (SUBMITTED, *places)
        columns = {field: ("(submitted)", *labels) for field, labels in columns.items()}
    applications = _applications(jobs) if isinstance(scenario.arrivals, Replay) else {}
    return Labels(picks=places, columns=columns, applications=applications)


def stage_names_of(sequence: JobSequence) -> dict[int, tuple[str, ...]]:
    jobs = {pick: sequence.workload.jobs[pick] for pick in np.unique(sequence.picks).tolist()}
    if sum(len(job.stages) for job in jobs.values()) > _MOST_NAMED_STAGES:
        return {}
    return {pick: stage_labels(job) for pick, job in jobs.items() if job.stages[0].name}


def stage_labels(job: Job) -> tuple[str, ...]:
    """Names that tell a job's stages apart. Spark gives all of a query's the same call site."""
    names = [job.stage_label(position) for position in range(len(job.stages))]
    firsts, _, rests = zip(*(name.partition(" ") for name in names), strict=True)
    if len(set(rests)) == 1 and firsts[0].startswith("stage-"):
        names = list(firsts)
    names = [name.partition(" $anonfun")[0] for name in names]
    counts = Counter(names)
    return tuple(f"{name} #{at}" if counts[name] > 1 else name for at, name in enumerate(names))


def has_label(scenario: Scenario, field: str) -> bool:
    if field == "pool" and (scenario.cluster.pools or scenario.workload.applications):
        return True
    return any(field in job.attributes for job in scenario.workload.jobs)


def _applications(jobs: Sequence[Job]) -> dict[str, Application]:
    jobs_of = defaultdict(list)
    for job in jobs:
        if application := label_of(job, "application"):
            jobs_of[application].append(job)
    return {
        key: Application(
            name=label_of(own[0], "application_name"), recorded_wall_s=_recorded_wall_s(own)
        )
        for key, own in jobs_of.items()
    }


def _recorded_wall_s(jobs: Sequence[Job]) -> float | None:
    starts_s, ends_s = [], []
    for job in jobs:
        at_s, jct_s = (job.attributes.get(key, "") for key in ("recorded_at_s", "recorded_jct_s"))
        if isinstance(at_s, str) or isinstance(jct_s, str):
            return None
        starts_s.append(at_s)
        ends_s.append(at_s + jct_s)
    return round(max(ends_s) - min(starts_s), 3)


def by_label(
    labels: Labels, field: str, jobs: np.ndarray, runs: int, cores_per_slot: float
) -> dict[str, dict[str, float]]:
    """`jobs` are those of several `runs` together. Totals are means per run."""
    return {
        label: {
            "jobs": len(own) / runs,
            "mean_wait_s": float(wait_s(own).mean()),
            "mean_jct_s": float(jct_s(own).mean()),
            "p95_jct_s": float(np.percentile(jct_s(own), 95)),
            "max_jct_s": float(jct_s(own).max()),
            "busy_core_hours": float(own["busy_s"].sum()) * cores_per_slot / _HOUR_S / runs,
        }
        for label, own in _groups(labels, field, jobs)
    }


def application_wall_s(labels: Labels, runs: Sequence[np.ndarray]) -> dict[str, float]:
    """From each application's first arrival to its last end, as a mean over the runs' jobs."""
    walls_s = dict.fromkeys(labels.applications, 0.0)
    for jobs in runs if walls_s else ():
        for name, own in _groups(labels, "application", jobs):
            if name in walls_s:
                walls_s[name] += float(own["end_s"].max() - own["arrival_s"].min()) / len(runs)
    return walls_s


def _groups(labels: Labels, field: str, jobs: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    names, codes = np.unique(labels.of(field, jobs), return_inverse=True)
    parts = np.split(jobs[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    return zip(names.tolist(), parts, strict=True)
