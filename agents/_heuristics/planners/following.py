"""Making plans, and running by them."""

from typing import ClassVar

import numpy as np

from agents._heuristics.planners.annealing import anneal
from agents._heuristics.planners.lanes import (
    Entry,
    Lane,
    Plan,
    PlanControl,
    PlannedStage,
)
from agents._heuristics.planners.methods import Method, plan_jobs, put_all_on_one
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import array_of, rows
from sched_sim.kernel_api import (
    CHILDREN,
    NEVER,
    NO_LIMIT,
    NONE,
    Alarm,
    Answer,
    StageOrder,
    State,
    counted_executors,
    idle_list,
    is_open,
    is_runnable,
    list_best_stages,
    may_wait,
    needs_room,
    next_open_job,
    send,
    unclaimed,
    wait,
)
from sched_sim.runs import Adapter, CompiledScheduler, Viewer, mean_link
from workloads import InputError

_LEAST_USE = 1 / 32  # of a plan, before drifting times or an outage have it made again
_SMALL_PLAN = 128  # tasks; an outage replaces it at once
_FEW_EXECUTORS = 2  # that may idle for a while after they have come
_TOLERANCE = 2  # microseconds


@kernel
def _make_plan(s: State, plan: Plan) -> bool:
    """Return False if that needs more room."""
    c, meta = plan.control, s.meta
    c.arrived_jobs, c.wanted_entries = NONE, meta.numbered
    if len(plan.stages) < len(s.stages) or min(len(plan.lanes), len(plan.entries)) < meta.numbered:
        return False
    if len(plan.queued_jobs) < meta.active_jobs + CHILDREN:
        return False
    plan_jobs(s, plan)
    if c.wanted_entries > len(plan.entries):
        return False
    if c.on_one_executor:
        put_all_on_one(s, plan)
        c.is_placed = True
        plan_jobs(s, plan)
        c.is_placed = False
    if c.placements:
        anneal(s, plan)
        c.placements = 0
    c.arrived_jobs, c.resizes, c.numbered = meta.arrived_jobs, meta.resizes, meta.numbered
    c.executors, c.sent, c.last_stage, c.is_held_up = meta.executors, 0, NONE, False
    return True


@inlined
def _must_follow_resize(s: State, c: PlanControl) -> bool:
    """A large plan outlasts a few outages, unless a task waits, perhaps for one that was lost."""
    if c.is_held_up or s.meta.executors > c.executors + _FEW_EXECUTORS:
        return True
    return c.sent >= _LEAST_USE * (c.entries - _SMALL_PLAN)


@inlined
def _is_outdated(s: State, c: PlanControl) -> bool:
    if c.arrived_jobs != s.meta.arrived_jobs or c.numbered != s.meta.numbered:
        return True
    if c.resizes != s.meta.resizes:
        return _must_follow_resize(s, c)
    # As a teacher, it may find that its order was not followed.
    if c.last_stage != NONE and unclaimed(s.stages[c.last_stage]) >= c.last_unclaimed:
        return True
    return c.is_stale != 0 and c.sent >= _LEAST_USE * c.entries


@inlined
def _can_go(s: State, plan: Plan, number: int) -> bool:
    """Whether an idle executor's next task is due."""
    lane, executor = plan.lanes[number], s.executors[number]
    if lane.busy_until != NONE and abs(executor.used_until - lane.busy_until) > _TOLERANCE:
        plan.control.is_stale |= plan.control.replan
    lane.busy_until = NONE
    while lane.first != NONE and not unclaimed(s.stages[plan.entries[lane.first].stage]):
        lane.first = plan.entries[lane.first].next  # others have joined its gang
    if lane.first == NONE:
        return False
    stage = s.stages[plan.entries[lane.first].stage]
    hides_move = s.rules.move_delay > 0 and executor.job != stage.job
    can_go = is_open(stage) and (is_runnable(stage) or hides_move)
    plan.control.is_held_up |= not can_go
    return can_go


