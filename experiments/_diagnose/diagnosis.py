"""What a diagnosis finds, which is also the document `diagnosis.json`. Times are seconds."""

import re
from typing import Any

from pydantic import Field, model_validator

from experiments._text import shortened
from sched_sim.settings import Settings

LEAST_GAIN = 0.005


class Split(Settings):
    """A stretch of time by its causes, which add up to it."""

    queueing_s: float = 0.0
    driver_s: float = 0.0
    transfers_s: float = 0.0
    stragglers_s: float = 0.0
    work_s: float = 0.0

    def by_cause(self) -> dict[str, float]:
        return {cause: getattr(self, f"{cause}_s") for cause in CAUSES}


CAUSES = tuple(name.removesuffix("_s") for name in Split.model_fields)


class Step(Split):
    """A stage's part of its job's time: from the end of the stage that it waited for to its own."""

    stage: str
    position: int
    seconds: float


class JobTime(Split):
    number: int
    name: str
    jct_s: float
    critical_path: list[Step]


def stage_title(name: str) -> str:
    """A stage of Spark goes by its number, as in Spark's own UI."""
    name = re.sub(r"^stage-(\d+)(?: .*)?$", r"\1", name)
    return f"stage {name}" if name.isdigit() else shortened(name, 56)


class StageTime(Split):
    """A stage's steps in all runs of its job, added up."""

    job: str
    stage: str
    tasks: int
    runs: int
    seconds: float

    def title(self, with_job: bool) -> str:
        stage = stage_title(self.stage)
        job = self.job if len(self.job) <= 48 else f"{self.job[:47]}…"
        return f"{stage} of {job}" if with_job else stage


class ApplicationTime(Split):
    """Along the chain of jobs that decided its end."""

    id: str
    name: str
    wall_s: float
    between_jobs_s: float
    cause: str = ""


class Finding(Settings):
    """A cause, with its time over all jobs, and the evidence from where it costs most.

    `share` is of the jobs' times and of the time between the jobs of an application.
    """

    kind: str
    cause: str
    seconds: float
    share: float
    stages: int
    evidence: str
    advice: str


class Outcome(Settings):
    """Of one simulation. `others_mean_jct_s` is that of the jobs that are not diagnosed.

    `wall_s` adds up the wall times of the applications, if the jobs belong to any.
    """

    mean_jct_s: float
    max_jct_s: float
    makespan_s: float
    provisioned_core_hours: float
    others_mean_jct_s: float | None
    wall_s: float | None = None


class Remedy(Outcome):
    remedy: str
    kind: str
    change: float


class Diagnosis(Outcome, Split):
    """Its own split is that of the mean JCT. `findings` and `stages` have the largest first.

    The first of `remedies` is the one to try first, and the others follow by their gain.
    """

    format: str = "dag-sched-sim diagnosis"
    version: int = 2
    scheduler: str
    sequence: int
    system: str
    findings: list[Finding] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    remedies: list[Remedy]
    stages: list[StageTime] = Field(min_length=1)
    applications: list[ApplicationTime]
    jobs: list[JobTime] = Field(min_length=1)

    def gain_of(self, remedy: Remedy) -> float:
        """A share of the mean JCT, or of the wall time if the remedy acts between the jobs."""
        if remedy.kind == "between jobs" and remedy.wall_s and self.wall_s:
            return 1 - remedy.wall_s / self.wall_s
        return -remedy.change

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "is_from_spark" in values:
            values["system"] = "spark" if values.pop("is_from_spark") else "none"
        return values
