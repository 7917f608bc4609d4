"""Spark's own rules under adaptive execution, where every stage is submitted as a Spark job."""

from agents._heuristics.base import Heuristic, Seed
from agents._heuristics.picking import is_earlier
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.kernel_api import (
    NO_LIMIT,
    NONE,
    Answer,
    FairPool,
    JobRow,
    StageRow,
    State,
    counted_executors,
    fits_offer,
    is_runnable,
    open_stage_slot,
    send,
    wait,
)


@inlined
def _goes_first(s: State, stage: StageRow, other: StageRow, fewest_tasks_first: bool) -> bool:
    tasks, others = stage.running + stage.claims, other.running + other.claims
    if fewest_tasks_first and tasks != others:
        return tasks < others
    if stage.submitted_at != other.submitted_at:
        return stage.submitted_at < other.submitted_at
    if stage.job != other.job:
        return is_earlier(s.jobs[stage.job], s.jobs[other.job])
    return stage.position < other.position


@inlined
def _first_stage(s: State, job: JobRow, best: int, fewest_tasks_first: bool) -> int:
    """Return the job's stage that goes before all its others and before `best`, or else `best`."""
    for index in range(job.open_stages):
        slot = open_stage_slot(s, job, index)
        stage = s.stages[slot]
        can_start = is_runnable(stage) and fits_offer(s, stage)
        if can_start and (
            best == NONE or _goes_first(s, stage, s.stages[best], fewest_tasks_first)
        ):
            best = slot
    return best


@kernel
def _choose_by_submission(s: State, _: Seed) -> Answer:
    best = NONE
    for index in range(s.meta.open_jobs):
        best = _first_stage(s, s.jobs[s.job_lists[index].open], best, False)
    return wait() if best == NONE else send(best, NO_LIMIT, NONE, False)


@inlined
def _precedence(pool: FairPool) -> tuple[int, float, int]:
    """Lowest first: pools below their minimum share by how far, then the others by weight."""
    if pool.running < pool.min_share:
        return 0, pool.running / pool.min_share, pool.name_rank
    return 1, pool.running / pool.weight, pool.name_rank


@kernel
def by_pool(s: State) -> Answer:
    jobs = s.meta.active_jobs
    for index in range(jobs):
        pool = s.fair_pools[s.jobs[s.job_lists[index].active].fair_pool]
        pool.running, pool.next_stage = 0, NONE
    for index in range(jobs):
        job = s.jobs[s.job_lists[index].active]
        pool = s.fair_pools[job.fair_pool]
        pool.running += job.executors + job.incoming - job.idle
        pool.next_stage = _first_stage(s, job, pool.next_stage, pool.is_fair_inside != 0)
    best, best_key = NONE, (2, 0.0, 0)
    for index in range(jobs):
        pool = s.fair_pools[s.jobs[s.job_lists[index].active].fair_pool]
        if pool.next_stage != NONE and _precedence(pool) < best_key:
            best, best_key = pool.next_stage, _precedence(pool)
    if best == NONE:
        return wait()
    return send(best, counted_executors(s, s.stages[best].job) + 1, NONE, False)


@kernel
def _choose_by_pool(s: State, _: Seed) -> Answer:
    return by_pool(s)


class SparkFifo(Heuristic):
    """Stages in the order of their submission, as in Spark with adaptive execution."""

    choose = staticmethod(_choose_by_submission)
    scans = True


class SparkFair(Heuristic):
    """Spark's FAIR rule between the jobs' pools, and each pool's own mode inside it."""

    choose = staticmethod(_choose_by_pool)
    scans = True
