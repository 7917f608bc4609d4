"""The kernel of `lookahead`.

Where forks are certain, it keeps the best future that it has seen, follows it, and tries at each
decision to beat it. HEFT's plan competes too, and where executors differ also an annealed one.
Where they are random, it compares first choices on the same draws.
"""

import math
from collections.abc import Callable

from agents._actor.compiled.act import CompiledActor
from agents._actor.compiled.trace import Mode
from agents._heuristics.planners.lanes import Plan
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Tables, record
from sched_sim.kernel_api import (
    NEVER,
    NONE,
    Answer,
    Copied,
    Fault,
    Rule,
    State,
    Stop,
    ask_python,
    fault_of,
    mix,
    needs_room,
    seen_load,
    stop_for,
    uniform,
)

_CHOICES = 4
SAMPLES = 6  # of each choice, where forks are random
_CLEAR_GAIN = 1.5  # standard errors
_MOST_STAGES_PAID = 100  # of a job
_TASKS_PER_MOVE, _PLACEMENTS_PER_MOVE = 16, 200  # take about as long to simulate, or to plan
_FEW_JOBS, _MOST_CROWDING = 20, 8.0  # among more, a decision takes up to so many times as long
_PLANNING_SHARE = 0.9  # of the credit
_FAILED, _UNLIKELY = -1.0, math.inf  # in place of a cost


@record
class Move(Row):
    time: int
    owner: int
    stage: int
    limit: int
    kind: int
    standing: int
    executor: int


@record
class Budget(Row):
    """Work is counted in the policy's decisions on forks."""

    effort: float
    paid: float  # so far
    credit: float
    trials: float  # that are saved up
    trial_work: float  # an estimate


@record
class SearchControl(Row):
    seed: int
    mode: int  # the policy's own
    makespan: int  # the objective, or else the sum of weighted JCTs
    has_begun: int
    is_random: int
    actor_is_away: int
    is_planning: int  # the planner plays the trial, and not the policy
    arrived_jobs: int
    resizes: int
    tried: int
    trial_moves: int
    best_moves: int
    next_move: int  # of the best future
    best_cost: float
    price_of_time: float  # fixed while a future is followed, so that its rivals pay the same


class Search(Tables):
    control: SearchControl
    budget: Budget
    fork: State
    actor: CompiledActor
    playing: Rule  # `play`, with this as its memory
    planner: Rule
    plan: Plan  # its memory
    trial: Table[Move]
    best: Table[Move]
    costs: Table[float]  # of the first choice, by sample
    # Compiled elsewhere:
    copy_run: Callable[[State, State, int, int], int]
    drive: Callable[[State, Rule, int], int]
    choose: Callable[[State, CompiledActor], Answer]
    forget: Callable[[CompiledActor], None]


@kernel
def _ask_actor(s: State, search: Search) -> Answer:
    answer = search.choose(s, search.actor)
    if stop_for(answer) == Stop.NO_ROOM:  # its trace may only be full of old rows
        search.forget(search.actor)
        answer = search.choose(s, search.actor)
    return answer


@kernel
def play(s: State, search: Search) -> Answer:
    c, planner = search.control, search.planner
    answer = planner.choose(s, planner.memory) if c.is_planning else _ask_actor(s, search)
    control = search.actor.trace.control
    if control.skipped != 0 and stop_for(answer) == Stop.DONE:
        return ask_python()  # which ends the trial: no likely candidate came after the skipped ones
    if c.trial_moves < len(search.trial):
        move = search.trial[c.trial_moves]
        move.time, move.owner = s.meta.now, s.meta.offer_owner
        move.stage, move.limit, move.kind, move.standing, move.executor = answer
    c.trial_moves += 1
    return answer


