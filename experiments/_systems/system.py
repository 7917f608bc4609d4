"""The system that a workload comes from. Shared code asks this object, and never which it is."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from experiments._sizing.executors import ExecutorSizing
from experiments._sizing.sizing import Sizing
from sched_sim import Cluster, Pool, Scenario, Scheduler
from workloads import Workload


class Setting(NamedTuple):
    """A change that a system's users can make without our code. It runs like a scheduler."""

    title: str
    instruction: str
    apply: Callable[[Scenario], tuple[Scenario, Scheduler]]


class System:
    """As it stands, this is no system at all: a table, a generator or a graph from a paper."""

    name = "none"  # stored with results, so that they keep their words
    slot = "executor"  # its word for what runs one task at a time
    deployment = ""  # what it takes to run a scheduler that is none of its settings
    replay_note = ""  # what to know about a what-if on its recorded runs
    settings: Mapping[str, Setting] = MappingProxyType({})
    sizing: Sizing = ExecutorSizing()

    def recognises(self, workload: Workload) -> bool:
        return True

    def complete_cluster(self, cluster: Cluster, workload: Workload) -> Cluster:
        """Fill in what the user has not set as the recorded run had it."""
        return cluster

    def on_slots(self, workload: Workload, slots: int) -> Workload:
        """Return the workload as the system would submit it to a cluster of this size."""
        return workload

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
        return self.scheduler(scenario.workload) or "fair"
