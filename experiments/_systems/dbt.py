"""dbt: a run is one job, whose nodes start in a fixed order on a fixed number of threads."""

from experiments._sizing.threads import ThreadSizing
from experiments._systems.system import System
from workloads import Workload
from workloads.edit.edits import each_application
from workloads.edit.threads import for_threads


class Dbt(System):
    name = "dbt"
    slot = "thread"
    job = "run"
    more_slots = "Raise `--threads`; `sched-sim size` says how far"
    sizing = ThreadSizing()
    runs_our_schedulers = False

    def recognises(self, workload: Workload) -> bool:
        return workload.format == "dbt"

    def applications(self, workload: Workload) -> list[Workload]:
        runs = each_application(workload)
        if len(runs) == 1:
            return []
        threads = (run.jobs[0].attributes.get("dbt_threads", run.executors) for run in runs)
        return [for_threads(run, int(own)) for run, own in zip(runs, threads, strict=True)]

    def on_slots(self, workload: Workload, slots: int) -> Workload:
        return for_threads(workload, slots)

    def scheduler(self, workload: Workload) -> str:
        return "fifo"  # the reader puts the stages in dbt's order
