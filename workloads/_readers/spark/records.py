"""What is kept of the stages, Spark jobs and queries of a log.

A `position` counts events. It orders them exactly, which times in milliseconds do not.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import median_low

from msgspec import Raw

from workloads._readers.spark.evidence import Evidence
from workloads._readers.spark.queries.fingerprints import StageFingerprints
from workloads._readers.spark.queries.launches import Launches

MAX_STAGES_PER_QUERY = 20_000
DSTREAM = "dstream"


@dataclass(slots=True, eq=False)
class StageRun:
    """A stage that Spark submitted, over all its attempts."""

    id: int
    submitted: int
    name: str = ""
    expected_tasks: int = 0
    final_rdd: int | None = None
    parents: dict[int, int | None] | None = None  # id: final RDD; None if the log does not say
    completed: int | None = None
    submitted_ms: int = 0
    launches: Launches = field(default_factory=Launches)
    evidence: Evidence = field(default_factory=Evidence)
    attempts_ms: int = 0  # of all attempts of its tasks, whatever their outcome
    failed: bool = False
    writes_shuffle: bool = True
    profile: int = 0
    is_barrier: bool = False
    fingerprint: str = ""
    completed_ms: int = 0
    shuffle_bytes: int = 0  # that its successes wrote
    unended: dict[int, int] = field(default_factory=dict)  # the launch of each such task, by id
    accumulators: Sequence[int] = ()
    # Five numbers for each success: attempt, index, partition, launch time and finish time.
    successes: "array[int]" = field(default_factory=lambda: array("q"))

    @property
    def ended(self) -> int:
        return self.submitted if self.completed is None else self.completed

    @property
    def has_tasks(self) -> bool:
        return bool(self.successes or self.lost_task_times([]))

    @property
    def is_whole(self) -> bool:
        """Whether it succeeded, even if the event that says so was dropped."""
        if self.completed is not None:
            return True
        return not self.failed and 0 < self.expected_tasks <= len(self.task_times())

    def lost_task_times(self, logged: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        """Guess the tasks whose start was logged but not their end, from the others."""
        usual_ms = median_low(finish - launch for launch, finish in logged) if logged else inf
        launches = sorted(self.unended.values())[: max(self.expected_tasks - len(logged), 0)]
        ends = [(at, min(at + usual_ms, self.completed_ms or inf)) for at in launches]
        return [(at, int(end)) for at, end in ends if 0 < at <= end < inf]

    def task_times(self) -> list[tuple[int, int]]:
        """Launch and finish of each task's first success, in the order of launch."""
        first: dict[tuple[int, int], tuple[int, int]] = {}
        columns = [self.successes[offset::5] for offset in range(5)]
        for attempt, index, partition, launch, finish in zip(*columns, strict=True):
            key = (-1, partition) if partition >= 0 else (attempt, index)
            first.setdefault(key, (launch, finish))
        keys = list(first)
        if self.expected_tasks and len({attempt for attempt, _ in keys}) > 1:
            # Without partition ids, each attempt numbers its tasks anew: later ones fill the gaps.
            keys = sorted(keys, key=lambda key: key[0])[: self.expected_tasks]
        return sorted((first[key] for key in keys), key=lambda times: times[0])


@dataclass(slots=True, eq=False)
class SparkJob:
    """What Spark calls a job. `stages` are those it waited for, which leaves out skipped ones."""

    position: int
    submitted_ms: int
    pool: str
    description: str
    listed: Sequence[int] = ()
    last_stage: int | None = None
    stages: dict[int, StageRun] = field(default_factory=dict)
    ended_ms: int = 0
    succeeded: bool | None = None
    cancelled: bool = False


@dataclass(slots=True, eq=False)
class Query:
    """A SQL execution or a Spark job outside any: one job of the workload."""

    key: str
    jobs: list[SparkJob] = field(default_factory=list)
    description: str = ""
    root: str = ""  # the key of the outermost execution around it, or its own, if the log says
    is_nested: bool = False  # or it goes on after nested ones
    started_ms: int = 0
    ended_ms: int = 0
    running: bool = False
    error: bool | None = None
    stream: str = ""  # the streaming query that it is a part of, and its batch
    batch: int = 0
    fingerprint: str = ""
    stage_fingerprints: StageFingerprints = field(default_factory=StageFingerprints)
    plan: Raw | None = None
    plan_stages: Sequence[int] = ()  # the stage behind each bit of `below`
    below: dict[int, int] = field(default_factory=dict)
