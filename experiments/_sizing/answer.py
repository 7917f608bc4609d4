"""The outcome of a search, which is also the document `size.json`."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from experiments._text import duration
from sched_sim import Pool
from sched_sim.settings import Settings
from workloads import InputError
from workloads.limits import MAX_SECONDS

# Each application on executors of its own; all on one cluster that is there while any of them
# runs; or on one that also stands in between.
Billing = Literal["separate", "shared", "standing"]


class Limit(Settings):
    name: str
    limit_s: float
    share: float | None = None  # of its own present figure, to which each application is held too

    @property
    def wanted(self) -> str:
        if self.name.startswith("lateness"):
            return self.name.replace("lateness", "every deadline met", 1)
        limit = duration(self.limit_s) if self.share is None else f"{self.share:.0%} for each"
        return f"{self.name} under {limit}"


class Trial(Settings):
    """A cluster of size `maximum`, in the system's unit. It is fixed unless it has a `minimum`.

    `values_s` go by target, and `others_s` has the usual figures by name. Core-hours and cost are
    means per sequence, and the provisioned ones include those of the start-up.
    """

    minimum: int | None
    maximum: int
    values_s: tuple[float, ...]
    provisioned_core_hours: float
    busy_core_hours: float
    cost: float | None
    backlog_grows: bool
    meets: bool
    others_s: dict[str, float] = Field(default_factory=dict)
    start_up_core_hours: float = 0.0
    is_as_logged: bool = False
    lateness_s: float | None = None  # the most by which a deadline is missed, if there are any
    runs_met: int = 0  # the applications, or runs of a pipeline, that meet the targets on their own

    def is_as_fast_as(self, other: "Trial") -> bool:
        own_s = (*self.values_s, *self.others_s.values())
        others_s = (*other.values_s, *other.others_s.values())
        return all(a <= 1.0001 * b for a, b in zip(own_s, others_s, strict=True))

    @property
    def kind(self) -> str:
        return "fixed" if self.minimum is None else "autoscaled"

    @property
    def utilisation(self) -> float:
        held = self.provisioned_core_hours
        return min(self.busy_core_hours / held, 1) if held else 0

    @property
    def size(self) -> str:
        most = f"{self.maximum:,}"
        if self.is_as_logged:
            return f"as logged, up to {most}"
        return most if self.minimum is None else f"{self.minimum:,} to {most}"


class Scaling(Settings):
    """The fields of an `Autoscaler` that do not depend on its size."""

    start_up_s: float = Field(ge=0, le=MAX_SECONDS)
    idle_timeout_s: float = Field(ge=0, le=MAX_SECONDS)
    backlog_timeout_s: float
    sustained_backlog_timeout_s: float | None = None
    allocation_ratio: float = 1.0
    shuffle_tracking: bool = False
    shuffle_timeout_s: float | None = None


class Answer(Settings):
    """`present` has the size that the user or the source gives, if any does. `advice` is the best
    of it, `fixed` and `autoscaled`, and `obstacles` say what it misses or why there is none.

    `applications` have an answer each, beside this one, which gives them all the same size.
    `validation` is the summary of `sched-sim validate` on the same applications.
    """

    format: str = "dag-sched-sim sizing"
    version: int = 3
    command: str = ""
    targets: tuple[Limit, ...] = Field(min_length=1)
    scheduler: str
    estimates: str | None = None
    billing: Billing = "standing"
    system: str
    slots_per_executor: int = Field(ge=1)
    cores_per_slot: float
    scaling: Scaling
    pools: tuple[Pool, ...] = ()
    advice: Trial | None
    fixed: Trial | None
    autoscaled: Trial | None
    present: Trial | None
    trials: tuple[Trial, ...] = Field(min_length=1)
    runs: int = 1
    obstacles: tuple[str, ...] = ()
    applications: dict[str, "Answer"] = Field(default_factory=dict)
    memory_mb: dict[str, int] = Field(default_factory=dict)
    spark_settings: dict[str, str] = Field(default_factory=dict)
    validation: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_version_2(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Up to then, sizes were Spark's executors unless they were dbt's threads."""
        values.setdefault("system", "dbt" if values.pop("counts_threads", False) else "spark")
        return values

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        shown = filter(None, (*self.trials, self.present, self.advice, self.fixed, self.autoscaled))
        if any(len(trial.values_s) != len(self.targets) for trial in shown):
            raise InputError("is damaged: its trials do not match its targets")
        return self

    @property
    def cores_per_executor(self) -> float:
        return self.slots_per_executor * self.cores_per_slot

    @property
    def wanted(self) -> str:
        return " and ".join(target.wanted for target in self.targets)

    @property
    def keeps_present(self) -> bool:
        return self.advice is not None and self.advice == self.present

    @property
    def largest(self) -> int:
        return max(trial.maximum for trial in self.trials)

    def figures_s(self, trial: Trial) -> dict[str, float]:
        """The trial's figures by name, those of the targets first."""
        names = [target.name for target in self.targets]
        return dict(zip(names, trial.values_s, strict=True)) | trial.others_s
