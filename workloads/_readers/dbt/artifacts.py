"""The fields of dbt's `manifest.json` and `run_results.json` that the reader uses."""

from datetime import UTC, datetime

from msgspec import Struct, field


class Dependencies(Struct):
    nodes: list[str] = []


class Config(Struct):
    materialized: str | None = None
    concurrent_batches: bool | None = None


class Node(Struct):
    depends_on: Dependencies = field(default_factory=Dependencies)
    config: Config = field(default_factory=Config)
    tags: list[str] = []
    raw_code: str | None = None


class Metadata(Struct):
    project_name: str | None = None
    invocation_id: str | None = None
    dbt_version: str | None = None
    adapter_type: str | None = None


class Selector(Struct):
    default: bool | None = None


class Manifest(Struct):
    nodes: dict[str, Node]
    metadata: Metadata = field(default_factory=Metadata)
    unit_tests: dict[str, Node] = {}
    functions: dict[str, Node] = {}
    exposures: dict[str, Node] = {}
    saved_queries: dict[str, Node] = {}
    selectors: dict[str, Selector] | None = None


class Timing(Struct):
    started_at: datetime | None = None
    completed_at: datetime | None = None


class Batches(Struct):
    successful: list[object] = []
    failed: list[object] = []


class Result(Struct):
    unique_id: str
    status: str
    execution_time: float
    thread_id: str | None = None
    timing: list[Timing] = []
    batch_results: Batches | None = None

    @property
    def span_s(self) -> tuple[float, float] | None:
        """Its start and end in Unix time, if they are recorded."""
        moments = [at for step in self.timing for at in (step.started_at, step.completed_at) if at]
        seconds = [at.replace(tzinfo=at.tzinfo or UTC).timestamp() for at in moments]
        return (min(seconds), max(seconds)) if seconds else None


class Arguments(Struct):
    which: str = "run"
    invocation_command: str | None = None
    threads: int | None = None
    empty: bool | None = None
    select: object = None
    exclude: object = None
    selector: object = None
    resource_types: object = None
    exclude_resource_types: object = None


class Run(Struct):
    results: list[Result]
    args: Arguments = field(default_factory=Arguments)
    metadata: Metadata = field(default_factory=Metadata)
    elapsed_time: float | None = None
