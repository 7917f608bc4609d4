"""Kernels that size up an offer and its stages, for the heuristics and the actor alike."""

import math

from sched_sim.jit.kernels import inlined
from sched_sim.kernel_api import (
    NONE,
    JobRow,
    StageRow,
    State,
    fits_offer,
    idle_list,
    is_runnable,
    typical_jct,
)


@inlined
def largest_class(s: State) -> tuple[float, float]:
    """The most CPU and the most memory of any class, which make requests comparable."""
    cpu = memory = 0.0
    for kind in range(len(s.classes)):
        cpu, memory = max(cpu, s.classes[kind].cpu), max(memory, s.classes[kind].memory)
    return cpu, memory


@inlined
def best_fitting_class(s: State, stage: StageRow) -> int:
    for rank in range(len(s.classes)):
        kind = s.classes[rank].by_size
        if stage.fits >> kind & 1 and idle_list(s, s.meta.offer_owner, kind).length:
            return kind
    return NONE


@inlined
def wasted_memory(s: State, stage: StageRow, kind: int) -> float:
    memory = s.classes[kind].memory
    return 0.0 if math.isinf(memory) else float(1 - stage.memory / memory)


@inlined
def unstarted_work(stage: StageRow) -> float:
    return stage.duration * (stage.tasks - stage.started)


@inlined
def joining_time(s: State, stage: StageRow) -> float:
    """The time that an offered executor would lose before it works at full speed on the stage."""
    if stage.job == s.meta.offer_owner:
        return stage.first_extra
    return s.rules.move_delay + stage.fresh_extra


@inlined
def expected_wait(s: State, stage: StageRow) -> float:
    """How long an offered executor would wait at the stage for its parents."""
    move = 0 if stage.job == s.meta.offer_owner else s.rules.move_delay
    return 0.0 if is_runnable(stage) else float(max(stage.ready_at - s.meta.now - move, 0.0))


@inlined
def is_option(s: State, stage: StageRow) -> bool:
    """Going to a stage before it can run serves only to hide a move delay."""
    return fits_offer(s, stage) and (is_runnable(stage) or s.rules.move_delay > 0)


@inlined
def backlog(s: State) -> float:
    """The remaining work of the jobs in the system; estimated from a sample, if there are many."""
    jobs = s.meta.active_jobs
    total, counted = 0.0, 0
    for index in range(0, jobs, 1 + jobs // 64):
        total += s.jobs[s.job_lists[index].active].remaining_work
        counted += 1
    return total * jobs / max(counted, 1)


@inlined
def lateness(s: State, job: JobRow) -> float:
    """The log of a job's cost per second, if that grows with the square of its age."""
    return math.log1p(((s.meta.now - job.arrival) / typical_jct(s)) ** 2 / 4)


@inlined
def doubt(s: State) -> float:
    """How little the estimates are worth."""
    return 2.0 if s.rules.hidden else min(s.rules.estimate_noise, 2.0)


@inlined
def surprise(s: State) -> float:
    """The log of how much longer than estimated the ended tasks took."""
    return math.log((s.meta.ended_time + 1) / (s.meta.ended_estimates + 1))
