"""The `tuned` heuristic: serve the most urgent job that is below its cap.

Every term is a logarithm or a share, so the formula does not depend on the unit of time or the
size of the cluster. It is asked again for every executor that comes free.
"""

import math
from typing import NamedTuple

from sched_sim._internal import (
    NONE,
    Answer,
    Row,
    State,
    counted_executors,
    fits_offer,
    idle_list,
    inlined,
    is_runnable,
    kernel,
    may_wait,
    open_stage_slot,
    seen_load,
    typical_time,
    unclaimed,
    wait,
)


class Formula(NamedTuple):
    # Urgency is -log(remaining work / weight), plus these for each property of the stage:
    own_job: float  # the offered executors are in its job already
    runnable: float
    critical: float  # the share of the job's remaining work on the heaviest path from it
    path_bound: float  # the log of how much its critical path exceeds the job's work per executor
    crowded: float  # the log of the job's executors
    waited: float  # the log of the job's age
    wasted_memory: float  # the share of the executor's memory that it would leave unused
    # A job's cap is the cluster's size times exp of this sum:
    cap: float
    cap_work: float  # log of its remaining work
    cap_jobs: float  # log of the number of jobs in the system
    cap_backlog: float  # log of the work in the system
    cap_load: float
    cap_slowdown: float  # how its tasks slow down with parallelism
    cap_executors: float  # log of the cluster's size
    cap_own: float
    cap_blocked: float  # the stage cannot run yet
    cap_keep: float  # it cannot run yet, and the executors would stay in their job for it
    cap_early: float  # log of how long the executors would have to wait for it
    cap_wasted_memory: float
    # A stage's width is exp of this sum:
    width: float
    width_payoff: float  # log of its unstarted work over the time that joining it costs
    width_own: float
    width_blocked: float
    width_job: float  # log of the job's cap


@inlined
def best_fitting_class(s: State, stage: Row) -> int:
    for rank in range(len(s.classes)):
        kind = s.classes[rank].by_size
        if stage.fits >> kind & 1 and idle_list(s, s.meta[0].offer_owner, kind).length:
            return int(kind)
    return NONE


@inlined
def wasted_memory(s: State, stage: Row, kind: int) -> float:
    memory = s.classes[kind].memory
    return 0.0 if math.isinf(memory) else float(1 - stage.memory / memory)


@inlined
def unstarted_work(stage: Row) -> float:
    return float(stage.duration * (stage.tasks - stage.started))


@inlined
def joining_time(s: State, stage: Row) -> float:
    """The time that an offered executor would lose before it works at full speed on the stage."""
    if stage.job == s.meta[0].offer_owner:
        return float(stage.first_extra)
    return float(s.rules[0].move_delay + stage.fresh_extra)


@inlined
def expected_wait(s: State, stage: Row) -> float:
    """How long an offered executor would wait at the stage for its parents."""
    move = 0 if stage.job == s.meta[0].offer_owner else s.rules[0].move_delay
    return 0.0 if is_runnable(stage) else float(max(stage.ready_at - s.meta[0].now - move, 0.0))


@inlined
def is_option(s: State, stage: Row) -> bool:
    """Going to a stage before it can run serves only to hide a move delay."""
    return fits_offer(s, stage) and (is_runnable(stage) or s.rules[0].move_delay > 0)


@inlined
def _has_option(s: State, job: Row) -> bool:
    for index in range(job.open_stages):
        if is_option(s, s.stages[open_stage_slot(s, job, index)]):
            return True
    return False


