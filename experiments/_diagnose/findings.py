"""Adding up the leads of a run's critical paths by cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import fsum
from typing import NamedTuple

from experiments._airflow.fullness import Fullness
from experiments._diagnose.causes import Lead, Seen, Usage
from experiments._diagnose.diagnosis import Finding, JobTime, stage_title
from experiments._diagnose.limits import limit_leads
from experiments._systems.lookup import system_of
from sched_sim import Result, Scenario
from workloads import Job, Replay
from workloads.edit.selectors import label_of

_LEAST_S = 1e-4  # below that, a lead is a rounding error
_NEARLY_ALL = 0.95
_MOST_FOR_WORK = 0.2  # ordinary work ranks below any other cause with this share of the time


class Placed(NamedTuple):
    """A lead, and the stage that it is about. One about a whole application has no `position`."""

    lead: Lead
    job: Job
    position: int | None

    @property
    def stage_key(self) -> tuple[object, ...]:
        return stage_key(self.job, self.position or 0)


def stage_key(job: Job, position: int) -> tuple[object, ...]:
    """The same for a stage in all runs of its query, since a change to its code reaches all."""
    if fingerprint := job.attributes.get("fingerprint"):
        return fingerprint, label_of(job, "query"), len(job.stages), position
    return label_of(job, "query") or job.name, job.stage_label(position)


def leads_of(scenario: Scenario, result: Result, times: Sequence[JobTime]) -> Iterator[Placed]:
    """`times` are those of some jobs of the result."""
    system, usage = system_of(scenario.workload), Usage(result)
    fullness = Fullness(result) if result.cluster.limits else None
    for time in times:
        job, end_s = result.jobs[time.number], float(result.arrival_s[time.number])
        for step in time.critical_path:
            end_s += step.seconds
            seen = Seen(scenario, usage, job, step, end_s)
            leads = list(limit_leads(seen, time.number, fullness)) if fullness else []
            if leads:
                rest = {"queueing_s": step.queueing_s - fsum(lead.seconds for lead in leads)}
                seen = replace(seen, step=step.model_copy(update=rest))
            for lead in (*leads, *system.leads(seen)):
                if lead.seconds > _LEAST_S or lead.cause.kind == "failures":
                    yield Placed(lead, job, step.position)
    if isinstance(scenario.arrivals, Replay):
        chosen, numbers = {time.number for time in times}, defaultdict(list)
        for number, job in enumerate(result.jobs):
            numbers[label_of(job, "application")].append(number)
        for own in filter(chosen.issuperset, numbers.values()):
            for lead in system.leads_between_jobs(scenario, result, own):
                yield Placed(lead, result.jobs[own[0]], None)


def grouped(leads: Iterable[Placed]) -> list[list[Placed]]:
    """By cause, with the one that matters most first, and in each the largest lead first."""
    groups = defaultdict(list)
    for placed in sorted(leads, key=lambda placed: -placed.lead.seconds):
        groups[placed.lead.cause.kind].append(placed)
    total_s = fsum(map(seconds_of, groups.values()))

    def weight(group: Sequence[Placed]) -> float:
        is_work = group[0].lead.cause.is_work
        return min(seconds_of(group), _MOST_FOR_WORK * total_s) if is_work else seconds_of(group)

    return sorted(groups.values(), key=weight, reverse=True)


def seconds_of(leads: Iterable[Placed]) -> float:
    return fsum(placed.lead.seconds for placed in leads)


def title_of(placed: Placed, with_job: bool, with_application: bool) -> str:
    job, application = placed.job, label_of(placed.job, "application")
    if placed.position is None:
        return application if with_application else ""
    title = stage_title(job.stage_label(placed.position))
    own = job.name.removeprefix(f"{application}/")
    if placed.lead.is_of_the_job:
        title = own
    elif with_job:
        title += f" of {own}"
    return f"{title} in {application}" if with_application else title


def finding_of(group: Sequence[Placed], total_s: float, place: str) -> Finding:
    lead = group[0].lead
    evidence = lead.evidence
    if group[0].position is not None:
        evidence = f"{place} {evidence}"
    elif place:
        evidence = f"in {place}, {evidence}"
    alike = [placed for placed in group if placed.lead.trait]
    if (count := stages_in(alike)) > 1:
        share = seconds_of(alike) / total_s
        evidence += f"; {count:,} stages, with {share:.0%} of the time, {alike[0].lead.trait}"
    return Finding(
        kind=lead.cause.kind,
        cause=lead.cause.title,
        seconds=round(seconds_of(group), 6),
        share=seconds_of(group) / (total_s or 1),
        stages=stages_in(group),
        evidence=evidence,
        advice=lead.cause.advice,
    )


def stages_in(leads: Sequence[Placed]) -> int:
    """How many it takes to make up nearly all of the leads' time, which have the largest first."""
    left_s, stages = _NEARLY_ALL * seconds_of(leads), set()
    for placed in leads:
        if left_s > 0 and placed.position is not None:
            stages.add(placed.job.stages[placed.position].name or placed.stage_key)
        left_s -= placed.lead.seconds
    return len(stages)
