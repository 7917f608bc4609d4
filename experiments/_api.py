"""Comparisons, as programs use them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.workers.pool import WorkerChoice
from experiments._compare.compare import Parameters, run_comparison
from experiments._compare.entrants import Schedulers
from experiments._compare.metrics import Metrics
from experiments._compare.report import ComparisonReport
from experiments._compare.results import Results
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
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every scheduler's results on the same sequences. Printing it gives the answer."""

    _results: Results

    def __repr__(self) -> str:
        return as_text(ComparisonReport(self._results).blocks())

    def summary(self) -> dict[str, Any]:
        """Return all figures as plain data: the document that `compare --json` prints."""
        return self._results.summary()

    def figures(self, paper: bool = False) -> dict[str, Figure]:
        """Draw the matplotlib figures, by their files' names; for a `paper`, at column width."""
        from experiments._report.figures.comparison import comparison_charts
        from experiments._report.paper.style import at_column_width

        charts = comparison_charts(self._results)
        return {each.name: each.figure for each in (at_column_width(charts) if paper else charts)}

    def latex(self) -> str:
        """Return the table of results as a `tabular`, which needs the package booktabs."""
        return comparison_latex(self._results)

    def save(
        self, folder: str | Path, *, figures: Sequence[str] = ("png",), overwrite: bool = False
    ) -> None:
        """Write the run, its tables, its `figures` (any of png, svg and pdf) and `report.html`."""
        check_formats(figures)
        check_folder(Path(folder), overwrite)
        with exclusive(Path(folder)):
            save_report(ComparisonReport(self._results), Path(folder), figures)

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
