"""Spark: its logs run under its own rules, and are held against what a setting could change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import MappingProxyType

from agents import make_scheduler
from experiments._diagnose.causes import TRANSFERS, Lead, Seen
from experiments._sizing.spark import SparkSizing
from experiments._systems.apart import parts_of
from experiments._systems.recorded_cluster import as_recorded, own_setup
from experiments._systems.spark_causes import idle_leads, recorded_stage, stage_leads
from experiments._systems.system import Setting, System
from sched_sim import Cluster, Pool, Result, Scenario, Scheduler
from workloads import Replay, Workload
from workloads.edit.edits import each_application, in_pools
from workloads.edit.selectors import label_of


def _as_logged(scenario: Scenario) -> tuple[Scenario, Scheduler]:
    return scenario, make_scheduler(own_setup(scenario.workload)[1])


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
_AS_LOGGED = "as-logged"
_SETTINGS = {
    _AS_LOGGED: Setting(
        "each log's own scheduler", "each log's own spark.scheduler.mode", _as_logged
    ),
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
    sizing = SparkSizing()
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

    def applications(self, workload: Workload) -> list[Workload]:
        return each_application(workload)

    def as_logged(self, part: Scenario) -> Scenario:
        jobs, applications = part.workload.jobs, part.workload.applications
        has_times = all(
            isinstance(job.attributes.get("recorded_jct_s"), int | float) for job in jobs
        )
        if not (applications and applications[0].timeline and has_times):
            return part
        logged, _, _ = as_recorded(applications[0], jobs)
        update = {key: getattr(logged, key) for key in ("executors", "classes", "capacity")}
        return replace(part, cluster=part.cluster.model_copy(update=update))

    def leads(self, seen: Seen) -> Iterator[Lead]:
        if recorded := recorded_stage(seen):
            yield Lead(TRANSFERS, seen.step.transfers_s, "waits for its input")
            yield from stage_leads(seen, *recorded)
        else:
            yield from super().leads(seen)

    def leads_between_jobs(
        self, scenario: Scenario, result: Result, numbers: Sequence[int]
    ) -> Iterator[Lead]:
        for application in scenario.workload.applications:
            if application.name == label_of(result.jobs[numbers[0]], "application"):
                yield from idle_leads(application, result, numbers)

    def scheduler(self, workload: Workload) -> str:
        return own_setup(workload)[1]

    def baseline(self, scenario: Scenario) -> str | None:
        if not scenario.cluster.reclaim:
            return None
        own, *others = {self.scheduler(part.workload) for part, _ in parts_of(scenario)}
        return _AS_LOGGED if others else own

    def settings_to_try(self, scenario: Scenario) -> list[str]:
        own = self.baseline(scenario)
        if own and self.scheduler(scenario.workload) == "spark-fair":
            return ["fifo-mode", "fair-mode", "pool-per-query"]
        return ["fair-mode", "pool-per-query"] if own else []

    def remedies(self, scenario: Scenario) -> list[str]:
        is_replay = isinstance(scenario.arrivals, Replay)
        if all(len(part.workload.jobs) == 1 for part, _ in parts_of(scenario)) and is_replay:
            return []  # Spark's settings and the plug-in only order jobs
        if settings := self.settings_to_try(scenario):
            return [*settings, "least-work", "learned"]
        return super().remedies(scenario)

    def own_pools(self, workload: Workload) -> tuple[Pool, ...]:
        return own_setup(workload)[0].pools
