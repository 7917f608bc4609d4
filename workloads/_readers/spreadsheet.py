"""A table that people type: a row per stage."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from workloads._model.durations import Constant
from workloads._model.jobs import Job, Stage, check_arrival, check_bytes, in_order
from workloads._model.workload import Workload
from workloads._readers.default_cluster import default_executors
from workloads.io.errors import InputError, counted, located, quoted, unknown_name
from workloads.io.tables.dates import is_date, is_time_of_day
from workloads.io.tables.name_lists import DASHES, Names, folded, split_names
from workloads.io.tables.quantities import CLOCK_UNITS, SIZE_UNITS, TIME_UNITS, parse_bytes
from workloads.io.tables.table import Layout, Table, clean_name
from workloads.io.text import TextFile

LAYOUT = Layout(
    required={
        "job": ("job name", "job id"),
        "stage": ("stage name", "stage id"),
        "parents": ("parent", "parent stages", "depends on", "dependencies", "predecessors"),
        "tasks": ("task count", "number of tasks"),
        "duration": ("task duration",),
    },
    optional={
        "arrival": ("arrival time",),
        "memory": (),
        "cpu": (),
        "weight": (),
        "deadline": (),
        "after": ("after job", "after jobs", "waits for", "depends on job", "upstream jobs"),
        "input_bytes": ("input size",),
        "output_bytes": ("output size",),
    },
    units={
        **dict.fromkeys(("duration", "arrival", "deadline"), TIME_UNITS | CLOCK_UNITS),
        **dict.fromkeys(("input_bytes", "output_bytes"), SIZE_UNITS),
    },
)
_NUMERIC = ("tasks", "duration", *(column for column in LAYOUT.optional if column != "after"))


@dataclass
class _StageRow:
    line: int
    cells: Mapping[str, str]
    stage: Stage
    output_bytes: float


@dataclass
class _JobRows:
    first_line: int
    stages: dict[str, _StageRow] = field(default_factory=dict)
    shared: dict[str, float] = field(default_factory=dict)  # the columns that belong to the job


class _Reader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.jobs: dict[str, _JobRows] = {}
        for _, row in table.rows:
            row |= {column: "" for column in LAYOUT.optional if row.get(column) in DASHES}
        self.arrivals = table.moments("arrival", may_be_empty=True)
        self.warnings = table.warnings

    def add(self, line: int, row: Mapping[str, str]) -> None:
        job = self.jobs.setdefault(clean_name(row, "job"), _JobRows(line))
        name, numbers = clean_name(row, "stage"), self.table.numbers
        if name in job.stages:
            raise InputError(f"stage {quoted(name)} is already on line {job.stages[name].line}")
        tasks = int(numbers.parse(row["tasks"], "tasks", whole=True))
        duration = Constant(self.table.seconds(row, "duration"))
        given = {k: numbers.parse(row[k], k) for k in ("cpu", "memory", "weight") if row.get(k)}
        stage = Stage(tasks, duration, (), name, given.pop("cpu", 0.0), given.pop("memory", 0.0))
        output = self._bytes(row.get("output_bytes") or "0", "output_bytes")
        job.stages[name] = _StageRow(line, row, stage, output)
        if row.get("arrival"):
            given["arrival"] = self.arrivals[line]
            check_arrival(given["arrival"])
        if deadline := row.get("deadline"):
            if is_date(deadline) or (is_time_of_day(deadline) and self.table.notes):
                cause = "looks like a moment; write the time from the job's arrival, like 90 min"
                raise InputError(f"deadline {quoted(deadline)} {cause}")
            given["deadline"] = self.table.seconds(row, "deadline")
        for key, value in given.items():
            if (earlier := job.shared.setdefault(key, value)) != value:
                raise InputError(f"a job has one {key}, but here is {value:g} after {earlier:g}")

    def job(self, name: str, default_arrival_s: float | None) -> Job:
        rows = self.jobs[name]
        own = Names(rows.stages)
        stages, after = [], []
        as_parents: Counter[str] = Counter()  # the roots that name each such job
        for row in rows.stages.values():
            with located(f"line {row.line}: job {quoted(name)}"):
                parents, jobs = self._parents(row.cells["parents"], own)
                whole_job = self._after(row.cells.get("after", ""))
                sizes = self._sizes(row, [rows.stages[parent] for parent in parents])
            links = tuple(own.positions[parent] for parent in parents)
            stages.append(replace(row.stage, parents=links, input_bytes=sizes))
            after += jobs + whole_job
            as_parents.update(dict.fromkeys(jobs, int(not parents)))
        roots = sum(not stage.parents for stage in stages)
        if partly := [other for other, count in as_parents.items() if count < roots]:
            raise InputError(
                f"line {rows.first_line}: job {quoted(name)}: only some of its first stages name "
                f"the job {quoted(partly[0])}, but a job waits as a whole; name it in a column "
                "'after', or make those stages a job of their own"
            )
        stored_as = {"weight": "weight", "deadline": "deadline_s"}
        attributes = {stored_as[key]: rows.shared[key] for key in stored_as if key in rows.shared}
        if after and rows.shared.get("arrival"):
            attributes["trigger_lead_s"] = 0.0  # like a stream's batch, it waits for its time too
        with located(f"line {rows.first_line}"):
            return Job(
                name, stages, rows.shared.get("arrival", default_arrival_s), attributes, after
            )

    @cached_property
    def _job_names(self) -> Names:
        return Names(self.jobs)

    def _parents(self, cell: str, own: Names) -> tuple[list[str], list[str]]:
        """Return the stages that the cell names, and the jobs."""
        names = split_names(
            cell, "parent", lambda text: own.find(text) or self._job_names.find(text)
        )
        jobs = [name for name in names if name not in own.positions]
        for name in jobs:
            # Among numbered jobs and stages, a number that is no stage is likelier a slip.
            if name not in self.jobs or name.isdecimal():
                cause = unknown_name("parent", name, own.positions)
                if re.split("[./:]", name)[0] in self.jobs:
                    cause += "; a job can wait only for the whole of another, in a column 'after'"
                raise InputError(cause)
        return [name for name in names if name in own.positions], jobs

    def _after(self, cell: str) -> list[str]:
        names = split_names(cell, "job", self._job_names.find)
        if unknown := [name for name in names if name not in self.jobs]:
            raise InputError(unknown_name("job", unknown[0], self.jobs))
        return names

    def _bytes(self, cell: str, column: str) -> float:
        size = parse_bytes(self.table.numbers, cell, column, self.table.units.get(column, ""))
        check_bytes(size)
        return size

    def _sizes(self, row: _StageRow, parents: list[_StageRow]) -> tuple[float, ...]:
        sizes = [parent.output_bytes for parent in parents]
        if parents and (cell := row.cells.get("input_bytes", "").strip("[]() ")):
            separator = next(filter(cell.__contains__, (";", "|", ", ")), ",")
            cells = cell.split(separator) if len(parents) > 1 else [cell]
            if len(cells) != len(parents):
                wanted = f"a size for each of the {len(parents)} parents"
                raise InputError(f"input_bytes needs {wanted}, not {quoted(cell)}")
            sizes = [self._bytes(each.strip(), "input_bytes") for each in cells]
        return tuple(sizes) if any(sizes) else ()


def read_spreadsheet(file: TextFile) -> Workload:
    reader = _Reader(Table(file, LAYOUT, _NUMERIC))
    for line, row in reader.table.rows:
        with located(f"line {line}"):
            reader.add(line, row)
    reader.warnings += _near_twins(reader.jobs)
    has_arrivals = bool(reader.arrivals)
    jobs = [reader.job(name, 0.0 if has_arrivals else None) for name in reader.jobs]
    undated = [j.name for j in jobs if not j.after and "arrival" not in reader.jobs[j.name].shared]
    if has_arrivals and undated:
        without = f"{counted(len(undated), 'job')} without one, such as {quoted(undated[0])}"
        reader.warnings.append(f"the arrival is 0 for {without}")
    in_order({job.name: job.after for job in jobs if job.after}, "jobs wait for each other")
    notes, warnings = tuple(reader.table.notes), tuple(reader.warnings)
    return Workload(
        jobs, str(file.path), "table", default_executors(jobs), notes=notes, warnings=warnings
    )


def _near_twins(jobs: Mapping[str, _JobRows]) -> list[str]:
    spellings: dict[str, str] = {}
    for name, rows in jobs.items():
        twin = spellings.setdefault(folded(name), name)
        if twin != name:
            return [f"line {rows.first_line}: {quoted(name)} and {quoted(twin)} are separate jobs"]
    return []
