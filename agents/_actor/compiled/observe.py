"""Writing a decision into the trace: graphs, the piece, and the legal candidates and limits."""

from typing import Any

from agents._actor.compiled.trace import (
    LARGEST_JOBS,
    MOST_LIMITS,
    MOST_MEMBERS,
    MOST_STAGES,
    MOST_STAGES_PER_JOB,
    SMALLEST_JOBS,
    Trace,
)
from agents._actor.features import table as features
from agents._actor.features.table import Scale
from agents._heuristics.tuned import is_option
from sched_sim._internal import (
    NONE,
    POOL,
    Row,
    State,
    child_slot,
    fits_offer,
    idle_list,
    inlined,
    is_runnable,
    kernel,
    may_wait,
    open_stage_slot,
    unclaimed,
)

_SUMMARIES_PER_JOB = 16  # at most, so that huge graphs are not pooled again after every stage


@inlined
def _store_graph(s: State, t: Trace, job: Row, scale: Scale) -> None:
    c, first_spec = t.control[0], s.job_specs[job.spec].first_stage
    for rank in range(job.stages - 1, -1, -1):
        slot = job.first_stage + s.stage_specs[first_spec + rank].sorted_position
        stage, node = s.stages[slot], t.nodes[c.nodes]
        node.first_edge, node.edges, node.height = c.edges, stage.children, 0
        for index in range(stage.children):
            child = t.stage_nodes[child_slot(s, stage, index)]
            node.height = max(node.height, t.nodes[child].height + 1)
            t.edges[c.edges] = child
            c.edges += 1
        features.describe_node(s, stage, scale, t.node_features[c.nodes])
        t.stage_nodes[slot] = c.nodes
        c.nodes += 1


@kernel
def _summary(s: State, t: Trace, job_slot: int, scale: Scale) -> int:
    """Return the job's current summary, storing it if need be; NONE if there is no room."""
    c, job, known = t.control[0], s.jobs[job_slot], t.known_jobs[job_slot]
    is_new = known.number_plus_one != job.number + 1
    if not is_new and job.ended_stages - known.ended_stages <= job.stages // _SUMMARIES_PER_JOB:
        return int(known.summary)
    c.wanted = max(job.stages, s.job_specs[job.spec].edges)
    room = min(len(t.nodes) - c.nodes, len(t.edges) - c.edges, len(t.pooled) - c.pooled)
    if room < c.wanted or c.summaries == len(t.summaries):
        return NONE
    if is_new:
        _store_graph(s, t, job, scale)
    summary = t.summaries[c.summaries]
    summary.first_pooled, summary.pooled = c.pooled, job.stages - job.ended_stages
    for slot in range(job.first_stage, job.first_stage + job.stages):
        if s.stages[slot].ended < s.stages[slot].tasks:
            t.pooled[c.pooled] = t.stage_nodes[slot]
            c.pooled += 1
    known.number_plus_one, known.ended_stages = job.number + 1, job.ended_stages
    known.summary = c.summaries
    c.summaries += 1
    return int(known.summary)


