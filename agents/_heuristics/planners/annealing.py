"""Improving a plan by simulated annealing, on the stages' priorities and executors."""

import math

from agents._heuristics.planners.lanes import Plan, is_usable
from agents._heuristics.planners.methods import plan_jobs, put_all_on_one
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.kernel_api import NONE, StageRow, State, child_slot, mix, normal, parent_of, uniform

_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.2, 0.01  # in mean tasks
_STEPS_PER_TASK, _MOST_ROUNDS = 1000, 12  # a round gains little from more steps, so another begins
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


@inlined
def _return_to_best(plan: Plan) -> None:
    for index in range(plan.control.entries):
        planned = plan.stages[plan.entries[index].stage]
        planned.priority, planned.executor = planned.best_priority, planned.best_executor


@kernel
def _cool_down(s: State, plan: Plan, steps: int, heat: float, best: float, seed: int) -> float:
    """One round from the present plan. Return the best cost of this and the earlier rounds."""
    entries, cost = plan.control.entries, plan_jobs(s, plan)
    current = _smoothed(s, plan, cost)
    if cost < best:
        best = cost
        _keep_as_best(plan)
    for step in range(steps):
        key = mix(seed, step)
        index = int(uniform(key, 4) * entries)
        near = min(max(index + int((uniform(key, 5) - 0.5) * 4 * s.meta.executors), 0), entries - 1)
        slot, other = plan.entries[index].stage, plan.entries[near].stage
        one, two = plan.stages[slot], plan.stages[other]
        before = one.priority, one.executor, two.executor
        _change(s, plan, slot, other, key)
        if before == (one.priority, one.executor, two.executor):
            continue
        cost = plan_jobs(s, plan)
        first = heat * _FIRST_TEMPERATURE
        temperature = first * (_LAST_TEMPERATURE / first) ** (step / steps)
        temperature *= s.jobs[s.stages[slot].job].mean_task
        if cost < best:
            best = cost
            _keep_as_best(plan)
        cost = _smoothed(s, plan, cost)
        if cost < current - temperature * math.log(uniform(key, 6)):
            current = cost
        else:
            one.priority, one.executor, two.executor = before
    return best


@inlined
def _pin_single_tasks(s: State, plan: Plan) -> None:
    """Bind them to where the present plan has them. Stages of many tasks stay free to spread."""
    for index in range(plan.control.entries):
        entry = plan.entries[index]
        is_single = s.stages[entry.stage].tasks == 1
        plan.stages[entry.stage].executor = entry.executor if is_single else NONE


@kernel
def anneal(s: State, plan: Plan) -> None:
    """Start from the plan that has just been made, and leave the best that was found.

    Where transfers are long, good plans lie far apart, so small graphs get several rounds: hotter
    ones from the best so far, and every third from a plan that uses one executor.
    """
    c = plan.control
    _pin_single_tasks(s, plan)
    c.is_placed = True
    steps = c.placements // c.entries if c.entries else 0
    rounds = min(max(steps // (_STEPS_PER_TASK * max(c.entries, 1)), 1), _MOST_ROUNDS)
    best = math.inf
    for number in range(rounds):
        if number % 3 == 1:
            put_all_on_one(s, plan)
        heat = 1.0 + 2 * (number % 4)
        best = _cool_down(s, plan, steps // rounds, heat, best, mix(s.meta.decisions, number))
        _return_to_best(plan)
    plan_jobs(s, plan)
    c.is_placed = False
