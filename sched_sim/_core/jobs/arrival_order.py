"""Going through the open jobs in the order of arrival, without a look at those of no use.

`State.arrival_order` is a binary tree with a leaf per arrival. A node sums up the open jobs below
it. Changed jobs are only noted, so schedulers that never ask pay next to nothing.

A scheduler that looks for the job with the least key can leave each job's key in its leaf. Its
next search then passes over the waiting jobs that cannot win.
"""

import math
from enum import IntEnum

from sched_sim._core.jobs.best_stages import open_classes
from sched_sim._core.rows import JobRow
from sched_sim._core.state import NO_LIMIT, NONE, State
from sched_sim.jit.kernels import inlined, kernel


class JobKey(IntEnum):
    WORK = 0
    REMAINING_WORK = 1
    WEIGHTED_REMAINING_WORK = 2
    AGED_KNOWN_WORK = 3
    DEADLINE = 4
    VIRTUAL_END = 5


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
def _set_leaf(s: State, index: int, room: int, fits: int, runnable_fits: int, key: float) -> None:
    while index:
        node, sibling = s.arrival_order[index], s.arrival_order[index ^ 1]
        has_same_classes = node.fits == fits and node.runnable_fits == runnable_fits
        if has_same_classes and node.room == room and node.key == key:
            return
        node.room, node.fits, node.runnable_fits, node.key = room, fits, runnable_fits, key
        key = min(key, sibling.key) if sibling.fits else key
        room, fits = max(room, sibling.room), fits | sibling.fits
        runnable_fits |= sibling.runnable_fits
        index >>= 1


@inlined
def forget_job(s: State, job: JobRow) -> None:
    _set_leaf(s, _leaf(s, job), 0, 0, 0, math.inf)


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
            _set_leaf(s, _leaf(s, job), room, fits, runnable_fits, -math.inf if fits else math.inf)
    meta.changed_jobs = 0


@inlined
def wanted_classes(s: State) -> int:
    """A bit mask of the executor classes that fit some open stage."""
    catch_up(s)
    return s.arrival_order[1].fits


@inlined
def _next_job(s: State, after: int, below: int, key_below: float, runnable_only: bool) -> int:
    catch_up(s)
    leaves = len(s.arrival_order) // 2
    index = 1 if after == NONE else _leaf(s, s.jobs[after])
    is_done = after != NONE
    while True:
        node = s.arrival_order[index]
        fits = node.runnable_fits if runnable_only else node.fits
        is_wanted = node.room > NO_LIMIT - below and node.key < key_below
        if not is_done and fits & s.meta.offer_classes and is_wanted:
            if index >= leaves:
                return node.job
            index *= 2
            continue
        while index & 1:
            index >>= 1
        if index == 0:
            return NONE
        index, is_done = index + 1, False


@kernel
def next_open_job(s: State, after: int, below: int, runnable_only: bool) -> int:
    """Return the earliest job later than the slot `after` that can use the offer, or NONE.

    It holds and awaits fewer than `below` executors. With NONE for `after`, any job may be first.
    """
    return _next_job(s, after, below, math.inf, runnable_only)


@kernel
def next_contender(s: State, after: int, key_below: float, runnable_only: bool) -> int:
    """As `next_open_job`, but it leaves out those whose key is known not to be below that."""
    return _next_job(s, after, NO_LIMIT, key_below, runnable_only)


@kernel
def use_keys(s: State, meaning: JobKey, scale: float) -> None:
    """Begin a search. Keys that were left with another meaning or scale are forgotten."""
    meta = s.meta
    if meta.key_meaning != meaning or meta.key_scale != scale:
        meta.key_meaning, meta.key_scale = meaning, scale
        for index in range(meta.open_jobs):
            note_change(s, s.job_lists[index].open)


@kernel
def leave_key(s: State, job: JobRow, key: float) -> None:
    """It holds until the job changes. A job with executors gets on all the time, so has none."""
    if not job.executors + job.incoming:
        leaf = s.arrival_order[_leaf(s, job)]
        _set_leaf(s, _leaf(s, job), leaf.room, leaf.fits, leaf.runnable_fits, key)