@inlined
def _cost(s: State, search: Search) -> float:
    """Jobs that are yet to come will wait while the cluster is busy, so its time has a price."""
    total, last = s.meta.weighted_ends, 0.0  # the best future's cost counts jobs that ended since
    for index in range(s.meta.active_jobs):
        job = s.jobs[s.job_lists[index].active]
        end = search.fork.outcomes[job.number].end
        end = NEVER if end == NONE else end
        total, last = total + job.weight * end, max(last, end)
    return last if search.control.makespan else total + last * search.control.price_of_time


@inlined
def _price_of_time(s: State) -> float:
    load = min(seen_load(s) / s.rules.mean_speed, 0.8)
    return load / (1 - load)


@kernel
def _try(s: State, search: Search, choice: int, seed: int, mode: int, heat: float) -> float:
    """Play out a future that begins with the policy's `choice`-th best, and return its cost."""
    c, control = search.control, search.actor.trace.control
    copied = search.copy_run(s, search.fork, s.meta.now, seed)
    if copied == Copied.NO_ROOM:
        return _FAILED
    search.forget(search.actor)
    c.is_random, c.actor_is_away, c.trial_moves = copied == Copied.RANDOM, True, 0
    control.skipped, control.seed, control.mode, control.heat = choice, seed, mode, heat
    stop = search.drive(search.fork, search.playing, NEVER)
    control.skipped = 0
    if stop != Stop.TIME:
        search.budget.credit -= 1
        return _FAILED if stop == Stop.NO_ROOM else _UNLIKELY
    search.budget.trial_work = c.trial_moves + s.meta.unended_tasks / _TASKS_PER_MOVE
    crowding = min(max(s.meta.active_jobs / _FEW_JOBS, 1.0), _MOST_CROWDING)
    search.budget.credit -= crowding * search.budget.trial_work
    search.budget.trials -= 1
    return _cost(s, search)


@inlined
def _adopt(search: Search, moves: int, cost: float) -> None:
    c = search.control
    c.best_moves, c.next_move, c.best_cost = min(moves, len(search.best)), 0, cost
    for index in range(c.best_moves):
        search.best[index] = search.trial[index]


@kernel
def _try_a_plan(s: State, search: Search, on_one_executor: bool, credit: float) -> bool:
    """Play out HEFT's plan, after annealing for so much credit. False if room is lacking."""
    c, plan = search.control, search.plan.control
    plan.on_one_executor, plan.placements = on_one_executor, int(credit * _PLACEMENTS_PER_MOVE)
    plan.arrived_jobs, c.is_planning = NONE, True
    cost = _try(s, search, 0, c.seed, Mode.GREEDY, 0.0)
    c.is_planning = False
    if cost != _FAILED:
        search.budget.credit -= credit
        if cost < c.best_cost:
            _adopt(search, c.trial_moves, cost)
    return cost != _FAILED


@inlined
def _try_plans(s: State, search: Search) -> bool:
    """The first two are floors. Many small changes to a plan find what single choices miss."""
    if not _try_a_plan(s, search, False, 0.0):
        return False
    if not s.rules.is_uneven:
        return True
    if not _try_a_plan(s, search, True, 0.0):
        return False
    return _try_a_plan(s, search, False, _PLANNING_SHARE * max(search.budget.credit, 0.0))


@inlined
def _beat_the_best(s: State, search: Search) -> bool:
    c = search.control
    if c.next_move == c.best_moves:
        cost = _try(s, search, 0, c.seed, Mode.GREEDY, 0.0)
        if cost == _FAILED or c.is_random:
            return cost != _FAILED
        _adopt(search, c.trial_moves, cost)
        if not _try_plans(s, search):
            c.best_moves = 0
            return False
    while search.budget.trials >= 1:
        c.tried += 1
        key = mix(c.seed, c.tried)
        cost = _try(s, search, c.tried % _CHOICES, key, Mode.SAMPLE, uniform(key, 0))
        if cost == _FAILED:
            return False
        if cost < c.best_cost:
            _adopt(search, c.trial_moves, cost)
    return True


