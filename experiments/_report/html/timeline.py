"""The first sequence's schedules, as the report's Gantt chart takes them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from experiments._compare.outcome import Run
from experiments._compare.results import Results, Setup
from experiments._report.figures.gantt import JOB_COLOURS, busy_window, executors_shown
from experiments._report.html.panels import packed
from experiments._text import printable
from sched_sim.runs import to_microseconds

_MOST_SPANS = 3_000_000  # in the whole page, which they make about 25 MB larger


def timeline_of(
    results: Results, paths: Mapping[int, Sequence[int]] | None = None
) -> dict[str, Any] | None:
    """`paths` has the stages that decided some jobs' ends. The first of those jobs is followed."""
    setup = results.setup
    runs = results.first_runs
    logs = {name: run.spans for name, run in runs.items() if run.spans is not None}
    if not logs:
        return None
    names = sorted(logs, key=lambda name: name != setup.baseline)
    jobs, most = runs[names[0]].jobs, _MOST_SPANS // len(logs)
    cuts = [np.partition(s["start_s"], most)[most] for s in logs.values() if len(s) > most]
    until_s = float(min(cuts, default=np.inf))
    executors = max(executors_shown(setup.cluster, spans) for spans in logs.values())
    shared = {
        "colours": JOB_COLOURS.split(),
        "jobs": [printable(name) for name in setup.labels.of("name", jobs)],
        "picks": jobs["pick"],
        "stages": {str(k): list(map(printable, own)) for k, own in setup.stage_names.items()},
        "executors": _executor_names(setup, runs[names[0]], executors),
        "window": busy_window(jobs),
        "paths": [[number, list(stages)] for number, stages in (paths or {}).items()],
        "end": max(run.jobs["end_s"].max() for run in runs.values()),
    }
    return {
        "shared": packed(shared),
        "schedules": {name: packed(_schedule(runs[name], until_s)) for name in names},
        "sequence": setup.sequences[0],
        "until_s": until_s if cuts else None,
        "has_transfers": any(
            run.transfers is not None and len(run.transfers) for run in runs.values()
        ),
    }


def _executor_names(setup: Setup, run: Run, count: int) -> list[str]:
    names, classes = [str(number) for number in range(count)], setup.cluster.classes
    for number, (kind, machine) in enumerate(
        [] if run.places is None else run.places[:count].tolist()
    ):
        own = classes[kind]
        parts = [] if own.name and own.count == 1 else [str(number)]
        if own.name or len(classes) > 1:
            parts.append(printable(own.name) or f"class {kind}")
        if setup.cluster.network and own.slots_per_machine > 1 and own.count > 1:
            parts.append(f"machine {machine}")
        names[number] = ", ".join(parts)
    return names


def _schedule(run: Run, until_s: float) -> dict[str, Any]:
    def columns(spans: np.ndarray | None) -> dict[str, np.ndarray]:
        """Differences between whole microseconds compress well."""
        if spans is None:
            return {}
        kept = spans[spans["start_s"] < until_s]
        starts, ends = to_microseconds(kept["start_s"]), to_microseconds(kept["end_s"])
        counts = {key: kept[key].copy() for key in ("executor", "job", "stage", "tasks")}
        return counts | {"gap": starts - np.append(0, ends[:-1]), "length": ends - starts}

    times = {key: run.jobs[f"{key}_s"].copy() for key in ("arrival", "end")}
    return times | {"spans": columns(run.spans), "transfers": columns(run.transfers)}
