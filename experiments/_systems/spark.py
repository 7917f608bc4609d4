"""Spark: its logs run under its own rules, and are held against what a setting could change."""

from dataclasses import replace
from types import MappingProxyType

from agents import make_scheduler
from experiments._systems.recorded_cluster import own_setup
from experiments._systems.system import Setting, System
from sched_sim import Cluster, Pool, Scenario, Scheduler
from workloads import Workload
from workloads.edit.edits import in_pools


def _fifo_mode(scenario: Scenario) -> tuple[Scenario, Scheduler]:
    is_adaptive = any(application.adaptive for application in scenario.workload.applications)
    return _in_one_pool(scenario, ()), make_scheduler("spark-fifo" if is_adaptive else "fifo")


def _fair_mode(scenario: Scenario) -> tuple[Scenario, Scheduler]:
    pools = (Pool(name="default", mode="fair"),)
    return _in_one_pool(scenario, pools), make_scheduler("spark-fair")


def _pool_per_query(scenario: Scenario) -> tuple[Scenario, Scheduler]:
    workload = in_pools(scenario.workload, [], "name")
    return _with_pools(scenario, workload, ()), make_scheduler("spark-fair")


def _in_one_pool(scenario: Scenario, pools: tuple[Pool, ...]) -> Scenario:
    workload = scenario.workload
    if any("pool" in job.attributes for job in workload.jobs):
        jobs = [replace(j, attributes={**j.attributes, "pool": "default"}) for j in workload.jobs]
        workload = replace(workload, jobs=jobs)
    return _with_pools(scenario, workload, pools)


def _with_pools(scenario: Scenario, workload: Workload, pools: tuple[Pool, ...]) -> Scenario:
    cluster = scenario.cluster.model_copy(update={"pools": pools, "reclaim": True})
    return replace(scenario, workload=workload, cluster=cluster)


_FAIR = "spark.scheduler.mode=FAIR, with"
_SETTINGS = {
    "fifo-mode": Setting("Spark's fifo-mode", "spark.scheduler.mode=FIFO", _fifo_mode),
    "fair-mode": Setting(
        "Spark's fair-mode", f"{_FAIR} all jobs in one pool whose mode is FAIR", _fair_mode
    ),
    "pool-per-query": Setting(
        "Spark's pool-per-query", f"{_FAIR} a new spark.scheduler.pool per query", _pool_per_query
    ),
}


class Spark(System):
    name = "spark"
    slot = "task slot"  # to its users, an executor is a process with several of those
    deployment = "the plug-in of `sched-sim deploy`"
    replay_note = "Other tasks keep their recorded times; `sched-sim validate` checks the replay."
    settings = MappingProxyType(_SETTINGS)

    def recognises(self, workload: Workload) -> bool:
        return bool(workload.applications)

    def complete_cluster(self, cluster: Cluster, workload: Workload) -> Cluster:
        own, _ = own_setup(workload)
        if "reclaim" not in cluster.model_fields_set:
            cluster = cluster.model_copy(update={"reclaim": own.reclaim})
        if not (cluster.classes or cluster.autoscaler or cluster.capacity) and own.classes:
            cluster = cluster.model_copy(update={"classes": own.classes})
        named = {pool.name for pool in cluster.pools}
        added = [pool for pool in own.pools if cluster.reclaim and pool.name not in named]
        return cluster.model_copy(update={"pools": (*cluster.pools, *added)})

    def scheduler(self, workload: Workload) -> str:
        return own_setup(workload)[1]

    def baseline(self, scenario: Scenario) -> str | None:
        return self.scheduler(scenario.workload) if scenario.cluster.reclaim else None

    def settings_to_try(self, scenario: Scenario) -> list[str]:
        own = self.baseline(scenario)
        if own == "spark-fair":
            return list(self.settings)
        return ["fair-mode", "pool-per-query"] if own else []

    def remedies(self, scenario: Scenario) -> list[str]:
        if settings := self.settings_to_try(scenario):
            return [*settings, "least-work", "learned"]
        return super().remedies(scenario)

    def own_pools(self, workload: Workload) -> tuple[Pool, ...]:
        return own_setup(workload)[0].pools
