"""Writing a comparison with all that follows from it: tables, figures and the report."""

from collections.abc import Sequence
from pathlib import Path

from agents import TrainingRun
from experiments._compare.results import Results
from experiments._compare.storage import write_results
from experiments._folders import write_json
from experiments._report.group_tables import applications_csv, groups_csv
from experiments._report.job_table import write_job_table
from experiments._report.paper.metrics import metrics_csv
from experiments._report.tables import CSV_HEADER, csv_rows, sequences_csv, sweep_csv
from experiments._sweep.sweep import Sweep
from experiments._text import csv_text
from workloads.io.files import write_atomically


def write_comparison(results: Results, folder: Path, formats: Sequence[str] = ()) -> None:
    write_results(results, folder)
    report_comparison(results, folder, formats)


def report_comparison(results: Results, folder: Path, formats: Sequence[str]) -> None:
    """Write the tables, and unless there are no `formats`, the figures and the report."""
    summary = results.summary()
    write_json(folder / "results.json", summary)
    write_atomically(folder / "results.csv", csv_text(CSV_HEADER, csv_rows(summary)))
    write_atomically(folder / "sequences.csv", sequences_csv(summary))
    if summary["applications"]:
        write_atomically(folder / "applications.csv", applications_csv(summary))
    if results.metrics:
        write_atomically(folder / "metrics.csv", metrics_csv([summary]))
    if results.setup.by:
        write_atomically(folder / "groups.csv", groups_csv(summary))
    write_job_table(results, folder / "per-job.csv")
    if formats:
        from experiments._report.html.reports import write_comparison_report

        write_comparison_report(results, folder, formats)


def report_training(run: TrainingRun, folder: Path, formats: Sequence[str]) -> None:
    if formats:
        from experiments._report.html.reports import write_training_report

        write_training_report(run, folder, formats)


def report_sweep(sweep: Sweep, folder: Path, formats: Sequence[str]) -> None:
    summary = sweep.summary()
    write_json(folder / "results.json", summary)
    write_atomically(folder / "results.csv", sweep_csv(summary))
    if any(results.metrics for _, results in sweep.points):
        write_atomically(folder / "metrics.csv", metrics_csv(summary["points"]))
    if formats:
        from experiments._report.html.reports import write_sweep_report

        write_sweep_report(sweep, folder, formats)
