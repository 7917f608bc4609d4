"""The outcome of a search, which is also the document `size.json`."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from experiments._text import number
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

    @property
    def kind(self) -> str:
        return "fixed" if self.minimum is None else "autoscaled"

    @property
    def utilisation(self) -> float:
        held = self.provisioned_core_hours
        return self.busy_core_hours / held if held else 0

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
    """`present` has the scenario's own size, and `advice` is the better of the other two.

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
    present: Trial
    trials: tuple[Trial, ...] = Field(min_length=1)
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
        return " and ".join(f"{t.name} under {number(t.limit_s)} s" for t in self.targets)

    def figures_s(self, trial: Trial) -> dict[str, float]:
        """The trial's figures by name, those of the targets first."""
        names = [target.name for target in self.targets]
        return dict(zip(names, trial.values_s, strict=True)) | trial.others_s
