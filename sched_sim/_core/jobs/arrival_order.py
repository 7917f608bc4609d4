"""Finding the earliest open job with few executors, without a look at every job.

`State.arrival_order` is a binary tree with a leaf per arrival. A node holds the most room of the
open jobs below it, where room is NO_LIMIT less the executors. Changed jobs are only noted, so
schedulers that never ask pay next to nothing.
"""

from sched_sim._core.rows import JobRow
from sched_sim._core.state import NO_LIMIT, NONE, State
from sched_sim._jit.kernels import inlined, kernel


@inlined
def note_change(s: State, job_slot: int) -> None:
    """Call this when a job's executors, idle executors or open stages may have changed."""
    job, meta = s.jobs[job_slot], s.meta
    if not job.has_changed:
        job.has_changed = True
        s.job_lists[meta.changed_jobs].changed = job_slot
        meta.changed_jobs += 1


@inlined
def _leaf(s: State, job: JobRow) -> int:
    return int(len(s.arrival_order) // 2 + job.rank)


@inlined
def _set_leaf(s: State, node: int, job_slot: int, room: int) -> None:
    s.arrival_order[node].job = job_slot
    while node and s.arrival_order[node].room != room:
        s.arrival_order[node].room = room
        room = max(room, s.arrival_order[node ^ 1].room)
        node >>= 1


@inlined
def forget_job(s: State, job: JobRow) -> None:
    _set_leaf(s, _leaf(s, job), NONE, 0)


@kernel
def catch_up(s: State) -> None:
    meta = s.meta
    for index in range(meta.changed_jobs):
        slot = s.job_lists[index].changed
        job = s.jobs[slot]
        job.has_changed = False
        is_open_and_idle = int(job.open_stages > 0 and job.idle > 0)
        meta.open_jobs_with_idle += is_open_and_idle - job.is_open_and_idle
        job.is_open_and_idle = is_open_and_idle
        if job.stages:  # the pool has none
            room = NO_LIMIT - job.executors - job.incoming if job.open_stages else 0
            _set_leaf(s, _leaf(s, job), slot, room)
    meta.changed_jobs = 0


@kernel
def earliest_open_job_below(s: State, executors: int) -> int:
    """Return the earliest open job that holds and awaits fewer than `executors`, or NONE."""
    catch_up(s)
    needed, node = NO_LIMIT - executors, 1
    if s.arrival_order[node].room <= needed:
        return NONE
    while node < len(s.arrival_order) // 2:
        node = 2 * node + (s.arrival_order[2 * node].room <= needed)
    return s.arrival_order[node].job
