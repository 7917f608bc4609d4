"""A table that people type: a row per stage."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isclose

from workloads._model.durations import Constant
from workloads._model.jobs import STAGE_DEADLINE, Job, Stage, check_arrival, check_bytes, in_order
from workloads._model.workload import Workload
from workloads._readers.default_cluster import default_executors
from workloads._readers.sheet_times import START, SheetTimes, last_stages
from workloads.io.errors import InputError, counted, located, quoted, unknown_name
from workloads.io.tables.name_lists import DASHES, Names, folded, split_names
from workloads.io.tables.quantities import CLOCK_UNITS, SIZE_UNITS, TIME_UNITS, parse_bytes
from workloads.io.tables.table import Layout, Table, clean_name
from workloads.io.text import TextFile

LAYOUT = Layout(
    required={
        "stage": ("stage name", "stage id"),
        "parents": ("parent", "parent stages", "depends on", "dependencies", "predecessors"),
        "duration": ("task duration",),
    },
    optional={
        "job": ("job name", "job id"),
        "tasks": ("task count", "number of tasks"),
        "row id": ("id", "task id", "step id", "step no", "no", "nr", "number"),
        START: ("start", "starts", "start time", "start at", "starts at", "not before"),
        "arrival": ("arrival time",),
        "memory": (),
        "cpu": (),
        "weight": (),
        "deadline": ("due", "due by", "due at", "due time", "finish by", "needed by", "sla"),
        "after": ("after job", "after jobs", "waits for", "depends on job", "upstream jobs"),
        "input_bytes": ("input size",),
        "output_bytes": ("output size",),
        "holds": (),
        "job limit": (),
    },
    units={
        **dict.fromkeys(("duration", "arrival", START, "deadline"), TIME_UNITS | CLOCK_UNITS),
        **dict.fromkeys(("input_bytes", "output_bytes"), SIZE_UNITS),
    },
    fallbacks={
        "stage": (
            *("task", "task name", "step", "step name", "activity", "activity name", "name"),
            *("model", "node", "process", "script", "task id", "job", "job name", "id", "job id"),
        ),
        "parents": (
            *("predecessor", "dependency", "depends", "dependent on", "prerequisite", "needs"),
            *(
                "prerequisites",
                "requires",
                "upstream",
                "upstream tasks",
                "parent task",
                "parent tasks",
            ),
            *("blocked by", "runs after", "after", "waits for"),
        ),
        "duration": ("runtime", "running time", "time", "takes", "estimate", "length", ""),
        "job": ("pipeline", "dag", "workflow"),
    },
)
_TOTAL = re.compile(r"(?i)(grand )?totals?\b.*|sum:?")
_TEXTS = ("job", "row id", "after", "holds", "job limit")
_NUMERIC = ("duration", *(key for key in LAYOUT.optional if key not in _TEXTS))
_MAY_BE_DASHES = LAYOUT.optional.keys() - {"job"}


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
    limit: str = ""


def _holds(cell: str) -> dict[str, int]:
    holds = {}
    for part in filter(str.strip, re.split("[,;|\n]", cell)):
        name, equals, amount = (piece.strip() for piece in part.partition("="))
        if not name or name in holds or (equals and not re.fullmatch("[0-9]{1,10}", amount)):
            raise InputError(f"holds {quoted(cell)}: name each limit once, as in 'db=2, gpu'")
        holds[name] = int(amount or 1)
    return holds


class _Reader:
    def __init__(self, table: Table, default_job: str) -> None:
        self.table, self._default_job = table, default_job
        self._names_jobs = "job" in table.rows[0][1]
        self.jobs: dict[str, _JobRows] = {}
        for _, row in table.rows:
            row |= {column: "" for column in _MAY_BE_DASHES if row.get(column) in DASHES}
        self.times = SheetTimes(table)
        self.warnings = table.warnings

    def add(self, line: int, row: Mapping[str, str]) -> None:
        job_name = clean_name(row, "job") if self._names_jobs else self._default_job
        job = self.jobs.setdefault(job_name, _JobRows(line))
        name, numbers = clean_name(row, "stage"), self.table.numbers
        if name in job.stages:
            raise InputError(f"stage {quoted(name)} is already on line {job.stages[name].line}")
        tasks = int(numbers.parse(row.get("tasks") or "1", "tasks", whole=True))
        duration = Constant(self.table.seconds(row, "duration"))
        given = {k: numbers.parse(row[k], k) for k in ("cpu", "memory", "weight") if row.get(k)}
        stage = Stage(tasks, duration, (), name, given.pop("cpu", 0.0), given.pop("memory", 0.0))
        if row.get("holds"):
            stage = replace(stage, holds=_holds(row["holds"]))
        job.limit = job.limit or row.get("job limit", "")
        if (limit := row.get("job limit")) and limit != job.limit:
            raise InputError(f"a job has one limit, but here is {limit!r} after {job.limit!r}")
        output = self._bytes(row.get("output_bytes") or "0", "output_bytes")
        if line == self.table.rows[-1][0] and _is_a_total(stage, row, job):
            self.warnings.append(
                f"line {line}: ignored the row {quoted(name)}, which sums the others"
            )
            return
        job.stages[name] = _StageRow(line, row, stage, output)
        if row.get("arrival"):
            given["arrival"] = self.times.arrivals[line]
            check_arrival(given["arrival"])
        for key, value in given.items():
            if (earlier := job.shared.setdefault(key, value)) != value:
                raise InputError(f"a job has one {key}, but here is {value:g} after {earlier:g}")

    def job(self, name: str, default_arrival_s: float | None) -> Job:
        rows = self.jobs[name]
        own = Names(rows.stages)
        ids = {
            row.cells["row id"]: key for key, row in rows.stages.items() if row.cells.get("row id")
        }
        stages, after = [], []
        as_parents: Counter[str] = Counter()  # the roots that name each such job
        for row in rows.stages.values():
            with located(f"line {row.line}: job {quoted(name)}"):
                parents, jobs = self._parents(row.cells["parents"], own, ids)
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
        starts_s = [
            self.times.starts[r.line] for r in rows.stages.values() if r.line in self.times.starts
        ]
        stated_s = rows.shared.get("arrival", min(starts_s, default=None))
        attributes = {"weight": rows.shared["weight"]} if "weight" in rows.shared else {}
        if after and stated_s:
            attributes["trigger_lead_s"] = 0.0  # like a stream's batch, it waits for its time too
        with located(f"line {rows.first_line}"):
            job = Job(
                name, stages, default_arrival_s if stated_s is None else stated_s, attributes, after
            )
            job = self._with_starts(replace(job, limit=rows.limit) if rows.limit else job, rows)
        if stated_s is None and after:
            stated_s = min([*self.times.arrivals.values(), *self.times.starts.values()], default=0)
        deadlines = self._deadlines(job, rows, stated_s or 0)
        with located(f"line {rows.first_line}"):
            return replace(job, attributes=attributes | deadlines) if deadlines else job

    def _with_starts(self, job: Job, rows: _JobRows) -> Job:
        """A first stage is delayed. Any other waits for an added stage, which takes no time."""
        stages = list(job.stages)
        for position, row in enumerate(rows.stages.values()):
            stage = stages[position]
            if not (wait_s := self.times.wait_s(row.line, job.arrival_s or 0)):
                continue
            if job.after:
                raise InputError(
                    f"job {quoted(job.name)} waits for other jobs, so it can have only one start; "
                    f"make {quoted(stage.name)} a job of its own"
                )
            if stage.parents:
                sizes = stage.input_bytes and (*stage.input_bytes, 0)
                stages[position] = replace(
                    stage, parents=(*stage.parents, len(stages)), input_bytes=sizes
                )
                stages.append(Stage(1, Constant(0), name=f"start of {stage.name}", delay_s=wait_s))
            else:
                stages[position] = replace(stage, delay_s=wait_s)
        return replace(job, stages=stages) if self.times.starts else job

    def _deadlines(self, job: Job, rows: _JobRows, start_s: float) -> dict[str, float]:
        """A moment is its row's, and a duration the job's unless the rows differ in it."""
        due_s, has_moments = {}, False
        for name, row in rows.stages.items():
            if cell := row.cells.get("deadline"):
                has_moments |= self.times.is_moment(cell)
                with located(f"line {row.line}"):
                    due_s[name] = self.times.deadline_s(row.line, row.cells, start_s)
        if not has_moments and len(set(due_s.values())) <= 1:
            return {"deadline_s": round(max(due_s.values()) - start_s, 6)} if due_s else {}
        last = last_stages(job)
        if self._names_jobs and list(due_s) == list(rows.stages)[:1]:  # beside the job's name
            due_s = dict.fromkeys(last, *due_s.values())
        due_s = {name: round(at_s - (job.arrival_s or 0), 6) for name, at_s in due_s.items()}
        own = {STAGE_DEADLINE + name: seconds for name, seconds in due_s.items()}
        if job.after or not due_s.keys() >= set(last):
            return own
        whole_s = max(due_s[name] for name in last)
        return {"deadline_s": whole_s} | {key: s for key, s in own.items() if s < whole_s}

    @cached_property
    def _job_names(self) -> Names:
        return Names(self.jobs)

    def _parents(
        self, cell: str, own: Names, ids: Mapping[str, str]
    ) -> tuple[list[str], list[str]]:
        """Return the stages that the cell names, and the jobs."""
        names = split_names(
            cell,
            "parent",
            lambda text: own.find(text) or ids.get(text) or self._job_names.find(text),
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


def _is_a_total(stage: Stage, row: Mapping[str, str], job: _JobRows) -> bool:
    if row["parents"] or not _TOTAL.fullmatch(stage.name) or len(job.stages) < 2:
        return False
    others_s = sum(other.stage.duration.nominal_s for other in job.stages.values())
    return isclose(stage.duration.nominal_s, others_s, rel_tol=0.01)


def read_spreadsheet(file: TextFile) -> Workload:
    reader = _Reader(Table(file, LAYOUT, _NUMERIC), file.path.name.partition(".")[0] or "job")
    for line, row in reader.table.rows:
        with located(f"line {line}"):
            reader.add(line, row)
    reader.warnings += _near_twins(reader.jobs)
    has_arrivals = bool(reader.times.arrivals or reader.times.starts)
    jobs = [reader.job(name, 0.0 if has_arrivals else None) for name in reader.jobs]
    dated = reader.times.arrivals.keys() | reader.times.starts.keys()
    undated = [
        job.name
        for job in jobs
        if not job.after and dated.isdisjoint(r.line for r in reader.jobs[job.name].stages.values())
    ]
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
