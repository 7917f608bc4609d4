"""A comparison at each value of some settings. Each point is saved as it ends."""

from __future__ import annotations

import hashlib
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from agents.workers.pool import WorkerChoice
from experiments._compare.compare import compare_as_configured
from experiments._compare.report import ComparisonReport
from experiments._compare.storage import RUN_FILE
from experiments._config.scenarios import ScenarioBuilder
from experiments._config.settings import Config, WorkloadSettings
from experiments._outputs.folders import drafting, remove_run, save_report
from experiments._outputs.guards import check_folder, own_files
from experiments._outputs.listing import PENDING
from experiments._report.report import read_stored, write_files
from experiments._sweep.input_digest import InputDigest
from experiments._sweep.report import StoredPoint, SweepFile, SweepReport
from experiments._sweep.results import Values, point_label
from sched_sim import Scenario
from workloads import InputWarning
from workloads.io.errors import located, warn_about
from workloads.io.files import exclusive


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Yield a list that has the block's InputWarnings once it has ended. They are still shown."""
    noted: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        yield noted
    for each in caught:
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    noted += (str(each.message) for each in caught if each.category is InputWarning)


class Point(NamedTuple):
    """`warnings` are those that building the scenario gave."""

    values: Values
    config: Config
    scenario: Scenario
    warnings: Sequence[str]

    def folder_name(self, inputs_digest: str) -> str:
        """Follows from all settings and files, so that only what is the same is reused."""
        settings = json.dumps([self.config.document(), inputs_digest], sort_keys=True)
        return f"point-{hashlib.sha256(settings.encode()).hexdigest()[:12]}"


def build_points(configs: Sequence[tuple[Values, Config]], builder: ScenarioBuilder) -> list[Point]:
    # The builder warns of a source only when it first reads it, but that holds for later points.
    of_source: dict[WorkloadSettings, list[str]] = {}
    points = []
    for values, config in configs:
        with noting_warnings() as noted:
            builder.workloads(config.workload)
        general = of_source.setdefault(config.workload, noted)
        with noting_warnings() as own:
            scenario = builder.build(config)
        points.append(Point(values, config, scenario, [*general, *own]))
    return points


def run_sweep(
    points: Sequence[Point],
    folder: Path,
    command: str,
    resume: bool,
    workers: WorkerChoice,
    progress: Callable[[float, str], None],
) -> SweepReport:
    """Run and save the points. A finished run in the folder stays until the report replaces it."""
    digest, marker = InputDigest(folder), folder / SweepReport.marker
    homes = [folder / p.folder_name(digest.of(p.config, p.scenario)) for p in points]
    if resume and marker.exists():  # a newer format's points are not ours to judge
        read_stored(marker, SweepFile)
    elif resume and not any(home.exists() for home in homes):
        check_folder(folder, overwrite=False)
        warn_about(folder, ["holds no sweep to resume, so a new one starts"])
    cases = list(zip(points, homes, strict=True))
    stored = [StoredPoint(values=point.values, folder=home.name) for point, home in cases]
    file = SweepFile(command=command, points=stored)
    if own_files(folder).keys() <= {marker.name}:  # so that `plot` can show the points so far
        with drafting(folder, adds=True) as draft:
            write_files({marker.name: file.model_dump()}, draft)
    missing = [(point, home) for point, home in cases if not (resume and _has_ended(home))]
    for done, (point, home) in enumerate(missing):
        label = point_label(point.values)

        def report(share: float, done: int = done, label: str = label) -> None:
            progress((done + share) / len(missing), label)

        with located(label), noting_warnings() as noted:
            results = compare_as_configured(point.scenario, point.config, workers, report)
        results = results.made_by(
            command, point.config.document(), list(dict.fromkeys([*point.warnings, *noted]))
        )
        with exclusive(home):
            save_report(ComparisonReport(results), home, formats=())
    return SweepReport.of(file, folder)


def _has_ended(home: Path) -> bool:
    return (home / RUN_FILE).exists() and not (home / PENDING).exists()


def remove_other_points(report: SweepReport, folder: Path) -> None:
    """Remove what earlier sweeps in the folder wrote for their points."""
    current = {point.folder for point in report.file.points}
    for old in folder.iterdir():
        is_point = re.fullmatch(r"point-[0-9a-f]{12}", old.name) and not old.is_symlink()
        if is_point and old.is_dir() and old.name not in current:
            remove_run(old)
