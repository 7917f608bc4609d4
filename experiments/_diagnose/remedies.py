"""The changes that might shorten the jobs, each as a scenario to simulate."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agents import make_scheduler
from experiments._compare.descriptions import unit_of
from experiments._diagnose.causes import WORK
from experiments._diagnose.findings import Placed, seconds_of, stages_in
from experiments._systems.apart import Part, is_apart, parts_of, with_parts
from experiments._systems.lookup import SYSTEM_SETTINGS, system_of
from sched_sim import Cluster, Scenario, Scheduler
from sched_sim.runs import peak_counts
from workloads import Stage

_MOST_STAGES = 3
_WORTH_TRYING = 0.01  # of the jobs' time


class Candidate(NamedTuple):
    """Without a `scheduler`, the diagnosed one stays."""

    title: str
    kind: str
    scenario: Callable[[], Scenario]
    scheduler: Scheduler | None = None


def removing_causes(
    scenario: Scenario, groups: Sequence[Sequence[Placed]], name: Callable[[Placed], str]
) -> Iterator[Candidate]:
    """One for each cause. Work is no single cause, so its longest stages are tried in turn."""
    least_s = _WORTH_TRYING * sum(map(seconds_of, groups))
    for group in groups:
        cause, by_stage = group[0].lead.cause, defaultdict(list)
        for placed in group:
            by_stage[placed.stage_key].append(placed)
        changes = [group]
        if cause.kind == WORK.kind:
            changes = [*sorted(by_stage.values(), key=seconds_of, reverse=True)[:_MOST_STAGES]]
        for own in changes:
            if cause.remedy and seconds_of(own) > least_s:
                count = 1 if cause.kind == WORK.kind else stages_in(own)
                title = cause.remedy.format(
                    stages=f"{count:,} stages" if count > 1 else name(own[0])
                )
                yield Candidate(
                    title, cause.kind, partial(_on_each, scenario, partial(_mended, own))
                )


def changes_to_the_cluster(scenario: Scenario) -> Iterator[Candidate]:
    def with_(change: Callable[[Cluster], dict[str, object]]) -> Callable[[], Scenario]:
        def changed(part: Scenario) -> Scenario:
            cluster = part.cluster.model_copy(update=change(part.cluster))
            workload = system_of(part.workload).on_slots(part.workload, cluster.executors or 1)
            return replace(part, workload=workload, cluster=cluster)

        return partial(_on_each, scenario, changed)

    cluster, unit = scenario.cluster, unit_of(scenario.workload)
    size, *others = {sum(peak_counts(part.cluster)) for part, _ in parts_of(scenario)}
    title = f"twice the {unit}s" if others else f"{2 * size:,} {unit}s in place of {size:,}"
    yield Candidate(title, "slots", with_(_doubled))
    if cluster.network:
        yield Candidate("twice the bandwidth", "network", with_(_faster_network))
    if cluster.stragglers:
        yield Candidate("no random stragglers", "chance", with_(lambda _: {"stragglers": None}))
    if cluster.failures:
        yield Candidate("no random failures", "chance", with_(lambda _: {"failures": None}))


def other_scheduler(scenario: Scenario, name: str) -> Candidate:
    if setting := SYSTEM_SETTINGS.get(name):
        changed, scheduler = setting.apply(scenario)
        return Candidate(setting.title, "setting", lambda: changed, scheduler)
    scheduler = make_scheduler(name, scenario)
    if is_apart(scenario):
        scenario = with_parts(scenario, (Part(part) for part, _ in parts_of(scenario)))
    return Candidate(f"the scheduler {name}", "scheduler", lambda: scenario, scheduler)


def _on_each(scenario: Scenario, change: Callable[[Scenario], Scenario]) -> Scenario:
    if not is_apart(scenario):
        return change(scenario)
    return with_parts(scenario, (Part(change(part), own) for part, own in parts_of(scenario)))


def _mended(leads: Sequence[Placed], part: Scenario) -> Scenario:
    edits: dict[str, dict[int, Callable[[Stage], Stage]]] = defaultdict(
        dict
    )  # a job may be drawn several times
    for placed in leads:
        if placed.lead.edit and placed.position is not None:
            edits[placed.job.name].setdefault(placed.position, placed.lead.edit)
    jobs = list(part.workload.jobs)
    for pick, job in enumerate(jobs):
        if own := edits.get(job.name):
            stages = [own[at](stage) if at in own else stage for at, stage in enumerate(job.stages)]
            jobs[pick] = replace(job, stages=stages)
    part = replace(part, workload=replace(part.workload, jobs=jobs))
    change = leads[0].lead.cause.change
    return change(part) if change else part


def _doubled(cluster: Cluster) -> dict[str, object]:
    if scaler := cluster.autoscaler:
        return {"autoscaler": scaler.model_copy(update={"maximum": 2 * scaler.maximum})}
    steps = tuple(c.model_copy(update={"executors": 2 * c.executors}) for c in cluster.capacity)
    return {"executors": 2 * (cluster.executors or 1), "capacity": steps}


def _faster_network(cluster: Cluster) -> dict[str, object]:
    network = cluster.network
    assert network
    links = tuple(k.model_copy(update={"bandwidth": 2 * k.bandwidth}) for k in network.links)
    faster = {"links": links, "bandwidth": network.bandwidth and 2 * network.bandwidth}
    return {"network": network.model_copy(update=faster)}
