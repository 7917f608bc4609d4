"""Measured differences beside the claims that they bear on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from experiments import _statistics as statistics
from experiments._compare.results import Results
from experiments._reproduce.design import Question
from experiments._text import Blocks, Table

Finding = Mapping[str, Any]


def answer(question: Question, comparison: Results, shown: Mapping[str, str]) -> dict[str, Any]:
    """`shown` gives the comparison's name for a policy that a shipped one stands in for."""
    names = [shown.get(name, name) for name in (question.scheduler, question.against)]
    ours, theirs = (_scores(comparison, name, question.metric) for name in names)
    change = statistics.change(ours, theirs)
    interval = change.interval
    return {
        "scheduler": names[0],
        "against": names[1],
        "metric": question.metric,
        "score_s": float(ours.mean()),
        "against_score_s": float(theirs.mean()),
        "change": change.value,
        "change_low": interval and interval[0],
        "change_high": interval and interval[1],
        "verdict": change.verdict,
        "expected": _direction(question),
        "claimed_change": question.claimed_change,
        "reproduced": judge(question, change),
        "backlog_grows": any(comparison.rows[name].backlog_grows for name in names),
    }


def judge(question: Question, change: statistics.Estimate) -> str | None:
    """A claim needs a clear difference in its direction, and an interval that reaches its size."""
    if not (direction := _direction(question)):
        return None
    if change.interval is None:
        return "unclear"
    least, most = sorted(-end if direction == "better" else end for end in change.interval)
    if most < abs(question.claimed_change or 0):
        return "in direction only" if least > 0 else "no"
    return "yes" if least > 0 else "unclear"


def _direction(question: Question) -> str | None:
    if question.claimed_change is None:
        return question.expect
    return "better" if question.claimed_change < 0 else "worse"


def _scores(comparison: Results, name: str, metric: str) -> np.ndarray:
    if metric == "jct":
        return comparison.mean_jcts(name)
    return np.array([[r.total("makespan_s") for r in runs] for runs in comparison.members(name)])


def findings_blocks(findings: Sequence[Finding]) -> Blocks:
    judged = Counter(finding["reproduced"] for finding in findings if finding["reproduced"])
    verdicts = ", ".join(f"{verdict} for {count}" for verdict, count in judged.most_common())
    opening = f"Do the claims hold? Of {judged.total()}: {verdicts}." if judged else ""
    tables = [
        Table([[place, "change", "95% interval", "paper", "holds"], *map(_row, group)], (0, 3, 4))
        for place, group in groupby(findings, _place)
    ]
    notes = ["Changes are in mean JCT unless a row says otherwise; findings.csv has the times."]
    if any(finding["backlog_grows"] for finding in findings):
        notes.append("* The backlog of one of the two keeps growing.")
    return [opening, *tables, "\n".join(notes)]


def _place(finding: Finding) -> str:
    experiment, test = finding["experiment"], finding["test"]
    return str(experiment) if test == "test" else f"{experiment}, {test}"


def _row(finding: Finding) -> list[str]:
    change, low, high = (finding[key] for key in ("change", "change_low", "change_high"))
    digits, claimed = 0 if abs(change) >= 1 else 1, finding["claimed_change"]
    metric = "" if finding["metric"] == "jct" else f", {finding['metric']}"
    mark = " *" if finding["backlog_grows"] else ""
    return [
        f"{finding['scheduler']} against {finding['against']}{metric}{mark}",
        f"{change:+.{digits}%}",
        "" if low is None else f"{low:+.{digits}%} to {high:+.{digits}%}",
        (finding["expected"] or "") if claimed is None else f"{claimed:+.0%}",
        finding["reproduced"] or "",
    ]
