"""From the rows of Alibaba's trace to jobs. Rows are checked a column at a time, for speed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from math import inf, isnan, nan
from operator import itemgetter

import numpy as np

from workloads._model.durations import Constant
from workloads._model.jobs import MAX_STAGES_PER_JOB, MAX_TASKS_PER_STAGE, Job, Stage
from workloads.io.errors import InputError, counted, quoted
from workloads.io.tables.numbers import AmbiguousNumberError, Numbers
from workloads.limits import MAX_SECONDS

STATUSES = {"terminated", "running", "waiting", "failed", "ready", "cancelled", "interrupted"}
# A job that is left out counts under the first of these that applies.
_REASONS = ("status", "time", "instances", "name", "duplicate", "missing_parent", "cycle")
_DUPLICATE, _MISSING_PARENT, _CYCLE = range(4, 7)
_NUMBERED = re.compile(r"[A-Za-z]+([0-9]{1,18})((?:_[0-9]{1,18})*)_?(?:_?Stg[0-9]+)?")
_CUT_NAME_LENGTH = 50
_MOST_REMEMBERED = 2**15

# The name, the task's number or else its name, and its parents' numbers.
_Name = tuple[str, int | str, tuple[int, ...]]
# The name, instances, end, CPU, memory and start.
_Row = tuple[_Name, int, float, float, float, float]
_UNREADABLE: _Name = "", "", ()
_start_of = itemgetter(5)


class JobCollector:
    """Gathers each job's rows. Of a job with a bad row, it keeps only the name and the reason."""

    def __init__(self, numbers: Numbers) -> None:
        self._rows: defaultdict[str, list[_Row]] = defaultdict(list)
        self._faults: dict[str, int] = {}
        self._without_request: Counter[str] = Counter()
        self._cut_names: Counter[str] = Counter()
        cached = lru_cache(_MOST_REMEMBERED)  # most cells recur
        self._parsers = {
            "start_time": cached(partial(_number, numbers, False)),
            "end_time": cached(partial(_number, numbers, False)),
            "instance_num": cached(partial(_number, numbers, True)),
            "plan_cpu": cached(partial(_request, numbers, inf)),
            "plan_mem": cached(partial(_request, numbers, 100)),
        }
        self._name_of, self._duration_of = cached(_parse_name), cached(Constant)
        self._odd_status = ""

    def add(self, lines: Sequence[int], columns: Mapping[str | None, list[str]]) -> None:
        jobs, labels = columns["job_name"], columns["task_name"]
        if "" in jobs:
            raise InputError(f"line {lines[jobs.index('')]}: job_name is empty")
        starts, ends, counts, cpus, memories = (
            self._parse(lines, name, columns[name]) if name in columns else [0.0] * len(jobs)
            for name in self._parsers
        )
        names = list(map(self._name_of, labels))
        start, end, count = np.array([starts, ends, counts])
        passed = np.ones((4, len(jobs)), bool)
        if {cell.lower() for cell in set(columns["status"])} != {"terminated"}:
            passed[0] = [cell.lower() == "terminated" for cell in columns["status"]]
            self._note_odd_status(lines, columns["status"])
        passed[1] = (start > 0) & (start <= end) & (end <= MAX_SECONDS)
        passed[2] = (count >= 1) & (count <= MAX_TASKS_PER_STAGE)
        if _UNREADABLE in names:
            passed[3] = [name is not _UNREADABLE for name in names]
        for index in np.flatnonzero(~passed.all(axis=0)).tolist():
            job, fault = jobs[index], int(passed[:, index].argmin())
            self._faults[job] = min(fault, self._faults.get(job, fault))
            self._rows.pop(job, None)

        if isnan(sum(cpus) + sum(memories)):
            for index in np.flatnonzero(np.isnan(np.add(cpus, memories))).tolist():
                if jobs[index] not in self._faults:
                    self._without_request[jobs[index]] += 1
            cpus, memories = np.nan_to_num([cpus, memories]).tolist()
        if max(map(len, labels)) >= _CUT_NAME_LENGTH:
            for job, (label, _, parents) in zip(jobs, names, strict=True):
                if len(label) == _CUT_NAME_LENGTH and parents:
                    self._cut_names[job] += 1
        tasks = np.where(passed[2], count, 0).astype(int).tolist()
        rows = zip(names, tasks, ends, cpus, memories, starts, strict=True)
        rows_by_job, faults = self._rows, self._faults
        for job, row in zip(jobs, rows, strict=True):
            if job not in faults:
                rows_by_job[job].append(row)

    def _note_odd_status(self, lines: Sequence[int], cells: list[str]) -> None:
        odd = [cell for cell in dict.fromkeys(cells) if cell.lower() not in STATUSES]
        if odd and not self._odd_status:
            place = f"line {lines[cells.index(odd[0])]}"
            self._odd_status = f"{place}: unknown status {quoted(odd[0])}; such jobs are left out"

    def _parse(self, lines: Sequence[int], column: str, cells: list[str]) -> list[float]:
        if column.endswith("time") and "".join(cells).isdecimal() and "" not in cells:
            return list(map(float, cells))  # times recur too rarely for the cache
        values: list[float] = []
        try:
            values.extend(map(self._parsers[column], cells))
        except AmbiguousNumberError as error:
            raise InputError(f"line {lines[len(values)]}: {column}: {error}") from None
        return values

    def build_jobs(self) -> list[Job]:
        jobs = []
        for name in list(self._rows):
            job = _job(name, self._rows.pop(name), self._duration_of)
            if isinstance(job, Job):
                jobs.append(job)
            else:
                self._faults[name] = job
        return jobs

    def skipped(self) -> dict[str, int]:
        counts = Counter(self._faults.values())
        return {_REASONS[fault]: counts[fault] for fault in sorted(counts)}

    def warnings(self) -> list[str]:
        texts = {
            "an empty or invalid CPU or memory request is taken as 0 in {}": self._without_request,
            f"the trace cuts task names at {_CUT_NAME_LENGTH} characters, so {{}} may have missing "
            "or wrong parents": self._cut_names,
        }
        return ([self._odd_status] if self._odd_status else []) + [
            text.format(counted(count, "stage"))
            for text, by_job in texts.items()
            if (count := sum(by_job[job] for job in by_job if job not in self._faults))
        ]


