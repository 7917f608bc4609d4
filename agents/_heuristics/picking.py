"""Choices that several heuristics share."""

from sched_sim.jit.kernels import inlined
from sched_sim.kernel_api import (
    NO_LIMIT,
    NONE,
    Answer,
    JobRow,
    StageOrder,
    State,
    list_best_stages,
    next_open_job,
    send,
    wait,
)


@inlined
def is_earlier(job: JobRow, other: JobRow) -> bool:
    return (job.arrival, job.number) < (other.arrival, other.number)


@inlined
def plans_ahead(s: State) -> bool:
    """Sending executors to a stage that cannot run yet, or promising them, only hides a move."""
    return s.rules.move_delay > 0


@inlined
def next_stage(s: State, job_slot: int, order: StageOrder) -> int:
    """Return the job's first stage that is worth sending to, runnable ones first, or NONE."""
    listed = list_best_stages(s, s.jobs[job_slot], order, not plans_ahead(s), 1)
    return s.shortlist[0] if listed else NONE


@inlined
def next_job(s: State, after: int, below: int) -> int:
    """Return the next job by arrival that has such a stage, and fewer than `below` executors."""
    return next_open_job(s, after, below, not plans_ahead(s))


@inlined
def take_all(s: State, stage_slot: int) -> Answer:
    """Send every offered executor to the stage; NONE waits."""
    if stage_slot == NONE:
        return wait()
    return send(stage_slot, NO_LIMIT, NONE, plans_ahead(s))