@inlined
def _compare_choices(s: State, search: Search) -> bool:
    """Adopt a single move, if it is clearly better than the policy's first choice."""
    key, best_gain = mix(search.control.seed, s.meta.decisions), 0.0
    for choice in range(1, _CHOICES):
        total = squares = 0.0
        for sample in range(SAMPLES):
            cost = _try(s, search, choice, mix(key, sample), Mode.GREEDY, 0.0)
            if cost in (_UNLIKELY, _FAILED):
                return cost != _FAILED
            if not sample:
                search.best[1] = search.trial[0]  # aside, as the next trial overwrites it
            if choice == 1:
                search.costs[sample] = _try(s, search, 0, mix(key, sample), Mode.GREEDY, 0.0)
            if search.costs[sample] == _FAILED:
                return False
            gain = search.costs[sample] - cost
            total, squares = total + gain, squares + gain * gain
        mean = total / SAMPLES
        error = math.sqrt(max(squares / SAMPLES - mean * mean, 0.0) / (SAMPLES - 1))
        if mean > max(best_gain, _CLEAR_GAIN * error):
            best_gain, search.trial[0] = mean, search.best[1]
            _adopt(search, 1, math.inf)
    return True


@inlined
def _take_stock(s: State, search: Search) -> None:
    """Pay for new jobs, and spread the credit evenly over the decisions that should follow."""
    c, budget, meta = search.control, search.budget, s.meta
    if c.arrived_jobs != meta.arrived_jobs or c.resizes != meta.resizes:
        for index in range(meta.active_jobs):
            job = s.jobs[s.job_lists[index].active]
            if job.rank >= c.arrived_jobs:
                payment = budget.effort * min(job.stages, _MOST_STAGES_PAID)
                budget.paid, budget.credit = budget.paid + payment, budget.credit + payment
                budget.trial_work += 2 * job.stages + job.unfinished_tasks / 4
        c.arrived_jobs, c.resizes, c.next_move = meta.arrived_jobs, meta.resizes, c.best_moves
    budget.trial_work = max(budget.trial_work - 1, 10.0)
    budget.trials += min(
        2 * max(budget.credit, 0.0) / budget.trial_work**2, 4.0 * SAMPLES * _CHOICES
    )


@inlined
def _as_answer(move: Move) -> Answer:
    return Answer(move.stage, move.limit, move.kind, move.standing != 0, move.executor)


@inlined
def _is_on_course(s: State, search: Search) -> bool:
    """Whether the best future's next move answers this offer. If not, that future is dropped."""
    c = search.control
    if c.next_move < c.best_moves:
        move = search.best[c.next_move]
        is_due = move.time == s.meta.now and move.owner == s.meta.offer_owner
        if is_due and fault_of(s, _as_answer(move)) == Fault.LEGAL:
            return True
    c.next_move = c.best_moves
    return False


@kernel
def look_ahead(s: State, search: Search) -> Answer:
    c, control = search.control, search.actor.trace.control
    if not c.has_begun:  # failed trials cost credit, so the tables are sized at a fixed moment
        c.has_begun = True
        return needs_room()
    _take_stock(s, search)
    has_no_future = not _is_on_course(s, search)
    if has_no_future:
        c.price_of_time = _price_of_time(s)
    if has_no_future and search.budget.credit > -search.budget.paid:
        search.budget.trials = max(search.budget.trials, 1.0)  # a plan is worth an overdraft
    if c.is_random and search.budget.trials >= SAMPLES * 2:
        if not _compare_choices(s, search):
            return needs_room()
    elif not c.is_random and search.budget.trials >= 1 and not _beat_the_best(s, search):
        return needs_room()
    if _is_on_course(s, search):
        c.next_move += 1
        return _as_answer(search.best[c.next_move - 1])
    if c.actor_is_away:
        search.forget(search.actor)
        c.actor_is_away, control.seed, control.mode, control.heat = False, c.seed, c.mode, 0.0
    return _ask_actor(s, search)
