"""The workload of a run whose jobs are all submitted by SimPy processes."""

from collections.abc import Sequence
from dataclasses import dataclass

from workloads._model.jobs import Job
from workloads._model.workload import Workload


@dataclass(frozen=True)
class NoJobs(Workload):
    jobs: Sequence[Job] = ()
    name: str = "submitted jobs"

    def __post_init__(self) -> None:
        """Any other workload without jobs is a mistake, and is refused."""
