"""What a scheduler's kernel may read of a run, and the answers that it may give."""

from sched_sim._core.draws import mix, normal, on_class, uniform
from sched_sim._core.event_queue.heap import CHILDREN, drop_first, push
from sched_sim._core.events import Rule, drive
from sched_sim._core.executors.idle import idle_list
from sched_sim._core.forks import Copied, copy_run, empty_fork
from sched_sim._core.jobs.arrival_order import (
    JobKey,
    catch_up,
    leave_key,
    next_contender,
    next_open_job,
    use_keys,
)
from sched_sim._core.jobs.best_stages import WIDE, StageOrder, list_best_stages, open_classes
from sched_sim._core.jobs.estimates import seen_load, typical_jct, typical_time
from sched_sim._core.jobs.fair_sharing import virtual_time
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
    DECLINE_ALL,
    Answer,
    ask_python,
    change_is_coming,
    counted_executors,
    decline_all,
    fault_of,
    fits_offer,
    may_wait,
    needs_room,
    send,
    stop_for,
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
