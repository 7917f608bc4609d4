"""The CSV with a row for every job of every run."""

import csv
from pathlib import Path

from experiments._compare.outcome import jct_s, wait_s
from experiments._compare.results import Results
from experiments._text import inert
from workloads.io.files import atomic_path

_FIGURES = ("arrival_s", "wait_s", "jct_s", "core_seconds")


def write_job_table(results: Results, path: Path) -> None:
    setup = results.setup
    columns = setup.labels.columns
    labels = [[*map(inert, texts)] for texts in zip(*columns.values(), strict=True)]
    cores = setup.cluster.cores_per_slot or 1
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["scheduler", "sequence", "job", *columns, *_FIGURES])
        for name, runs in results.runs.items():
            for sequence, run in zip(setup.sequences, runs, strict=True):
                jobs, scheduler = run.jobs, inert(name)
                figures = (jobs["arrival_s"], wait_s(jobs), jct_s(jobs), cores * jobs["busy_s"])
                exact = [figure.round(6).tolist() for figure in figures]  # as the clock is
                rows = zip(setup.labels.rows_of(jobs), *exact, strict=True)
                writer.writerows(
                    (scheduler, sequence, job, *labels[row], *values)
                    for job, (row, *values) in enumerate(rows)
                )
