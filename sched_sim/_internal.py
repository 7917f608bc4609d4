"""What the packages above may use beyond the public names. It is no promise to users."""

from sched_sim._cluster.cluster import MAX_EXECUTORS, peak_counts
from sched_sim._cluster.settings import Settings
from sched_sim._core.draws import mix, normal, on_class, uniform
from sched_sim._core.engine import ENTRIES, Driver, Engine
from sched_sim._core.event_queue.delays import is_delay
from sched_sim._core.event_queue.heap import CHILDREN, drop_first, push
from sched_sim._core.events import Rule, drive
from sched_sim._core.executors.idle import idle_list
from sched_sim._core.forks import Copied, copy_run, empty_fork
from sched_sim._core.jobs.arrival_order import catch_up, next_open_job
from sched_sim._core.jobs.best_stages import WIDE, StageOrder, list_best_stages, open_classes
from sched_sim._core.jobs.estimates import seen_load, typical_time
from sched_sim._core.jobs.packed import MICROSECONDS, packed, to_microseconds
from sched_sim._core.jobs.stages import child_slot, is_open, is_runnable, open_stage_slot, unclaimed
from sched_sim._core.network.data import (
    bytes_per_pair,
    data_wait,
    link_between,
    mean_transfer_time,
    parent_of,
    size_for_child,
    transfer_time,
)
from sched_sim._core.network.outlook import (
    can_run,
    erase_pencil,
    free_in,
    next_free_in,
    pencil_in,
    survey,
    weigh,
)
from sched_sim._core.orders import (
    ALL_WAIT,
    UNDECIDED,
    Answer,
    counted_executors,
    fault_of,
    fits_offer,
    may_wait,
    send,
    undecided,
    wait,
    wait_until,
)
from sched_sim._core.rows import ExecutorRow, FairPool, JobRow, StageRow
from sched_sim._core.state import (
    MAX_CLASSES,
    NEVER,
    NO_LIMIT,
    NONE,
    POOL,
    Alarm,
    Fault,
    State,
    Status,
    Stop,
)
from sched_sim._jit.kernels import inlined, kernel
from sched_sim._jit.library import Library, library_of, on_compiling
from sched_sim._jit.tables import (
    Matrix,
    Row,
    Table,
    Tables,
    Vector,
    array_of,
    as_rows,
    fields_of,
    record,
    rows,
    zeros_like,
)
from sched_sim._processes.run import Run
from sched_sim._results.least_times import least_times
from sched_sim._results.objectives import (
    AgeingJct,
    Makespan,
    MeanJct,
    Objective,
    Stays,
    built_in_objective,
    check_fits,
    costs_between,
)
from sched_sim._results.result import CAPACITY
from sched_sim._scenario import begin_run, run_seed
from sched_sim._scheduling.arrays import StageArrays
from sched_sim._scheduling.drivers import (
    CompiledScheduler,
    KernelScheduler,
    Replies,
    as_kernel,
    as_order,
    ask_rule,
)
from sched_sim._scheduling.mirror import LiveJob, Mirror
from sched_sim._scheduling.views import Viewer, viewer_of

__all__ = [
    "ALL_WAIT",
    "CAPACITY",
    "CHILDREN",
    "ENTRIES",
    "MAX_CLASSES",
    "MAX_EXECUTORS",
    "MICROSECONDS",
    "NEVER",
    "NONE",
    "NO_LIMIT",
    "POOL",
    "UNDECIDED",
    "WIDE",
    "AgeingJct",
    "Alarm",
    "Answer",
    "CompiledScheduler",
    "Copied",
    "Driver",
    "Engine",
    "ExecutorRow",
    "FairPool",
    "Fault",
    "JobRow",
    "KernelScheduler",
    "Library",
    "LiveJob",
    "Makespan",
    "Matrix",
    "MeanJct",
    "Mirror",
    "Objective",
    "Replies",
    "Row",
    "Rule",
    "Run",
    "Settings",
    "StageArrays",
    "StageOrder",
    "StageRow",
    "State",
    "Status",
    "Stays",
    "Stop",
    "Table",
    "Tables",
    "Vector",
    "Viewer",
    "array_of",
    "as_kernel",
    "as_order",
    "as_rows",
    "ask_rule",
    "begin_run",
    "built_in_objective",
    "bytes_per_pair",
    "can_run",
    "catch_up",
    "check_fits",
    "child_slot",
    "copy_run",
    "costs_between",
    "counted_executors",
    "data_wait",
    "drive",
    "drop_first",
    "empty_fork",
    "erase_pencil",
    "fault_of",
    "fields_of",
    "fits_offer",
    "free_in",
    "idle_list",
    "inlined",
    "is_delay",
    "is_open",
    "is_runnable",
    "kernel",
    "least_times",
    "library_of",
    "link_between",
    "list_best_stages",
    "may_wait",
    "mean_transfer_time",
    "mix",
    "next_free_in",
    "next_open_job",
    "normal",
    "on_class",
    "on_compiling",
    "open_classes",
    "open_stage_slot",
    "packed",
    "parent_of",
    "peak_counts",
    "pencil_in",
    "push",
    "record",
    "rows",
    "run_seed",
    "seen_load",
    "send",
    "size_for_child",
    "survey",
    "to_microseconds",
    "transfer_time",
    "typical_time",
    "unclaimed",
    "undecided",
    "uniform",
    "viewer_of",
    "wait",
    "wait_until",
    "weigh",
    "zeros_like",
]
