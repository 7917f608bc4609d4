"""What the packages above may use beyond the public names. It is no promise to users."""

from sched_sim._cluster.cluster import MAX_EXECUTORS
from sched_sim._cluster.settings import Settings
from sched_sim._core.draws import mix, uniform
from sched_sim._core.events import advance
from sched_sim._core.executors.idle import decline_repeats, idle_list, only_repeats_are_due
from sched_sim._core.jobs.admission import seen_load, typical_time
from sched_sim._core.jobs.arrival_order import catch_up, earliest_open_job_below
from sched_sim._core.jobs.stages import child_slot, is_runnable, open_stage_slot, unclaimed
from sched_sim._core.orders import Answer, counted_executors, fits_offer, may_wait, obey, wait
from sched_sim._core.state import (
    MAX_CLASSES,
    NEVER,
    NO_LIMIT,
    NONE,
    POOL,
    Row,
    State,
    Status,
    Stop,
    record,
)
from sched_sim._core.storage import grown, rows
from sched_sim._jit.kernels import compiled, compiled_once, inlined, kernel
from sched_sim._results.least_times import least_times
from sched_sim._results.result import CAPACITY, ideal_times_s
from sched_sim._scheduling.scheduler import Driver, decode_answer

__all__ = [
    "CAPACITY",
    "MAX_CLASSES",
    "MAX_EXECUTORS",
    "NEVER",
    "NONE",
    "NO_LIMIT",
    "POOL",
    "Answer",
    "Driver",
    "Row",
    "Settings",
    "State",
    "Status",
    "Stop",
    "advance",
    "catch_up",
    "child_slot",
    "compiled",
    "compiled_once",
    "counted_executors",
    "decline_repeats",
    "decode_answer",
    "earliest_open_job_below",
    "fits_offer",
    "grown",
    "ideal_times_s",
    "idle_list",
    "inlined",
    "is_runnable",
    "kernel",
    "least_times",
    "may_wait",
    "mix",
    "obey",
    "only_repeats_are_due",
    "open_stage_slot",
    "record",
    "rows",
    "seen_load",
    "typical_time",
    "unclaimed",
    "uniform",
    "wait",
]
