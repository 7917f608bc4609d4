"""A plan: for each executor, a lane of tasks in the order of their estimated starts."""

from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import Row, Table, Tables, record
from sched_sim.kernel_api import (
    NEVER,
    NONE,
    Alarm,
    ExecutorRow,
    StageRow,
    State,
    Status,
    bytes_per_pair,
    can_run,
    data_wait,
    free_in,
    link_between,
    on_class,
    parent_of,
    transfer_time,
)


@record
class Entry(Row):
    """One task."""

    stage: int
    executor: int
    start: int
    end: int
    previous: int  # in its lane
    next: int
    sibling: int  # the next task of its stage


@record
class Lane(Row):
    first: int
    last: int
    free_at: int  # when its executor could begin the first entry
    last_gap_end: int
    busy_until: int  # the planned end of the task that it was last sent to, or NONE
    # For the stage that is being planned:
    ready: int
    duration: int
    start: int  # NEVER if it cannot go there
    before: int  # the entry that it would precede, or NONE


@record
class PlannedStage(Row):
    first_entry: int
    unplanned_parents: int
    ready: int
    upward_rank: float
    priority: float
    executor: int  # that its single task must get, or NONE
    best_priority: float  # in the best plan that annealing has found, as is the next
    best_executor: int


@record
class PlanControl(Row):
    method: int
    replan: int
    mean_latency: float  # between two executors, as is the next
    mean_time_per_byte: float
    entries: int
    wanted_entries: int
    placements: int  # that annealing may try for each plan
    on_one_executor: int  # a plan that moves no data
    is_placed: int  # the stages have been given their priorities and executors
    # What the plan was made for:
    arrived_jobs: int
    resizes: int
    numbered: int  # executors, each of which has a lane
    executors: int  # of those, the ones online
    sent: int  # tasks since then
    is_stale: int
    is_held_up: int  # an executor has had to wait for its next task
    last_stage: int  # of the last order, and its unclaimed tasks before it
    last_unclaimed: int


class Plan(Tables):
    control: PlanControl
    entries: Table[Entry]
    lanes: Table[Lane]  # by executor
    stages: Table[PlannedStage]  # by slot
    optimistic_costs: Table[float]  # at stage slot * number of classes + class
    ready_stages: Table[Alarm]  # heaps, with a key for the time and a slot for the executor
    queued_jobs: Table[Alarm]


@inlined
def _new_entry(plan: Plan, slot: int, number: int, start: int, end: int) -> int:
    index = plan.control.entries
    entry = plan.entries[index]
    entry.stage, entry.executor, entry.start, entry.end = slot, number, start, end
    entry.sibling, plan.stages[slot].first_entry = plan.stages[slot].first_entry, index
    plan.control.entries += 1
    return index


@kernel
def empty_lanes(s: State, plan: Plan) -> None:
    """Only the tasks that executors are committed to stay."""
    plan.control.entries = 0
    for number in range(s.meta.numbered):
        executor, lane = s.executors[number], plan.lanes[number]
        lane.first = lane.last = lane.busy_until = NONE
        lane.free_at = lane.last_gap_end = s.meta.now
        if executor.status != Status.OFFLINE and executor.status != Status.IDLE:
            plan.stages[executor.stage].first_entry = NONE
    for number in range(s.meta.numbered):
        executor, lane = s.executors[number], plan.lanes[number]
        if executor.status != Status.OFFLINE and executor.status != Status.IDLE:
            lane.free_at = lane.busy_until = s.meta.now + int(free_in(s, executor) + 0.5)
            _new_entry(plan, executor.stage, number, s.meta.now, lane.free_at)


@inlined
def _add_transfer(s: State, lane: Lane, sent: int, time: int) -> None:
    """A fetch is part of its task. Any other transfer only delays the task's start."""
    if s.rules.fetch:
        lane.ready, lane.duration = max(lane.ready, sent), lane.duration + time
    else:
        lane.ready = max(lane.ready, sent + time)


@inlined
def _move_time(s: State, job: int, other: int) -> int:
    return 0 if job == other else s.rules.move_delay


