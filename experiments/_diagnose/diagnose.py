"""Splitting the time of a run's jobs by cause, and simulating each remedy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from math import fsum
from typing import Any

import numpy as np

from experiments._compare.labels import stage_labels
from experiments._diagnose import remedies
from experiments._diagnose.causes import WORK
from experiments._diagnose.critical_path import job_times
from experiments._diagnose.diagnosis import (
    LEAST_GAIN,
    ApplicationTime,
    Diagnosis,
    Finding,
    JobTime,
    Remedy,
    Split,
    StageTime,
    Step,
)
from experiments._diagnose.findings import (
    Placed,
    finding_of,
    grouped,
    leads_of,
    seconds_of,
    stage_key,
    title_of,
)
from experiments._sizing.obstacles import missed_deadline
from experiments._systems.apart import (
    is_apart,
    numbers_by_application,
    parts_of,
    results_of,
    with_parts,
)
from experiments._systems.lookup import system_of
from experiments._text import duration
from sched_sim import Result, Scenario, Scheduler
from workloads import InputError, Job, JobSequence, Replay
from workloads.edit.edits import leaving_out
from workloads.edit.selectors import Selector, label_of

_ABOUT_AS_LARGE = 0.8
_FAR_FROM_THE_LOG = 0.2


def chosen_jobs(sequence: JobSequence, texts: Sequence[str]) -> list[int]:
    """Return the numbers of the jobs that any selector matches. A whole name matches no other."""
    jobs = [sequence.job(number) for number in range(len(sequence))]
    chosen = set() if texts else set(range(len(jobs)))
    for text in texts:
        if not (found := [number for number, job in enumerate(jobs) if job.name == text]):
            selector = Selector.parse(text)
            if not (found := [number for number, job in enumerate(jobs) if selector.matches(job)]):
                raise InputError(f"--job: {selector.why_none(jobs)}")
        chosen.update(found)
    return sorted(chosen)


def around(scenario: Scenario, numbers: Sequence[int]) -> tuple[Scenario, list[int]]:
    """Drop the applications that share no cluster with these jobs, and number the jobs anew."""
    if not is_apart(scenario):
        return scenario, list(numbers)
    parts, chosen = parts_of(scenario), {scenario.workload.jobs[number].name for number in numbers}
    kept = [p for p in parts if any(job.name in chosen for job in p.scenario.workload.jobs)]
    if len(kept) == len(parts):
        return scenario, list(numbers)
    names = {job.name for part, _ in kept for job in part.workload.jobs}
    workload = leaving_out(scenario.workload, {"on other clusters": lambda j: j.name not in names})
    whole = kept[0].scenario if len(kept) == 1 else replace(scenario, workload=workload)
    numbers = [number for number, job in enumerate(workload.jobs) if job.name in chosen]
    return with_parts(whole, kept), numbers


def diagnose(
    scenario: Scenario,
    scheduler: tuple[str, Scheduler],
    sequence: int,
    result: Result,
    numbers: Sequence[int],
    rivals: Sequence[str],
    progress: Callable[[float], None],
) -> Diagnosis:
    """`result` is the scheduler's on the sequence, with its task log."""
    arrivals, is_replay = scenario.sequence(sequence), isinstance(scenario.arrivals, Replay)
    jobs, leads = _times_and_leads(scenario, result, numbers)
    groups, own = grouped(leads), [result.jobs[number] for number in numbers]
    is_one_job = len({label_of(job, "query") or job.name for job in own}) == 1 and (
        len(own) == 1 or not scenario.workload.applications
    )
    are_several = len({label_of(job, "application") for job in own}) > 1 and not is_one_job
    name = partial(title_of, with_job=not is_one_job, with_application=are_several)
    changes = [
        *remedies.removing_causes(scenario, groups, name),
        *remedies.changes_to_the_cluster(scenario),
        *(remedies.other_scheduler(scenario, rival) for rival in rivals if rival != scheduler[0]),
    ]
    present, tried = _outcome(result, numbers, is_replay), list[Remedy]()
    for title, kind, changed, other in changes:
        progress(len(tried) / len(changes))
        after = changed().run(deepcopy(other or scheduler[1]), sequence)
        outcome = _outcome(after, numbers, is_replay)
        change = (outcome["mean_jct_s"] - present["mean_jct_s"]) / (present["mean_jct_s"] or 1)
        tried.append(Remedy(remedy=title, kind=kind, change=change, **outcome))
    found = Diagnosis(
        scheduler=scheduler[0],
        sequence=sequence,
        system=system_of(scenario.workload).name,
        findings=[finding_of(group, seconds_of(leads), name(group[0])) for group in groups],
        notes=list(_notes(result, numbers, is_replay)),
        remedies=tried,
        stages=_stage_times(arrivals, jobs),
        applications=list(_application_times(arrivals, result, jobs, leads)) if is_replay else [],
        jobs=jobs,
        **present,
        **_added(jobs, 1 / len(jobs)),
    )
    found = found.model_copy(update={"findings": _with_the_main_one_first(found)})
    return found.model_copy(update={"remedies": _ranked(found)})


def _times_and_leads(
    scenario: Scenario, result: Result, numbers: Sequence[int]
) -> tuple[list[JobTime], list[Placed]]:
    results = results_of(result)
    places = [np.arange(len(result.jobs))]
    if len(results) > 1:
        places = numbers_by_application(scenario.workload)
    jobs, leads = [], list[Placed]()
    for (part, _), own, whole in zip(parts_of(scenario), results, places, strict=True):
        times = list(job_times(own, np.flatnonzero(np.isin(whole, numbers)).tolist()))
        leads += leads_of(part, own, times)
        jobs += [time.model_copy(update={"number": int(whole[time.number])}) for time in times]
    return sorted(jobs, key=lambda time: time.number), leads


