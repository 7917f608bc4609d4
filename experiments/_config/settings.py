"""The settings that a config file holds."""

from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

import agents
from sched_sim import Cluster
from sched_sim.settings import Settings
from workloads import FORMATS, InputError
from workloads.edit.selectors import LABELS, Selector, parse_duration, parse_rule
from workloads.io.errors import quoted, unknown_name
from workloads.limits import MAX_JOBS_PER_SEQUENCE, MAX_SECONDS

VERSION = 1
MAX_SEQUENCES = 100_000


def parse_moment(value: float | str) -> float | datetime:
    """Return seconds after the first arrival, or a date and time, which by default is in UTC."""
    if not isinstance(value, str):
        return parse_duration(f"{value:f}")
    with suppress(InputError):
        return parse_duration(value)
    try:
        moment = datetime.fromisoformat(value.strip())
    except ValueError:
        raise InputError(
            f"{quoted(value)} is neither a duration such as 2h nor a time such as 2025-03-01T22:00"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def check_label(name: str) -> str:
    if name not in LABELS:
        raise InputError(unknown_name("field", name, LABELS))
    return name


class WorkloadSettings(Settings):
    """`seed` is apart from the run's, so that runs with other seeds keep the same test jobs."""

    source: str | None = Field(default=None, min_length=1)
    format: str | None = None
    intended: str | None = None
    memory: Literal["recorded", "random", "scaled"] = "recorded"
    test_fraction: float | None = Field(default=None, gt=0, lt=1)
    training_source: str | None = Field(default=None, min_length=1)
    seed: int = Field(default=0, ge=0)
    slowdown: float = Field(default=0.0, ge=0, le=1)
    stretch: float = Field(default=1.0, gt=0)
    deadline_factor: float | None = Field(default=None, ge=1e-3, le=1e6)
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    since: float | str | None = None
    until: float | str | None = None
    min_work_s: float = Field(default=0.0, ge=0)
    assign: tuple[str, ...] = ()
    pool_by: str | None = None
    shared: bool = False
    overlay: bool = False
    start: tuple[str, ...] = ()

    @field_validator("only", "exclude", "assign", "start", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("only", "exclude")
    @classmethod
    def _check_selectors(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        for text in texts:
            Selector.parse(text)
        return texts

    @field_validator("assign")
    @classmethod
    def _check_assignments(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        for text in texts:
            parse_rule(text, "POOL")
        return texts

    @field_validator("start")
    @classmethod
    def _check_starts(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        for text in texts:
            parse_duration(parse_rule(text, "TIME")[0])
        return texts

    @field_validator("since", "until", mode="before")
    @classmethod
    def _check_moment(cls, value: object) -> object:
        if isinstance(value, date):  # TOML has dates of its own
            return value.isoformat()
        if value is not None:
            parse_moment(value if isinstance(value, float) else str(value))
        return value

    @field_validator("pool_by")
    @classmethod
    def _check_pool_by(cls, name: str | None) -> str | None:
        return None if name is None else check_label(name)

    @field_validator("format")
    @classmethod
    def _check_format(cls, name: str | None) -> str | None:
        if name is not None and name not in FORMATS:
            raise InputError(unknown_name("format", name, FORMATS))
        return name

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        if self.test_fraction and self.training_source:
            raise InputError("give either a test fraction or a training source")
        return self


class ArrivalSettings(Settings):
    jobs: int | None = Field(default=None, ge=1, le=MAX_JOBS_PER_SEQUENCE)
    interarrival_s: float | None = Field(default=None, ge=0, le=MAX_SECONDS)
    load: float | None = Field(default=None, gt=0)
    pattern: tuple[Annotated[float, Field(gt=0)], ...] = ()
    file: str | None = Field(default=None, min_length=1)
    replay: bool = False
    dependent: bool = True

    @property
    def are_drawn(self) -> bool:
        return (self.jobs, self.interarrival_s, self.load) != (None, None, None) or bool(
            self.pattern
        )

    @model_validator(mode="after")
    def _check_one_kind(self) -> Self:
        if self.interarrival_s is not None and self.load is not None:
            raise InputError("give either an interarrival time or a load")
        if self.are_drawn + (self.file is not None) + self.replay > 1:
            raise InputError(
                "give only one of: a file of arrivals, a replay, "
                "or jobs to draw (with their interarrival time or load)"
            )
        return self


class SignalSettings(Settings):
    """The arguments of `Signal.read`, which checks the numbers."""

    file: str = Field(min_length=1)
    column: str | None = None
    forecast_column: str | None = None
    unit: Literal["kWh", "MWh"] | None = None
    start_s: float | Literal["random"] | None = None
    speed_up: float | None = None
    busy_kw: float | None = None
    idle_kw: float | None = None


class ScenarioSettings(Settings):
    """`processes` and `sources` are SimPy generator functions, each as FILE.py:function."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    workload: WorkloadSettings = Field(default_factory=WorkloadSettings)
    arrivals: ArrivalSettings = Field(default_factory=ArrivalSettings)
    cluster: Cluster = Field(default_factory=Cluster)
    pools_file: str | None = Field(default=None, min_length=1)
    signal: SignalSettings | None = None
    processes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


class CompareSettings(Settings):
    schedulers: tuple[str, ...] | None = None
    sequences: int | None = Field(default=None, ge=1, le=MAX_SEQUENCES)
    baseline: str | None = None
    warm_up: float = Field(default=0.0, ge=0, lt=1)
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    by: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()

    @field_validator("by")
    @classmethod
    def _check_by(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(check_label, names)))


class Config(ScenarioSettings):
    """`parameters` go by scheduler name. Each table of `mix` overrides the scenario's settings."""

    version: int = Field(default=VERSION, ge=1)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    parameters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    training: dict[str, Any] = Field(default_factory=dict)
    mix: tuple[dict[str, Any], ...] = ()
    random_mix: int = Field(default=0, ge=0, le=10_000)  # more scenarios, as `challenge` draws them
    everyday_mix: int = Field(default=0, ge=0, le=10_000)  # and of a few recurring jobs or graphs

    @field_validator("training")
    @classmethod
    def _check_recipe(cls, training: dict[str, Any]) -> dict[str, Any]:
        training.pop("own_job_first", None)  # stored by earlier releases; offers have one order now
        if training:  # kept as a table, so that a preset can still tell what was set
            agents.Recipe(**training)
        return training

    def document(self) -> dict[str, Any]:
        """Return the settings that were given, as a config file would hold them."""
        given = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        return {"version": VERSION, "seed": self.seed, **given}
