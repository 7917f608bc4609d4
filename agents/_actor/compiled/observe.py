"""Writing a decision into the trace: graphs, the piece, and the legal candidates and limits.

`observe` is the entry, and `trace` explains pieces and summaries. Not every open stage becomes a
candidate: only the best few of each shortlisted job do. Each `describe` fills a row of features,
which read what they cannot find in the state from the trace's `context`.
"""

import math

import numpy as np

from agents._actor.compiled.trace import (
    MOST_LIMITS,
    MOST_MEMBERS,
    MOST_STAGES,
    MOST_STAGES_PER_JOB,
    OLDEST_JOBS,
    SMALLEST_JOBS,
    Option,
    Ranked,
    Trace,
)
from agents._actor.features.scales import Value, compare_classes, describe, pace_of
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Table, Vector
from sched_sim.kernel_api import (
    NONE,
    POOL,
    WIDE,
    JobKey,
    JobRow,
    StageOrder,
    State,
    child_slot,
    erase_pencil,
    idle_list,
    is_runnable,
    leave_key,
    list_best_stages,
    may_wait,
    mean_transfer_time,
    next_contender,
    open_classes,
    pencil_in,
    size_for_child,
    survey,
    typical_time,
    unclaimed,
    use_keys,
    virtual_time,
    weigh,
)

_SUMMARIES_PER_JOB = 16  # at most, so that huge graphs are not pooled again after every stage


@inlined
def _describe(values: Table[Value], s: State, t: Trace, slot: int, x: Vector, first: int) -> None:
    """For features of a job or of the cluster, which ignore the stage that they are given."""
    describe(values, s, s.jobs[slot], s.stages[0], t.context, x, first)


@inlined
def _describe_job(s: State, t: Trace, slot: int, x: Vector) -> None:
    """Begin a candidate's row, whose first column says whether it is waiting."""
    for column in range(len(x)):
        x[column] = np.float32(0)
    if slot != POOL:
        _describe(t.values.job, s, t, slot, x, 1)


@inlined
def _compare_with_listed(s: State, t: Trace, job: JobRow, jobs: int) -> None:
    at = t.context
    at.older = at.fair_rank = 0
    for index in range(jobs):
        other = s.jobs[t.listed_jobs[index].slot]
        at.older += other.arrival < job.arrival
        at.fair_rank += other.virtual_end < job.virtual_end


@inlined
def _store_graph(s: State, t: Trace, job: JobRow) -> None:
    c, first_spec = t.control, s.job_specs[job.spec].first_stage
    for rank in range(job.stages - 1, -1, -1):
        slot = job.first_stage + s.stage_specs[first_spec + rank].sorted_position
        stage, node = s.stages[slot], t.nodes[c.nodes]
        if stage.ended == stage.tasks and c.graphs_change:
            continue
        node.first_edge, node.edges, node.height = c.edges, stage.children, 0
        for index in range(stage.children):
            child = t.stage_nodes[child_slot(s, stage, index)]
            node.height = max(node.height, t.nodes[child].height + 1)
            t.edges[c.edges] = child
            t.context.transfer = mean_transfer_time(s, size_for_child(s, stage, index))
            describe(t.values.edge, s, job, stage, t.context, t.edge_features[c.edges], 0)
            c.edges += 1
        describe(t.values.node, s, job, stage, t.context, t.node_features[c.nodes], 0)
        t.stage_nodes[slot] = c.nodes
        c.nodes += 1


@kernel
def _summary(s: State, t: Trace, job_slot: int) -> int:
    """Return the job's current summary, storing it if need be; NONE if there is no room."""
    c, job, known = t.control, s.jobs[job_slot], t.known_jobs[job_slot]
    is_new = known.number_plus_one != job.number + 1
    if not is_new and job.ended_stages - known.ended_stages <= job.stages // _SUMMARIES_PER_JOB:
        return known.summary
    c.wanted = max(job.stages, s.job_specs[job.spec].edges)
    room = min(len(t.nodes) - c.nodes, len(t.edges) - c.edges, len(t.pooled) - c.pooled)
    if room < c.wanted or c.summaries == len(t.summaries):
        return NONE
    if is_new or c.graphs_change:
        _store_graph(s, t, job)
    summary = t.summaries[c.summaries]
    summary.first, summary.count = c.pooled, job.stages - job.ended_stages
    for slot in range(job.first_stage, job.first_stage + job.stages):
        if s.stages[slot].ended < s.stages[slot].tasks:
            t.pooled[c.pooled] = t.stage_nodes[slot]
            c.pooled += 1
    known.number_plus_one, known.ended_stages = job.number + 1, job.ended_stages
    known.summary = c.summaries
    c.summaries += 1
    return known.summary


