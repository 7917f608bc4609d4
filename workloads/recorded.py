"""What a log says about the clusters and applications that its jobs ran on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from itertools import pairwise
from math import fsum, inf
from typing import Literal

from workloads._model.durations import check_seconds
from workloads.io.errors import InputError, located
from workloads.limits import MAX_ARRIVAL_S, MAX_CAPACITY

Timeline = Sequence[tuple[float, int]]


@dataclass(frozen=True)
class RecordedCluster:
    """The cluster that a log was recorded on. One simulated executor is one of its task `slots`."""

    executors: int
    cores_per_executor: int
    slots: int

    def __post_init__(self) -> None:
        if min(self.executors, self.slots) < 1 or self.cores_per_executor < 0:
            raise InputError(f"a recorded cluster needs at least 1 executor and 1 slot: {self}")


@dataclass(frozen=True)
class RecordedLimit:
    """A limit that the source's tasks or jobs ran under, as `sched_sim.Limit` describes it."""

    name: str
    capacity: int
    per_job: bool = False

    def __post_init__(self) -> None:
        if not self.name or not 1 <= self.capacity <= MAX_CAPACITY:
            raise InputError(f"a limit needs a name and a capacity from 1: {self}")


@dataclass(frozen=True)
class DynamicAllocation:
    """Spark's settings, with its defaults. Sizes count Spark executors; no `maximum` is no limit.

    `start_up_s` is no setting. It is the median wait for an executor that the log shows.
    `initial` is raised to `minimum`, and no `sustained_backlog_timeout_s` means the same as
    `backlog_timeout_s`. `shuffle_tracking` is whether it took effect, which it does not beside a
    shuffle service. With no `cached_idle_timeout_s` or `shuffle_timeout_s`, such executors stay.
    """

    minimum: int = 0
    maximum: int | None = None
    idle_timeout_s: float = 60.0
    backlog_timeout_s: float = 1.0
    start_up_s: float = 0.0
    initial: int = 0
    sustained_backlog_timeout_s: float | None = None
    allocation_ratio: float = 1.0
    cached_idle_timeout_s: float | None = None
    shuffle_tracking: bool = False
    shuffle_timeout_s: float | None = None

    def __post_init__(self) -> None:
        if self.minimum < 0 or (self.maximum is not None and self.maximum < max(self.minimum, 1)):
            raise InputError(f"cannot allocate from {self.minimum} to {self.maximum} executors")
        if not 0 < self.allocation_ratio <= 1:
            raise InputError(f"allocation_ratio must be in (0, 1], not {self.allocation_ratio}")
        for name, value in asdict(self).items():
            if name.endswith("_s") and value is not None:
                check_seconds(name, value)
        object.__setattr__(self, "initial", max(self.initial, self.minimum))


@dataclass(frozen=True)
class TaskFigures:
    """What a task took and read, from files and shuffles, and what it spilled to disk."""

    seconds: float = 0.0
    deserialising_s: float = 0.0
    collecting_garbage_s: float = 0.0
    awaiting_shuffles_s: float = 0.0
    records: float = 0.0
    input_bytes: float = 0.0
    spilled_bytes: float = 0.0

    def __post_init__(self) -> None:
        if not all(0 <= value < inf for value in astuple(self)):
            raise InputError(f"a task's figures must be 0 or more: {self}")


@dataclass(frozen=True)
class RecordedStage:
    """The evidence on why a stage took its time. `usual` has the median of each figure.

    `retries_s` and `locality_s` are parts of its `delay_s`. `failure` is the commonest kind, and
    never the text of a message. `copies` are speculative attempts.
    """

    slowest: TaskFigures
    usual: TaskFigures
    total: TaskFigures
    is_slowest_on_a_new_executor: bool = False
    reads_a_shuffle: bool = False
    attempts: int = 1
    failed_tasks: int = 0
    failure: str = ""
    copies: int = 0
    retries_s: float = 0.0
    locality_s: float = 0.0


@dataclass(frozen=True)
class LostExecutor:
    """`reason` is one of a few fixed phrases, or empty."""

    recorded_at_s: float  # Unix time
    reason: str = ""


@dataclass(frozen=True)
class RecordedApplication:
    """How the jobs ran whose attribute `application` is `name`.

    `cluster` is its peak, or None if the log names no executors. `timeline` has (seconds on the
    clock of the arrivals, task slots from then on), from its first arrival to its last end.
    Without a cluster, those are the most tasks that ran at once. `task_s` sums all its task
    attempts, even those that failed or belong to jobs left out.

    If resource profiles had executors of their own, `class_timelines` splits the timeline by the
    stages' `runs_on`. `deployed` names the scheduler that our plug-in ran in place of Spark's.

    `stages` go by Spark's ids. `failed_jobs_s` is the time of the failed jobs between the others.
    `memory_mb` has an executor's memory, by the name of each setting.
    """

    name: str
    cluster: RecordedCluster | None = None
    timeline: Timeline = field(default=(), repr=False)
    cores_per_slot: float = 1.0
    scheduling_mode: Literal["fifo", "fair"] = "fifo"
    adaptive: bool = False
    dynamic_allocation: DynamicAllocation | None = None
    task_s: float = 0.0
    default_pool_mode: Literal["fifo", "fair"] = "fifo"
    class_timelines: Mapping[str, Timeline] = field(default_factory=dict, repr=False, hash=False)
    deployed: str = ""
    stages: Mapping[int, RecordedStage] = field(default_factory=dict, repr=False, hash=False)
    lost_executors: tuple[LostExecutor, ...] = field(default=(), repr=False)
    failed_jobs_s: float = 0.0
    memory_mb: Mapping[str, int] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        with located(f"application {self.name!r}"):
            object.__setattr__(self, "timeline", _checked(self.timeline))
            by_class = {name: _checked(steps) for name, steps in self.class_timelines.items()}
            object.__setattr__(self, "class_timelines", by_class)
            if not (0 < self.cores_per_slot < inf and 0 <= self.task_s < inf):
                raise InputError("cores_per_slot must be above 0, and task_s 0 or more")

    def slot_s(self, until_s: float) -> float:
        """The slot time that the timeline holds up to then."""
        steps = pairwise([*self.timeline, (until_s, 0)])
        return fsum(slots * max(min(end, until_s) - start, 0) for (start, slots), (end, _) in steps)


def _checked(timeline: Timeline) -> Timeline:
    times = [0.0, *(at_s for at_s, _ in timeline), MAX_ARRIVAL_S]
    if not all(earlier <= later for earlier, later in pairwise(times)):
        raise InputError(f"the timeline's times must rise from 0 to {MAX_ARRIVAL_S:.0e} s")
    if any(slots < 0 for _, slots in timeline):
        raise InputError("the timeline's slots must be 0 or more")
    return tuple((at_s, slots) for at_s, slots in timeline)


def joint_peak(spans: Sequence[tuple[float, float, RecordedCluster]]) -> RecordedCluster:
    """The most slots held at once by applications that each hold a cluster from start to end."""
    changes = [(start, False, index) for index, (start, _, _) in enumerate(spans)]
    changes += [(max(start, end), True, index) for index, (start, end, _) in enumerate(spans)]
    sizes: Counter[int] = Counter()
    slots = 0
    peak = spans[0][2]
    for _, ends, index in sorted(changes):
        cluster, sign = spans[index][2], -1 if ends else 1
        slots += sign * cluster.slots
        sizes[cluster.cores_per_executor] += sign * cluster.executors
        if slots > peak.slots:
            peak = RecordedCluster(sizes.total(), sizes.most_common(1)[0][0], slots)
    return peak
