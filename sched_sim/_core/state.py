"""All that a run consists of, and the codes in it."""

from enum import IntEnum

from sched_sim._core.jobs.packed import Input, JobSpec, StageSpec
from sched_sim._core.rows import (
    ClassRow,
    ExecutorRow,
    FairPool,
    Fetch,
    JobRow,
    LimitRow,
    LoggedTask,
    LoggedTransfer,
    Meta,
    Outcome,
    Rules,
    StageRow,
)
from sched_sim.jit.tables import Row, Table, Tables, record
from workloads.limits import MAX_HOLDS

NONE = -1
POOL = 0  # the job slot that owns the executors that no job has
NEVER = 2**62
NO_LIMIT = 2**40
MAX_CLASSES = 62  # masks of classes are signed 64-bit numbers
SIZE_CLASSES = 32  # of job slots, by how many stages they hold; these are not executor classes
HOLDS_PER_STAGE = MAX_HOLDS + 1  # and the cap of its pool


class Status(IntEnum):
    OFFLINE = 0
    IDLE = 1
    MOVING = 2
    WAITING = 3  # at a stage whose parents still run
    BUSY = 4


class Stop(IntEnum):
    """Why the core handed control back."""

    TIME = 0  # it has run up to the time that it was given
    JOB_ENDED = 1  # a SimPy process waits for that
    DECISION = 2  # Python has to answer the offer
    NO_ROOM = 3  # the scheduler's tables have to grow before it can answer
    DONE = 4  # a kernel that is called for one step has taken it
    ILLEGAL = 5


class Fault(IntEnum):
    """What is wrong with a scheduler's answer."""

    LEGAL = 0
    MUST_NOT_WAIT = 1
    STAGE_NOT_OPEN = 2
    NOTHING_FITS = 3
    LIMIT_REACHED = 4
    NOT_OFFERED = 5


@record
class IdleList(Row):
    newest: int
    oldest: int
    length: int


@record
class Alarm(Row):
    time: int
    executor: int


@record
class LostTask(Row):
    task: int
    next: int


@record
class Hold(Row):
    limit: int
    usage: int  # the row of State.usage that counts it
    amount: int


@record
class StageLists(Row):
    """Row job.first_stage + i holds entry i of each of the job's lists."""

    open: int
    ended: int


@record
class JobLists(Row):
    active: int
    open: int
    changed: int


@record
class JobNode(Row):
    room: int  # the most that any job has: NO_LIMIT less its executors
    fits: int  # bit mask of the classes that open stages fit
    runnable_fits: int
    key: float  # the least that a scheduler has left; -inf for a job without one
    job: int  # of a leaf


@record
class StageNode(Row):
    best: int
    fits: int
    runnable_fits: int


@record
class Machine(Row):
    kind: int
    sending: int  # fetches in progress
    receiving: int


@record
class LinkRow(Row):
    latency: int
    bandwidth: float  # bytes per microsecond


@record
class Output(Row):
    """The tasks of a stage that ended on one machine."""

    machine: int
    tasks: int
    last_end: int
    next: int


@record
class Booking(Row):
    round: int
    start: float
    end: float


@record
class Outlook(Row):
    """Schedulers' scratch space: see `outlook`."""

    round: int
    # Over all executors:
    best: int
    best_finish: float
    soonest: float
    second_soonest: float
    best_onward: float
    # On the offered one:
    offered: int
    data_wait: float
    finish: float
    obstruction: float  # how much later it would end if it gave way to stages of higher rank
    regret: float  # how much later that is than on any other executor
    onward: float  # when the paths from it would end, with each child on its best executor
    onward_regret: float


class State(Tables):
    rules: Rules
    meta: Meta
    metas: Table[Meta]  # its one row is `meta`, which a kernel can copy only this way
    job_specs: Table[JobSpec]  # the six tables of PackedJobs
    stage_specs: Table[StageSpec]
    children: Table[int]
    tables: Table[int]
    inputs: Table[Input]
    edge_bytes: Table[float]
    jobs: Table[JobRow]  # by slot
    job_lists: Table[JobLists]  # in no particular order
    arrival_order: Table[JobNode]
    fair_pools: Table[FairPool]
    limits: Table[LimitRow]
    usage: Table[int]  # at limit, and for one per job at job slot * number of limits + limit
    holds: Table[Hold]  # from stage slot * HOLDS_PER_STAGE on; none without limits
    contenders: Table[int]  # stage slots, in no particular order
    free_jobs: Table[int]  # the first free job slot of each size class
    stages: Table[StageRow]  # by slot
    stage_lists: Table[StageLists]
    stage_trees: Table[StageNode]  # see `best_stages`, which also uses the next two
    shortlist: Table[int]
    search_stack: Table[int]
    executors: Table[ExecutorRow]
    classes: Table[ClassRow]
    idle: Table[IdleList]  # at job slot * number of classes + class
    alarms: Table[Alarm]  # a heap of the ends of tasks and delays
    move_alarms: Table[Alarm]  # a heap of the ends of moves
    virtual_ends: Table[Alarm]  # a heap; see `fair_sharing`
    lost: Table[LostTask]  # linked lists of tasks to run again
    outcomes: Table[Outcome]  # by job number
    log: Table[LoggedTask]
    machines: Table[Machine]
    links: Table[LinkRow]  # at class * number of classes + class
    outputs: Table[Output]  # a linked list for each stage
    fetches: Table[Fetch]  # by executor
    transfer_log: Table[LoggedTransfer]
    outlook: Outlook
    bookings: Table[Booking]  # by executor
