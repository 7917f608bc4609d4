"""The record of a training run, as it is stored in the run's folder."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from agents._actor.migration import migrated
from agents._training.recipe import Recipe
from agents.stored import parse_stored, read_bytes
from sched_sim.settings import Settings
from workloads import InputError

LogRow = Mapping[str, Any]
RUN_FILE = "training.json"
LOG_FILE = "log.csv"
START = "start"  # among the baselines: the policy that a run is fine-tuned from
_COUNTS = ("iteration", "decisions", "stored_decisions")


class RunFile(Settings):
    """What stays the same while a run trains. `scenarios` is a fingerprint of them."""

    format: str = "dag-sched-sim training run"
    version: int = 3
    recipe: Recipe
    seed: int
    scenarios: str
    score_label: str
    baselines: dict[str, float]
    origin: dict[str, Any]
    chooses_by_mean: bool = False  # only in runs of earlier releases
    minutes: float | None = None  # the latest budget, for a resumption that names none
    iterations: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, file: dict[str, Any]) -> dict[str, Any]:
        if "version" not in file or not isinstance(file.get("recipe"), dict):
            return file
        recipe = migrated(file["recipe"], file["version"])
        if file["version"] == 1:
            recipe["validation_tasks"] = 5_000_000
        if file["version"] <= 2:
            recipe = {"optimiser": "adam"} | recipe
            ageing = recipe.pop("ageing", 0)
            if ageing:  # it was trained as `tail` is, but its checkpoints were chosen by the mean
                recipe |= {"objective": "tail", "ageing": ageing}
                file = file | {"chooses_by_mean": True}
            if recipe.get("start_from") and not recipe.get("teachers"):
                recipe["imitate"] = False
        return file | {"recipe": recipe, "version": cls.model_fields["version"].default}


def read_run_file(folder: Path) -> RunFile:
    return parse_stored(read_bytes(folder / RUN_FILE), folder / RUN_FILE, RunFile)


def format_log(rows: Sequence[LogRow]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else [], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def read_log(folder: Path) -> list[LogRow]:
    path = folder / LOG_FILE
    if not path.exists():
        return []

    def parse(key: str, text: str) -> object:
        return text if key == "phase" else int(text) if key in _COUNTS else float(text)

    content = read_bytes(path).decode(errors="replace")
    if not content.endswith("\n"):  # a number that is cut short would still parse
        raise InputError(f"{path}: is truncated")
    reader = csv.DictReader(io.StringIO(content))
    try:
        return [{key: parse(key, text) for key, text in row.items()} for row in reader]
    except (ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{path}, line {reader.line_num}: is damaged: {error}") from None


@dataclass(frozen=True)
class TrainingRun:
    """`log` has a row per iteration, and `baselines` the heuristics' validation scores."""

    folder: Path
    recipe: Recipe
    score_label: str
    baselines: Mapping[str, float]
    log: Sequence[LogRow]

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        path = Path(folder)
        run = read_run_file(path)
        return cls(path, run.recipe, run.score_label, run.baselines, read_log(path))

    def _best(self) -> LogRow:
        validated = [row for row in self.log if not isnan(row.get("validation_score", nan))]
        if START in self.baselines:
            validated.insert(0, {"iteration": 0, "validation_score": self.baselines[START]})
        nothing = {"iteration": 0, "validation_score": nan}
        return min(validated, key=lambda row: row["validation_score"], default=nothing)

    @property
    def best_score(self) -> float:
        return float(self._best()["validation_score"])

    @property
    def best_iteration(self) -> int:
        return int(self._best()["iteration"])
