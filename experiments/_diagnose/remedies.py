"""The changes that might shorten the jobs, each as a scenario to simulate."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agents import make_scheduler
from experiments._compare.descriptions import unit_of
from experiments._diagnose.diagnosis import Split, StageTime
from experiments._systems.lookup import SYSTEM_SETTINGS, system_of
from sched_sim import Scenario, Scheduler
from sched_sim.runs import peak_counts
from workloads import Stage
from workloads.edit.stretch import evened, stretched

_MOST_STAGES = 3
_WORTH_TRYING = 0.01  # of the jobs' time

Places = Mapping[int, Collection[int]]  # positions of stages, by their jobs' places in the workload


class Candidate(NamedTuple):
    """Without a `scheduler`, the diagnosed one stays."""

    title: str
    kind: str
    scenario: Callable[[], Scenario]
    scheduler: Scheduler | None = None


def changes_to_jobs(
    scenario: Scenario, split: Split, stages: Sequence[tuple[StageTime, Places]], picks: set[int]
) -> Iterator[Candidate]:
    """`stages` have the longest first, and `picks` are the places of the diagnosed jobs."""
    jobs = scenario.workload.jobs
    least_s = _WORTH_TRYING * sum(time.seconds for time, _ in stages)

    def edited(places: Places, edit: Callable[[Stage], Stage]) -> Scenario:
        changed = list(jobs)
        for pick, positions in places.items():
            own = [edit(s) if at in positions else s for at, s in enumerate(jobs[pick].stages)]
            changed[pick] = replace(jobs[pick], stages=own)
        return replace(scenario, workload=replace(scenario.workload, jobs=changed))

    def name(time: StageTime) -> str:
        return time.title(with_job=len(picks) > 1)

    def longest(seconds: Callable[[StageTime], float]) -> list[tuple[StageTime, Places]]:
        ranked = sorted(stages, key=lambda pair: -seconds(pair[0]))[:_MOST_STAGES]
        return [pair for pair in ranked if seconds(pair[0]) > least_s]

    halved = partial(stretched, factor=0.5)
    for time, places in longest(lambda time: time.work_s + time.stragglers_s):
        yield Candidate(
            f"{name(time)} twice as fast", "faster stage", partial(edited, places, halved)
        )
    for time, places in (skewed := longest(lambda time: time.stragglers_s)):
        yield Candidate(f"{name(time)} without skew", "skew", partial(edited, places, evened))
    everywhere = {pick: range(len(jobs[pick].stages)) for pick in picks}
    stragglers_s = sum(time.stragglers_s for time, _ in stages)
    if stragglers_s > least_s + sum(time.stragglers_s for time, _ in skewed[:1]):
        yield Candidate("every stage without skew", "skew", partial(edited, everywhere, evened))
    if split.driver_s > _WORTH_TRYING * sum(split.by_cause().values()):
        quicker = partial(edited, everywhere, lambda s: replace(s, delay_s=s.delay_s / 2))
        yield Candidate("the driver twice as fast", "driver", quicker)


def changes_to_the_cluster(scenario: Scenario) -> Iterator[Candidate]:
    cluster = scenario.cluster

    def with_(**update: object) -> Callable[[], Scenario]:
        changed = cluster.model_copy(update=update)
        workload = system_of(scenario.workload).on_slots(scenario.workload, changed.executors or 1)
        return partial(replace, scenario, workload=workload, cluster=changed)

    slots = f"{2 * sum(peak_counts(cluster)):,} {unit_of(scenario.workload)}s"
    if scaler := cluster.autoscaler:
        larger = with_(autoscaler=scaler.model_copy(update={"maximum": 2 * scaler.maximum}))
        slots = f"up to {slots}"
    else:
        steps = tuple(c.model_copy(update={"executors": 2 * c.executors}) for c in cluster.capacity)
        larger = with_(executors=2 * (cluster.executors or 1), capacity=steps)
    yield Candidate(f"twice the cluster ({slots})", "slots", larger)
    if network := cluster.network:
        links = tuple(k.model_copy(update={"bandwidth": 2 * k.bandwidth}) for k in network.links)
        faster = {"links": links, "bandwidth": network.bandwidth and 2 * network.bandwidth}
        yield Candidate(
            "twice the bandwidth", "network", with_(network=network.model_copy(update=faster))
        )
    if cluster.stragglers:
        yield Candidate("no random stragglers", "stragglers", with_(stragglers=None))
    if cluster.failures:
        yield Candidate("no failures", "failures", with_(failures=None))


def other_scheduler(scenario: Scenario, name: str) -> Candidate:
    if setting := SYSTEM_SETTINGS.get(name):
        changed, scheduler = setting.apply(scenario)
        return Candidate(setting.title, "setting", lambda: changed, scheduler)
    scheduler = make_scheduler(name, scenario)
    return Candidate(f"the scheduler {name}", "scheduler", lambda: scenario, scheduler)
