"""The reports of `compare` and `simulate`."""

from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any, Self

from experiments._compare.answer import comparison_answer
from experiments._compare.exports import exports_of
from experiments._compare.results import Results
from experiments._compare.storage import RUN_FILE, read_results, results_files
from experiments._compare.tables import (
    applications_table,
    groups_table,
    metric_table,
    results_table,
)
from experiments._report.page import Page, page_about
from experiments._report.report import Files, Report
from experiments._text import WIDTH, Blocks
from workloads.io.errors import counted

_GROUPS_IN_A_TERMINAL, _GROUPS_ON_A_PAGE = 10, 50


@dataclass(frozen=True)
class ComparisonReport(Report):
    marker = RUN_FILE
    results: Results

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_results(folder))

    def stored(self) -> Files:
        return results_files(self.results)

    def document(self) -> dict[str, Any]:
        return self.results.summary()

    def blocks(self, is_full: bool = False) -> Blocks:
        results, most = self.results, _GROUPS_ON_A_PAGE if is_full else _GROUPS_IN_A_TERMINAL
        return [
            comparison_answer(results),
            results_table(results, inf if is_full else WIDTH),
            *(metric_table(results, metric) for metric in results.metrics),
            applications_table(results, most) if results.setup.labels.applications else "",
            *(groups_table(results, by, most) for by in results.setup.by),
        ]

    def exports(self) -> Files:
        return exports_of(self.results)

    def page(self) -> Page:
        from experiments._report.figures.comparison import comparison_charts
        from experiments._report.html.job_lists import job_lists
        from experiments._report.html.timeline import timeline_of

        title = "Comparison of schedulers" if len(self.results.methods) > 1 else "Simulation"
        page = page_about(self.results.setup, title, comparison_charts(self.results))
        lists = job_lists(self.results)
        return replace(page, job_lists=lists, timeline=timeline_of(self.results))


class SimulationReport(ComparisonReport):
    """One scheduler on one sequence, which is stored as a comparison."""

    def document(self) -> dict[str, Any]:
        setup, ((name, run),) = self.results.setup, self.results.first_runs.items()
        row = self.results.rows[name]
        about = {"scheduler": name, "sequence": setup.sequences[0], "seed": setup.seed}
        more = {
            "application_wall_s": row.application_wall_s,
            "by": row.by,
            "parameters": row.parameters,
        }
        return about | {"estimates": setup.estimates, **run.summary, **more, "cpu_s": run.cpu_s}

    def blocks(self, is_full: bool = False) -> Blocks:
        (run,) = self.results.first_runs.values()
        counts = (counted(int(run.total(f"{noun}s")), noun) for noun in ("job", "task", "decision"))
        totals = f"Sequence {self.results.setup.sequences[0]}: {', '.join(counts)}."
        return [*super().blocks(is_full), totals]
