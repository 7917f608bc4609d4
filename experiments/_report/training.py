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
        scores = {**_rivals(run), name_of_policy(run.folder): run.best_score}
        rows = [[name, number(score)] for name, score in scores.items() if not isnan(score)]
        return [_answer(run), Table([["on validation sequences", run.score_label], *rows])]

    def page(self) -> Page:
        from experiments._report.figures.learning import learning_chart

        recipe = tomli_w.dumps(self.run.recipe.model_dump(mode="json", exclude_none=True))
        command = json.loads(read_bytes(self.run.folder / self.marker))["origin"].get("command")
        return Page("Training", [learning_chart(self.run)], command, settings={"Recipe": recipe})


def _rivals(run: TrainingRun) -> dict[str, float]:
    """The baselines, with the policy that was fine-tuned under its own name."""
    return {
        (run.recipe.start_from or name) if name == "start" else name: score
        for name, score in run.baselines.items()
    }


def _answer(run: TrainingRun) -> str:
    if isnan(score := run.best_score):
        return "No checkpoint has been validated yet."
    if not run.best_iteration:
        return (
            f"No checkpoint beat {run.recipe.start_from} on the validation sequences, so that is "
            "the policy that was kept. For more training, add --resume and a larger budget."
        )
    rivals = _rivals(run)
    policies = [name for name in rivals if name in ("learned", run.recipe.start_from)]
    rule = min(sorted(rivals.keys() - set(policies)), key=rivals.__getitem__)
    titles = {name: name for name in policies} | {rule: f"the best rule, {rule}"}
    if "learned" in titles:
        titles["learned"] = "the shipped policy"
    leads = [
        f"{percent(score / rivals[name] - 1)} {'better' if score < rivals[name] else 'worse'} "
        f"than {title}"
        for name, title in titles.items()
        if rivals[name] > 0
    ]
    against = f": {listed(leads)}" if leads else ""
    advice = "so test it on others with `sched-sim compare`"
    if min(rivals.values()) <= score:
        advice = "and it may need longer: add --resume with a larger budget"
    return (
        f"The best policy, from iteration {run.best_iteration}, scores "
        f"{number(score)} in {run.score_label}{against}. It was chosen "
        f"on these validation sequences, which flatters it, {advice}."
    )
