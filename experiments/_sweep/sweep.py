"""A comparison at each value of some settings. Each point is saved as it ends."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agents._internal import WorkerChoice, parse_stored, read_bytes
from experiments._compare.compare import compare_as_configured
from experiments._compare.comparison import Comparison
from experiments._compare.storage import has_all_tables, write_json
from experiments._config.settings import Config
from experiments._folders import RUN_FILE, SWEEP_FILE, check_free, clear_run
from experiments._report.tables import CSV_HEADER, csv_rows, shown_rows
from experiments._report.text import aligned, csv_text, number
from experiments._sweep.input_digest import InputDigest
from sched_sim import Scenario
from sched_sim._internal import Settings
from workloads import InputError
from workloads._internal import located, remove_scratch_files, warn_about, write_atomically

Values = dict[str, Any]  # of the swept settings, by key


class Point(NamedTuple):
    values: Values
    config: Config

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
    folder: Path
    command: str
    points: Sequence[tuple[Values, Comparison]]

    @staticmethod
    def run(
        points: Sequence[Point],
        scenarios: Sequence[Scenario],
        folder: Path,
        command: str,
        resume: bool,
        workers: WorkerChoice,
        progress: Callable[[float, str], None],
    ) -> Sweep:
        digest = InputDigest(folder)
        cases = list(zip(points, scenarios, strict=True))
        names = [point.folder_name(digest.of(point.config, scenario)) for point, scenario in cases]
        if resume and not (folder / SWEEP_FILE).exists():
            check_free(folder, overwrite=False)
            warn_about(folder, ["holds no sweep to resume, so a new one starts"])
        elif resume:  # a newer format's points are not ours to judge
            parse_stored(read_bytes(folder / SWEEP_FILE), folder / SWEEP_FILE, _SweepFile)
        remove_scratch_files(folder)
        if not resume and (folder / SWEEP_FILE).exists():
            for old in folder.glob("point-*/"):
                clear_run(old)
                with suppress(OSError):
                    old.rmdir()
        clear_run(folder, keep=SWEEP_FILE)  # without it, a crash here would lose the points
        stored = [
            _StoredPoint(values=point.values, folder=name)
            for point, name in zip(points, names, strict=True)
        ]
        write_json(folder / SWEEP_FILE, _SweepFile(command=command, points=stored).model_dump())
        missing = [
            (*case, folder / name)
            for case, name in zip(cases, names, strict=True)
            if not (resume and has_all_tables(folder / name))
        ]
        for done, (point, scenario, home) in enumerate(missing):
            label = point_label(point.values)

            def report(share: float, done: int = done, label: str = label) -> None:
                progress((done + share) / len(missing), label)

            with located(label):
                comparison = compare_as_configured(scenario, point.config, workers, report)
            comparison = comparison._made_by(command, point.config.document())
            remove_scratch_files(home)
            comparison.save(home, figures=(), overwrite=True)
        return Sweep.load(folder)

    @staticmethod
    def load(folder: Path) -> Sweep:
        """Read the points that have ended."""
        marker = folder / SWEEP_FILE
        stored = parse_stored(read_bytes(marker), marker, _SweepFile)
        points = [
            (point.values, Comparison.load(folder / point.folder))
            for point in stored.points
            if (folder / point.folder / RUN_FILE).exists()
        ]
        if not points:
            raise InputError(f"{folder}: no point of the sweep has ended yet")
        if not all(values and values.keys() == points[0][0].keys() for values, _ in points):
            raise InputError(f"{marker}: is damaged: its points have different settings")
        return Sweep(folder, stored.command, points)

    def summary(self) -> dict[str, Any]:
        points = [{"values": values, **found.summary()} for values, found in self.points]
        return {"format": "dag-sched-sim sweep results", "version": 1, "points": points}

    def table(self) -> list[list[str]]:
        """Return the mean JCTs under a heading: a row per point, and a column per scheduler."""
        by_point = [
            {
                name.removesuffix(" *"): number(row["mean_jct_s"]) + "*" * row["backlog_grows"]
                for name, row in shown_rows(comparison.summary()).items()
            }
            for _, comparison in self.points
        ]
        names = list(dict.fromkeys(name for cells in by_point for name in cells))
        rows = [
            [*map(str, values.values()), *(cells.get(name, "") for name in names)]
            for (values, _), cells in zip(self.points, by_point, strict=True)
        ]
        return [[*self.points[0][0], *names], *rows]

    def footnotes(self) -> list[str]:
        grows = any(cell.endswith("*") for row in self.table()[1:] for cell in row)
        return ["Mean JCT in seconds.", *["* The backlog keeps growing."] * grows]

    def text(self) -> str:
        return "\n".join([aligned(self.table()), "", *self.footnotes()])

    def write_derived(self, formats: Sequence[str]) -> None:
        write_json(self.folder / "results.json", self.summary())
        rows = [
            [*values.values(), *row]
            for values, comparison in self.points
            for row in csv_rows(comparison.summary())
        ]
        header = [*self.points[0][0], *CSV_HEADER]
        write_atomically(self.folder / "results.csv", csv_text(header, rows))
        if formats:
            from experiments._report.html import write_sweep_report

            write_sweep_report(self, formats)


def point_label(values: Values) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())
