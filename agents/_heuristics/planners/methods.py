"""How each method orders a job's stages and picks their executors.

HEFT and CPOP follow Topcuoglu, Hariri and Wu (2002), and PEFT follows Arabnejad and Barbosa (2014).
"""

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
    on_class,
    push,
    size_for_child,
    unclaimed,
)

_MOST_COMPARED = 256  # ready stages, by min-min
_SAME_RANK = 1e-9  # relatively
_ON_THE_PATH = -2  # in place of an executor, until CPOP has chosen one
_HORIZON_TASKS, _HORIZON_PER_EXECUTOR = 1000, 4  # further jobs wait for a later plan


class Method(IntEnum):
    HEFT = 0
    CPOP = 1
    PEFT = 2
    MIN_MIN = 3


@inlined
def _sorted_slot(s: State, job: JobRow, index: int) -> int:
    """The slot of the stage at that index of a topological order."""
    first_spec = s.job_specs[job.spec].first_stage
    return job.first_stage + s.stage_specs[first_spec + index].sorted_position


@inlined
def _has_ended(stage: StageRow) -> bool:
    return stage.ended == stage.tasks


@inlined
def _children_waiting_for(stage: StageRow) -> int:
    return 0 if _has_ended(stage) else stage.children


@inlined
def _edge_time(s: State, plan: Plan, stage: StageRow, index: int) -> float:
    """The mean time that the data for a child takes from one executor to another."""
    size = size_for_child(s, stage, index)
    return plan.control.mean_latency + size * plan.control.mean_time_per_byte if size else 0.0


@inlined
def _rank_upward(s: State, plan: Plan, job: JobRow) -> None:
    """Give each stage HEFT's priority: the longest path from its start to the job's end."""
    for place in range(job.stages - 1, -1, -1):
        slot = _sorted_slot(s, job, place)
        stage, planned, onward = s.stages[slot], plan.stages[slot], 0.0
        for index in range(stage.children):
            child = plan.stages[child_slot(s, stage, index)]
            onward = max(onward, _edge_time(s, plan, stage, index) + child.upward_rank)
        planned.priority = planned.upward_rank = stage.mean_duration + onward
        planned.executor = NONE


@inlined
def _add_downward_ranks(s: State, plan: Plan, job: JobRow) -> None:
    """CPOP's priority is the longest path through a stage."""
    for place in range(job.stages):
        slot = _sorted_slot(s, job, place)
        stage, planned = s.stages[slot], plan.stages[slot]
        to_its_end = planned.priority - planned.upward_rank + stage.mean_duration
        for index in range(_children_waiting_for(stage)):
            child = plan.stages[child_slot(s, stage, index)]
            through = to_its_end + _edge_time(s, plan, stage, index) + child.upward_rank
            child.priority = max(child.priority, through)


