"""A comparison on disk: `run.json` and `jobs.npz` hold it, and the other files follow from them."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from experiments._compare.outcome import JOB, PLACE, SPAN, Run
from experiments._compare.results import Results, Setup
from experiments._outputs.listing import finish_swap
from experiments._report.report import Files, read_stored
from sched_sim.runs import CAPACITY
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located

RUN_FILE = "run.json"
_ARRAYS_FILE = "jobs.npz"
_ARRAYS = {"jobs": JOB, "spans": SPAN, "capacity": CAPACITY, "transfers": SPAN, "places": PLACE}
_SPAN_OF_VERSION_2 = ("executor", "job", "start_s", "end_s")
_NEEDED = {"makespan_s", "utilisation", "fragmentation", "lost_tasks", "decisions"}


class _StoredRun(Settings):
    summary: dict[str, int | float | None]
    cpu_s: float
    metrics: dict[str, float] = Field(default_factory=dict)


class _RunFile(Settings):
    format: str = "dag-sched-sim run"
    version: int = 4
    setup: Setup
    runs: dict[str, list[_StoredRun]]

    @field_validator("setup", mode="before")
    @classmethod
    def _from_version_3(cls, setup: Any) -> Any:
        """Up to then, a run did not name its system, and only Spark had settings."""
        if isinstance(setup, dict) and "spark_settings" in setup:
            setup["instructions"] = setup.pop("spark_settings")
            if setup.get("own_scheduler"):
                setup["system"] = "dbt" if "(dbt)" in str(setup.get("description")) else "spark"
        return setup


def results_files(results: Results) -> Files:
    arrays: dict[str, Any] = {}
    for position, runs in enumerate(results.runs.values()):
        for index, run in enumerate(runs):
            kept = {kind: getattr(run, kind) for kind in _ARRAYS}
            arrays |= {f"{k}-{position}-{index}": a for k, a in kept.items() if a is not None}
    np.savez(packed := io.BytesIO(), **arrays)
    stored = {
        name: [
            _StoredRun(summary=run.summary, cpu_s=run.cpu_s, metrics=run.metrics) for run in runs
        ]
        for name, runs in results.runs.items()
    }
    document = _RunFile(setup=results.setup, runs=stored).model_dump(mode="json")
    return {_ARRAYS_FILE: packed.getvalue(), RUN_FILE: document}


def read_results(folder: Path) -> Results:
    finish_swap(folder)
    marker = folder / RUN_FILE
    stored = read_stored(marker, _RunFile)
    setup = stored.setup
    members = [member for group in setup.groups.values() for member in group]
    if not (
        setup.baseline in (*stored.runs, *setup.groups)
        and all(setup.groups.values())
        and len(setup.alone_jcts_s) in (0, len(setup.labels.picks))
        and set(setup.by) <= setup.labels.columns.keys()
        and ("application" in setup.labels.columns or not setup.labels.applications)
        and set(setup.order) <= {*stored.runs, *setup.groups}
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
    return Results(setup, runs)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return dict(arrays)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"is truncated or damaged: {error}") from None


def _run(stored: _StoredRun, arrays: Mapping[str, np.ndarray], key: str) -> Run:
    found: dict[str, Any] = {kind: arrays.get(f"{kind}-{key}") for kind in _ARRAYS}
    if found["jobs"] is None or len(found["jobs"]) != stored.summary.get("jobs"):
        raise InputError(f"does not belong to the {RUN_FILE} beside it")
    if (old := found["spans"]) is not None and old.dtype.names == _SPAN_OF_VERSION_2:
        found["spans"] = np.full(len(old), -1, SPAN)
        found["spans"][list(_SPAN_OF_VERSION_2)] = old
    for kind, array in found.items():
        if array is not None and array.dtype != _ARRAYS[kind]:
            raise InputError(f"is damaged: its {kind} have other fields")
    if found["capacity"] is not None and not found["capacity"].size:
        raise InputError("is damaged: it lacks the cluster's sizes")
    return Run(dict(stored.summary), cpu_s=stored.cpu_s, metrics=dict(stored.metrics), **found)
