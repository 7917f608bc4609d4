"""A table that people type: a row per stage."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from unicodedata import normalize

from workloads._io.errors import InputError, counted, located, quoted, unknown_name
from workloads._io.numbers import Numbers
from workloads._io.table import Layout, Table, clean_name
from workloads._io.text import TextFile
from workloads._model.durations import Constant
from workloads._model.jobs import Job, Stage, check_arrival
from workloads._model.workload import Workload
from workloads._readers.default_cluster import default_executors


def _in_seconds(*titles: str) -> list[str]:
    return [f"{title} {unit}" for title in titles for unit in ("", "s", "sec", "seconds")]


LAYOUT = Layout(
    required={
        "job": ("job name", "job id"),
        "stage": ("stage name", "stage id"),
        "parents": ("parent", "parent stages", "depends on"),
        "tasks": ("task count", "number of tasks"),
        "duration": _in_seconds("duration", "task duration"),
    },
    optional={
        "arrival": _in_seconds("arrival", "arrival time"),
        "memory": (),
        "cpu": (),
        "weight": (),
        "deadline": _in_seconds("deadline"),
    },
)
_NO_PARENTS = ("-", "\u2013", "\u2014", "none")


@dataclass
class _JobRows:
    first_line: int
    stages: dict[str, tuple[int, Stage, str]] = field(default_factory=dict)  # line, stage, parents
    shared: dict[str, float] = field(default_factory=dict)  # the columns that belong to the job

    def add(self, line: int, row: Mapping[str, str], numbers: Numbers) -> None:
        name = clean_name(row, "stage")
        if name in self.stages:
            raise InputError(f"stage {quoted(name)} is already on line {self.stages[name][0]}")
        tasks = int(numbers.parse(row["tasks"], "tasks", whole=True))
        duration = Constant(numbers.parse(row["duration"], "duration"))
        given = {key: numbers.parse(row[key], key) for key in LAYOUT.optional if row.get(key)}
        stage = Stage(tasks, duration, (), name, given.pop("cpu", 0.0), given.pop("memory", 0.0))
        self.stages[name] = line, stage, normalize("NFC", row["parents"])
        check_arrival(given.get("arrival", 0.0))
        for key, value in given.items():
            if (earlier := self.shared.setdefault(key, value)) != value:
                raise InputError(f"a job has one {key}, but here is {value:g} after {earlier:g}")

    def job(self, name: str, default_arrival_s: float | None) -> Job:
        positions = {stage: position for position, stage in enumerate(self.stages)}
        stages = []
        for line, stage, parents in self.stages.values():
            with located(f"line {line}: job {quoted(name)}"):
                stages.append(replace(stage, parents=_parents(parents, positions)))
        stored_as = {"weight": "weight", "deadline": "deadline_s"}
        attributes = {stored_as[key]: self.shared[key] for key in stored_as if key in self.shared}
        with located(f"line {self.first_line}"):
            return Job(name, stages, self.shared.get("arrival", default_arrival_s), attributes)


def read_spreadsheet(file: TextFile) -> Workload:
    table = Table(file, LAYOUT, numeric=["tasks", "duration", *LAYOUT.optional])
    rows_by_job: dict[str, _JobRows] = {}
    for line, row in table.rows:
        with located(f"line {line}"):
            name = clean_name(row, "job")
            rows_by_job.setdefault(name, _JobRows(line)).add(line, row, table.numbers)
    warnings = table.warnings + _near_twins(rows_by_job)
    undated = [name for name, rows in rows_by_job.items() if "arrival" not in rows.shared]
    has_arrivals = len(undated) < len(rows_by_job)
    if has_arrivals and undated:
        without = f"{counted(len(undated), 'job')} without one, such as {quoted(undated[0])}"
        warnings.append(f"the arrival is 0 for {without}")
    jobs = [rows.job(name, 0.0 if has_arrivals else None) for name, rows in rows_by_job.items()]
    return Workload(
        jobs, str(file.path), "table", default_executors(jobs), warnings=tuple(warnings)
    )


def _parents(cell: str, positions: Mapping[str, int]) -> tuple[int, ...]:
    """Split a cell at punctuation, and then at spaces, but never inside the name of a stage."""
    if cell in positions:
        return (positions[cell],)
    if cell.casefold() in _NO_PARENTS:
        return ()
    names = []
    for piece in filter(None, map(str.strip, re.split(r"[,;|\n]", cell))):
        is_list = piece not in positions and any(word in positions for word in piece.split())
        names += piece.split() if is_list else [piece]
    parents = []
    for name in names:
        if name not in positions:  # a column of numbers with gaps is often exported as 1.0, 2.0
            name = re.sub(r"^([0-9]+)\.0$", r"\1", name)
        if name not in positions:
            raise InputError(unknown_name("parent", name, positions))
        parents.append(positions[name])
    if len(set(parents)) < len(parents):
        raise InputError(f"parent {quoted(Counter(names).most_common(1)[0][0])} is named twice")
    return tuple(parents)


def _near_twins(jobs: Mapping[str, _JobRows]) -> list[str]:
    spellings: dict[str, str] = {}
    for name, rows in jobs.items():
        twin = spellings.setdefault(normalize("NFKC", name).casefold().strip("."), name)
        if twin != name:
            return [f"line {rows.first_line}: {quoted(name)} and {quoted(twin)} are separate jobs"]
    return []
