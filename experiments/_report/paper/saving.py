"""Writing saved runs out for a paper."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from experiments._report.charts import Chart, save_chart
from experiments._report.paper.bands import band_charts
from experiments._report.paper.style import at_column_width
from experiments._report.report import Report
from experiments._report.training import TrainingReport
from workloads import InputError
from workloads.io.files import write_atomically


def write_for_paper(reports: Mapping[Path, Report], out: Path, formats: Sequence[str]) -> None:
    """`reports` go by their folders. Only trainings can share a figure."""
    trainings = [each.run for each in reports.values() if isinstance(each, TrainingReport)]
    folder, first = next(iter(reports.items()))
    charts: Iterable[Chart]
    if len(trainings) == len(reports):
        charts = band_charts(trainings)
    elif len(reports) > 1:
        other = next(path for path, each in reports.items() if not isinstance(each, TrainingReport))
        raise InputError(f"{other}: holds no training run, and only those go into one figure")
    elif (latex := first.latex()) and (page := first.page()):
        write_atomically(out / "results.tex", latex)
        charts = page.charts
    else:
        raise InputError(f"{folder}: holds no comparison, sweep or training run")
    for chart in at_column_width(charts):
        save_chart(chart, out, formats)