@inlined
def _choose_critical_executor(s: State, plan: Plan, job: JobRow) -> None:
    """Bind the stages of one critical path to the executor that would be through with it first."""
    slot, length = NONE, -1.0
    for other in range(job.first_stage, job.first_stage + job.stages):
        if not _has_ended(s.stages[other]) and plan.stages[other].upward_rank > length:
            slot, length = other, plan.stages[other].upward_rank
    # Here a lane's `start` is the time at which it would end the path.
    for number in range(s.meta.numbered):
        lane = plan.lanes[number]
        lane.start = lane.free_at if lane.last == NONE else plan.entries[lane.last].end
        if s.executors[number].status == Status.OFFLINE:
            lane.start = NEVER
    while slot != NONE:
        stage = s.stages[slot]
        plan.stages[slot].executor = _ON_THE_PATH
        for number in range(s.meta.numbered):
            duration = on_class(s, stage, s.executors[number].kind, stage.duration)
            plan.lanes[number].start += int(duration)
        slot = NONE
        for index in range(stage.children - 1, -1, -1):
            if plan.stages[child_slot(s, stage, index)].priority >= length * (1 - _SAME_RANK):
                slot = child_slot(s, stage, index)
    best = 0
    for number in range(s.meta.numbered):
        if plan.lanes[number].start < plan.lanes[best].start:
            best = number
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage, planned = s.stages[slot], plan.stages[slot]
        is_bound = planned.executor == _ON_THE_PATH and stage.tasks == 1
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
    for place in range(job.stages - 1, -1, -1):
        slot = _sorted_slot(s, job, place)
        stage = s.stages[slot]
        for kind in range(classes):
            costs[slot * classes + kind] = 0.0
        for index in range(stage.children):
            child, elsewhere = child_slot(s, stage, index), math.inf
            for kind in range(classes):
                elsewhere = min(elsewhere, _onward_cost(s, plan, child, kind))
            if elsewhere == math.inf:  # no executor can run the child for now
                continue
            elsewhere += _edge_time(s, plan, stage, index)
            for kind in range(classes):
                cost = min(elsewhere, _onward_cost(s, plan, child, kind))
                costs[slot * classes + kind] = max(costs[slot * classes + kind], cost)
        plan.stages[slot].priority = 0.0
        for kind in range(classes):
            share = s.classes[kind].online / s.meta.executors
            plan.stages[slot].priority += share * costs[slot * classes + kind]


@kernel
def _best_executor(s: State, plan: Plan, slot: int) -> int:
    """After `survey_lanes`: the executor on which the stage's next task ends first, or NONE."""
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
    for place in range(job.stages):
        slot = _sorted_slot(s, job, place)
        for index in range(_children_waiting_for(s.stages[slot])):
            child = plan.stages[child_slot(s, s.stages[slot], index)]
            child.priority = min(child.priority, plan.stages[slot].priority - 1)


@inlined
def _put_quickest_first(s: State, plan: Plan, ready: int) -> None:
    """Of the ready stages in the earliest round, put the one that can end first on top."""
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
    """Book the stage's tasks, and return their end, or NEVER if no executor can run them."""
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
        if not stage.running + stage.claims:
            planned.first_entry = NONE
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        for index in range(_children_waiting_for(stage)):
            plan.stages[child_slot(s, stage, index)].unplanned_parents += 1
    if not plan.control.is_placed:
        _rank_upward(s, plan, job)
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
        if not _has_ended(s.stages[slot]) and not plan.stages[slot].unplanned_parents:
            push(heap, ready, slot, -int(plan.stages[slot].priority))
            ready += 1
    while ready:
        if plan.control.method == Method.MIN_MIN:
            _put_quickest_first(s, plan, ready)
        stage, end = s.stages[heap[0].executor], _plan_stage(s, plan, heap[0].executor)
        drop_first(heap, ready)
        ready, last_end = ready - 1, max(last_end, end)
        if end == NEVER:
            continue
        for index in range(stage.children):
            slot = child_slot(s, stage, index)
            child = plan.stages[slot]
            child.ready = max(child.ready, end)
            child.unplanned_parents -= 1
            if not child.unplanned_parents:
                push(heap, ready, slot, -int(child.priority))
                ready += 1
    return last_end


@kernel
def put_all_on_one(s: State, plan: Plan) -> None:
    """Bind the planned stages to the executor that would be through with all of them first."""
    best, least, tried = NONE, math.inf, 0
    for number in range(s.meta.numbered):
        executor, total = s.executors[number], 0.0
        if executor.status == Status.OFFLINE or tried >> executor.kind & 1:
            continue
        tried |= 1 << executor.kind
        for index in range(plan.control.entries):
            stage = s.stages[plan.entries[index].stage]
            is_possible = is_usable(stage, executor) and stage.gang == 1
            total += on_class(s, stage, executor.kind, stage.duration) if is_possible else math.inf
        if total < least:
            best, least = number, total
    for index in range(plan.control.entries):
        plan.stages[plan.entries[index].stage].executor = best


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
