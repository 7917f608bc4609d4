"""How each method orders a job's stages and picks their executors."""

import math
from enum import IntEnum

from agents._heuristics.planners.lanes import (
    Plan,
    book,
    choices,
    empty_lanes,
    is_usable,
    survey_lanes,
)
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.kernel_api import (
    NEVER,
    NONE,
    JobRow,
    StageRow,
    State,
    Status,
    child_slot,
    drop_first,
    mean_transfer_time,
    on_class,
    push,
    size_for_child,
    unclaimed,
)

_MOST_COMPARED = 256  # ready stages, by min-min
_SAME_RANK = 1e-9  # relatively
_HORIZON_TASKS, _HORIZON_PER_EXECUTOR = 1000, 4  # further jobs wait for a later plan


class Method(IntEnum):
    HEFT = 0
    CPOP = 1
    PEFT = 2
    MIN_MIN = 3


@inlined
def _sorted_slot(s: State, job: JobRow, rank: int) -> int:
    first_spec = s.job_specs[job.spec].first_stage
    return job.first_stage + s.stage_specs[first_spec + rank].sorted_position


@inlined
def _edge_time(s: State, stage: StageRow, index: int) -> float:
    return mean_transfer_time(s, size_for_child(s, stage, index))


@inlined
def _add_downward_ranks(s: State, plan: Plan, job: JobRow) -> None:
    for rank in range(job.stages):
        slot = _sorted_slot(s, job, rank)
        stage, planned = s.stages[slot], plan.stages[slot]
        for index in range(stage.children * (stage.ended < stage.tasks)):
            child = child_slot(s, stage, index)
            before = planned.priority - stage.upward_rank + stage.mean_duration
            through = before + _edge_time(s, stage, index) + s.stages[child].upward_rank
            plan.stages[child].priority = max(plan.stages[child].priority, through)


@inlined
def _choose_critical_executor(s: State, plan: Plan, job: JobRow) -> None:
    """Mark one critical path, and find the executor that would be through with it first."""
    slot, top = NONE, -1.0
    for other in range(job.first_stage, job.first_stage + job.stages):
        if s.stages[other].ended < s.stages[other].tasks and s.stages[other].upward_rank > top:
            slot, top = other, s.stages[other].upward_rank
    for number in range(s.meta.numbered):
        lane = plan.lanes[number]
        lane.start = lane.free_at if lane.last == NONE else plan.entries[lane.last].end
        if s.executors[number].status == Status.OFFLINE:
            lane.start = NEVER
    while slot != NONE:
        stage = s.stages[slot]
        plan.stages[slot].executor = 0
        for number in range(s.meta.numbered):
            plan.lanes[number].start += int(
                on_class(s, stage, s.executors[number].kind, stage.duration)
            )
        slot = NONE
        for index in range(stage.children - 1, -1, -1):
            if plan.stages[child_slot(s, stage, index)].priority >= top * (1 - _SAME_RANK):
                slot = child_slot(s, stage, index)
    best = 0
    for number in range(s.meta.numbered):
        if plan.lanes[number].start < plan.lanes[best].start:
            best = number
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage, planned = s.stages[slot], plan.stages[slot]
        is_bound = planned.executor != NONE and stage.tasks == 1
        planned.executor = best if is_bound and is_usable(stage, s.executors[best]) else NONE


@inlined
def _onward_cost(s: State, plan: Plan, child: int, kind: int) -> float:
    stage = s.stages[child]
    if not (stage.fits >> kind & 1 and s.classes[kind].online):
        return math.inf
    own = on_class(s, stage, kind, stage.duration)
    return own + plan.optimistic_costs[child * len(s.classes) + kind]


@inlined
def _fill_optimistic_costs(s: State, plan: Plan, job: JobRow) -> None:
    """PEFT's table: the longest path after a task on a class, if each child gets its best one."""
    classes, costs = len(s.classes), plan.optimistic_costs
    for rank in range(job.stages - 1, -1, -1):
        slot = _sorted_slot(s, job, rank)
        stage = s.stages[slot]
        for kind in range(classes):
            costs[slot * classes + kind] = 0.0
        for index in range(stage.children):
            child, moved = child_slot(s, stage, index), math.inf
            for kind in range(classes):
                moved = min(moved, _onward_cost(s, plan, child, kind) + _edge_time(s, stage, index))
            for kind in range(classes * (moved < math.inf)):
                cost = min(moved, _onward_cost(s, plan, child, kind))
                costs[slot * classes + kind] = max(costs[slot * classes + kind], cost)
        plan.stages[slot].priority = 0.0
        for kind in range(classes):
            share = s.classes[kind].online / s.meta.executors
            plan.stages[slot].priority += share * costs[slot * classes + kind]


@kernel
def _best_executor(s: State, plan: Plan, slot: int) -> int:
    """Return the one on which the surveyed stage's next task ends first, or NONE."""
    c, best, best_cost = plan.control, NONE, math.inf
    first, end = choices(s, plan, slot)
    for number in range(first, end):
        lane = plan.lanes[number]
        cost = float(lane.start + lane.duration)
        if c.method == Method.PEFT:
            cost += plan.optimistic_costs[slot * len(s.classes) + s.executors[number].kind]
        if lane.start != NEVER and cost < best_cost:
            best, best_cost = number, cost
    return best


