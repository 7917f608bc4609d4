"""dbt: a run is one job, whose nodes start in a fixed order on a fixed number of threads."""

from experiments._sizing.threads import ThreadSizing
from experiments._systems.system import System
from workloads import Workload
from workloads.edit.threads import for_threads


class Dbt(System):
    name = "dbt"
    slot = "thread"
    sizing = ThreadSizing()

    def recognises(self, workload: Workload) -> bool:
        return workload.format == "dbt"

    def on_slots(self, workload: Workload, slots: int) -> Workload:
        return for_threads(workload, slots)

    def scheduler(self, workload: Workload) -> str:
        return "fifo"  # the reader puts the stages in dbt's order
