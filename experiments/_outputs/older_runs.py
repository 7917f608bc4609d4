"""Which files are ours in a folder from a release that kept no list.

A name is not enough, since users put their own `metrics.csv` or `gantt-mine.png` beside a run. A
file counts if the stored run gives one of that name, and its content does not speak against it.
"""

import json
import re
import tomllib
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agents.deploying import JAR_FILE, SETTINGS_FILE
from agents.stored import read_bytes
from agents.tuning.parameters import read_parameters
from experiments._compare.report import ComparisonReport
from experiments._config.files import with_moved_paths
from experiments._config.settings import Config
from experiments._diagnose.report import DiagnosisReport
from experiments._report.kinds import has_our_format, kind_in
from experiments._report.report import FIGURE_FORMATS, Report
from experiments._sizing.report import SizingReport
from workloads import InputError

# A pattern that the release's files of this name or suffix match. Its PNGs have 140 dots per inch,
# and its other figures have no date, unlike those that matplotlib saves by default.
_SIGNS = {
    "report.html": rb".*Made with dag-sched-sim",
    "config.toml": rb"version = 1\nseed = ",
    "spark.conf": rb"spark.plugins schedsim.Plugin",
    ".png": rb".*Matplotlib.*pHYs\x00\x00\x15\x88",
    ".svg": rb"(?!.*<dc:date>).*Matplotlib",
    ".pdf": rb"(?!.*/CreationDate).*Matplotlib",
}


def unlisted_files(folder: Path, owner: str) -> list[str]:
    names: list[str] = []
    if owner == "run":
        names = _files_of_run(folder)
    elif owner == "deployment":
        names = _files_of_deployment(folder)
    elif owner == "inspection":
        names = _figures(["dag", "sizes"])
    elif owner == "recording" and (folder / "recording.json").exists():
        names = ["workload.json"]
    elif owner == "findings" and (folder.parent / "reproduce.json").exists():
        names = ["findings.json", "findings.csv"]
    return [name for name in names if _looks_like_ours(folder / name)]


def _looks_like_ours(path: Path) -> bool:
    sign = _SIGNS.get(path.name) or _SIGNS.get(path.suffix, b"")
    return path.is_file() and bool(re.match(sign, read_bytes(path), re.DOTALL))


def _figures(stems: Iterable[str]) -> list[str]:
    return [f"{stem}.{format}" for stem in stems for format in FIGURE_FORMATS]


def _files_of_run(folder: Path) -> list[str]:
    if not (kind := kind_in(folder)):
        return []
    try:
        report = kind.load(folder)
    except InputError:  # such as a sweep in which no point has ended
        return [kind.marker] if has_our_format(folder / kind.marker) else []
    names = [*report.stored(), *report.exports()]
    if _has_own_config(report, folder):
        names.append("config.toml")
    is_drawn = any(path.suffix[1:] in (*FIGURE_FORMATS, "html") for path in folder.iterdir())
    if is_drawn and (page := report.page()):
        names += ["report.html", *_figures(chart.name for chart in page.charts)]
    return names


def _has_own_config(report: Report, folder: Path) -> bool:
    """A simulation stores its config a second time, but with paths from another directory."""
    if isinstance(report, SizingReport):
        return report.value.advice is not None
    if not isinstance(report, ComparisonReport | DiagnosisReport):
        return False
    try:
        saved = Config(**tomllib.loads(read_bytes(folder / "config.toml").decode())).document()
    except ValueError:  # it is missing, or no config of ours
        return False
    stored = report.results.setup.config
    return with_moved_paths(saved, lambda _: "") == with_moved_paths(stored, lambda _: "")


def _files_of_deployment(folder: Path) -> list[str]:
    with suppress(OSError, KeyError, ValueError, zipfile.BadZipFile):
        with zipfile.ZipFile(folder / JAR_FILE) as jar:
            scheduler = json.loads(jar.read("schedsim/deployment.json"))["scheduler"]
        names = [JAR_FILE, SETTINGS_FILE]
        if scheduler.startswith("tuned:"):
            names.append("parameters.json")
            scheduler = read_parameters(folder / "parameters.json").scheduler
        if scheduler.startswith("learned:") and Path(scheduler).name == "policy":
            names += ["policy/policy.json", "policy/policy.safetensors"]
        return names
    return []
