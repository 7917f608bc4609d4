"""The rows of a run's tables. Times and amounts of work are microseconds.

Jobs and stages live in slots, which finished jobs hand on to later ones. Job slot 0 is the pool,
so that every idle executor has an owner. Fields marked "estimated" are what schedulers may know.
"""

from sched_sim.jit.tables import Row, record


@record
class Rules(Row):
    seed: int
    move_delay: int
    reaction: int  # how long the scheduler takes to notice that an offer is due
    named_limits: int  # the first rows of State.limits, sorted by name; pools' caps follow
    reclaim: int
    farther_level: int
    keep_log: int
    has_pools: int
    has_network: int
    fetch: int
    is_uneven: int  # it may matter which executor a task gets
    mean_speed: float
    mean_latency: float
    mean_time_per_byte: float
    straggler_chance: float
    straggler_factor: float
    estimate_noise: float
    hidden: int  # every task is estimated at the next field
    assumed_duration: float
    hindsight: int


@record
class Meta(Row):
    now: int
    executors: int  # online
    numbered: int  # executors that have ever been
    in_motion: int  # executors that run a task or move
    changes: int  # counts the changes after which idle executors are offered again
    first_owner: int  # of the line of owners that have idle executors, those due first
    last_owner: int
    all_declined_at: int  # the value of `changes` when all owners were last declined at once
    gathering: int  # the stage whose gang has first call on idle executors, or NONE
    offer_owner: int
    offer_stage: int  # the exhausted stage whose running executors the offer covers, or NONE
    offer_size: int  # the idle executors, plus those that run at `offer_stage`
    offer_classes: int  # bit mask of the classes that are idle
    may_wait: int  # whether the offer may be declined
    active_jobs: int
    open_jobs: int
    pending_jobs: int  # with unclaimed tasks
    contenders: int  # stages that hold limits, and are open if those have room
    job_slots: int  # handed out so far
    stage_slots: int
    changed_jobs: int  # see `arrival_order`, for the next three as well
    key_meaning: int
    key_scale: float
    open_jobs_with_idle: int
    alarms: int
    move_alarms: int
    timer: int  # the earlier of the next two
    wake_at: int  # when a scheduler wants to be asked again, or NEVER
    awake_at: int  # the last or next instant of offers, if the scheduler takes time to react
    next_fetch_end: int
    fetching: int
    shared_at: int  # when the fetches' rates were last set
    outputs: int  # rows handed out so far
    free_output: int
    unended_tasks: int  # of the jobs in the system, as they arrived
    resizes: int  # executors that have joined or left
    log_size: int
    transfer_log_size: int
    delays: int  # that have begun
    pending_delays: int
    arrived_jobs: int
    ended_jobs: int
    ended_stages: int
    decisions: int
    lost_tasks: int
    first_arrival: int
    last_arrival: int
    stop_at_job_end: int
    last_ended_job: int
    fault: int
    counted_until: int  # of the next field
    provisioned: float  # executor time since the first arrival
    provisioned_at_last_end: float
    memory_held: float  # memory times time, over completed tasks
    memory_used: float
    observed_tasks: int  # ended ones whose duration was not stated
    observed_time: float
    ended_time: float  # that all ended tasks took
    ended_estimates: float  # and were expected to take
    fetched_time: float  # that all ended fetches took
    ended_jct: float  # the sum over the ended jobs
    weighted_ends: float  # the sum of ended jobs' weights times their end times
    sharing_jobs: int  # see `fair_sharing`, for the next two as well
    virtual_time: float
    virtual_time_at: float
    # Sums over past arrivals that fade, so that they follow a changing workload:
    seen_jobs: float
    seen_work: float
    seen_path: float
    seen_later_work: float  # of the arrivals after the first instant
    seen_time: float


@record
class JobRow(Row):
    number: int
    spec: int  # its row in State.job_specs
    arrival: int
    rank: int  # in the order of arrival
    fair_pool: int
    limit: int  # on running jobs, or NONE
    has_turn: int
    next_in_line: int
    has_changed: int  # see `arrival_order`
    is_open_and_idle: int
    first_stage: int
    stages: int
    size_class: int  # it owns 2**size_class stage slots
    next_free: int
    tree_order: int  # see `best_stages`; 0 while it has no tree
    active_index: int  # its places in State.job_lists
    open_index: int
    open_stages: int
    pending_stages: int
    ended_stages: int
    executors: int  # that it holds: busy, waiting or idle
    idle: int
    incoming: int
    previous_owner: int
    next_owner: int
    offered_at: int  # the value of Meta.changes when its idle executors were last declined
    exhausted_stage: int  # the stage that its latest idle executor came from, or NONE
    last_machine: int  # on which it began a stage
    unfinished_tasks: int
    weight: float
    deadline: float
    # Estimated:
    work: float
    remaining_work: float
    unstarted_work: float
    virtual_end: int  # see `fair_sharing`
    critical_path: float
    upward_rank: float  # the highest of its stages
    mean_task: float  # on the mean executor
    mean_transfer: float  # of the longest that each task sends
    warm_up: float  # a mean over its stages, as is the next
    slowdown: float


