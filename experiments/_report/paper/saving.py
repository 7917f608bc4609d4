"""Writing saved runs out for a paper."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from agents import TrainingRun
from experiments._compare.storage import read_results
from experiments._folders import RUN_FILE, SWEEP_FILE, TRAINING_FILE
from experiments._report.charts import Chart, save_chart
from experiments._report.figures.comparison import comparison_charts
from experiments._report.figures.sweep import sweep_charts
from experiments._report.paper.bands import band_charts
from experiments._report.paper.latex import comparison_latex, table_latex
from experiments._report.paper.metrics import sweep_metric_tables
from experiments._report.paper.style import at_column_width
from experiments._report.tables import sweep_table
from experiments._sweep.sweep import Sweep
from workloads import InputError
from workloads.io.files import write_atomically


def write_for_paper(folders: Sequence[Path], out: Path, formats: Sequence[str]) -> None:
    charts: Iterable[Chart]
    if len(folders) > 1 or (folders[0] / TRAINING_FILE).is_file():
        for folder in (each for each in folders if not (each / TRAINING_FILE).is_file()):
            raise InputError(f"{folder}: holds no training run, and only those go into one figure")
        charts = band_charts([TrainingRun.load(folder) for folder in dict.fromkeys(folders)])
    elif (folders[0] / SWEEP_FILE).is_file():
        sweep = Sweep.load(folders[0])
        tables = sweep_table(sweep.summary()), *sweep_metric_tables(sweep.summary())
        write_atomically(out / "results.tex", "\n".join(map(table_latex, tables)))
        charts = sweep_charts(sweep)
    elif (folders[0] / RUN_FILE).is_file():
        results = read_results(folders[0])
        write_atomically(out / "results.tex", comparison_latex(results.summary()))
        charts = comparison_charts(results)
    else:
        raise InputError(f"{folders[0]}: holds no comparison, sweep or training run")
    for chart in at_column_width(charts):
        save_chart(chart, out, formats)
