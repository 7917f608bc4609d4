"""A comparison as CSV. A sweep has the same tables, with its settings in front."""

import csv
import io
from collections.abc import Iterator

from experiments._compare.outcome import jct_s, wait_s
from experiments._compare.results import Results
from experiments._compare.rows import Interval
from experiments._report.report import Files
from experiments._text import csv_of, inert

_PLAIN_KEYS = (
    "mean_jct_s",
    "p50_jct_s",
    "p95_jct_s",
    "p99_jct_s",
    "mean_slowdown",
    "max_slowdown",
    "makespan_s",
    "utilisation",
    "provisioned_core_hours",
    "busy_core_hours",
    "cost",
    "fragmentation",
    "lost_tasks",
    "decisions",
    "time_per_decision_s",
    "backlog_grows",
)
_JOB_FIGURES = ("arrival_s", "wait_s", "jct_s", "core_seconds")

Record = dict[str, object]  # a row of a table, by column


def exports_of(results: Results) -> Files:
    tables = {
        "results.csv": list(result_records(results)),
        "sequences.csv": list(_sequence_records(results)),
        "applications.csv": list(_application_records(results)),
        "metrics.csv": list(metric_records(results)),
        "groups.csv": list(_group_records(results)),
    }
    files: Files = {name: csv_of(records) for name, records in tables.items() if records}
    return files | {"results.json": results.summary(), "per-job.csv": _job_table(results)}


def result_records(results: Results) -> Iterator[Record]:
    for name, row in results.rows.items():
        against = row.against_baseline
        yield {
            "scheduler": name,
            **{key: getattr(row, key) for key in _PLAIN_KEYS},
            **_ends("mean_jct_{}_s", row.mean_jct_interval_s),
            "baseline": results.setup.baseline,
            "difference_s": against and against.difference_s,
            **_ends("difference_{}_s", against.interval_s if against else None),
            "verdict": against and against.verdict,
            "longest_jct_s": row.longest_jct_s,
            "much_later_jobs": row.much_later_jobs,
            "much_later_share": row.much_later_share,
        }


def metric_records(results: Results) -> Iterator[Record]:
    for name, row in results.rows.items():
        for metric, own in row.metrics.items():
            against = own.against_baseline
            yield {
                "scheduler": name,
                "metric": metric,
                "mean": own.mean,
                **_ends("{}", own.interval),
                "difference": against and against.difference,
                **_ends("difference_{}", against.interval if against else None),
            }


def _ends(column: str, interval: Interval) -> Record:
    low, high = interval or (None, None)
    return {column.format("low"): low, column.format("high"): high}


def _sequence_records(results: Results) -> Iterator[Record]:
    for name, row in results.rows.items():
        for position, sequence in enumerate(results.setup.sequences):
            yield {
                "scheduler": name,
                "sequence": sequence,
                "mean_jct_s": row.per_sequence_mean_jct_s[position],
                "makespan_s": row.per_sequence_makespan_s[position],
                "longest_jct_s": row.per_sequence_longest_jct_s[position],
            }


def _application_records(results: Results) -> Iterator[Record]:
    for name, row in results.rows.items():
        for key, known in results.setup.labels.applications.items():
            yield {
                "scheduler": name,
                "application": key,
                "name": known.name,
                "wall_s": row.application_wall_s[key],
                "recorded_wall_s": known.recorded_wall_s,
            }


def _group_records(results: Results) -> Iterator[Record]:
    for name, row in results.rows.items():
        for by, groups in row.by.items():
            for label, figures in groups.items():
                yield {"scheduler": name, "by": by, "group": label, **figures}


def _job_table(results: Results) -> Iterator[str]:
    """A piece for each run, since there may be millions of jobs in all."""
    setup, columns = results.setup, results.setup.labels.columns
    labels = [[*map(inert, texts)] for texts in zip(*columns.values(), strict=True)]
    cores = setup.cluster.cores_per_slot or 1
    yield ",".join(["scheduler", "sequence", "job", *columns, *_JOB_FIGURES]) + "\n"
    for name, runs in results.runs.items():
        for sequence, run in zip(setup.sequences, runs, strict=True):
            jobs, scheduler, text = run.jobs, inert(name), io.StringIO()
            figures = (jobs["arrival_s"], wait_s(jobs), jct_s(jobs), cores * jobs["busy_s"])
            exact = [figure.round(6).tolist() for figure in figures]  # as the clock is
            rows = zip(setup.labels.rows_of(jobs), *exact, strict=True)
            csv.writer(text, lineterminator="\n").writerows(
                (scheduler, sequence, job, *labels[row], *values)
                for job, (row, *values) in enumerate(rows)
            )
            yield text.getvalue()
