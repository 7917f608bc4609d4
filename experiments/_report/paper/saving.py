"""Writing saved runs out for a paper."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from experiments._compare.entrants import Selection, without_paths
from experiments._compare.report import ComparisonReport
from experiments._compare.results import Results
from experiments._report.charts import Chart, save_chart
from experiments._report.figures.comparison import comparison_charts, single_panels
from experiments._report.figures.learning import band_charts
from experiments._report.figures.sweep import sweep_charts
from experiments._report.paper.latex import comparison_latex
from experiments._report.paper.style import at_column_width
from experiments._report.report import Report
from experiments._report.training import TrainingReport
from experiments._sweep.report import SweepReport
from workloads import InputError
from workloads.io.files import write_atomically


def for_paper(results: Results, shown: Selection | None = None) -> Results:
    """A scheduler that the user gave no label loses the path in its name."""
    chosen = results if shown is None else results.select(shown)
    return chosen.select(without_paths(chosen.methods))


def paper_charts(results: Results) -> Iterator[Chart]:
    return chain(single_panels(results), comparison_charts(results))


def write_for_paper(
    reports: Mapping[Path, Report], out: Path, formats: Sequence[str], shown: Selection | None
) -> None:
    """`reports` go by their folders. Only trainings can share a figure."""
    trainings = [each.run for each in reports.values() if isinstance(each, TrainingReport)]
    folder, first = next(iter(reports.items()))
    charts: Iterable[Chart]
    if len(trainings) == len(reports):
        charts = band_charts(trainings, shown)
    elif len(reports) > 1:
        other = next(path for path, each in reports.items() if not isinstance(each, TrainingReport))
        raise InputError(f"{other}: holds no training run, and only those go into one figure")
    elif isinstance(first, ComparisonReport):
        results = for_paper(first.results, shown)
        write_atomically(out / "results.tex", comparison_latex(results))
        charts = paper_charts(results)
    elif isinstance(first, SweepReport):
        points = [each._replace(results=for_paper(each.results, shown)) for each in first.points]
        write_atomically(out / "results.tex", replace(first, points=points).latex())
        charts = sweep_charts(points)
    else:
        raise InputError(f"{folder}: holds no comparison, sweep or training run")
    for chart in at_column_width(charts):
        save_chart(chart, out, formats)
