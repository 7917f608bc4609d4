"""Choices that several heuristics share."""

from enum import IntEnum

from sched_sim._internal import (
    NO_LIMIT,
    NONE,
    Answer,
    JobRow,
    StageRow,
    State,
    fits_offer,
    inlined,
    is_runnable,
    kernel,
    open_stage_slot,
)


class StageOrder(IntEnum):
    POSITION = 0
    CRITICAL_PATH = 1


@inlined
def is_earlier(job: JobRow, other: JobRow) -> bool:
    return (job.arrival, job.number) < (other.arrival, other.number)


@inlined
def _planning_pays(s: State) -> bool:
    """Executors that can be had at any time, and at once, need not be promised or sent ahead."""
    return not s.rules.reclaim or s.rules.move_delay > 0


@inlined
def is_worth_sending(s: State, stage: StageRow) -> bool:
    return fits_offer(s, stage) and (is_runnable(stage) or _planning_pays(s))


@kernel
def next_stage(s: State, job_slot: int, order: StageOrder) -> int:
    """Return the job's first open stage that fits the offer, runnable ones first, or NONE."""
    job = s.jobs[job_slot]
    best, best_key = NONE, (0, 0.0, 0)
    for index in range(job.open_stages):
        slot = open_stage_slot(s, job, index)
        stage = s.stages[slot]
        if is_worth_sending(s, stage):
            path = stage.path_work if order == StageOrder.CRITICAL_PATH else 0.0
            key = (int(is_runnable(stage)), path, -stage.position)
            if best == NONE or key > best_key:
                best, best_key = slot, key
    return best


@inlined
def take_all(s: State, stage_slot: int) -> Answer:
    """Send every offered executor to the stage; NONE waits."""
    return Answer(stage_slot, NO_LIMIT, NONE, _planning_pays(s))
