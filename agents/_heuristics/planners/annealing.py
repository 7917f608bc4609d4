"""Improving a plan by simulated annealing, on the stages' priorities and executors."""

import math

from agents._heuristics.planners.lanes import Plan, is_usable
from agents._heuristics.planners.methods import plan_jobs
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.kernel_api import NONE, StageRow, State, child_slot, mix, normal, parent_of, uniform

_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.2, 0.01  # in mean tasks
_EARLY_ENDS = 0.3  # the weight of the tasks' mean end in the smoothed cost
_PRIORITY_STEP = 2.0  # in mean tasks


@inlined
def _smoothed(s: State, plan: Plan, cost: float) -> float:
    """The cost, plus a term that falls when any task ends sooner, not just a job's last."""
    total = 0.0
    for index in range(plan.control.entries):
        total += plan.entries[index].end - s.meta.now
    return cost + _EARLY_ENDS * total / plan.control.entries


@inlined
def _neighbours_executor(s: State, plan: Plan, stage: StageRow, draw: float) -> int:
    index = int(draw * (stage.children + stage.inputs))
    if index < stage.children:
        return plan.stages[child_slot(s, stage, index)].executor
    parent = parent_of(s, stage, index - stage.children)
    return plan.stages[s.jobs[stage.job].first_stage + parent.position].executor


@inlined
def _change(s: State, plan: Plan, slot: int, other: int, key: int) -> None:
    """Shift a stage's priority, move it anywhere or to a neighbour's data, or swap two."""
    stage, planned, draw = s.stages[slot], plan.stages[slot], uniform(key, 2)
    number = int(uniform(key, 3) * s.meta.numbered)
    if draw < 0.25 or planned.executor == NONE:
        planned.priority += _PRIORITY_STEP * s.jobs[stage.job].mean_task * normal(key)
        return
    if draw < 0.5 and stage.children + stage.inputs:
        number = _neighbours_executor(s, plan, stage, uniform(key, 3))
    elif draw < 0.8 and plan.stages[other].executor != NONE:
        number = plan.stages[other].executor
        if is_usable(s.stages[other], s.executors[planned.executor]):
            plan.stages[other].executor = planned.executor
    if number != NONE and is_usable(stage, s.executors[number]):
        planned.executor = number


@inlined
def _keep_as_best(plan: Plan) -> None:
    for index in range(plan.control.entries):
        planned = plan.stages[plan.entries[index].stage]
        planned.best_priority, planned.best_executor = planned.priority, planned.executor


@kernel
def anneal(s: State, plan: Plan) -> None:
    """Start from the plan that has just been made, and leave the best that was found."""
    c, entries = plan.control, plan.control.entries
    for index in range(entries):
        entry = plan.entries[index]
        if s.stages[entry.stage].tasks == 1:
            plan.stages[entry.stage].executor = entry.executor
    c.is_annealing = True
    steps = c.placements // entries if entries else 0
    best = plan_jobs(s, plan)
    current = _smoothed(s, plan, best)
    _keep_as_best(plan)
    for step in range(steps):
        key = mix(s.meta.decisions, step)
        index = int(uniform(key, 4) * entries)
        near = min(max(index + int((uniform(key, 5) - 0.5) * 4 * s.meta.executors), 0), entries - 1)
        slot, other = plan.entries[index].stage, plan.entries[near].stage
        one, two = plan.stages[slot], plan.stages[other]
        before = one.priority, one.executor, two.executor
        _change(s, plan, slot, other, key)
        if before == (one.priority, one.executor, two.executor):
            continue
        cost = plan_jobs(s, plan)
        cooled = (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** (step / steps)
        temperature = _FIRST_TEMPERATURE * cooled * s.jobs[s.stages[slot].job].mean_task
        if cost < best:
            best = cost
            _keep_as_best(plan)
        cost = _smoothed(s, plan, cost)
        if cost < current - temperature * math.log(uniform(key, 6)):
            current = cost
        else:
            one.priority, one.executor, two.executor = before
    for index in range(entries):
        planned = plan.stages[plan.entries[index].stage]
        planned.priority, planned.executor = planned.best_priority, planned.best_executor
    plan_jobs(s, plan)
    c.is_annealing = False
