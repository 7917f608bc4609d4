"""A table that says which executor runs each stage, and in which order."""

import re
from pathlib import Path
from typing import NamedTuple

from workloads.io.errors import located, warn_about
from workloads.io.tables.quantities import TIME_UNITS
from workloads.io.tables.table import Layout, Table, clean_name
from workloads.io.text import TextFile

_WHOLE = r"^(\d+)[.,]0+$"  # as spreadsheets may write a number
_LAYOUT = Layout(
    required={"stage": ("stage name", "stage id"), "executor": ("machine", "node", "processor")},
    optional={
        "job": ("job name", "job id"),
        "start_s": ("start", "start time"),
        "end_s": ("end",),
        "task": (),
    },
    units={"start_s": TIME_UNITS},
)


class PlanRow(NamedTuple):
    start_s: float  # 0 in a table without times
    line: int
    job: str  # empty for every job
    stage: str
    executor: str


def read_plan(path: Path) -> list[PlanRow]:
    """Return the rows in the order in which they are to start."""
    file, rows = TextFile(path), []
    with located(path):
        table = Table(file, _LAYOUT, numeric=["start_s"])
        starts_s = table.moments("start_s") if "start_s" in table.units else {}
        for line, row in table.rows:
            with located(f"line {line}"):
                job = clean_name(row, "job") if row.get("job") else ""
                names = clean_name(row, "stage"), re.sub(_WHOLE, r"\1", clean_name(row, "executor"))
                rows.append(PlanRow(starts_s.get(line, 0.0), line, job, *names))
    warn_about(path, table.warnings)
    return sorted(rows)
