"""The schedules of the sequences that kept a task log, as the report's Gantt chart takes them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from experiments._compare.outcome import Run
from experiments._compare.results import Results
from experiments._compare.slow_jobs import shown_runs
from experiments._report.figures.gantt import (
    JOB_COLOURS,
    Window,
    busy_window,
    executors_shown,
    rows_of,
)
from experiments._report.html.panels import packed
from experiments._statistics import jobs_in_system
from experiments._text import printable
from sched_sim.runs import to_microseconds

_MOST_SPANS = 3_000_000  # of the first sequence, which they make about 25 MB large
_MOST_SPANS_IN_EXCERPTS = 1_000_000
_MOST_STEPS = 4000  # of the overview


def timeline_of(
    results: Results, paths: Mapping[int, Sequence[int]] | None = None
) -> dict[str, Any] | None:
    """`paths` has the stages that decided some jobs' ends. The first of those jobs is followed."""
    sequences = {
        number: _sequence(results, position, periods, paths or {})
        for position, number in enumerate(results.setup.sequences)
        if (periods := charted_periods(results, position))
    }
    if not sequences:
        return None
    transfers = (run.transfers for run in results.first_runs.values())
    return {
        "schedulers": results.methods,
        "baseline": results.methods.index(results.setup.baseline),
        "sequences": sequences,
        "has_transfers": any(each is not None and len(each) for each in transfers),
    }


def charted_periods(results: Results, position: int) -> list[Window]:
    """The times for which a sequence's tasks were kept, as far as the page has room for them."""
    setup, runs = results.setup, shown_runs(results, position).values()
    logs = [run.spans for run in runs if run.spans is not None]
    if len(logs) < len(runs):
        return []
    periods: Sequence[Window] = [(0, max(run.jobs["end_s"].max() for run in runs) or 1)]
    most = _MOST_SPANS // len(logs)
    if position:
        periods = setup.excerpts.get(setup.sequences[position], ())
        most = _MOST_SPANS_IN_EXCERPTS // len(logs) // max(len(setup.excerpts), 1)
    cuts_s = [np.partition(log["start_s"], most)[most] for log in logs if len(log) > most]
    until_s = min(cuts_s, default=np.inf)
    return [
        (start_s, float(min(end_s, until_s))) for start_s, end_s in periods if start_s < until_s
    ]


def _sequence(
    results: Results, position: int, periods: Sequence[Window], paths: Mapping[int, Sequence[int]]
) -> dict[str, Any]:
    """Only the jobs that are there during the `periods` go into the page."""
    setup, runs = results.setup, list(shown_runs(results, position).values())
    fullest = max(runs, key=lambda run: len(run.jobs))  # processes may submit different jobs
    is_there = np.zeros(len(fullest.jobs), bool)
    for run, (start_s, end_s) in ((run, period) for run in runs for period in periods):
        stays = (run.jobs["end_s"] >= start_s) & (run.jobs["arrival_s"] <= end_s)
        is_there[: len(stays)] |= stays
    numbers, jobs = np.flatnonzero(is_there), fullest.jobs[is_there]
    count = max(executors_shown(setup.cluster, run.spans) for run in runs if run.spans is not None)
    largest = max(runs, key=lambda run: 0 if run.places is None else len(run.places))
    rows, picks = rows_of(setup.cluster, largest, count), set(jobs["pick"].tolist())
    shared = {
        "colours": JOB_COLOURS.split(),
        "numbers": numbers,
        "jobs": [printable(name) for name in setup.labels.of("name", jobs)],
        "titles": [printable(title) for title in setup.labels.titles_of(jobs)],
        "picks": jobs["pick"],
        "stages": {
            str(k): [*map(printable, v)] for k, v in setup.stage_names.items() if k in picks
        },
        "executors": rows.names,
        "ticks": list(rows.ticks.items()),
        "borders": rows.borders,
        "periods": periods,
        "window": periods[0] if position else busy_window(jobs),
        "paths": [[number, list(stages)] for number, stages in paths.items()],
        "end": max(run.jobs["end_s"].max() for run in runs),
    }
    until_s = max(end_s for _, end_s in periods)
    schedules = [packed(_schedule(run, numbers, until_s)) for run in runs]
    return {"shared": packed(shared), "schedules": schedules}


def _schedule(run: Run, numbers: np.ndarray, until_s: float) -> dict[str, Any]:
    """Jobs go by their places in `numbers`."""

    def columns(spans: np.ndarray | None) -> dict[str, np.ndarray]:
        """Differences between whole microseconds compress well."""
        if spans is None:
            return {}
        kept = spans[(spans["start_s"] <= until_s) & np.isin(spans["job"], numbers)]
        starts, ends = to_microseconds(kept["start_s"]), to_microseconds(kept["end_s"])
        counts = {key: kept[key].copy() for key in ("executor", "stage", "tasks")}
        counts["job"] = np.searchsorted(numbers, kept["job"])
        return counts | {"gap": starts - np.append(0, ends[:-1]), "length": ends - starts}

    arrival_s, end_s = run.jobs["arrival_s"], run.jobs["end_s"]
    steps_s = np.unique([arrival_s, end_s])
    steps_s = steps_s[:: -(-len(steps_s) // _MOST_STEPS)]
    own = numbers[numbers < len(run.jobs)]
    return {
        "arrival": arrival_s[own],
        "end": end_s[own],
        "overview": {"x": [steps_s], "y": [jobs_in_system(arrival_s, end_s, steps_s)]},
        "spans": columns(run.spans),
        "transfers": columns(run.transfers),
    }
