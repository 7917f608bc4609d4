"""Running a scenario with more control than `Scenario.run` gives, and reading the live run."""

from sched_sim._cluster.cluster import MAX_EXECUTORS, mean_link, peak_counts
from sched_sim._core.engine import ENTRIES, Driver, Engine, ForkedEngine
from sched_sim._core.jobs.packed import MICROSECONDS, packed, to_microseconds
from sched_sim._results.least_times import least_times
from sched_sim._results.result import CAPACITY
from sched_sim._scenario import as_scenarios, begin_run, run_seed
from sched_sim._scheduling.adapters import Adapter, CompiledScheduler, adapter_of
from sched_sim._scheduling.answers import as_order
from sched_sim._scheduling.arrays import StageArrays
from sched_sim._scheduling.mirror import LiveJob, Mirror
from sched_sim._scheduling.naming import AnyScheduler, as_scheduler
from sched_sim._scheduling.views import Viewer, viewer_of