@record
class StageRow(Row):
    job: int
    spec: int
    position: int
    first_child: int
    children: int
    first_input: int
    inputs: int  # edges that carry data; none without a network
    first_output: int
    table: int
    kind: int  # a DurationKind, not an executor class
    key: int  # of its random draws
    scale: float  # of those; 1 except in a fork
    last_executor: int  # that began one of its tasks
    levels_for: int  # a count of executors,
    lower_level: int  # the profile's level at or below it,
    upper_chance: float  # and the chance of the level above
    fits: int  # bit mask of executor classes
    cpu: float
    memory: float
    class_times: int  # pairs of a class's name and a nominal duration, in State.tables
    first_class_time: int
    tasks: int
    gang: int
    gathered: int  # executors that wait for the rest of their gang
    started: int
    ended: int
    running: int
    claims: int  # executors that move to it or wait at it
    issued: int  # task numbers handed out; more than `started` after a failure
    first_lost: int
    first_waiting: int
    unstarted_parents: int
    unended_parents: int
    delay: int
    has_delay: int  # if only of no time; see `delays`
    holds: int  # its rows in State.holds
    charged: int  # tasks whose amounts State.usage counts
    contender_index: int
    submitted_at: int
    is_pending: int  # it has unclaimed tasks
    open_index: int
    was_open: int
    order_stage: int  # its executors' standing order
    order_job_number: int
    order_limit: int
    order_class: int
    is_observed: int  # its duration is not stated
    observed_time: float
    # Estimated:
    duration: float  # of a task, as are the next three
    first_extra: float
    fresh_extra: float
    slowdown: float
    critical_path: float  # from its start to the job's end, with unlimited executors
    path_work: float  # on the heaviest path from it
    mean_duration: float  # over the executors that it fits
    mean_transfer: float  # the longest to a child, over the mean link
    upward_rank: float  # the critical path, in those two times
    ready_at: float  # the end of its parents, once all their tasks have started


@record
class ExecutorRow(Row):
    status: int
    kind: int  # its row in State.classes
    machine: int
    job: int  # its owner, or the job it moves to
    stage: int
    task: int
    wave: int
    since: int  # the start of its task, after any wait for data
    due: int  # NONE while it fetches
    sent: int  # the start and the end of the last transfer to its task, or NONE
    received: int
    is_pinned: int  # it was sent for a single task
    freed_at: int  # when its last task in this job ended
    last_stage: int
    used_until: int  # when it came online or last left a stage
    placed_at: int  # the value of Meta.changes when it was last placed
    standing: int  # whether it was placed by a standing order
    retiring: int
    is_released: int  # the gang that it moves to has broken up
    previous: int  # in its owner's idle list or its stage's waiting list
    next: int


@record
class ClassRow(Row):
    by_size: int  # in row i: the i-th smallest class
    name: int  # a hash
    online: int
    cpu: float
    memory: float
    speed: float


@record
class FairPool(Row):
    min_share: int
    cap: int  # a row of State.limits, or NONE
    is_fair_inside: int
    name_rank: int
    weight: float
    running: int  # the scheduler's scratch space, as is the next
    next_stage: int


@record
class LimitRow(Row):
    name: int  # a hash
    capacity: int
    per_job: int
    widest: int  # the most that any stage has needed at once
    jobs: int  # that run under it or wait in its line
    first_in_line: int
    last_in_line: int


@record
class Outcome(Row):
    admitted: int
    spec: int
    arrival: int
    start: int
    end: int
    busy: int


@record
class LoggedTask(Row):
    job: int
    stage: int
    task: int
    executor: int
    start: int
    end: int


@record
class Fetch(Row):
    in_progress: int  # in row i: the i-th executor that fetches
    input: int
    output: int
    source: int
    end: int
    latency: int  # the longest so far, which the task waits for once
    duration: int  # of the task
    bytes_left: float
    rate: float


@record
class LoggedTransfer(Row):
    task: int  # its row in the log
    start: int
    end: int