@inlined
def _count_rounds(s: State, plan: Plan, job: JobRow) -> None:
    """Min-min plans all stages that are ready, and only then those that they make ready."""
    for slot in range(job.first_stage, job.first_stage + job.stages):
        plan.stages[slot].priority = 0.0
    for rank in range(job.stages):
        slot = _sorted_slot(s, job, rank)
        for index in range(s.stages[slot].children * (s.stages[slot].ended < s.stages[slot].tasks)):
            child = plan.stages[child_slot(s, s.stages[slot], index)]
            child.priority = min(child.priority, plan.stages[slot].priority - 1)


@inlined
def _put_quickest_first(s: State, plan: Plan, ready: int) -> None:
    """Among the ready stages of the earliest round, which is the heap's key."""
    heap, quickest, soonest = plan.ready_stages, 0, NEVER
    for index in range(min(ready, _MOST_COMPARED)):
        if heap[index].time != heap[0].time:
            continue
        survey_lanes(s, plan, heap[index].executor)
        number = _best_executor(s, plan, heap[index].executor)
        if number != NONE and plan.lanes[number].start + plan.lanes[number].duration < soonest:
            quickest, soonest = index, plan.lanes[number].start + plan.lanes[number].duration
    heap[0].executor, heap[quickest].executor = heap[quickest].executor, heap[0].executor


@inlined
def _plan_stage(s: State, plan: Plan, slot: int) -> int:
    """Return its end, or NEVER if no executor can run it."""
    end, row = plan.stages[slot].ready, plan.stages[slot].first_entry
    while row != NONE:
        end, row = max(end, plan.entries[row].end), plan.entries[row].sibling
    survey_lanes(s, plan, slot)
    for _ in range(unclaimed(s.stages[slot])):
        number = _best_executor(s, plan, slot)
        if number == NONE:
            return NEVER
        end = max(end, book(s, plan, slot, number))
    return end


@inlined
def _begin_job(s: State, plan: Plan, job: JobRow) -> None:
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage, planned = s.stages[slot], plan.stages[slot]
        planned.ready, planned.unplanned_parents = s.meta.now, 0
        if not plan.control.is_annealing:
            planned.priority, planned.executor = stage.upward_rank, NONE
        if not stage.running + stage.claims:
            planned.first_entry = NONE
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        for index in range(stage.children * (stage.ended < stage.tasks)):
            plan.stages[child_slot(s, stage, index)].unplanned_parents += 1
    if plan.control.method == Method.CPOP:
        _add_downward_ranks(s, plan, job)
        _choose_critical_executor(s, plan, job)
    elif plan.control.method == Method.PEFT:
        _fill_optimistic_costs(s, plan, job)
    elif plan.control.method == Method.MIN_MIN:
        _count_rounds(s, plan, job)


@kernel
def _plan_job(s: State, plan: Plan, job: JobRow) -> int:
    """Of the stages whose parents are planned, the one with the highest priority is next."""
    _begin_job(s, plan, job)
    heap, ready, last_end = plan.ready_stages, 0, s.meta.now
    for slot in range(job.first_stage, job.first_stage + job.stages):
        if s.stages[slot].ended < s.stages[slot].tasks and not plan.stages[slot].unplanned_parents:
            push(heap, ready, slot, -int(plan.stages[slot].priority))
            ready += 1
    while ready:
        if plan.control.method == Method.MIN_MIN:
            _put_quickest_first(s, plan, ready)
        stage, end = s.stages[heap[0].executor], _plan_stage(s, plan, heap[0].executor)
        drop_first(heap, ready)
        ready, last_end = ready - 1, max(last_end, end)
        for index in range(stage.children * (end != NEVER)):
            slot = child_slot(s, stage, index)
            child = plan.stages[slot]
            child.ready = max(child.ready, end)
            child.unplanned_parents -= 1
            if not child.unplanned_parents:
                push(heap, ready, slot, -int(child.priority))
                ready += 1
    return last_end


@kernel
def plan_jobs(s: State, plan: Plan) -> float:
    """Plan the jobs with the least remaining work first, and return their weighted time to go.

    The plan is void if it ends up with more `wanted_entries` than there is room for.
    """
    c, meta, heap, cost = plan.control, s.meta, plan.queued_jobs, 0.0
    empty_lanes(s, plan)
    for index in range(meta.active_jobs):
        job = s.jobs[s.job_lists[index].active]
        push(heap, index, s.job_lists[index].active, int(job.remaining_work / job.weight))
    horizon, c.is_stale = _HORIZON_TASKS + _HORIZON_PER_EXECUTOR * meta.executors, False
    for queued in range(meta.active_jobs, 0, -1):
        job = s.jobs[heap[0].executor]
        drop_first(heap, queued)
        if c.entries >= horizon:
            c.is_stale = True
        else:
            c.wanted_entries = max(c.wanted_entries, c.entries + job.unfinished_tasks)
            if c.wanted_entries <= len(plan.entries):
                cost += job.weight * (_plan_job(s, plan, job) - meta.now)
    return cost