@inlined
def _begin_piece(s: State, t: Trace, scale: Scale) -> bool:
    c, meta = t.control[0], s.meta[0]
    piece = t.pieces[c.pieces]
    piece.first_member, piece.members = c.members, 0
    for index in range(0, meta.active_jobs, 1 + meta.active_jobs // MOST_MEMBERS):
        slot, row = s.job_lists[index].active, c.members + piece.members
        t.members[row] = _summary(s, t, slot, scale)
        if t.members[row] == NONE:
            return False
        features.describe_member(s.jobs[slot], scale, t.member_features[row])
        piece.members += 1
    c.members += piece.members
    c.pieces += 1
    c.piece_key = meta.arrived_jobs + meta.ended_stages
    return True


@inlined
def _rank(ranked: Any, size: int, capacity: int, slot: int, key: float) -> int:
    """Insert into a short list that keeps the lowest keys in order, and return its new size."""
    if size == capacity and key >= ranked[size - 1].key:
        return size
    hole = min(size, capacity - 1)
    while hole and key < ranked[hole - 1].key:
        ranked[hole] = ranked[hole - 1]
        hole -= 1
    ranked[hole].slot, ranked[hole].key = slot, key
    return min(size + 1, capacity)


@inlined
def _is_candidate(s: State, t: Trace, stage: Row) -> bool:
    if t.control[0].standing:
        return fits_offer(s, stage)
    # Without a standing order, keeping executors for a blocked stage is the same as waiting.
    return is_option(s, stage) and (is_runnable(stage) or stage.job != s.meta[0].offer_owner)


@inlined
def _has_candidate(s: State, t: Trace, job: Row) -> bool:
    for index in range(job.open_stages):
        if _is_candidate(s, t, s.stages[open_stage_slot(s, job, index)]):
            return True
    return False


@inlined
def _shortlist_jobs(s: State, t: Trace) -> int:
    """List the smallest jobs with candidates in order, then the offer's own and the largest."""
    smallest, largest, owner = t.ranked[0], t.ranked[1], s.meta[0].offer_owner
    listed = large = 0
    owner_is_missing = False
    for index in range(s.meta[0].open_jobs):
        slot = s.job_lists[index].open
        job = s.jobs[slot]
        if _has_candidate(s, t, job):
            listed = _rank(smallest, listed, SMALLEST_JOBS, slot, job.remaining_work / job.weight)
            large = _rank(largest, large, LARGEST_JOBS, slot, -job.remaining_work / job.weight)
            owner_is_missing |= slot == owner
    for index in range(large - 1, -1, -1):
        if -largest[index].key > smallest[min(listed, SMALLEST_JOBS) - 1].key:
            smallest[listed].slot = largest[index].slot
            listed += 1
    for index in range(listed):
        owner_is_missing &= smallest[index].slot != owner
    smallest[listed].slot = owner
    return listed + owner_is_missing


@inlined
def _add_stages(s: State, t: Trace, job: Row, summary: int, most: int, scale: Scale) -> None:
    """Add the job's candidates. The first one's row already describes the job."""
    decision, ranked = t.decisions[t.control[0].decisions], t.ranked[2]
    listed = 0
    for index in range(job.open_stages):
        slot = open_stage_slot(s, job, index)
        stage = s.stages[slot]
        if _is_candidate(s, t, stage):
            key = -stage.path_work - (job.work + 1) * is_runnable(stage)
            listed = _rank(ranked, listed, most, slot, key)
    described = t.candidate_features[decision.first_candidate + decision.candidates]
    for index in range(listed):
        slot = ranked[index].slot
        for kind in range(len(s.classes)):
            if (s.stages[slot].fits & s.meta[0].offer_classes) >> kind & 1:
                row = decision.first_candidate + decision.candidates
                candidate, x = t.candidates[row], t.candidate_features[row]
                candidate.node, candidate.summary = t.stage_nodes[slot], summary
                candidate.stage, candidate.kind = slot, kind
                for column in range(len(x)):
                    x[column] = described[column]
                features.describe_stage(s, s.stages[slot], kind, scale, x)
                decision.candidates += 1


@inlined
def _add_waiting(s: State, t: Trace, scale: Scale) -> bool:
    decision, owner = t.decisions[t.control[0].decisions], s.meta[0].offer_owner
    row = decision.first_candidate + decision.candidates
    candidate = t.candidates[row]
    candidate.node = candidate.summary = candidate.stage = candidate.kind = NONE
    if owner != POOL:
        candidate.summary = _summary(s, t, owner, scale)
    features.describe_job(s, owner, 0, 0.0, scale, t.candidate_features[row])
    t.candidate_features[row, 0] = 1
    decision.candidates += 1
    return bool(owner == POOL or candidate.summary != NONE)


@inlined
def _has_room(s: State, t: Trace) -> bool:
    c = t.control[0]
    return bool(
        c.decisions < len(t.decisions)
        and c.pieces < len(t.pieces)
        and c.members + MOST_MEMBERS <= len(t.members)
        and c.candidates + len(t.scores) <= len(t.candidates)
        and c.limits + MOST_LIMITS <= len(t.limits)
        and len(s.jobs) <= len(t.known_jobs)
        and len(s.stages) <= len(t.stage_nodes)
    )


@kernel
def observe(s: State, t: Trace) -> bool:
    """Write the current decision after the stored ones. False if the trace needs more room."""
    c, meta = t.control[0], s.meta[0]
    if not _has_room(s, t):
        return False
    decision = t.decisions[c.decisions]
    decision.first_candidate, decision.candidates = c.candidates, 0
    jobs = _shortlist_jobs(s, t)
    if jobs == 0:
        return True
    scale = features.current_scale(s, c.feature_set)
    if c.piece_key != meta.arrived_jobs + meta.ended_stages and not _begin_piece(s, t, scale):
        return False
    decision.time, decision.piece = meta.now, c.pieces - 1
    features.describe_offer(s, scale, t.offer_features[c.decisions])
    most, ahead = min(MOST_STAGES // jobs, MOST_STAGES_PER_JOB), 0.0
    for rank in range(jobs):
        slot = t.ranked[0, rank].slot
        summary = _summary(s, t, slot, scale)
        if summary == NONE:
            return False
        x = t.candidate_features[c.candidates + decision.candidates]
        features.describe_job(s, slot, rank, ahead, scale, x)
        _add_stages(s, t, s.jobs[slot], summary, most, scale)
        ahead += s.jobs[slot].remaining_work
    return _add_waiting(s, t, scale) if may_wait(s) and c.limit_control else True


@kernel
def list_limits(s: State, t: Trace, candidate: Row) -> int:
    """Write the candidate's legal limits, on a roughly geometric grid, and return their number."""
    c, meta = t.control[0], s.meta[0]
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
    scale = features.current_scale(s, c.feature_set)
    count, extra = 0, 0
    while extra < most:
        extra = min(max(extra + 1, extra * 3 // 2), most)
        t.limits[c.limits + count] = extra
        features.describe_limit(s, stage, extra, most, scale, t.limit_features[c.limits + count])
        count += 1
    return count
