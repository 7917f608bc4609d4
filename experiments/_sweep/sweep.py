"""A comparison at each value of some settings. Each point is saved as it ends."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agents.stored import parse_stored, read_bytes
from agents.workers.pool import WorkerChoice
from experiments._compare.compare import compare_as_configured
from experiments._compare.results import Results
from experiments._compare.storage import read_results
from experiments._config.settings import Config
from experiments._folders import (
    RUN_FILE,
    SWEEP_FILE,
    check_free,
    clear_run,
    our_files,
    replacing_run,
    write_json,
)
from experiments._sweep.input_digest import InputDigest
from sched_sim import Scenario
from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located, warn_about
from workloads.io.files import exclusive

Values = dict[str, Any]  # of the swept settings, by key


class Point(NamedTuple):
    values: Values
    config: Config
    scenario: Scenario

    def folder_name(self, inputs_digest: str) -> str:
        """Follows from all settings and files, so that only what is the same is reused."""
        settings = json.dumps([self.config.document(), inputs_digest], sort_keys=True)
        return f"point-{hashlib.sha256(settings.encode()).hexdigest()[:12]}"


class _StoredPoint(Settings):
    values: dict[str, Any]
    folder: str


class _SweepFile(Settings):
    format: str = "dag-sched-sim sweep"
    version: int = 1
    command: str
    points: list[_StoredPoint]


@dataclass(frozen=True)
class Sweep:
    command: str
    points: Sequence[tuple[Values, Results]]

    @staticmethod
    def load(folder: Path) -> Sweep:
        """Read the points that have ended."""
        marker = folder / SWEEP_FILE
        stored = parse_stored(read_bytes(marker), marker, _SweepFile)
        points = [
            (point.values, read_results(folder / point.folder))
            for point in stored.points
            if (folder / point.folder / RUN_FILE).exists()
        ]
        if not points:
            raise InputError(f"{folder}: no point of the sweep has ended yet")
        if not all(values and values.keys() == points[0][0].keys() for values, _ in points):
            raise InputError(f"{marker}: is damaged: its points have different settings")
        return Sweep(stored.command, points)

    def summary(self) -> dict[str, Any]:
        points = [{"values": values, **found.summary()} for values, found in self.points]
        return {"format": "dag-sched-sim sweep results", "version": 1, "points": points}


def point_label(values: Values) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())


def run_sweep(
    points: Sequence[Point],
    folder: Path,
    command: str,
    resume: bool,
    workers: WorkerChoice,
    progress: Callable[[float, str], None],
    write_point: Callable[[Results, Path], None],
    write_report: Callable[[Sweep, Path], None],
) -> Sweep:
    """A finished run in the folder stays until the last point has ended."""
    digest, marker = InputDigest(folder), folder / SWEEP_FILE
    homes = [folder / p.folder_name(digest.of(p.config, p.scenario)) for p in points]
    if resume and marker.exists():  # a newer format's points are not ours to judge
        parse_stored(read_bytes(marker), marker, _SweepFile)
    elif resume and not any(home.exists() for home in homes):
        check_free(folder, overwrite=False)
        warn_about(folder, ["holds no sweep to resume, so a new one starts"])
    cases = list(zip(points, homes, strict=True))
    stored = [_StoredPoint(values=point.values, folder=home.name) for point, home in cases]
    document = _SweepFile(command=command, points=stored).model_dump()
    if our_files(folder) in ([], [marker]):
        write_json(marker, document)
    missing = [
        (point, home) for point, home in cases if not (resume and (home / RUN_FILE).exists())
    ]
    for done, (point, home) in enumerate(missing):
        label = point_label(point.values)

        def report(share: float, done: int = done, label: str = label) -> None:
            progress((done + share) / len(missing), label)

        with located(label):
            results = compare_as_configured(point.scenario, point.config, workers, report)
        with exclusive(home), replacing_run(home) as draft:
            write_point(results.made_by(command, point.config.document()), draft)
    sweep = Sweep(command, [(point.values, read_results(home)) for point, home in cases])
    had_points = marker.exists()
    with replacing_run(folder) as draft:
        write_json(draft / SWEEP_FILE, document)
        write_report(sweep, draft)
    for old in set(folder.glob("point-*/")) - set(homes) if had_points and not resume else ():
        clear_run(old)
        with suppress(OSError):
            old.rmdir()
    return sweep
