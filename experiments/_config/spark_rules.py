"""A Spark log runs under Spark's own rules, and is held against what a setting could change."""

from dataclasses import replace
from types import MappingProxyType

from agents import make_scheduler
from experiments._systems.recorded_cluster import own_setup
from sched_sim import Cluster, Pool, Scenario, Scheduler
from workloads import Workload
from workloads.edit.edits import in_pools

# Names that `compare` takes beside those of schedulers, and how to get each from stock Spark.
SPARK_SETTINGS = MappingProxyType(
    {
        "fifo-mode": "spark.scheduler.mode=FIFO",
        "fair-mode": "spark.scheduler.mode=FAIR, with all jobs in one pool whose mode is FAIR",
        "pool-per-query": "spark.scheduler.mode=FAIR, with a new spark.scheduler.pool per query",
    }
)


def under_sparks_rules(cluster: Cluster, workload: Workload) -> Cluster:
    """Fill in what is not set as the log's Spark had it. Other workloads are left alone."""
    if not workload.applications:
        return cluster
    own, _ = own_setup(workload)
    if "reclaim" not in cluster.model_fields_set:
        cluster = cluster.model_copy(update={"reclaim": own.reclaim})
    if not (cluster.classes or cluster.autoscaler or cluster.capacity) and own.classes:
        cluster = cluster.model_copy(update={"classes": own.classes})
    named = {pool.name for pool in cluster.pools}
    pools = (*cluster.pools, *(p for p in own.pools if cluster.reclaim and p.name not in named))
    return cluster.model_copy(update={"pools": pools})


def own_scheduler(scenario: Scenario) -> str | None:
    """The scheduler of the log, if the scenario has one and follows Spark's rules; or dbt's."""
    if scenario.workload.format == "dbt":
        return "fifo"  # its stages are in dbt's order
    is_spark = scenario.workload.applications and scenario.cluster.reclaim
    return own_setup(scenario.workload)[1] if is_spark else None


def has_other_pools(scenario: Scenario) -> bool:
    """Whether there are pools beyond those that the log itself implies."""
    own = own_setup(scenario.workload)[0].pools if scenario.workload.applications else ()
    return any(pool not in own for pool in scenario.cluster.pools)


def other_settings(own: str) -> list[str]:
    return [name for name in SPARK_SETTINGS if name != "fifo-mode" or own == "spark-fair"]


def with_setting(scenario: Scenario, name: str) -> tuple[Scenario, Scheduler]:
    workload = scenario.workload
    pools = (Pool(name="default", mode="fair"),) if name == "fair-mode" else ()
    if name == "pool-per-query":
        workload = in_pools(workload, [], "name")
    elif any("pool" in job.attributes for job in workload.jobs):
        jobs = [replace(j, attributes={**j.attributes, "pool": "default"}) for j in workload.jobs]
        workload = replace(workload, jobs=jobs)
    cluster = scenario.cluster.model_copy(update={"pools": pools, "reclaim": True})
    is_adaptive = any(application.adaptive for application in workload.applications)
    rule = "spark-fair" if name != "fifo-mode" else "spark-fifo" if is_adaptive else "fifo"
    return replace(scenario, workload=workload, cluster=cluster), make_scheduler(rule)