@kernel
def _next_to_go(s: State, plan: Plan, owner: int) -> int:
    for kind in range(len(s.classes)):
        idle = idle_list(s, owner, kind)
        number = idle.newest
        for _ in range(idle.length):
            if _can_go(s, plan, number):
                return number
            number = s.executors[number].next
    return NONE


@inlined
def _give_up_plan(s: State, plan: Plan) -> Answer:
    """Nothing runs and no planned task can start, so start any task and plan again."""
    plan.control.arrived_jobs = NONE
    job = next_open_job(s, NONE, NO_LIMIT, False)
    list_best_stages(s, s.jobs[job], StageOrder.PATH, False, 1)
    return send(s.shortlist[0], counted_executors(s, job) + 1, NONE, False)


@kernel
def _follow_plan(s: State, plan: Plan) -> Answer:
    c, number = plan.control, NONE
    if not _is_outdated(s, c):
        number = _next_to_go(s, plan, s.meta.offer_owner)
    if _is_outdated(s, c):
        if not _make_plan(s, plan):
            return needs_room()
        number = _next_to_go(s, plan, s.meta.offer_owner)
    if number == NONE:
        return wait() if may_wait(s) else _give_up_plan(s, plan)
    lane = plan.lanes[number]
    entry = plan.entries[lane.first]
    lane.first, lane.busy_until = entry.next, entry.end
    c.last_stage, c.last_unclaimed = entry.stage, unclaimed(s.stages[entry.stage])
    c.sent += 1
    return Answer(entry.stage, NO_LIMIT, NONE, True, number)


class PlanFollower(Adapter):
    """A planner in one run."""

    scans = True

    def __init__(self, viewer: Viewer, method: Method, replan: bool) -> None:
        control = PlanControl(method=method, replan=replan, arrived_jobs=NONE)
        control.mean_latency, control.mean_time_per_byte = mean_link(viewer.engine.cluster)
        self.plan = Plan(
            control=control,
            entries=rows(Entry),
            lanes=rows(Lane),
            stages=rows(PlannedStage),
            optimistic_costs=np.zeros(0),
            ready_stages=rows(Alarm),
            queued_jobs=rows(Alarm),
        )
        super().__init__(viewer, _follow_plan, self.plan)

    def make_room(self) -> None:
        plan, state = self.plan, self.viewer.state
        plan.reserve(
            entries=max(plan.control.wanted_entries, len(state.stages)),
            lanes=len(state.executors),
            stages=len(state.stages),
            queued_jobs=len(state.jobs) + CHILDREN,
        )
        plan.reserve(
            optimistic_costs=len(plan.stages) * len(state.classes),
            ready_stages=len(plan.stages) + CHILDREN,
        )
        for heap in (plan.ready_stages, plan.queued_jobs):
            array_of(heap)["time"] = NEVER


class Planner(CompiledScheduler):
    """It plans anew when a job arrives or executors come or go.

    With `replan`, it also does so when tasks do not take their estimated time.
    """

    _method: ClassVar[Method]

    def __init__(self, replan: bool = True) -> None:
        if replan not in (True, False):
            raise InputError(f"replan must be true or false, not {replan!r}")
        self._replan = bool(replan)

    def adapter(self, viewer: Viewer) -> Adapter:
        return PlanFollower(viewer, self._method, self._replan)


class Heft(Planner):
    """Highest upward rank first, into the gap where it ends first (Topcuoglu et al., 2002)."""

    _method = Method.HEFT


class Cpop(Planner):
    """By upward plus downward rank, with the critical path on one executor (the same paper)."""

    _method = Method.CPOP


class Peft(Planner):
    """By a table of optimistic costs after each task (Arabnejad and Barbosa, 2014)."""

    _method = Method.PEFT


class MinMin(Planner):
    """Round by round, the ready stage that can end first (Ibarra and Kim, 1977)."""

    _method = Method.MIN_MIN
