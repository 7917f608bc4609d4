"""Heuristics that serve one job at a time, with all the executors it can use."""

import math

from agents._heuristics.base import Heuristic, Seed
from agents._heuristics.picking import next_job, next_stage, plans_ahead, take_all
from agents._offers import is_option, largest_class
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.kernel_api import (
    NO_LIMIT,
    NONE,
    Answer,
    JobKey,
    JobRow,
    StageOrder,
    StageRow,
    State,
    counted_executors,
    idle_list,
    is_runnable,
    leave_key,
    mix,
    next_contender,
    open_stage_slot,
    send,
    uniform,
    use_keys,
    wait,
)

_NO_DEADLINE = 1e300  # a key must be finite


@kernel
def _choose_at_random(s: State, memory: Seed) -> Answer:
    meta = s.meta
    key = mix(memory.seed, meta.decisions)
    chosen, seen = NONE, 0
    for job_index in range(meta.open_jobs):
        job = s.jobs[s.job_lists[job_index].open]
        for index in range(job.open_stages):
            slot = open_stage_slot(s, job, index)
            if is_option(s, s.stages[slot]):
                seen += 1
                if uniform(key, seen) * seen < 1:
                    chosen = slot
    if chosen == NONE:
        return wait()
    extra = 1 + int(uniform(key, 0) * meta.offer_size)
    return send(chosen, counted_executors(s, s.stages[chosen].job) + extra, NONE, plans_ahead(s))


class Random(Heuristic):
    """A random open stage, with a random number of the offered executors."""

    choose = staticmethod(_choose_at_random)
    scans = True


@kernel
def _choose_earliest(s: State, _: Seed) -> Answer:
    slot = next_job(s, NONE, NO_LIMIT)
    return wait() if slot == NONE else take_all(s, next_stage(s, slot, StageOrder.POSITION))


@inlined
def _key_of(job: JobRow, meaning: JobKey) -> float:
    if meaning == JobKey.WORK:
        return job.work
    if meaning == JobKey.REMAINING_WORK:
        return job.remaining_work
    return job.deadline if meaning == JobKey.DEADLINE else float(job.virtual_end)


@inlined
def _serve_least(s: State, meaning: JobKey) -> Answer:
    """Of equal jobs, the earliest goes first."""
    use_keys(s, meaning, 1.0)
    best, least = NONE, math.inf
    slot = next_contender(s, NONE, least, not plans_ahead(s))
    while slot != NONE:
        key = min(_key_of(s.jobs[slot], meaning), _NO_DEADLINE)
        leave_key(s, s.jobs[slot], key)
        if key < least:
            best, least = slot, key
        slot = next_contender(s, slot, least, not plans_ahead(s))
    return wait() if best == NONE else take_all(s, next_stage(s, best, StageOrder.PATH))


@kernel
def _choose_smallest(s: State, _: Seed) -> Answer:
    return _serve_least(s, JobKey.WORK)


@kernel
def _choose_nearest_its_end(s: State, _: Seed) -> Answer:
    return _serve_least(s, JobKey.REMAINING_WORK)


@kernel
def _choose_first_due(s: State, _: Seed) -> Answer:
    return _serve_least(s, JobKey.DEADLINE)


@kernel
def _choose_first_to_end_if_shared(s: State, _: Seed) -> Answer:
    return _serve_least(s, JobKey.VIRTUAL_END)


class Fifo(Heuristic):
    """The earliest job gets every executor that it can use."""

    choose = staticmethod(_choose_earliest)


class SjfCp(Heuristic):
    """The job with the least total work first, and its critical path first inside it."""

    choose = staticmethod(_choose_smallest)


class Srpt(Heuristic):
    """The job with the least remaining work first, and its critical path first inside it."""

    choose = staticmethod(_choose_nearest_its_end)


class Cfq(Heuristic):
    """Cluster Fair Queueing: jobs in the order in which ideal fair sharing would end them.

    Inside a job, the critical path goes first.
    """

    choose = staticmethod(_choose_first_to_end_if_shared)


class Edf(Heuristic):
    """The job with the earliest deadline first. Those without one follow, earliest first."""

    choose = staticmethod(_choose_first_due)


@inlined
def _alignment(s: State, stage: StageRow, most_cpu: float, most_memory: float) -> float:
    """The dot product of one task's request and the free resources that it could use."""
    total = 0.0
    for kind in range(len(s.classes)):
        if stage.fits >> kind & 1:
            size = s.classes[kind]
            product = 1.0  # every task also asks for one slot
            if stage.cpu / most_cpu:
                product += stage.cpu * size.cpu / most_cpu**2
            if stage.memory / most_memory:
                product += stage.memory * size.memory / most_memory**2
            total += product * idle_list(s, s.meta.offer_owner, kind).length
    return total


@kernel
def _choose_best_aligned(s: State, _: Seed) -> Answer:
    most_cpu, most_memory = largest_class(s)
    best, best_key = NONE, (0.0, 0, 0, 0, 0)
    for job_index in range(s.meta.open_jobs):
        job = s.jobs[s.job_lists[job_index].open]
        for index in range(job.open_stages):
            slot = open_stage_slot(s, job, index)
            stage = s.stages[slot]
            if is_option(s, stage):
                alignment = _alignment(s, stage, most_cpu, most_memory)
                runnable = int(is_runnable(stage))
                key = (alignment, -job.arrival, -job.number, runnable, -stage.position)
                if best == NONE or key > best_key:
                    best, best_key = slot, key
    return take_all(s, best)


class Tetris(Heuristic):
    """The stage with the largest dot product of its request and the free resources."""

    choose = staticmethod(_choose_best_aligned)
    scans = True
