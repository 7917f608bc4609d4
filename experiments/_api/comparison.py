"""Comparisons, as programs use them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.workers.pool import WorkerChoice
from experiments._compare.compare import Parameters, run_comparison
from experiments._compare.entrants import Schedulers, Selection, selected, without_paths
from experiments._compare.metrics import Metrics
from experiments._compare.report import ComparisonReport
from experiments._compare.results import Results
from experiments._compare.slow_jobs import with_excerpts
from experiments._compare.storage import read_results
from experiments._config.files import shipped_configs
from experiments._config.scenarios import load_scenario
from experiments._outputs.folders import save_report
from experiments._outputs.guards import check_folder
from experiments._report.paper.latex import comparison_latex
from experiments._report.report import check_formats
from experiments._text import as_text
from sched_sim import Scenario
from workloads import InputError, Workload
from workloads.io.errors import described
from workloads.io.files import exclusive

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every scheduler's results on the same sequences. Printing it gives the answer.

    The `plot_` methods draw on the axes `ax`, or else on new ones, and return them.
    """

    _results: Results

    def __repr__(self) -> str:
        return as_text(ComparisonReport(self._results).blocks())

    def _repr_html_(self) -> str:
        from experiments._report.html.page import blocks_html

        return blocks_html(ComparisonReport(self._results).blocks(is_full=True))

    def jobs(self) -> DataFrame:
        """Return a row for each scheduler, sequence and job, with its `jct_s` and more."""
        from experiments._compare.frames import jobs_frame

        return jobs_frame(self._results)

    def table(self) -> DataFrame:
        """Return a row for each label, with the keys of the JSON as columns.

        `change`, `change_low` and `change_high` repeat the change against the baseline.
        """
        from experiments._compare.frames import table_frame

        return table_frame(self._results)

    def select(self, schedulers: Selection) -> Comparison:
        """Keep only these, in this order: a list of labels, or `{new label: label}`.

        If the baseline is not among them, the first becomes the baseline.
        """
        return Comparison(self._results.select(schedulers))

    def plot_cdf(self, ax: Axes | None = None) -> Axes:
        """The share of the jobs that are done within each JCT."""
        from experiments._api.axes import with_legend
        from experiments._report.figures.comparison import draw_cdf

        with with_legend(ax) as axes:
            draw_cdf(axes, self._results)
        return axes

    def plot_tail(self, ax: Axes | None = None) -> Axes:
        """The share of the jobs that take each JCT or longer, on a logarithmic scale."""
        from experiments._api.axes import with_legend
        from experiments._report.figures.comparison import draw_tail

        with with_legend(ax) as axes:
            draw_tail(axes, self._results)
        return axes

    def plot_by_size(self, ax: Axes | None = None, *, slowdown: bool = False) -> Axes:
        """The mean JCT, or the mean slowdown, by the jobs' work."""
        from experiments._api.axes import with_legend
        from experiments._report.figures.comparison import draw_by_size

        with with_legend(ax) as axes:
            draw_by_size(axes, self._results, slowdown)
        return axes

    def plot_gantt(self, label: str, ax: Axes | None = None) -> Axes:
        """One scheduler's first sequence, with a row per executor and a colour per job."""
        from experiments._api.axes import axes_or_new
        from experiments._report.figures.gantt import draw_gantt

        selected([label], self._results.rows)
        axes = axes_or_new(ax)
        if keys := draw_gantt(axes, self._results, label):
            axes.legend(
                handles=keys,
                loc="upper left",
                bbox_to_anchor=(1, 1),
                frameon=False,
                fontsize="small",
            )
        return axes

    def summary(self) -> dict[str, Any]:
        """Return all figures as plain data: the document that `compare --json` prints."""
        return self._results.summary()

    def figures(self, paper: bool = False) -> dict[str, Figure]:
        """Draw the matplotlib figures, by their files' names; for a `paper`, at column width."""
        from experiments._report.figures.comparison import comparison_charts
        from experiments._report.paper.saving import for_paper, paper_charts
        from experiments._report.paper.style import at_column_width

        if paper:
            charts = at_column_width(paper_charts(for_paper(self._results)))
        else:
            charts = comparison_charts(self._results)
        return {chart.name: chart.figure for chart in charts}

    def latex(self) -> str:
        """Return the table of results as a `tabular`, which needs the package booktabs."""
        return comparison_latex(self._results.select(without_paths(self._results.methods)))

    def save(
        self, folder: str | Path, *, figures: Sequence[str] = ("png",), overwrite: bool = False
    ) -> None:
        """Write the run, its tables, its `figures` (any of png, svg and pdf) and `report.html`."""
        check_formats(figures)
        check_folder(Path(folder), overwrite)
        results = with_excerpts(self._results) if figures else self._results
        with exclusive(Path(folder)):
            save_report(ComparisonReport(results), Path(folder), figures)

    @staticmethod
    def load(folder: str | Path) -> Comparison:
        return Comparison(read_results(Path(folder)))


def compare(
    scenario: Scenario | Workload | str | Path,
    schedulers: Schedulers | None = None,
    *,
    sequences: int | Iterable[int] | None = None,
    workers: WorkerChoice = None,
    parameters: Parameters | None = None,
    baseline: str | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    warm_up: float = 0.0,
    by: Sequence[str] = (),
    metrics: Metrics = (),
    progress: Callable[[float], None] | None = None,
) -> Comparison:
    """Run every scheduler on the same sequences. The result does not depend on `workers`.

    A config may stand for the `scenario`, and so may a workload, which is replayed. `schedulers`
    are names, paths and objects, in a list or by label. `parameters` go by label. `sequences` is
    a count or the numbers themselves. Each of `groups` lists training seeds of one method, which
    are run too and reported as one. `warm_up` is the share of each sequence's first jobs that the
    JCT figures leave out. `by` asks for results by application, user, pool or query. `metrics`
    are keys of `Result.summary()`, or functions of a `Result` by name. `progress` gets the share
    that is done.
    """
    results = run_comparison(
        _as_scenario(scenario),
        schedulers,
        sequences=sequences,
        workers=workers,
        parameters=parameters,
        baseline=baseline,
        groups=groups,
        warm_up=warm_up,
        by=by,
        metrics=metrics,
        progress=progress,
    )
    return Comparison(results)


def _as_scenario(given: object) -> Scenario:
    if isinstance(given, Scenario):
        return given
    if isinstance(given, Workload):
        return Scenario(given)
    if isinstance(given, str | Path) and (
        given in shipped_configs() or str(given).endswith(".toml")
    ):
        return load_scenario(given)
    raise InputError(
        f"scenario: must be a Scenario, a Workload or a config, not {described(given)}; "
        "`Scenario(source, arrivals)` reads a workload"
    )