@inlined
def _await_data(s: State, plan: Plan, stage: StageRow, machine: int, lane: Lane) -> None:
    """Add the wait for data that lies somewhere already, and for that of planned tasks."""
    wait = data_wait(s, stage, machine) if s.meta.outputs else 0
    _add_transfer(s, lane, s.meta.now, wait)
    for index in range(stage.inputs):
        parent, size = parent_of(s, stage, index), bytes_per_pair(s, stage, index)
        row = plan.stages[s.jobs[stage.job].first_stage + parent.position].first_entry
        while row != NONE:
            entry = plan.entries[row]
            source = s.executors[entry.executor].machine
            if source != machine:
                time = transfer_time(link_between(s, source, machine), size)
                _add_transfer(s, lane, entry.end, time)
            row = entry.sibling


@inlined
def _free_before(s: State, plan: Plan, number: int, before: int, job: int) -> int:
    """When the executor can be in the job, right ahead of that entry or at the lane's end."""
    lane = plan.lanes[number]
    previous = lane.last if before == NONE else plan.entries[before].previous
    if previous == NONE:
        return lane.free_at + _move_time(s, s.executors[number].job, job)
    entry = plan.entries[previous]
    return entry.end + _move_time(s, s.stages[entry.stage].job, job)


@kernel
def _find_gap(s: State, plan: Plan, number: int, job: int) -> None:
    """Go on from `before` to the first gap that is long enough."""
    lane = plan.lanes[number]
    while True:
        lane.start = max(lane.ready, _free_before(s, plan, number, lane.before, job))
        if lane.before == NONE:
            return
        following = plan.entries[lane.before]
        move_back = _move_time(s, job, s.stages[following.stage].job)
        if lane.start + lane.duration + move_back <= following.start:
            return
        lane.before = following.next if following.start < lane.last_gap_end else NONE


@inlined
def choices(s: State, plan: Plan, slot: int) -> tuple[int, int]:
    """The range of executors that the stage may get."""
    given = plan.stages[slot].executor
    return (0, s.meta.numbered) if given == NONE else (given, given + 1)


@inlined
def is_usable(stage: StageRow, executor: ExecutorRow) -> bool:
    return can_run(stage, executor) and not executor.retiring


@kernel
def survey_lanes(s: State, plan: Plan, slot: int) -> None:
    """Find where in each lane a task of the stage could start first."""
    stage = s.stages[slot]
    first, end = choices(s, plan, slot)
    for number in range(first, end):
        executor, lane = s.executors[number], plan.lanes[number]
        lane.start, lane.before = NEVER, NONE
        if is_usable(stage, executor):
            lane.ready = plan.stages[slot].ready + (stage.delay if stage.unstarted_parents else 0)
            lane.duration = int(on_class(s, stage, executor.kind, stage.duration) + 0.5)
            if stage.inputs:
                _await_data(s, plan, stage, executor.machine, lane)
            row = lane.last if lane.last_gap_end >= lane.ready + lane.duration else NONE
            while row != NONE and plan.entries[row].end > lane.ready:
                lane.before, row = row, plan.entries[row].previous
            _find_gap(s, plan, number, stage.job)


@kernel
def book(s: State, plan: Plan, slot: int, number: int) -> int:
    """Put a task where the survey found room, and return its end."""
    lane, job = plan.lanes[number], s.stages[slot].job
    if lane.start > _free_before(s, plan, number, lane.before, job):
        lane.last_gap_end = max(lane.last_gap_end, lane.start)
    index = _new_entry(plan, slot, number, lane.start, lane.start + lane.duration)
    entry = plan.entries[index]
    entry.next = lane.before
    if lane.before == NONE:
        entry.previous, lane.last = lane.last, index
    else:
        following = plan.entries[lane.before]
        entry.previous, following.previous = following.previous, index
    if entry.previous == NONE:
        lane.first = index
    else:
        plan.entries[entry.previous].next = index
    _find_gap(s, plan, number, job)
    return entry.end
