"""A run's task log as CSV, and as a Chrome trace."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from experiments._statistics import jobs_in_system
from experiments._text import printable
from sched_sim import Result
from sched_sim.runs import to_microseconds
from workloads import InputError
from workloads.io.files import atomic_path

_ROWS_AT_ONCE = 50_000
_CSV_COLUMNS = ["job", "stage", "executor", "start_s", "end_s", "task"]
_EXECUTORS, _JOBS = 1, 2  # the trace's two process ids


def write_tasks_csv(result: Result, path: Path) -> None:
    with atomic_path(path) as scratch, scratch.open("w", newline="") as file:
        file.write(",".join(_CSV_COLUMNS) + "\n")
        for block in _blocks(result):
            # Times are whole microseconds, so six decimals lose nothing.
            file.writelines("%d,%d,%d,%.6f,%.6f,%d\n" % row for row in block[_CSV_COLUMNS].tolist())  # noqa: UP031


def write_trace(result: Result, path: str | Path) -> None:
    """Write a run that kept its task log in Chrome's trace format, which Perfetto opens."""
    events = _events(result)
    with atomic_path(Path(path)) as scratch, scratch.open("wb") as file:
        file.write(b'{"displayTimeUnit":"ms","otherData":{"version":1},"traceEvents":[\n')
        separator = b""
        while block := list(islice(events, _ROWS_AT_ONCE)):
            file.write(separator + b",\n".join(map(msgspec.json.encode, block)))
            separator = b",\n"
        file.write(b"\n]}\n")


def _blocks(result: Result) -> Iterator[np.ndarray]:
    if result.task_log is None:
        raise InputError("this needs a run with task_log=True")
    for start in range(0, len(result.task_log), _ROWS_AT_ONCE):
        yield result.task_log[start : start + _ROWS_AT_ONCE]


def _events(result: Result) -> Iterator[dict[str, Any]]:
    def title(kind: str, pid: int, tid: int, name: str) -> dict[str, Any]:
        return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}

    names = [f"{number}: {printable(job.name)}" for number, job in enumerate(result.jobs)]
    yield title("process", _EXECUTORS, 0, "Executors")
    yield title("process", _JOBS, 0, "Jobs")
    # Thread ids are unique across processes, and none is a process id: Perfetto merges such tracks.
    first_executor = _JOBS + 1
    first_job = first_executor + len(result.executor_classes)
    for executor, kind in enumerate(result.executor_classes.tolist()):
        of_class = f" (class {kind})" if len(result.cluster.classes) > 1 else ""
        yield title(
            "thread", _EXECUTORS, first_executor + executor, f"executor {executor}{of_class}"
        )
    arrivals, ends = to_microseconds(result.arrival_s), to_microseconds(result.end_s)
    for number, (arrival, end) in enumerate(zip(arrivals.tolist(), ends.tolist(), strict=True)):
        yield title("thread", _JOBS, first_job + number, f"job {number}")
        stay = {"ph": "X", "cat": "job", "name": names[number], "ts": arrival, "dur": end - arrival}
        yield stay | {"pid": _JOBS, "tid": first_job + number}
    times = np.union1d(arrivals, ends)
    counts = jobs_in_system(arrivals, ends, times)
    for time, jobs in zip(times.tolist(), counts.tolist(), strict=True):
        yield {"ph": "C", "name": "in the system", "pid": _JOBS, "ts": time, "args": {"jobs": jobs}}
    for block in _blocks(result):
        starts = to_microseconds(block["start_s"])
        durations = to_microseconds(block["end_s"]) - starts
        rows = block[["job", "stage", "task", "executor"]].tolist()
        timed = zip(rows, starts.tolist(), durations.tolist(), strict=True)
        for (job, stage, task, executor), start, duration in timed:
            yield {
                "ph": "X",
                "cat": "task",
                "name": names[job],
                "pid": _EXECUTORS,
                "tid": first_executor + executor,
                "ts": start,
                "dur": duration,
                "args": {"stage": result.jobs[job].stage_label(stage), "task": task},
            }
