"""A default cluster for jobs whose source records none."""

from collections.abc import Sequence
from math import ceil

from workloads._model.jobs import Job

_FEWEST, _MOST = 2, 30_000
_REPLAY_LOAD = 0.75


def default_executors(jobs: Sequence[Job]) -> int:
    """Return a size at which the jobs compete for executors, so that the scheduler matters."""
    if not jobs:
        return _FEWEST
    works_s = [job.work_s for job in jobs]
    arrivals = [job.arrival_s or 0.0 for job in jobs]
    busy_s = (max(arrivals) - min(arrivals)) * _REPLAY_LOAD
    # With its average parallelism a batch ends near its critical path in any order; it gets half.
    for job, work_s in zip(jobs, works_s, strict=True):
        if 2 * work_s > busy_s:  # the work bounds the critical path, which is slower to find
            busy_s = max(busy_s, 2 * job.critical_path_s)
    return ceil(min(max(sum(works_s) / busy_s, _FEWEST), _MOST)) if busy_s else _FEWEST