@inlined
def backlog(s: State) -> float:
    """The remaining work of the jobs in the system; estimated from a sample, if there are many."""
    jobs = s.meta[0].active_jobs
    total, counted = 0.0, 0
    for index in range(0, jobs, 1 + jobs // 64):
        total += s.jobs[s.job_lists[index].active].remaining_work
        counted += 1
    return float(total * jobs / max(counted, 1))


@inlined
def _common_cap(s: State, f: Formula, typical_work: float) -> float:
    meta = s.meta[0]
    return (
        f.cap
        + f.cap_jobs * math.log(meta.active_jobs)
        + f.cap_backlog * math.log1p(backlog(s) / typical_work)
        + f.cap_load * min(seen_load(s), 1.0)
        + f.cap_executors * math.log(meta.executors / 50)
    )


@inlined
def _room(s: State, f: Formula, stage: Row, log_cap: float, waste: float) -> int:
    """How many more executors the stage should get."""
    meta, job = s.meta[0], s.jobs[stage.job]
    own, blocked = stage.job == meta.offer_owner, not is_runnable(stage)
    log_cap += f.cap_own * own + f.cap_wasted_memory * waste
    log_cap += (f.cap_keep if own else f.cap_blocked) * blocked
    log_cap += f.cap_early * math.log1p(expected_wait(s, stage) / typical_time(s) * 10)
    cap = meta.executors * math.exp(min(log_cap, 1.0))
    held = job.executors + job.incoming - job.idle * own
    payoff = math.log((unstarted_work(stage) + 1) / (joining_time(s, stage) + 1))
    log_width = f.width + f.width_payoff * payoff + f.width_job * log_cap
    width = math.exp(min(log_width + f.width_own * own + f.width_blocked * blocked, 20.0))
    # Executors that idle in another job will be offered to its stages before long.
    promised = stage.claims + (0 if own else job.idle)
    room = min(cap - held, width - stage.running - promised)
    return int(min(math.ceil(room), unclaimed(stage) + stage.claims - promised))


@kernel
def follow_formula(s: State, f: Formula) -> Answer:
    meta = s.meta[0]
    unit = typical_time(s)
    common_cap = math.nan  # until there is a use for it
    best, best_room, best_urgency = NONE, 0, -math.inf
    kept, kept_urgency = 0, -math.inf  # for a stage of their own job that cannot run yet
    for job_index in range(meta.open_jobs):
        job_slot = s.job_lists[job_index].open
        job = s.jobs[job_slot]
        if not _has_option(s, job):
            continue
        if math.isnan(common_cap):
            common_cap = _common_cap(s, f, unit * meta.executors)
        own = job_slot == meta.offer_owner
        work = job.remaining_work + 1e-3 * unit
        log_work = math.log(work / (unit * meta.executors))
        log_cap = common_cap + f.cap_work * log_work + f.cap_slowdown * job.slowdown
        job_urgency = (
            math.log(job.weight)
            - log_work
            + f.own_job * own
            + f.crowded * math.log1p(job.executors + job.incoming - job.idle * own)
            + f.waited * math.log1p((meta.now - job.arrival) / unit)
        )
        for index in range(job.open_stages):
            slot = open_stage_slot(s, job, index)
            stage = s.stages[slot]
            if not is_option(s, stage):
                continue
            waste = wasted_memory(s, stage, best_fitting_class(s, stage))
            urgency = (
                job_urgency
                + f.runnable * is_runnable(stage)
                + f.critical * min((stage.path_work - stage.duration * stage.ended) / work, 1.0)
                + f.path_bound * math.log1p(stage.critical_path * meta.executors / work)
                + f.wasted_memory * waste
            )
            if urgency <= best_urgency:
                continue
            room = max(_room(s, f, stage, log_cap, waste), int(not may_wait(s)))
            if room > 0 and own and not is_runnable(stage):
                kept, kept_urgency = max(kept, room), max(kept_urgency, urgency)
            elif room > 0:
                best, best_room, best_urgency = slot, room, urgency
    if best != NONE and kept_urgency > best_urgency and s.stages[best].job != meta.offer_owner:
        best_room = min(best_room, s.jobs[meta.offer_owner].idle - kept)
    if best_room <= 0:
        return wait()
    stage = s.stages[best]
    limit = counted_executors(s, stage.job) + best_room
    return Answer(best, limit, best_fitting_class(s, stage), False)
