"""A clock of ideal fair sharing, as in Cluster Fair Queueing (Chen et al., INFOCOM 2017).

Imagine that the cluster were split equally among the jobs, and that each could use all of its part.
The virtual time is the work that a job which is always present would have got by now. So a job
would end when that has grown by the job's work since its arrival, whatever arrives later.
"""

from sched_sim._core.event_queue.heap import drop_first, push
from sched_sim._core.rows import JobRow
from sched_sim._core.state import NEVER, State
from sched_sim.jit.kernels import inlined, kernel


@kernel
def virtual_time(s: State) -> float:
    meta = s.meta
    capacity = max(meta.executors, 1) * s.rules.mean_speed
    while meta.sharing_jobs:
        rate, next_end = capacity / meta.sharing_jobs, s.virtual_ends[0].time
        ends_at = meta.virtual_time_at + (next_end - meta.virtual_time) / rate
        if ends_at > meta.now:
            return meta.virtual_time + (meta.now - meta.virtual_time_at) * rate
        meta.virtual_time, meta.virtual_time_at = next_end, ends_at
        drop_first(s.virtual_ends, meta.sharing_jobs)
        meta.sharing_jobs -= 1
    return meta.virtual_time


@inlined
def settle_virtual_time(s: State) -> None:
    """Call this before its rate changes."""
    s.meta.virtual_time = virtual_time(s)
    s.meta.virtual_time_at = s.meta.now


@inlined
def start_sharing(s: State, job: JobRow) -> None:
    settle_virtual_time(s)
    job.virtual_end = int(min(s.meta.virtual_time + job.work, NEVER / 2))
    push(s.virtual_ends, s.meta.sharing_jobs, job.number, job.virtual_end)
    s.meta.sharing_jobs += 1
