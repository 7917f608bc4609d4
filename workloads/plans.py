"""A table that says which executor runs each stage, and in which order."""

import re
from pathlib import Path
from typing import NamedTuple

from workloads.io.errors import InputError, located, warn_about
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
        for line, row in table.rows:
            with located(f"line {line}"):
                if row.get("start_s") == "":
                    raise InputError("start_s is empty")
                start_s = table.seconds(row, "start_s") if "start_s" in row else 0.0
                job = clean_name(row, "job") if row.get("job") else ""
                names = clean_name(row, "stage"), re.sub(_WHOLE, r"\1", clean_name(row, "executor"))
                rows.append(PlanRow(start_s, line, job, *names))
    warn_about(path, table.warnings)
    return sorted(rows)
