"""A table that someone typed: its stages run on workers, in a system that we do not know."""

from collections.abc import Iterator

from experiments._diagnose.causes import Cause, Lead, Seen, plain_leads, slots_cause, sooner
from experiments._sizing.workers import WorkerSizing
from experiments._systems.system import System
from experiments._text import duration
from workloads import Workload

_START = Cause("start", "a late start", "{stages} without a later start", "Move that start forward")


class Sheet(System):
    name = "sheet"
    slot = "worker"
    delay = "start"
    sizing = WorkerSizing()
    runs_our_schedulers = False

    def recognises(self, workload: Workload) -> bool:
        return workload.format == "table"

    def leads(self, seen: Seen) -> Iterator[Lead]:
        delay_s = seen.step.driver_s
        yield Lead(_START, delay_s, f"waits {duration(delay_s)} for its start", sooner(delay_s))
        yield from plain_leads(seen, slots_cause(self.slot, self.more_slots))
