"""`batch_task.csv` of Alibaba's 2018 cluster trace. Its tasks are our stages."""

import re
from collections.abc import Iterator, Sequence

from workloads._model.workload import Workload
from workloads._readers.alibaba.jobs import STATUSES, JobCollector
from workloads._readers.default_cluster import default_executors
from workloads.io.errors import InputError
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.table import (
    MAX_TITLE_LINES,
    SEPARATORS,
    Header,
    Layout,
    is_blank,
    read_columns,
    split_line,
    title_warnings,
)
from workloads.io.text import TextFile

_LAYOUT = Layout(
    required={
        "task_name": (),
        "instance_num": ("inst_num",),
        "job_name": (),
        "status": (),
        "start_time": (),
        "end_time": (),
    },
    optional={"task_type": (), "plan_cpu": (), "plan_mem": ()},
)
_SCHEMA = (
    *("task_name", "instance_num", "job_name", "task_type", "status"),
    *("start_time", "end_time", "plan_cpu", "plan_mem"),
)
_INSTANCES = "this is Alibaba's batch_instance.csv"
_TASK = r"[a-z]+[0-9]\w*|task_\S*|mergetask"
_STATUS, _NUMBER = "|".join(STATUSES), r"[-+0-9.,e'\s]*"
_NO_DAGS = "Alibaba's 2017 trace, which records no DAGs"
# The cells of a row in each of the trace's tables, and why that table will not do.
_ROWS = {
    (_TASK, _NUMBER, ".*", ".*", _STATUS, _NUMBER, _NUMBER, ".*", ".*"): "",
    (*[_NUMBER] * 5, _STATUS, *[_NUMBER] * 2): f"this is {_NO_DAGS}",
    (*[_NUMBER] * 5, _STATUS, *[_NUMBER] * 6): f"this is batch_instance.csv of {_NO_DAGS}",
    (r"ins_\w+", *[".*"] * 3, _STATUS, *[".*"] * 9): _INSTANCES,
}
_INSTANCE_TITLES = {"inst_name", "instance_name"}
_ADVICE = "use batch_task.csv of the 2018 trace"


def looks_like_alibaba(head: str) -> bool:
    lines = head.split("\n", MAX_TITLE_LINES + 1)
    if (header := _LAYOUT.find_header(lines)) and "task_name" in header.columns:
        # Many tools export a task's name, status and times, so those alone prove nothing.
        titles = {*header.columns, *header.titles}
        if titles & {"instance_num", "plan_cpu", *_INSTANCE_TITLES}:
            return True
    return any(_trace_rows(lines))


def _trace_rows(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Yield the line and separator of each row of the trace's tables, and its table's fault."""
    for number, line in enumerate(lines[: MAX_TITLE_LINES + 1], 1):
        for separator in filter(line.__contains__, SEPARATORS):
            cells = [cell.strip().lower() for cell in split_line(line, separator)]
            for patterns, fault in _ROWS.items():
                fits = len(cells) >= len(patterns) and is_blank(cells[len(patterns) :])
                if fits and all(map(re.fullmatch, patterns, cells)):
                    yield number, separator, fault


def _header(lines: Sequence[str]) -> Header:
    """Return the file's header, or one of the schema's columns just above its first row."""
    first = next(_trace_rows(lines), None)
    header = _LAYOUT.find_header(lines)
    if header and ("task_name" in header.columns or not first):
        if _INSTANCE_TITLES.isdisjoint(header.titles):
            _LAYOUT.check(header)
            return header
        raise InputError(f"{_INSTANCES}; {_ADVICE}")
    if not first:
        raise InputError(f"no row has the columns of batch_task.csv: {', '.join(_SCHEMA)}")
    line, separator, fault = first
    if fault:
        raise InputError(f"{fault}; {_ADVICE}")
    for number, above in enumerate(lines[:line], 1):  # a broken row counts against its job
        cells = [cell.strip().lower() for cell in split_line(above, separator)] + [""] * 6
        if cells[4] in STATUSES or (re.fullmatch(_TASK, cells[0]) and cells[5].isdecimal()):
            line = number
            break
    return Header(line - 1, separator, (), _SCHEMA)


def read_alibaba(file: TextFile) -> Workload:
    top = file.head.split("\n", MAX_TITLE_LINES + 1)
    header = _header(top)
    numeric = [header.columns.index(name) for name in _SCHEMA[5:] if name in header.columns]
    sample = (
        split_line(line, header.separator) for line in file.head.split("\n")[header.line : -1]
    )
    numbers = Numbers(
        header.separator, lambda: (row[at] for row in sample for at in numeric if at < len(row))
    )
    collector = JobCollector(numbers)
    for lines, columns in read_columns(file, header):
        collector.add(lines, dict(zip(header.columns, columns, strict=True)))
    jobs = collector.build_jobs()
    warnings = title_warnings(top[: header.line - bool(header.titles)]) + collector.warnings()
    return Workload(
        jobs,
        str(file.path),
        "alibaba",
        default_executors(jobs),
        skipped=collector.skipped(),
        notes=(
            "every instance takes its row's time from its start, or its parents' end if that is "
            "later, to its end",
            "a job arrives at its earliest start; CPU is in cores, memory in shares of a machine",
        ),
        warnings=tuple(warnings),
    )
