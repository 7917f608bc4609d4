"""Going through the open jobs in the order of arrival, without a look at those of no use.

`State.arrival_order` is a binary tree with a leaf per arrival. A node sums up the open jobs below
it. Changed jobs are only noted, so schedulers that never ask pay next to nothing.
"""

from sched_sim._core.jobs.best_stages import open_classes
from sched_sim._core.rows import JobRow
from sched_sim._core.state import NO_LIMIT, NONE, State
from sched_sim.jit.kernels import inlined, kernel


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
    return len(s.arrival_order) // 2 + job.rank


@inlined
def _set_leaf(s: State, index: int, room: int, fits: int, runnable_fits: int) -> None:
    while index:
        node, sibling = s.arrival_order[index], s.arrival_order[index ^ 1]
        if node.room == room and node.fits == fits and node.runnable_fits == runnable_fits:
            return
        node.room, node.fits, node.runnable_fits = room, fits, runnable_fits
        room, fits = max(room, sibling.room), fits | sibling.fits
        runnable_fits |= sibling.runnable_fits
        index >>= 1


@inlined
def forget_job(s: State, job: JobRow) -> None:
    _set_leaf(s, _leaf(s, job), 0, 0, 0)


@kernel
def catch_up(s: State) -> None:
    """Bring the leaves of the jobs that have changed up to date."""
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
            fits, runnable_fits = open_classes(s, job)
            s.arrival_order[_leaf(s, job)].job = slot
            _set_leaf(s, _leaf(s, job), room, fits, runnable_fits)
    meta.changed_jobs = 0


@inlined
def wanted_classes(s: State) -> int:
    """A bit mask of the executor classes that fit some open stage."""
    catch_up(s)
    return s.arrival_order[1].fits


@kernel
def next_open_job(s: State, after: int, below: int, runnable_only: bool) -> int:
    """Return the earliest job later than the slot `after` that can use the offer, or NONE.

    It holds and awaits fewer than `below` executors. With NONE for `after`, any job may be first.
    """
    catch_up(s)
    leaves = len(s.arrival_order) // 2
    index = 1 if after == NONE else _leaf(s, s.jobs[after])
    is_done = after != NONE
    while True:
        node = s.arrival_order[index]
        fits = node.runnable_fits if runnable_only else node.fits
        if not is_done and fits & s.meta.offer_classes and node.room > NO_LIMIT - below:
            if index >= leaves:
                return node.job
            index *= 2
            continue
        while index & 1:
            index >>= 1
        if index == 0:
            return NONE
        index, is_done = index + 1, False
