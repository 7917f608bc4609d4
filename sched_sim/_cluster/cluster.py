"""What a cluster consists of, and what can go wrong in it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from statistics import median
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sched_sim._cluster.network import FASTEST, Link, Network, check_links, link_matrices
from sched_sim._cluster.signal import Signal
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.state import MAX_CLASSES
from sched_sim.settings import Settings
from workloads import InputError, Job, RecordedLimit, RecordedNetwork, Workload
from workloads.limits import MAX_CAPACITY, MAX_SECONDS

MAX_EXECUTORS = 1_000_000


class ExecutorClass(Settings):
    """Executors of one size. A missing `cpu` or `memory` fits any request."""

    count: int = Field(ge=0, le=MAX_EXECUTORS)
    cpu: float | None = Field(default=None, gt=0)
    memory: float | None = Field(default=None, gt=0)
    speed: float = Field(default=1.0, ge=1e-6, le=1e9)
    name: str = ""
    slots_per_machine: int = Field(default=1, ge=1, le=MAX_EXECUTORS)  # matters with a network


class Failures(Settings):
    """Each executor fails and is repaired after exponential times. Its task runs again."""

    mean_time_to_failure_s: float = Field(ge=0.001, le=MAX_SECONDS)
    mean_repair_s: float = Field(ge=0, le=MAX_SECONDS)


class CapacityChange(Settings):
    """From `at_s` on, the class has this many executors. Those that leave end their task first."""

    at_s: float = Field(ge=0, le=MAX_SECONDS)
    executors: int = Field(ge=0, le=MAX_EXECUTORS)
    executor_class: int = Field(default=0, ge=0)


class Stragglers(Settings):
    """With this `chance`, a task takes `factor` times as long."""

    chance: float = Field(ge=0, le=1)
    factor: float = Field(ge=1, le=1000)


class Estimates(Settings):
    """What schedulers know of durations.

    With `noise`, each stage's estimate is off by a log-normal factor of that sigma. If `hidden`,
    every task is estimated at `assumed_task_s`. A stage from a log is estimated from earlier runs
    of its query, or else from the tasks that have ended; with `hindsight`, from its own run.
    """

    noise: float = Field(default=0.0, ge=0, le=4)
    hidden: bool = False
    hindsight: bool = False
    assumed_task_s: float = Field(default=1.0, ge=1e-6, le=MAX_SECONDS)


class Pool(Settings):
    """A pool of Spark's FAIR scheduler, for the jobs whose attribute `pool` is `name`.

    `min_share` and `cap` count task slots. `mode` orders the jobs inside the pool.
    """

    name: str = Field(min_length=1)
    weight: float = Field(default=1.0, gt=0, le=1e9)
    min_share: int = Field(default=0, ge=0, le=MAX_EXECUTORS)
    cap: int | None = Field(default=None, ge=1, le=MAX_EXECUTORS)
    mode: Literal["fifo", "fair"] = "fifo"


def pool_of(job: Job) -> str:
    return str(job.attributes.get("pool", "")) or "default"


class Limit(Settings):
    """The running tasks hold at most `capacity` of it: see a stage's `holds`.

    With `per_job`, each job has that much for itself; None leaves this as the workload has it.
    Apart from the tasks, at most `capacity` of the jobs whose `limit` it is run at once.
    """

    name: str = Field(min_length=1)
    capacity: int = Field(ge=1, le=MAX_CAPACITY)
    per_job: bool | None = None


class Autoscaler(Settings):
    """Spark's dynamic allocation. Sizes count task slots, which come and go `step` at a time.

    With `shuffle_tracking`, a machine stays while a job that wrote shuffle data on it runs, and
    then until it has been idle for `shuffle_timeout_s` too, or for good if that is None.
    """

    minimum: int = Field(default=0, ge=0, le=MAX_EXECUTORS)
    maximum: int = Field(ge=1, le=MAX_EXECUTORS)
    step: int = Field(default=1, ge=1, le=MAX_EXECUTORS)
    start_up_s: float = Field(default=0.0, ge=0, le=MAX_SECONDS)
    idle_timeout_s: float = Field(default=60.0, ge=0, le=MAX_SECONDS)
    backlog_timeout_s: float = Field(default=1.0, ge=0.01, le=MAX_SECONDS)
    sustained_backlog_timeout_s: float | None = Field(default=None, ge=0.01, le=MAX_SECONDS)
    allocation_ratio: float = Field(default=1.0, gt=0, le=1)
    shuffle_tracking: bool = False
    shuffle_timeout_s: float | None = Field(default=None, ge=0, le=MAX_SECONDS)

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.minimum > self.maximum:
            raise InputError(f"the minimum {self.minimum} is above the maximum {self.maximum}")
        _check_size(self, "the minimum", self.minimum)
        _check_size(self, "the maximum", self.maximum)
        return self


def _check_size(scaler: Autoscaler, what: str, slots: int) -> None:
    if not scaler.minimum <= slots <= scaler.maximum:
        raise InputError(f"{what} must be from {scaler.minimum} to {scaler.maximum}, not {slots}")
    if slots % scaler.step:
        raise InputError(f"{what} must be a multiple of the step {scaler.step}, not {slots}")


class Cluster(Settings):
    """An executor is one task slot. `executors` and `move_delay_s` default to the workload's.

    With both `classes` and `executors`, the classes' counts are scaled to that total. With an
    `autoscaler`, `executors` is the size at the start. `pools` switch `reclaim` on. Without a
    `network`, data takes no time. A workload that states machines and links supplies both.

    `limits` are laid over the workload's. The scheduler gets its offers `reaction_s` after the
    first of them is due, as a scheduler that polls does; this too defaults to the workload's.
    """

    executors: int | None = Field(default=None, ge=1, le=MAX_EXECUTORS)
    move_delay_s: float | None = Field(default=None, ge=0, le=MAX_SECONDS)
    classes: tuple[ExecutorClass, ...] = Field(default=(), max_length=MAX_CLASSES)
    reclaim: bool = False
    failures: Failures | None = None
    capacity: tuple[CapacityChange, ...] = ()
    stragglers: Stragglers | None = None
    estimates: Estimates = Field(default_factory=Estimates)
    farther_level: bool = False
    pools: tuple[Pool, ...] = ()
    autoscaler: Autoscaler | None = None
    network: Network | None = None
    signal: Signal | None = None
    price_per_core_hour: float | None = Field(default=None, ge=0, le=1e9)
    cores_per_slot: float | None = Field(default=None, gt=0, le=1e6)
    limits: tuple[Limit, ...] = ()
    reaction_s: float | None = Field(default=None, ge=0, le=MAX_SECONDS)

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if self.classes and not any(kind.count for kind in self.classes):
            raise InputError("classes: all counts are 0, so there are no executors")
        for change in self.capacity:
            if change.executor_class >= max(len(self.classes), 1):
                raise InputError(f"capacity: there is no executor class {change.executor_class}")
        for key, named in (("pools", self.pools), ("limits", self.limits)):
            for name, count in Counter(each.name for each in named).items():
                if count > 1:
                    raise InputError(f"{key}: {count} are called {name!r}")
        return self

    @model_validator(mode="after")
    def _check_autoscaler(self) -> Self:
        if self.autoscaler and (len(self.classes) > 1 or self.capacity):
            raise InputError("an autoscaler needs one class of executors, and no `capacity`")
        if self.autoscaler and (start := self.executors or sum(c.count for c in self.classes)):
            _check_size(self.autoscaler, "with an autoscaler, the executors at the start", start)
        return self

    def resolved(self, workload: Workload) -> Self:
        """Fill in the defaults, so that `executors`, `move_delay_s` and `classes` are all set."""
        scaler = self.autoscaler
        usual = max(scaler.minimum, scaler.step) if scaler else workload.executors
        classes, network = self.classes or (ExecutorClass(count=usual),), self.network
        if workload.network and not self.classes and not scaler:
            classes, network = _recorded_machines(workload.network, network or Network())
        counts = np.array([kind.count for kind in classes])
        total = self.executors or int(counts.sum())
        scaled = np.diff(np.rint(np.cumsum([0, *counts]) * total / counts.sum())).astype(int)
        pairs = zip(classes, scaled.tolist(), strict=True)
        delay = workload.move_delay_s if self.move_delay_s is None else self.move_delay_s
        classes = tuple(kind.model_copy(update={"count": count}) for kind, count in pairs)
        largest = max(workload.applications, key=lambda each: each.task_s, default=None)
        update = {
            "executors": total,
            "move_delay_s": delay,
            "classes": classes,
            "cores_per_slot": self.cores_per_slot or (largest.cores_per_slot if largest else 1.0),
            "reclaim": self.reclaim or bool(self.pools),
            "network": network,
        }
        if workload.limits:
            update["limits"] = _laid_over(workload.limits, self.limits)
        if workload.reaction_s and self.reaction_s is None:
            update["reaction_s"] = workload.reaction_s
        resolved = self.model_copy(update=update)
        if network:
            machines = machine_counts(resolved, peak_counts(resolved))
            check_links(network, [kind.name for kind in classes], machines)
        return resolved

    @property
    def total_speed(self) -> float:
        """Nominal work per second of a resolved cluster, before any change of capacity.

        An autoscaled cluster counts at its maximum.
        """
        if self.autoscaler:
            return self.autoscaler.maximum * self.classes[0].speed
        return sum(kind.count * kind.speed for kind in self.classes)


def _laid_over(recorded: Iterable[RecordedLimit], given: Iterable[Limit]) -> tuple[Limit, ...]:
    limits = {each.name: Limit(**asdict(each)) for each in recorded}
    for limit in given:
        usual = limits.get(limit.name, limit)
        limits[limit.name] = usual.model_copy(update=limit.model_dump(exclude_none=True))
    return tuple(limits.values())


def _recorded_machines(
    recorded: RecordedNetwork, network: Network
) -> tuple[tuple[ExecutorClass, ...], Network]:
    """A class for each machine of a workload, and its links unless `network` has its own."""
    if len(recorded.speeds) > MAX_CLASSES:
        raise InputError(
            f"the workload has {len(recorded.speeds)} machines; the most is {MAX_CLASSES}"
        )
    classes = tuple(
        ExecutorClass(count=1, name=name, speed=speed) for name, speed in recorded.speeds.items()
    )
    if network.bandwidth or network.links:
        return classes, network
    links = tuple(
        Link(between=pair, bandwidth=min(rate, FASTEST))
        for pair, rate in recorded.bandwidths.items()
    )
    # For copies of one machine, which only more executors than the workload's own bring about.
    usual = median([link.bandwidth for link in links] or [FASTEST])
    return classes, network.model_copy(update={"links": links, "bandwidth": usual})


def class_sizes(cluster: Cluster) -> np.ndarray:
    """Return a row of (cpu, memory) for each class."""
    return np.array([(kind.cpu or np.inf, kind.memory or np.inf) for kind in cluster.classes])


def machine_counts(cluster: Cluster, executors: list[int]) -> list[int]:
    """How many machines of each class hold that many executors."""
    pairs = zip(cluster.classes, executors, strict=True)
    return [-(-count // kind.slots_per_machine) for kind, count in pairs]


def mean_link(cluster: Cluster) -> tuple[float, float]:
    """Microseconds of latency and for each byte, averaged over all pairs of different executors."""
    if not cluster.network:
        return 0.0, 0.0
    bandwidths, latencies_s = link_matrices(cluster.network, [k.name for k in cluster.classes])
    counts = np.array(peak_counts(cluster))
    slots = np.array([kind.slots_per_machine for kind in cluster.classes])
    on_one_machine = counts // slots * slots**2 + (counts % slots) ** 2  # whose transfers are free
    pairs = np.outer(counts, counts) - np.diag(on_one_machine)
    weights = MICROSECONDS * (pairs / max(counts.sum() * (counts.sum() - 1), 1))
    return float(np.sum(weights * latencies_s)), float(np.nansum(weights / bandwidths))


def final_counts(cluster: Cluster) -> list[int]:
    counts = [kind.count for kind in cluster.classes]
    for change in sorted(cluster.capacity, key=lambda change: change.at_s):
        counts[change.executor_class] = change.executors
    return counts


def peak_counts(cluster: Cluster) -> list[int]:
    if cluster.autoscaler:
        return [cluster.autoscaler.maximum]
    counts = [kind.count for kind in cluster.classes]
    for change in cluster.capacity:
        counts[change.executor_class] = max(counts[change.executor_class], change.executors)
    return counts
