"""`batch_task.csv` of Alibaba's 2018 cluster trace. Its tasks are our stages."""

from collections.abc import Iterator, Sequence

from workloads._io.errors import InputError
from workloads._io.numbers import Numbers
from workloads._io.table import (
    MAX_TITLE_LINES,
    SEPARATORS,
    Header,
    Layout,
    is_blank,
    read_columns,
    split_line,
    title_warnings,
)
from workloads._io.text import TextFile
from workloads._model.workload import Workload
from workloads._readers.alibaba.jobs import STATUSES, JobCollector
from workloads._readers.default_cluster import default_executors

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
# By the number of columns and the position of the status.
_OTHER_TABLES = {
    (8, 5): "this is Alibaba's 2017 trace, which records no DAGs",
    (12, 5): "this is batch_instance.csv of Alibaba's 2017 trace, which records no DAGs",
    (14, 4): "this is Alibaba's batch_instance.csv",
}
_INSTANCE_TITLES = {"inst_name", "instance_name"}
_ADVICE = "use batch_task.csv of the 2018 trace"


def looks_like_alibaba(head: str) -> bool:
    lines = head.split("\n", MAX_TITLE_LINES + 1)
    header = _LAYOUT.find_header(lines)
    return bool(header and "task_name" in header.columns) or any(_trace_rows(lines))


def _trace_rows(lines: Sequence[str]) -> Iterator[tuple[int, str, tuple[int, int]]]:
    """Yield the line, separator and shape of rows that belong to any of the trace's tables."""
    for number, line in enumerate(lines[: MAX_TITLE_LINES + 1], 1):
        for separator in filter(line.__contains__, SEPARATORS):
            cells = [cell.strip().lower() for cell in split_line(line, separator)]
            for width, position in ((9, 4), *_OTHER_TABLES):
                fits = len(cells) >= width and is_blank(cells[width:])
                if fits and cells[position] in STATUSES:
                    yield number, separator, (width, position)


def _header(lines: Sequence[str]) -> Header:
    """Return the file's header, or one of the schema's columns just above its first row."""
    first = next(_trace_rows(lines), None)
    header = _LAYOUT.find_header(lines)
    if header and ("task_name" in header.columns or not first):
        if _INSTANCE_TITLES.isdisjoint(header.titles):
            _LAYOUT.check(header)
            return header
        raise InputError(f"{_OTHER_TABLES[14, 4]}; {_ADVICE}")
    if not first:
        raise InputError(f"no row has the columns of batch_task.csv: {', '.join(_SCHEMA)}")
    line, separator, shape = first
    if shape in _OTHER_TABLES:
        raise InputError(f"{_OTHER_TABLES[shape]}; {_ADVICE}")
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
            "every instance takes its row's whole span from start to end, which includes waiting "
            "and so overstates the work",
            "a job arrives at its earliest start; CPU is in cores, memory in shares of a machine",
        ),
        warnings=tuple(warnings),
    )
