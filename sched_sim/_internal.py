"""What the packages above may use beyond the public names. It is no promise to users."""

from sched_sim._cluster.cluster import MAX_EXECUTORS, peak_counts
from sched_sim._cluster.settings import Settings
from sched_sim._core.draws import mix, uniform
from sched_sim._core.engine import Driver, Engine
from sched_sim._core.executors.idle import idle_list
from sched_sim._core.jobs.arrival_order import catch_up, next_open_job
from sched_sim._core.jobs.best_stages import WIDE, StageOrder, list_best_stages, open_classes
from sched_sim._core.jobs.estimates import seen_load, typical_time
from sched_sim._core.jobs.packed import MICROSECONDS, packed, to_microseconds
from sched_sim._core.jobs.stages import child_slot, is_runnable, open_stage_slot, unclaimed
from sched_sim._core.orders import (
    ALL_WAIT,
    Answer,
    counted_executors,
    fits_offer,
    may_wait,
    send,
    undecided,
    wait,
)
from sched_sim._core.rows import FairPool, JobRow, StageRow
from sched_sim._core.state import MAX_CLASSES, NEVER, NO_LIMIT, NONE, POOL, State, Status, Stop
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
)
from sched_sim._processes.run import Run
from sched_sim._results.least_times import least_times
from sched_sim._results.result import CAPACITY, ideal_times_s
from sched_sim._scenario import begin_run, run_seed
from sched_sim._scheduling.arrays import StageArrays
from sched_sim._scheduling.drivers import CompiledScheduler, Replies, as_order, ask_rule
from sched_sim._scheduling.mirror import LiveJob, Mirror
from sched_sim._scheduling.views import Viewer, viewer_of

__all__ = [
    "ALL_WAIT",
    "CAPACITY",
    "MAX_CLASSES",
    "MAX_EXECUTORS",
    "MICROSECONDS",
    "NEVER",
    "NONE",
    "NO_LIMIT",
    "POOL",
    "WIDE",
    "Answer",
    "CompiledScheduler",
    "Driver",
    "Engine",
    "FairPool",
    "JobRow",
    "Library",
    "LiveJob",
    "Matrix",
    "Mirror",
    "Replies",
    "Row",
    "Run",
    "Settings",
    "StageArrays",
    "StageOrder",
    "StageRow",
    "State",
    "Status",
    "Stop",
    "Table",
    "Tables",
    "Vector",
    "Viewer",
    "array_of",
    "as_order",
    "as_rows",
    "ask_rule",
    "begin_run",
    "catch_up",
    "child_slot",
    "counted_executors",
    "fields_of",
    "fits_offer",
    "ideal_times_s",
    "idle_list",
    "inlined",
    "is_runnable",
    "kernel",
    "least_times",
    "library_of",
    "list_best_stages",
    "may_wait",
    "mix",
    "next_open_job",
    "on_compiling",
    "open_classes",
    "open_stage_slot",
    "packed",
    "peak_counts",
    "record",
    "rows",
    "run_seed",
    "seen_load",
    "send",
    "to_microseconds",
    "typical_time",
    "unclaimed",
    "undecided",
    "uniform",
    "viewer_of",
    "wait",
]
