"""What a diagnosis finds, which is also the document `diagnosis.json`. Times are seconds."""

import re
from typing import Any

from pydantic import Field, model_validator

from experiments._text import shortened
from sched_sim.settings import Settings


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


class StageTime(Split):
    """A stage's steps in all runs of its job, added up."""

    job: str
    stage: str
    tasks: int
    runs: int
    seconds: float

    def title(self, with_job: bool) -> str:
        """A stage of Spark goes by its number, as in Spark's own UI."""
        stage = re.sub(r"^(stage-\d+) .*", r"\1", self.stage) if with_job else self.stage
        stage = f"stage {stage}" if stage.isdigit() else shortened(stage, 56)
        job = self.job if len(self.job) <= 48 else f"{self.job[:47]}…"
        return f"{stage} of {job}" if with_job else stage


class ApplicationTime(Split):
    """Along the chain of jobs that decided its end."""

    id: str
    name: str
    wall_s: float
    between_jobs_s: float


class Outcome(Settings):
    """Of one simulation. `others_mean_jct_s` is that of the jobs that are not diagnosed."""

    mean_jct_s: float
    max_jct_s: float
    makespan_s: float
    provisioned_core_hours: float
    others_mean_jct_s: float | None


class Remedy(Outcome):
    remedy: str
    kind: str
    change: float


class Diagnosis(Outcome, Split):
    """Its own split is that of the mean JCT. `stages` and `remedies` have the largest first."""

    format: str = "dag-sched-sim diagnosis"
    version: int = 2
    scheduler: str
    sequence: int
    system: str
    remedies: list[Remedy]
    stages: list[StageTime] = Field(min_length=1)
    applications: list[ApplicationTime]
    jobs: list[JobTime] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "is_from_spark" in values:
            values["system"] = "spark" if values.pop("is_from_spark") else "none"
        return values
