"""A comparison on disk: `run.json` and `jobs.npz` hold it, and the other files follow from them."""

import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents._internal import parse_stored, read_bytes
from experiments._compare.comparison import Comparison, Setup
from experiments._compare.outcome import JOB, SPAN, Run
from experiments._folders import RUN_FILE, check_formats, check_free, clear_run
from experiments._report.group_tables import applications_csv, groups_csv
from experiments._report.job_table import write_job_table
from experiments._report.tables import CSV_HEADER, csv_rows, sequences_csv
from experiments._report.text import csv_text
from sched_sim._internal import CAPACITY, Settings
from workloads import InputError
from workloads._internal import atomic_path, located, write_atomically

_ARRAYS_FILE = "jobs.npz"
_LAST_TABLE = "per-job.csv"
_NEEDED = {"makespan_s", "utilisation", "fragmentation", "lost_tasks", "decisions"}


class _StoredRun(Settings):
    summary: dict[str, int | float | None]
    cpu_s: float


class _RunFile(Settings):
    format: str = "dag-sched-sim run"
    version: int = 1
    setup: Setup
    runs: dict[str, list[_StoredRun]]


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(document, indent=2) + "\n")


def save_comparison(
    comparison: Comparison, folder: Path, formats: Sequence[str], overwrite: bool
) -> None:
    check_formats(formats)
    check_free(folder, overwrite)
    clear_run(folder)
    arrays: dict[str, Any] = {}
    for position, runs in enumerate(comparison._runs.values()):
        for index, run in enumerate(runs):
            kept = {"jobs": run.jobs, "spans": run.spans, "capacity": run.capacity}
            arrays |= {f"{k}-{position}-{index}": a for k, a in kept.items() if a is not None}
    with atomic_path(folder / _ARRAYS_FILE) as scratch:
        np.savez(scratch, **arrays)
    stored = {
        name: [_StoredRun(summary=run.summary, cpu_s=run.cpu_s) for run in runs]
        for name, runs in comparison._runs.items()
    }
    # The marker follows the arrays, so that a folder that has it can always be redrawn.
    write_json(folder / RUN_FILE, _RunFile(setup=comparison._setup, runs=stored).model_dump())
    write_derived(comparison, folder, formats)


def has_all_tables(folder: Path) -> bool:
    return (folder / RUN_FILE).exists() and (folder / _LAST_TABLE).exists()


def write_derived(comparison: Comparison, folder: Path, formats: Sequence[str]) -> None:
    """Write the tables, and unless there are no `formats`, the figures and the report."""
    summary = comparison.summary()
    write_json(folder / "results.json", summary)
    write_atomically(folder / "results.csv", csv_text(CSV_HEADER, csv_rows(summary)))
    write_atomically(folder / "sequences.csv", sequences_csv(summary))
    if summary["applications"]:
        write_atomically(folder / "applications.csv", applications_csv(summary))
    if comparison._setup.by:
        write_atomically(folder / "groups.csv", groups_csv(summary))
    write_job_table(comparison, folder / _LAST_TABLE)
    if formats:
        from experiments._report.html import write_comparison_report

        write_comparison_report(comparison, folder, formats)


def load_comparison(folder: Path) -> Comparison:
    marker = folder / RUN_FILE
    stored = parse_stored(read_bytes(marker), marker, _RunFile)
    setup = stored.setup
    members = [member for group in setup.groups.values() for member in group]
    if not (
        setup.baseline in (*stored.runs, *setup.groups)
        and all(setup.groups.values())
        and {*setup.by, *["application"] * bool(setup.labels.applications)}
        <= setup.labels.columns.keys()
        and set(members) <= stored.runs.keys()
        and all(len(runs) == len(setup.sequences) for runs in stored.runs.values())
        and all(run.summary.keys() >= _NEEDED for runs in stored.runs.values() for run in runs)
    ):
        raise InputError(f"{marker}: is damaged: its runs do not match its setup")
    with located(folder / _ARRAYS_FILE):
        arrays = _read_arrays(folder / _ARRAYS_FILE)
        runs = {
            name: [_run(run, arrays, f"{position}-{index}") for index, run in enumerate(listed)]
            for position, (name, listed) in enumerate(stored.runs.items())
        }
        picks = [run.jobs["pick"] for listed in runs.values() for run in listed]
        if not np.isin(np.concatenate(picks), setup.labels.picks).all():
            raise InputError(f"does not belong to the {RUN_FILE} beside it")
    return Comparison(setup, runs)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return dict(arrays)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"is truncated or damaged: {error}") from None


def _run(stored: _StoredRun, arrays: Mapping[str, np.ndarray], key: str) -> Run:
    jobs, spans, capacity = (arrays.get(f"{kind}-{key}") for kind in ("jobs", "spans", "capacity"))
    if jobs is None or jobs.dtype != JOB or len(jobs) != stored.summary.get("jobs"):
        raise InputError(f"does not belong to the {RUN_FILE} beside it")
    if spans is not None and spans.dtype != SPAN:
        raise InputError("is damaged: its spans have other fields")
    if capacity is not None and (capacity.dtype != CAPACITY or not capacity.size):
        raise InputError("is damaged: it lacks the cluster's sizes")
    return Run(dict(stored.summary), jobs, spans, stored.cpu_s, capacity)
