"""The parts of the API's answers that are read. No other field is even decoded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec

from workloads.io.errors import InputError
from workloads.io.json import parse_json, validated

Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Instance(msgspec.Struct, gc=False):
    """One try of a task instance."""

    dag_id: str
    dag_run_id: str
    task_id: str
    map_index: int = -1
    try_number: int = 1
    state: str | None = None
    pool: str | None = None
    pool_slots: int = 1
    priority_weight: int | None = None
    scheduled_when: Moment | None = None  # from 3.0 on
    queued_when: Moment | None = None
    start_date: Moment | None = None
    end_date: Moment | None = None
    logical_date: Moment | None = None
    execution_date: Moment | None = None  # its name up to 2.x

    @property
    def key(self) -> tuple[str, str, str, int, int]:
        return self.dag_id, self.dag_run_id, self.task_id, self.map_index, self.try_number


class Interval(msgspec.Struct):
    days: float = 0
    seconds: float = 0


class Task(msgspec.Struct):
    task_id: str
    downstream_task_ids: list[str] | None = None
    trigger_rule: str | None = None
    priority_weight: float | None = None
    retry_delay: Interval | None = None

    @property
    def key(self) -> str:
        return self.task_id


class Run(msgspec.Struct, gc=False):
    dag_id: str
    dag_run_id: str
    state: str | None = None
    queued_at: Moment | None = None  # from 3.0 on
    start_date: Moment | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.dag_id, self.dag_run_id


class Dag(msgspec.Struct):
    dag_id: str
    max_active_tasks: int | None = None
    max_active_runs: int | None = None

    @property
    def key(self) -> str:
        return self.dag_id


class Pool(msgspec.Struct):
    name: str
    slots: int
    include_deferred: bool = False

    @property
    def key(self) -> str:
        return self.name


class Page(NamedTuple):
    kind: str
    keys: frozenset[object]
    total: int


class Answer(msgspec.Struct):
    task_instances: list[Instance] | None = None
    tasks: list[Task] | None = None
    dag_runs: list[Run] | None = None
    dags: list[Dag] | None = None
    pools: list[Pool] | None = None
    total_entries: int | None = None
    # The answer about a single DAG or pool:
    dag_id: str | None = None
    max_active_tasks: int | None = None
    max_active_runs: int | None = None
    name: str | None = None
    slots: int | None = None
    include_deferred: bool = False

    def __post_init__(self) -> None:
        if self.dag_id and self.max_active_tasks is not None:
            self.dags = [Dag(self.dag_id, self.max_active_tasks, self.max_active_runs)]
        if self.name and self.slots is not None:
            self.pools = [Pool(self.name, self.slots, self.include_deferred)]

    def page(self) -> Page | None:
        """What it lists, or None if that is nothing of ours."""
        for kind in ("task_instances", "tasks", "dag_runs", "dags", "pools"):
            if (entries := getattr(self, kind)) is not None:
                keys = frozenset(entry.key for entry in entries)
                return Page(kind, keys, self.total_entries or len(keys))
        return None


def parse_answer(text: str) -> Answer:
    try:
        return msgspec.json.decode(text, type=Answer, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        validated(Answer, parse_json(text))  # slower, but says where the fault is
        raise InputError(f"is no answer of Airflow's API: {error}") from None


@dataclass
class History:
    """All that was read. `graphs` has the tasks of each DAG as it is today."""

    instances: dict[tuple[str, str, str, int, int], Instance] = field(default_factory=dict)
    runs: dict[tuple[str, str], Run] = field(default_factory=dict)
    dags: dict[str, Dag] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    graphs: dict[str, list[Task]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, answers: Iterable[Answer]) -> None:
        """Of what was read twice, the later state counts."""
        for answer in answers:
            for instance in answer.task_instances or ():
                known = self.instances.get(instance.key)
                if known is None or known.end_date is None:
                    self.instances[instance.key] = instance
            for run in answer.dag_runs or ():
                if run.key not in self.runs or has_ended(run):
                    self.runs[run.key] = run
            self.dags |= {dag.key: dag for dag in answer.dags or ()}
            self.pools |= {pool.key: pool for pool in answer.pools or ()}


def has_ended(run: Run) -> bool:
    return run.state in ("success", "failed")
