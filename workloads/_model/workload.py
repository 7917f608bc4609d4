"""A named collection of jobs, with what its source says about the cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import fsum
from typing import Any

import numpy as np

from workloads._model.dependent_arrivals import keeping
from workloads._model.durations import check_seconds
from workloads._model.jobs import STAGE_DEADLINE, Job
from workloads._model.network import RecordedNetwork
from workloads.io.errors import InputError, described
from workloads.recorded import RecordedApplication, RecordedCluster, RecordedLimit


@dataclass(frozen=True)
class Workload:
    """Jobs with distinct names.

    `executors` and `move_delay_s` are the defaults for simulating them. `skipped` counts the jobs
    that the reader left out, by reason. `notes` say how the source was interpreted, and
    `warnings` what was repaired or ignored in it. `applications` say how the jobs of a
    log ran. A `network` has the source's own machines and links, which are the default cluster.
    `limits` and `reaction_s` are defaults for the cluster's settings of those names.
    """

    jobs: Sequence[Job] = field(repr=False)
    name: str = "workload"
    format: str = "python"
    executors: int = 50
    move_delay_s: float = 0.0
    recorded_cluster: RecordedCluster | None = None
    skipped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    applications: tuple[RecordedApplication, ...] = field(default=(), repr=False)
    network: RecordedNetwork | None = field(default=None, repr=False)
    limits: tuple[RecordedLimit, ...] = field(default=(), repr=False)
    reaction_s: float = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "jobs", tuple(self.jobs))
        if strangers := [job for job in self.jobs if not isinstance(job, Job)]:
            raise InputError(f"jobs: each must be a Job, not {described(strangers[0])}")
        if not self.jobs:
            reasons = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items())
            left_out = f" (left out: {reasons})" if reasons else ""
            raise InputError(f"{self.name}: holds no job that can be simulated{left_out}")
        name, count = Counter(job.name for job in self.jobs).most_common(1)[0]
        if count > 1:
            raise InputError(f"{self.name}: {count} jobs are called {name!r}")
        if self.executors < 1:
            raise InputError(f"{self.name}: needs at least 1 executor, not {self.executors}")
        check_seconds(f"{self.name}: the move delay", self.move_delay_s)
        check_seconds(f"{self.name}: the time to react", self.reaction_s)

    @cached_property
    def mean_work_s(self) -> float:
        return sum(job.work_s for job in self.jobs) / len(self.jobs)

    @cached_property
    def has_stage_deadlines(self) -> bool:
        return any(key.startswith(STAGE_DEADLINE) for job in self.jobs for key in job.attributes)

    @property
    def has_arrivals(self) -> bool:
        return all(job.arrival_s is not None for job in self.jobs)

    def summary(self) -> dict[str, Any]:
        """Totals over all jobs, except `critical_path_s`, which is that of the longest job."""
        return {
            "format": self.format,
            "jobs": len(self.jobs),
            "stages": sum(len(job.stages) for job in self.jobs),
            "tasks": sum(job.tasks for job in self.jobs),
            "edges": sum(job.edges for job in self.jobs),
            "work_s": fsum(job.work_s for job in self.jobs),
            "critical_path_s": max(job.critical_path_s for job in self.jobs),
            "skipped": dict(self.skipped),
        }

    def split(self, test_fraction: float, seed: int = 0) -> tuple[Workload, Workload]:
        """Deal the jobs at random into a training and a test workload."""
        count = len(self.jobs)
        if not 0 < test_fraction < 1:
            raise InputError(f"the test fraction must be between 0 and 1, not {test_fraction}")
        if count < 2:
            raise InputError(f"{self.name}: a single job cannot be split into training and test")
        tested = min(max(round(count * test_fraction), 1), count - 1)
        ranks = np.random.default_rng(seed).permutation(count)
        test = {job.name for job, rank in zip(self.jobs, ranks, strict=True) if rank < tested}
        train = {job.name for job in self.jobs} - test
        return (
            replace(self, jobs=keeping(self.jobs, train)),
            replace(self, jobs=keeping(self.jobs, test)),
        )

    def with_random_memory(self, seed: int = 0) -> Workload:
        """Give every stage a memory request drawn uniformly from (0, 1]."""
        rng = np.random.default_rng(seed)
        return self._with_memory([1 - rng.random(len(job.stages)) for job in self.jobs])

    def with_scaled_memory(self) -> Workload:
        """Scale the memory requests so that the largest is 1."""
        requests = [np.array([stage.memory for stage in job.stages]) for job in self.jobs]
        largest = max(request.max() for request in requests)
        if largest == 0:
            raise InputError(f"{self.name}: has no memory requests to scale")
        return self._with_memory([request / largest for request in requests])

    def _with_memory(self, requests: Sequence[np.ndarray]) -> Workload:
        jobs = []
        for job, memories in zip(self.jobs, requests, strict=True):
            pairs = zip(job.stages, memories.tolist(), strict=True)
            jobs.append(replace(job, stages=[replace(s, memory=memory) for s, memory in pairs]))
        return replace(self, jobs=jobs)
