"""Limits: what the tasks of a stage hold of them, and the line of jobs that wait for their turn.

A task holds its amounts from when an executor claims it until it ends.
"""

from sched_sim._core.rows import JobRow, StageRow
from sched_sim._core.state import HOLDS_PER_STAGE, NO_LIMIT, NONE, Hold, State
from sched_sim.jit.kernels import inlined, kernel


@inlined
def _hold(s: State, stage: StageRow, index: int) -> Hold:
    return s.holds[(s.jobs[stage.job].first_stage + stage.position) * HOLDS_PER_STAGE + index]


@inlined
def limit_named(s: State, name: int) -> int:
    """Return the row of a limit that exists."""
    low, high = 0, s.rules.named_limits - 1
    while low < high:
        middle = (low + high) // 2
        if s.limits[middle].name < name:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _add_hold(s: State, stage: StageRow, row: int, amount: int) -> None:
    hold, limit = _hold(s, stage, stage.holds), s.limits[row]
    hold.limit, hold.amount = row, amount
    hold.usage = stage.job * len(s.limits) + row if limit.per_job else row
    limit.widest = max(limit.widest, amount * stage.gang)
    stage.holds += 1


@kernel
def set_up_holds(s: State, stage: StageRow) -> None:
    job, spec = s.jobs[stage.job], s.stage_specs[stage.spec]
    first = s.job_specs[job.spec].first_table + spec.first_hold
    for index in range(spec.holds):
        name, amount = s.tables[first + 2 * index], s.tables[first + 2 * index + 1]
        _add_hold(s, stage, limit_named(s, name), amount)
    if s.fair_pools[job.fair_pool].cap != NONE:
        _add_hold(s, stage, s.fair_pools[job.fair_pool].cap, 1)


@inlined
def room_for(s: State, stage: StageRow) -> int:
    """How many more of the stage's tasks its limits admit."""
    tasks = NO_LIMIT
    for index in range(stage.holds):
        hold = _hold(s, stage, index)
        tasks = min(tasks, (s.limits[hold.limit].capacity - s.usage[hold.usage]) // hold.amount)
    return tasks


@inlined
def charge(s: State, stage: StageRow) -> bool:
    """Count what the stage's tasks hold now. True if that may open or close another stage."""
    difference = stage.running + stage.claims - stage.charged
    if not difference:
        return False
    stage.charged += difference
    is_tight = False
    for index in range(stage.holds):
        hold = _hold(s, stage, index)
        limit, before = s.limits[hold.limit], s.usage[hold.usage]
        s.usage[hold.usage] += difference * hold.amount
        is_tight |= max(before, s.usage[hold.usage]) + limit.widest > limit.capacity
    return is_tight


@inlined
def take_turn(s: State, slot: int) -> None:
    """Let an arriving job run, or put it last in the line of its limit."""
    job, name = s.jobs[slot], s.job_specs[s.jobs[slot].spec].limit
    job.limit, job.next_in_line, job.has_turn = NONE, NONE, True
    if name == 0:
        return
    job.limit = limit_named(s, name)
    limit = s.limits[job.limit]
    limit.jobs += 1
    if limit.jobs <= limit.capacity:
        return
    job.has_turn = False
    if limit.first_in_line == NONE:
        limit.first_in_line = slot
    else:
        s.jobs[limit.last_in_line].next_in_line = slot
    limit.last_in_line = slot


@inlined
def pass_turn(s: State, ended: JobRow) -> int:
    """Return the slot of the job whose turn it now is, or NONE."""
    if ended.limit == NONE:
        return NONE
    limit = s.limits[ended.limit]
    limit.jobs -= 1
    slot = limit.first_in_line
    if slot != NONE:
        limit.first_in_line = s.jobs[slot].next_in_line
        s.jobs[slot].has_turn = True
    return slot