@inlined
def _begin_piece(s: State, t: Trace) -> bool:
    c, meta = t.control, s.meta
    piece = t.pieces[c.pieces]
    piece.first, piece.count = c.members, 0
    for index in range(0, meta.active_jobs, 1 + meta.active_jobs // MOST_MEMBERS):
        slot, row = s.job_lists[index].active, c.members + piece.count
        t.members[row] = _summary(s, t, slot)
        if t.members[row] == NONE:
            return False
        _describe(t.values.member, s, t, slot, t.member_features[row], 0)
        piece.count += 1
    c.members += piece.count
    c.pieces += 1
    c.piece_key = meta.arrived_jobs + meta.ended_stages
    return True


@inlined
def _insert(ranked: Table[Ranked], size: int, slot: int, key: float) -> int:
    """Insert into the list of the smallest jobs, after its equals, and return its new size."""
    if size == SMALLEST_JOBS and key >= ranked[size - 1].key:
        return size
    hole = min(size, SMALLEST_JOBS - 1)
    while hole and key < ranked[hole - 1].key:
        ranked[hole] = ranked[hole - 1]
        hole -= 1
    ranked[hole].slot, ranked[hole].key = slot, key
    return min(size + 1, SMALLEST_JOBS)


@inlined
def _append_if_missing(ranked: Table[Ranked], size: int, slot: int) -> int:
    for index in range(size):
        if ranked[index].slot == slot:
            return size
    ranked[size].slot = slot
    return size + 1


@inlined
def _takes_only_runnable(s: State, t: Trace, job_slot: int) -> bool:
    """Without a standing order, keeping executors for a blocked stage is the same as waiting."""
    return not t.control.standing and (s.rules.move_delay == 0 or job_slot == s.meta.offer_owner)


@inlined
def _has_candidate(s: State, t: Trace, job_slot: int) -> bool:
    fits, runnable_fits = open_classes(s, s.jobs[job_slot])
    usable = runnable_fits if _takes_only_runnable(s, t, job_slot) else fits
    return usable & s.meta.offer_classes != 0


@inlined
def _shortlist_jobs(s: State, t: Trace) -> int:
    """List the smallest jobs with candidates in order, then the oldest and the offer's own."""
    listed = old = 0
    runnable_only, bound = not t.control.standing and s.rules.move_delay == 0, math.inf
    use_keys(s, JobKey.WEIGHTED_REMAINING_WORK, 1.0)
    slot = next_contender(s, NONE, bound, runnable_only)
    while slot != NONE:
        job = s.jobs[slot]
        size = job.remaining_work / job.weight
        if listed == SMALLEST_JOBS:
            leave_key(s, job, size)
        if _has_candidate(s, t, slot):
            listed = _insert(t.listed_jobs, listed, slot, size)
            if old < OLDEST_JOBS:
                t.oldest_jobs[old], old = slot, old + 1
        if listed == SMALLEST_JOBS:
            bound = t.listed_jobs[listed - 1].key
        slot = next_contender(s, slot, bound, runnable_only)
    if listed == SMALLEST_JOBS:
        for index in range(old - 1, -1, -1):
            listed = _append_if_missing(t.listed_jobs, listed, t.oldest_jobs[index])
        if _has_candidate(s, t, s.meta.offer_owner):
            listed = _append_if_missing(t.listed_jobs, listed, s.meta.offer_owner)
    return listed


@inlined
def _add_candidate(s: State, t: Trace, slot: int, kind: int, summary: int, first: Vector) -> None:
    """`first` is the row of the job's first candidate, which already describes the job."""
    decision, stage = t.decisions[t.control.decisions], s.stages[slot]
    row = decision.first_candidate + decision.candidates
    candidate, x = t.candidates[row], t.candidate_features[row]
    candidate.node, candidate.summary = t.stage_nodes[slot], summary
    candidate.stage, candidate.kind, t.context.kind = slot, kind, kind
    for column in range(1 + len(t.values.job)):
        x[column] = first[column]
    # Where executors differ in class or in data, features compare the offered one with the rest.
    if s.rules.is_uneven:
        weigh(s, stage, kind)
        compare_classes(s, stage, t.context)
    describe(t.values.stage, s, s.jobs[stage.job], stage, t.context, x, 1 + len(t.values.job))
    decision.candidates += 1


@inlined
def _add_stages(s: State, t: Trace, job_slot: int, summary: int, most: int) -> None:
    """Add a candidate for each of the job's best stages on each offered class that fits it."""
    decision, job = t.decisions[t.control.decisions], s.jobs[job_slot]
    runnable_only = _takes_only_runnable(s, t, job_slot)
    if s.rules.has_network and job.open_stages <= WIDE:
        listed = list_best_stages(s, job, StageOrder.RANK, False, WIDE)
    else:
        listed = list_best_stages(s, job, StageOrder.PATH_AS_LISTED, runnable_only, most)
    first, at = t.candidate_features[decision.first_candidate + decision.candidates], t.context
    at.place = 0
    at.top_rank = at.task = at.fastest_task = at.faster_rate = at.faster = at.misfits = 0.0
    for index in range(listed):
        at.top_rank = max(at.top_rank, s.stages[s.shortlist[index]].upward_rank)
    for index in range(listed):
        slot, stage = s.shortlist[index], s.stages[s.shortlist[index]]
        if s.rules.is_uneven:
            survey(s, stage)
        if is_runnable(stage) or not runnable_only:
            for kind in range(len(s.classes)):
                if (stage.fits & s.meta.offer_classes) >> kind & 1:
                    _add_candidate(s, t, slot, kind, summary, first)
            at.place += 1
        if s.rules.is_uneven:  # a stage that cannot run yet still needs an executor soon
            pencil_in(s, stage)
        if at.place == most:
            break


@inlined
def _add_waiting(s: State, t: Trace, jobs: int) -> bool:
    decision, owner = t.decisions[t.control.decisions], s.meta.offer_owner
    row = decision.first_candidate + decision.candidates
    candidate = t.candidates[row]
    candidate.node = candidate.summary = candidate.stage = candidate.kind = NONE
    if owner != POOL:
        candidate.summary = _summary(s, t, owner)
    t.context.rank, t.context.ahead = 0, 0.0
    _compare_with_listed(s, t, s.jobs[owner], jobs)
    _describe_job(s, t, owner, t.candidate_features[row])
    t.candidate_features[row][0] = np.float32(1)
    decision.candidates += 1
    return owner == POOL or candidate.summary != NONE


@inlined
def _has_room(s: State, t: Trace) -> bool:
    c = t.control
    return bool(
        c.decisions < len(t.decisions)
        and c.pieces < len(t.pieces)
        and c.members + MOST_MEMBERS <= len(t.members)
        and c.candidates + MOST_STAGES * len(s.classes) < len(t.candidates)
        and c.limits + MOST_LIMITS <= len(t.limits)
        and len(s.jobs) <= len(t.known_jobs)
        and len(s.stages) <= len(t.stage_nodes)
    )


@kernel
def observe(s: State, t: Trace) -> bool:
    """Write the current decision after the stored ones. False if the trace needs more room."""
    c, meta = t.control, s.meta
    if not _has_room(s, t):
        return False
    decision = t.decisions[c.decisions]
    decision.first_candidate, decision.candidates, decision.limits = c.candidates, 0, 0
    jobs = _shortlist_jobs(s, t)
    if jobs == 0:
        return True
    t.context.time, t.context.executors = typical_time(s), max(meta.executors, 1)
    t.context.virtual_time = virtual_time(s)
    t.context.pace = pace_of(s) if c.paced else 1.0
    if c.piece_key != meta.arrived_jobs + meta.ended_stages and not _begin_piece(s, t):
        return False
    decision.time, decision.piece = meta.now, c.pieces - 1
    _describe(t.values.offer, s, t, meta.offer_owner, t.offer_features[c.decisions], 0)
    most, ahead = min(MOST_STAGES // jobs, MOST_STAGES_PER_JOB), 0.0
    erase_pencil(s)  # forgets the executors that the last offer's stages booked in `pencil_in`
    for rank in range(jobs):
        slot = t.listed_jobs[rank].slot
        summary = _summary(s, t, slot)
        if summary == NONE:
            return False
        t.context.rank, t.context.ahead = rank, ahead
        _compare_with_listed(s, t, s.jobs[slot], jobs)
        _describe_job(s, t, slot, t.candidate_features[c.candidates + decision.candidates])
        _add_stages(s, t, slot, summary, most)
        ahead += s.jobs[slot].remaining_work
    can_wait = may_wait(s) or t.context.may_idle != 0
    return _add_waiting(s, t, jobs) if can_wait and c.limit_control else True


@kernel
def list_limits(s: State, t: Trace, candidate: Option) -> int:
    """Write the candidate's legal limits, on a roughly geometric grid, and return their number."""
    c, meta = t.control, s.meta
    if candidate.stage == NONE:
        return 0
    stage = s.stages[candidate.stage]
    available = idle_list(s, meta.offer_owner, candidate.kind).length
    if c.standing:
        available += meta.offer_size - s.jobs[meta.offer_owner].idle
    most = min(available, unclaimed(stage))
    t.limits[c.limits] = most
    if most == 1 or not c.limit_control:
        return 1
    count, extra = 0, 0
    while extra < most:
        extra = min(max(extra + 1, extra * 3 // 2), most)
        t.limits[c.limits + count] = extra
        t.context.extra, t.context.most = extra, most
        x = t.limit_features[c.limits + count]
        describe(t.values.limit, s, s.jobs[stage.job], stage, t.context, x, 0)
        count += 1
    return count
