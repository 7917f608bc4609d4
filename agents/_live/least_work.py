"""The rule that the plug-in runs inside the JVM, for the simulator."""

from collections.abc import Mapping
from math import inf
from types import MappingProxyType
from typing import ClassVar

from sched_sim import JobView, Order, Scheduler, View
from workloads import InputError


class LeastWork(Scheduler):
    """Least remaining work first, where each second of a job's age counts as `ageing` seconds
    of the whole cluster's work. So a job that needs T seconds alone goes before all that arrive
    over T / ageing seconds after it."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = MappingProxyType({"ageing": (0.01, 1.0)})

    def __init__(self, ageing: float = 0.1) -> None:
        if not (isinstance(ageing, int | float) and 0 < ageing < inf):
            raise InputError(f"ageing must be a number above 0, not {ageing!r}")
        self.ageing = ageing

    def decide(self, view: View) -> Order | None:
        stages = view.open_stages
        runnable = [stage for stage in stages if stage.is_runnable]
        if not runnable and view.may_wait:
            return None
        executors = max(view.executors, 1)
        jobs = {stage.job: stage for stage in reversed(runnable or stages)}
        first = min(
            jobs,
            key=lambda job: (
                _known_work_s(job) / executors + self.ageing * job.arrival_s,
                job.number,
            ),
        )
        return Order(jobs[first], standing=False)


def _known_work_s(job: JobView) -> float:
    """In the first run of a SQL query, Spark shows each stage only when it submits it."""
    attributes = job.attributes
    if attributes.get("kind") == "sql" and attributes.get("earlier_runs") == 0:
        return sum(stage.remaining_work_s for stage in job.stages if stage.is_runnable)
    return job.remaining_work_s
