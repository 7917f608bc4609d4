"""The jobs that fared worst in a comparison, and the parts of the task logs that show why."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agents.workers.pool import WorkerChoice
from experiments._compare.labels import stage_names_of
from experiments._compare.outcome import SUBMITTED, Run, jct_s
from experiments._compare.results import Results
from experiments._compare.runner import Runner

_ROWS = 6  # in a list, if its schedulers have an equal part of it and at least one row each
_MARGIN = 0.1  # of a job's stay, before and after it


class SlowJob(NamedTuple):
    """It is listed for its `seconds` under `scheduler`. `position` is its sequence's, from 0."""

    seconds: float
    scheduler: str
    position: int
    job: int


def shown_runs(results: Results, position: int) -> dict[str, Run]:
    """A group's first member stands for it."""
    return {name: results.members(name)[0][position] for name in results.methods}


def slowest_jobs(results: Results) -> list[SlowJob]:
    """Each scheduler's, by their JCT."""
    return _worst(results, results.methods, None)


def losing_jobs(results: Results) -> list[SlowJob]:
    """Each scheduler's, by how much longer they take than under the baseline."""
    others = [name for name in results.methods if name != results.setup.baseline]
    return _worst(results, others, results.members(results.setup.baseline)[0])


def _worst(results: Results, names: list[str], baseline: Sequence[Run] | None) -> list[SlowJob]:
    count, listed = max(_ROWS // max(len(names), 1), 1), []
    for name in names:
        own = []
        for position, run in enumerate(results.members(name)[0]):
            seconds = jct_s(run.jobs) * results.is_counted(run)
            if baseline:
                theirs = baseline[position].jobs
                theirs = theirs[theirs["pick"] != SUBMITTED]  # only the others are the same jobs
                seconds = seconds[: len(theirs)] - jct_s(theirs)
            worst = np.argsort(-seconds, kind="stable")[:count].tolist()
            own += [SlowJob(round(seconds[job], 6), name, position, job) for job in worst]
        listed += sorted(own, key=lambda each: -each.seconds)[:count]
    distinct: dict[tuple[int, int, float], SlowJob] = {}  # schedulers may treat a job alike
    for each in sorted(listed, key=lambda each: -each.seconds):
        if each.seconds > 0:
            distinct.setdefault((each.position, each.job, each.seconds), each)
    return list(distinct.values())


def stay_of(results: Results, job: SlowJob) -> tuple[float, float]:
    """From the job's first arrival under any scheduler to its last end."""
    runs = shown_runs(results, job.position).values()
    rows = np.concatenate([run.jobs[job.job : job.job + 1] for run in runs])
    return float(rows["arrival_s"].min()), float(rows["end_s"].max())


def with_excerpts(results: Results, workers: WorkerChoice = 1) -> Results:
    """Run the sequences of the listed jobs again, and keep their task logs around those jobs.

    Which jobs these are is known only at the end, and keeping every log would slow every run.
    """
    setup, periods = results.setup, defaultdict(list)
    for job in (*slowest_jobs(results), *losing_jobs(results)):
        if job.position:
            start_s, end_s = stay_of(results, job)
            margin_s = _MARGIN * (end_s - start_s)
            periods[setup.sequences[job.position]].append((start_s - margin_s, end_s + margin_s))
    if not (periods and results.sources):
        return results
    names = {setup.groups.get(name, [name])[0] for name in results.methods}
    scenarios = {name: results.sources[name][0] for name in results.runs if name in names}
    schedulers = {name: results.sources[name][1] for name in scenarios}
    runs = {name: list(own) for name, own in results.runs.items()}
    stage_names = dict(setup.stage_names)
    for number in periods:
        stage_names |= stage_names_of(next(iter(scenarios.values())).sequence(number))
    runner = Runner(scenarios, schedulers, list(periods), {}, periods)
    for name, number, again in runner.run_all(workers):
        position = setup.sequences.index(number)
        first = runs[name][position]
        if np.array_equal(first.jobs, again.jobs):  # a user's code may not repeat itself
            runs[name][position] = replace(again, cpu_s=first.cpu_s, metrics=first.metrics)
    excerpts = {number: tuple(sorted(own)) for number, own in periods.items()}
    return Results(
        setup.model_copy(update={"excerpts": excerpts, "stage_names": stage_names}), runs
    )