def _number(numbers: Numbers, whole: bool, cell: str) -> float:
    """Return the cell's number, or NaN if it has none."""
    digits = cell.removesuffix(".0")
    if digits.isdecimal() and len(digits) < 20:
        return float(digits)
    try:
        return numbers.parse(cell, "the value", whole=whole)
    except AmbiguousNumberError:
        raise
    except InputError:
        return nan


def _request(numbers: Numbers, most: float, cell: str) -> float:
    """Convert a request from percent. The trace marks invalid ones with -1 and 101."""
    percent = _number(numbers, False, cell)
    return percent / 100 if 0 <= percent <= most else nan


def _parse_name(name: str) -> _Name:
    if match := _NUMBERED.fullmatch(name):
        own, listed = match.groups()
        parents = tuple(map(int, listed.split("_")[1:]))
        return name, int(own), tuple(dict.fromkeys(parents)) if len(parents) > 1 else parents
    return (name, name, ()) if name.startswith("task_") or name == "MergeTask" else _UNREADABLE


def _job(name: str, rows: list[_Row], duration_of: Callable[[float], Constant]) -> Job | int:
    """Return the job, or the position of its fault in `_REASONS`."""
    positions = {row[0][1]: position for position, row in enumerate(rows)}
    if len(positions) < len(rows):
        return _DUPLICATE
    if len(rows) > MAX_STAGES_PER_JOB:
        raise InputError(f"job {quoted(name)}: over the limit of {MAX_STAGES_PER_JOB:,} stages")
    position_of = positions.__getitem__
    stages = []
    try:
        for (label, _, numbers), tasks, end, cpu, memory, start in rows:
            parents = tuple(map(position_of, numbers)) if numbers else ()
            for parent in parents:  # a row starts before its parents end, and waits for them
                if rows[parent][2] > start:
                    start = rows[parent][2]
            duration = duration_of(end - start if end > start else 0.0)
            stages.append(Stage(tasks, duration, parents, label, cpu, memory))
        return Job(name, stages, min(map(_start_of, rows)))
    except KeyError:
        return _MISSING_PARENT
    except InputError:  # all else that Stage and Job check has been checked before
        return _CYCLE
