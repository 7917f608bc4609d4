"""The report of `size`: which of Airflow's limits to raise or lower."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from experiments._airflow.limit_search import LimitSearch, Sizes
from experiments._airflow.words import PARALLELISM, instruction, title_of, what_if_flag
from experiments._report.page import Page
from experiments._report.report import Files, JsonReport
from experiments._text import Blocks, Table, bulleted, csv_of, duration, listed
from sched_sim.settings import Settings

_MOST_CURVES, _POINTS, _MOST_NAMED = 3, 8, 4


class Figure(Settings):
    """A target's figure: as it is, with the advice, and with no limit in the way."""

    name: str
    limit_s: float
    present_s: float
    advised_s: float | None
    unhindered_s: float


class Resizing(Settings):
    """`curve_s` has the first target's figure at some sizes, with the other limits as advised."""

    limit: str
    present: int
    advised: int
    curve_s: dict[int, float] = Field(default_factory=dict)


class LimitAdvice(Settings):
    """The document `limits.json`. `advice` is None if no sizes meet the targets."""

    format: str = "dag-sched-sim limits"
    version: int = 1
    command: str = ""
    warnings: tuple[str, ...] = ()
    scheduler: str
    is_met_now: bool
    targets: list[Figure] = Field(min_length=1)
    advice: list[Resizing] | None


def advise_limits(search: LimitSearch, names: Sequence[str], scheduler: str) -> LimitAdvice:
    present, is_met_now = search.present, search.meets(search.present)
    sizes = search.lowered() if is_met_now else search.raised()
    figures = [
        Figure(
            name=name,
            limit_s=search.limits_s[at],
            present_s=search.values_s(present)[at],
            advised_s=search.values_s(sizes)[at] if sizes else None,
            unhindered_s=search.values_s(search.widest())[at],
        )
        for at, name in enumerate(names)
    ]
    advice = None
    if sizes:
        changed = [name for name in present if sizes[name] != present[name]]
        advice = [
            Resizing(
                limit=name,
                present=present[name],
                advised=sizes[name],
                curve_s=_curve_s(search, sizes, name) if at < _MOST_CURVES else {},
            )
            for at, name in enumerate(changed)
        ]
    return LimitAdvice(scheduler=scheduler, is_met_now=is_met_now, targets=figures, advice=advice)


def _curve_s(search: LimitSearch, sizes: Sizes, name: str) -> dict[int, float]:
    ends = search.present[name], sizes[name]
    low, high = max(min(ends) - 1, search.least[name]), 2 * sizes[name]
    tried = {*ends, *np.linspace(low, high, _POINTS).round().astype(int).tolist()}
    return {size: search.values_s(sizes | {name: size})[0] for size in sorted(tried)}


class LimitsReport(JsonReport[LimitAdvice]):
    marker, model = "limits.json", LimitAdvice

    def blocks(self, is_full: bool = False) -> Blocks:
        found = self.value
        rows = [["", "target", "now", "advised", "with no limits"]]
        for each in found.targets:
            times_s = each.limit_s, each.present_s, each.advised_s, each.unhindered_s
            rows.append([each.name, *("" if s is None else duration(s) for s in times_s)])
        sizes = [
            [title_of(r.limit), f"{r.present:,}", f"{r.advised:,}"] for r in found.advice or ()
        ]
        changes = Table([["limit", "now", "advised"], *sizes]) if sizes else ""
        return [self._verdict(), changes, Table(rows), bulleted(self._notes())]

    def _verdict(self) -> str:
        found = self.value
        wanted = " and ".join(f"{t.name} under {duration(t.limit_s)}" for t in found.targets)
        if found.advice is None:
            return (
                f"No pool or limit gives {wanted}: even with none in the way, the tasks themselves "
                "take too long. `sched-sim diagnose` says which."
            )
        steps = [instruction(each.limit, each.advised) for each in found.advice[:_MOST_NAMED]]
        if len(found.advice) > _MOST_NAMED:
            steps.append("change the others below")
        if not found.is_met_now:
            return f"For {wanted}, {listed(steps)}."
        if not steps:
            return f"The runs already have {wanted}, and would not with a smaller pool."
        return f"The runs already have {wanted}, and still would if you {listed(steps)}."

    def _notes(self) -> list[str]:
        if not (advice := self.value.advice):
            return []
        flags = " ".join(what_if_flag(each.limit, each.advised) for each in advice)
        notes = [f"`sched-sim diagnose` and `compare` try this with: {flags}"]
        if self.value.is_met_now:
            notes.append("These sizes leave no room for more or longer runs than in this history.")
        else:
            notes.append(
                "Every task keeps its recorded time. If a pool guards a database that slows down "
                "under more tasks, the gain is less."
            )
        if any(each.limit == PARALLELISM for each in advice):
            notes.append("The API does not tell the present parallelism; --executors states it.")
        return notes

    def exports(self) -> Files:
        records = [each.model_dump(exclude={"curve_s"}) for each in self.value.advice or ()]
        return {"limits.csv": csv_of(records)} if records else {}

    def page(self) -> Page:
        from experiments._airflow.figures import limits_chart

        found, target = self.value, self.value.targets[0]
        curves = {
            title_of(each.limit): (each.curve_s, each.present, each.advised)
            for each in found.advice or ()
            if each.curve_s
        }
        charts = [limits_chart(curves, target.name, target.limit_s)] if curves else []
        return Page("Sizing", charts, found.command, found.warnings)
