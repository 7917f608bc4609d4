"""Splitting the time of a run's jobs by cause, and simulating each remedy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from math import fsum
from typing import Any

import numpy as np

from experiments._compare.labels import stage_labels
from experiments._diagnose import remedies
from experiments._diagnose.critical_path import job_times
from experiments._diagnose.diagnosis import (
    ApplicationTime,
    Diagnosis,
    JobTime,
    Remedy,
    Split,
    StageTime,
    Step,
)
from experiments._systems.lookup import system_of
from sched_sim import Result, Scenario, Scheduler
from workloads import InputError, Job, JobSequence, Replay
from workloads.edit.selectors import Selector, label_of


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
    arrivals = scenario.sequence(sequence)
    jobs = list(job_times(result, numbers))
    stages, mean = _stage_times(arrivals, jobs), _added(jobs, 1 / len(jobs))
    picks = set(arrivals.picks[list(numbers)].tolist())
    changes = [
        *remedies.changes_to_jobs(scenario, Split(**mean), stages, picks),
        *remedies.changes_to_the_cluster(scenario),
        *(remedies.other_scheduler(scenario, name) for name in rivals if name != scheduler[0]),
    ]
    present, tried = _outcome(result, numbers), list[Remedy]()
    for title, kind, changed, other in changes:
        progress(len(tried) / len(changes))
        outcome = _outcome(changed().run(deepcopy(other or scheduler[1]), sequence), numbers)
        change = (outcome["mean_jct_s"] - present["mean_jct_s"]) / (present["mean_jct_s"] or 1)
        tried.append(Remedy(remedy=title, kind=kind, change=change, **outcome))
    is_replay = isinstance(scenario.arrivals, Replay)
    return Diagnosis(
        scheduler=scheduler[0],
        sequence=sequence,
        system=system_of(scenario.workload).name,
        remedies=sorted(tried, key=lambda remedy: remedy.change),
        stages=[time for time, _ in stages],
        applications=list(_application_times(arrivals, result, jobs)) if is_replay else [],
        jobs=jobs,
        **present,
        **mean,
    )


def _added(parts: Iterable[Split], factor: float = 1) -> dict[str, Any]:
    own = list(parts)
    return {
        key: round(factor * fsum(getattr(p, key) for p in own), 6) for key in Split.model_fields
    }


def _outcome(result: Result, numbers: Sequence[int]) -> dict[str, Any]:
    own, others_s = list(numbers), np.delete(result.jct_s, numbers)
    return {
        "mean_jct_s": float(result.jct_s[own].mean()),
        "max_jct_s": float(result.jct_s[own].max()),
        "makespan_s": float(result.end_s[own].max() - result.arrival_s[own].min()),
        "provisioned_core_hours": result.provisioned_core_hours,
        "others_mean_jct_s": float(others_s.mean()) if len(others_s) else None,
    }


def _stage_times(
    sequence: JobSequence, jobs: Sequence[JobTime]
) -> list[tuple[StageTime, remedies.Places]]:
    """Runs of one query count as one job, since a change to its code would reach them all."""
    steps: dict[object, list[Step]] = defaultdict(list)
    runs = defaultdict(list)
    for time in jobs:
        job = sequence.job(time.number)
        query = (
            job.attributes.get("fingerprint") or job.name,
            label_of(job, "query"),
            len(job.stages),
        )
        runs[query].append(time.number)
        for step in time.critical_path:
            steps[query, step.position].append(step)
    found, applications = [], {label_of(sequence.job(t.number), "application") for t in jobs}
    for query, numbers in runs.items():
        job, picks = sequence.job(numbers[0]), set(sequence.picks[numbers].tolist())
        for position, (stage, label) in enumerate(zip(job.stages, stage_labels(job), strict=True)):
            if own := steps.get((query, position)):
                total = StageTime(
                    job=(len(picks) > 1 and query[1]) or _short_name(job, len(applications) > 1),
                    stage=label,
                    tasks=stage.tasks,
                    runs=len(own),
                    seconds=round(fsum(step.seconds for step in own), 6),
                    **_added(own),
                )
                found.append((total, dict.fromkeys(picks, (position,))))
    return sorted(found, key=lambda pair: -pair[0].seconds)


def _short_name(job: Job, with_application: bool) -> str:
    """In a folder of logs, a job's name begins with the long id of its application."""
    own = job.name.removeprefix(f"{label_of(job, 'application')}/")
    application = label_of(job, "application_name")
    return f"{own} in {application}" if with_application and application else own


def _application_times(
    sequence: JobSequence, result: Result, jobs: Sequence[JobTime]
) -> Iterator[ApplicationTime]:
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
        yield ApplicationTime(
            id=key, name=name, wall_s=wall_s, between_jobs_s=between_s, **_added(chain)
        )
