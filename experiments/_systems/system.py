"""The system that a workload comes from. Shared code asks this object, and never which it is."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from experiments._diagnose.causes import DRIVER, Lead, Seen, plain_leads, slots_cause, sooner
from experiments._report.report import Files, Report
from experiments._sizing.executors import ExecutorSizing
from experiments._sizing.sizing import Sizing
from experiments._systems.apart import Part, is_apart, parts_of, with_parts
from experiments._text import Blocks, duration
from sched_sim import Cluster, Pool, Result, Scenario, Scheduler
from workloads import Workload

_FORMATS_WITHOUT_A_CLUSTER = {"table", "alibaba", "wfformat", "dax", "dot", "saga"}


class Setting(NamedTuple):
    """A change that a system's users can make without our code. It runs like a scheduler."""

    title: str
    instruction: str
    on_a_cluster: Callable[[Scenario], tuple[Scenario, Scheduler]]

    def apply(self, scenario: Scenario) -> tuple[Scenario, Scheduler]:
        changed, scheduler = self.on_a_cluster(scenario)
        if is_apart(scenario):
            parts = (Part(*self.on_a_cluster(part)) for part, _ in parts_of(scenario))
            changed = with_parts(changed, parts)
        return changed, scheduler


class Deployment(NamedTuple):
    """The files to write, which are none if there is nothing to gain, and what to say of them."""

    files: Files
    blocks: Blocks
    document: dict[str, Any]


class System:
    """As it stands, this is no system at all: a table, a generator or a graph from a paper."""

    name = "none"  # stored with results, so that they keep their words
    slot = "executor"  # its word for what runs one task at a time
    job = "job"
    delay = "driver"  # its word for the time in a stage's `delay_s`
    more_slots = "`sched-sim size` says how many a target needs"
    deployment = ""  # what it takes to run a scheduler that is none of its settings
    runs_our_schedulers = True  # or else they are no advice to its users
    replay_note = ""  # what to know about a what-if on its recorded runs
    settings: Mapping[str, Setting] = MappingProxyType({})
    sizing: Sizing = ExecutorSizing()
    # For a system whose `validate`, `size` and `deploy` are not about clusters: see `airflow`.
    own_validation: Callable[..., Report] | None = None
    own_sizing: Callable[..., Report] | None = None
    own_deployment: Callable[[Workload, Path, Callable[[float], None]], Deployment] | None = None

    def recognises(self, workload: Workload) -> bool:
        return True

    def has_a_size(self, workload: Workload) -> bool:
        """Whether the workload's default cluster is one that its source states."""
        formats = set(workload.format.split("+"))
        return bool(workload.network) or not formats <= _FORMATS_WITHOUT_A_CLUSTER

    def complete_cluster(self, cluster: Cluster, workload: Workload) -> Cluster:
        """Fill in what the user has not set as the recorded run had it."""
        return cluster

    def applications(self, workload: Workload) -> list[Workload]:
        """The parts of the workload that each ran on a cluster of their own, if any did."""
        return []

    def as_logged(self, part: Scenario) -> Scenario:
        """Return one of those on a cluster that changes its size as the recorded one did."""
        return part

    def on_slots(self, workload: Workload, slots: int) -> Workload:
        """Return the workload as the system would submit it to a cluster of this size."""
        return workload

    def leads(self, seen: Seen) -> Iterator[Lead]:
        """Put all of a step's time down to causes, in the system's words and with its remedies."""
        delay_s = seen.step.driver_s
        yield Lead(DRIVER, delay_s, f"has a delay of {duration(delay_s)}", sooner(delay_s / 2))
        yield from plain_leads(seen, slots_cause(self.slot, self.more_slots))

    def leads_between_jobs(
        self, scenario: Scenario, result: Result, numbers: Sequence[int]
    ) -> Iterable[Lead]:
        """Those of the application that consists of these jobs."""
        return ()

    def scheduler(self, workload: Workload) -> str | None:
        """The name of the scheduler that behaves as the system's own did."""
        return None

    def baseline(self, scenario: Scenario) -> str | None:
        """That scheduler, if the scenario runs under the system's rules."""
        return self.scheduler(scenario.workload)

    def settings_to_try(self, scenario: Scenario) -> list[str]:
        return []

    def remedies(self, scenario: Scenario) -> list[str]:
        """The settings and schedulers that `diagnose` tries."""
        if not self.runs_our_schedulers:
            return []
        planners = ["heft"] if scenario.cluster.network else []
        return ["fair", *planners, "tuned", "learned"]

    def pool_schedulers(self, scenario: Scenario) -> list[str]:
        """If the user has added pools: a scheduler that ignores them, and one that follows them."""
        if set(scenario.cluster.pools) <= set(self.own_pools(scenario.workload)):
            return []
        return ["spark-fifo", "spark-fair"]

    def own_pools(self, workload: Workload) -> tuple[Pool, ...]:
        return ()

    def usual_scheduler(self, scenario: Scenario) -> str:
        """What a command that runs a single scheduler takes if none is named."""
        if for_pools := self.pool_schedulers(scenario):
            return for_pools[-1]
        return self.baseline(scenario) or self.scheduler(scenario.workload) or "fair"