def _with_the_main_one_first(found: Diagnosis) -> list[Finding]:
    """Of causes that are about as large as the largest, that is the one whose remedy gains most."""
    gains = {r.kind: found.gain_of(r) for r in found.remedies if r.kind != WORK.kind}
    if not found.findings or found.findings[0].kind not in gains:
        return found.findings
    least_s = _ABOUT_AS_LARGE * found.findings[0].seconds
    rivals = [each for each in found.findings if each.seconds >= least_s]
    main = max(rivals, key=lambda each: gains.get(each.kind, -1))
    return [main, *(each for each in found.findings if each is not main)]


def _ranked(found: Diagnosis) -> list[Remedy]:
    """By their gain, but first the one for the largest cause that any remedy helps with."""
    ranked = sorted(found.remedies, key=found.gain_of, reverse=True)
    for finding in found.findings:
        for remedy in ranked:
            gain = found.gain_of(remedy)
            if remedy.kind == finding.kind and gain >= max(LEAST_GAIN, finding.share / 10):
                return [remedy, *(other for other in ranked if other is not remedy)]
    return ranked


def _notes(result: Result, numbers: Sequence[int], is_replay: bool) -> Iterator[str]:
    own = list(numbers)
    if (result.tardiness_s[own] > 0).any():
        late_s = np.where(np.isin(np.arange(len(result.jobs)), own), result.tardiness_s, 0)
        yield f"This misses {missed_deadline([replace(result, tardiness_s=late_s)])}."
    logged = [result.jobs[number].attributes.get("recorded_jct_s") for number in own]
    if is_replay and all(isinstance(each, int | float) for each in logged):
        logged_s = float(np.mean(np.array(logged, float)))
        if abs(result.jct_s[own].mean() - logged_s) > _FAR_FROM_THE_LOG * logged_s:
            yield f"This replay is far from the log, where the time is {duration(logged_s)}."


def _added(parts: Iterable[Split], factor: float = 1) -> dict[str, Any]:
    own = list(parts)
    return {
        key: round(factor * fsum(getattr(p, key) for p in own), 6) for key in Split.model_fields
    }


def _outcome(result: Result, numbers: Sequence[int], is_replay: bool) -> dict[str, Any]:
    own, others_s = list(numbers), np.delete(result.jct_s, numbers)
    applications = defaultdict(list)
    for number in own:
        applications[label_of(result.jobs[number], "application")].append(number)

    def span_s(jobs: list[int]) -> float:
        return float(result.end_s[jobs].max() - result.arrival_s[jobs].min())

    has_walls = is_replay and "" not in applications
    return {
        "mean_jct_s": float(result.jct_s[own].mean()),
        "max_jct_s": float(result.jct_s[own].max()),
        "makespan_s": span_s(own),
        "wall_s": fsum(map(span_s, applications.values())) if has_walls else None,
        "provisioned_core_hours": result.provisioned_core_hours,
        "others_mean_jct_s": float(others_s.mean()) if len(others_s) else None,
    }


def _stage_times(sequence: JobSequence, jobs: Sequence[JobTime]) -> list[StageTime]:
    steps: dict[object, list[tuple[Job, Step]]] = defaultdict(list)
    for time in jobs:
        job = sequence.job(time.number)
        for step in time.critical_path:
            steps[stage_key(job, step.position)].append((job, step))
    applications = {label_of(sequence.job(time.number), "application") for time in jobs}
    found, labels = [], dict[str, tuple[str, ...]]()
    for pairs in steps.values():
        (job, first), own = pairs[0], [step for _, step in pairs]
        if job.name not in labels:
            labels[job.name] = stage_labels(job)
        query = label_of(job, "query") if len({each.name for each, _ in pairs}) > 1 else ""
        total = StageTime(
            job=query or _short_name(job, len(applications) > 1),
            stage=labels[job.name][first.position],
            tasks=job.stages[first.position].tasks,
            runs=len(own),
            seconds=round(fsum(step.seconds for step in own), 6),
            **_added(own),
        )
        found.append(((-total.seconds, first.position), total))
    return [total for _, total in sorted(found, key=lambda pair: pair[0])]


def _short_name(job: Job, with_application: bool) -> str:
    """In a folder of logs, a job's name begins with the long id of its application."""
    own = job.name.removeprefix(f"{label_of(job, 'application')}/")
    application = label_of(job, "application_name")
    return f"{own} in {application}" if with_application and application else own


def _application_times(
    sequence: JobSequence, result: Result, jobs: Sequence[JobTime], leads: Sequence[Placed]
) -> Iterator[ApplicationTime]:
    leads_by_name = defaultdict(list)
    for placed in leads:
        leads_by_name[label_of(placed.job, "application")].append(placed)
    by_name: dict[str, dict[int, JobTime]] = defaultdict(dict)
    for time in jobs:
        by_name[label_of(sequence.job(time.number), "application")][time.number] = time
    by_name.pop("", None)
    for key, own in by_name.items():
        chain, earlier = [], list(own)
        while earlier:
            chain.append(own[max(earlier, key=lambda number: (result.end_s[number], number))])
            earlier = [n for n in sequence.predecessors.get(chain[-1].number, ()) if n in own]
        wall_s = float(result.end_s[chain[0].number] - result.arrival_s[list(own)].min())
        between_s = max(round(wall_s - fsum(time.jct_s for time in chain), 6), 0)
        name = label_of(sequence.job(chain[0].number), "application_name") or key
        cause = next((group[0].lead.cause.title for group in grouped(leads_by_name[key])), "")
        yield ApplicationTime(
            id=key, name=name, wall_s=wall_s, between_jobs_s=between_s, cause=cause, **_added(chain)
        )
