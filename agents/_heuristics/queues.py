"""Heuristics that serve one job at a time, with all the executors it can use."""

from agents._heuristics.base import Heuristic, Seed
from agents._heuristics.picking import (
    StageOrder,
    is_earlier,
    is_worth_sending,
    next_stage,
    take_all,
)
from agents._offers import largest_class
from sched_sim._internal import (
    NONE,
    Answer,
    StageRow,
    State,
    counted_executors,
    fits_offer,
    idle_list,
    inlined,
    is_runnable,
    kernel,
    mix,
    open_stage_slot,
    uniform,
)


@kernel
def _choose_at_random(s: State, memory: Seed) -> Answer:
    meta = s.meta
    key = mix(memory.seed, meta.decisions)
    chosen, seen = NONE, 0
    for job_index in range(meta.open_jobs):
        job = s.jobs[s.job_lists[job_index].open]
        for index in range(job.open_stages):
            slot = open_stage_slot(s, job, index)
            if fits_offer(s, s.stages[slot]):
                seen += 1
                if uniform(key, seen) * seen < 1:
                    chosen = slot
    extra = 1 + int(uniform(key, 0) * meta.offer_size)
    return Answer(chosen, counted_executors(s, s.stages[chosen].job) + extra, NONE, True)


class Random(Heuristic):
    """A random open stage, with a random number of the offered executors."""

    choose = staticmethod(_choose_at_random)


@inlined
def _serve_in_order(s: State, smallest_first: bool) -> Answer:
    """FIFO, or least total work first with the critical path inside the job."""
    order = StageOrder.CRITICAL_PATH if smallest_first else StageOrder.POSITION
    best, best_job = NONE, s.jobs[0]
    for index in range(s.meta.open_jobs):
        slot = s.job_lists[index].open
        job = s.jobs[slot]
        if smallest_first and job.work != best_job.work:
            ahead = job.work < best_job.work
        else:
            ahead = is_earlier(job, best_job)
        if best == NONE or ahead:
            stage = next_stage(s, slot, order)
            if stage != NONE:
                best, best_job = stage, job
    return take_all(s, best)


@kernel
def _choose_earliest(s: State, _: Seed) -> Answer:
    return _serve_in_order(s, False)


@kernel
def _choose_smallest(s: State, _: Seed) -> Answer:
    return _serve_in_order(s, True)


class Fifo(Heuristic):
    """The earliest job gets every executor that it can use."""

    choose = staticmethod(_choose_earliest)


class SjfCp(Heuristic):
    """The job with the least total work first, and its critical path first inside it."""

    choose = staticmethod(_choose_smallest)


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
            if is_worth_sending(s, stage):
                alignment = _alignment(s, stage, most_cpu, most_memory)
                runnable = int(is_runnable(stage))
                key = (alignment, -job.arrival, -job.number, runnable, -stage.position)
                if best == NONE or key > best_key:
                    best, best_key = slot, key
    return take_all(s, best)


class Tetris(Heuristic):
    """The stage with the largest dot product of its request and the free resources."""

    choose = staticmethod(_choose_best_aligned)
