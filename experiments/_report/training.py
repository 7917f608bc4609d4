"""The report of `train`. The training itself stores the run, as it goes."""

import json
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any, Self

import tomli_w

from agents import TrainingRun
from agents.names import name_of_policy
from agents.stored import read_bytes
from experiments._report.page import Page
from experiments._report.report import Files, Report
from experiments._text import Blocks, Table, listed, number, percent


@dataclass(frozen=True)
class TrainingReport(Report):
    marker = "training.json"
    run: TrainingRun

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(TrainingRun.load(folder))

    def stored(self) -> Files:
        return {}

    def document(self) -> dict[str, Any]:
        keys = ("score_label", "best_score", "best_iteration", "baselines")
        return {"scheduler": name_of_policy(self.run.folder)} | {
            k: getattr(self.run, k) for k in keys
        }

    def blocks(self, is_full: bool = False) -> Blocks:
        run = self.run
        scores = {**run.baselines, name_of_policy(run.folder): run.best_score}
        rows = [[name, number(score)] for name, score in scores.items() if not isnan(score)]
        return [_answer(run), Table([["on validation sequences", run.score_label], *rows])]

    def page(self) -> Page:
        from experiments._report.figures.learning import learning_chart

        recipe = tomli_w.dumps(self.run.recipe.model_dump(mode="json", exclude_none=True))
        command = json.loads(read_bytes(self.run.folder / self.marker))["origin"].get("command")
        return Page("Training", [learning_chart(self.run)], command, settings={"Recipe": recipe})


def _answer(run: TrainingRun) -> str:
    if isnan(score := run.best_score):
        return "No checkpoint has been validated yet."
    leads = [
        f"{percent(score / theirs - 1)} {'better' if score < theirs else 'worse'} than {name}"
        for name, theirs in run.baselines.items()
        if theirs > 0
    ]
    against = f": {listed(leads)}" if leads else ""
    advice = "so test it on others with `sched-sim compare`"
    if any(theirs <= score for theirs in run.baselines.values()):
        advice = "and it may need longer: add --resume with a larger budget"
    return (
        f"The best policy, from iteration {run.best_iteration}, scores "
        f"{number(score)} in {run.score_label}{against}. It was chosen "
        f"on these validation sequences, which flatters it, {advice}."
    )
