"""One scheduler on one sequence, and the little of it that is kept."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from agents import make_scheduler
from experiments._compare.metrics import SHOWN_IF_KNOWN
from sched_sim import Order, Result, Scenario, Scheduler, View
from sched_sim.runs import CompiledScheduler, packed
from workloads import Constant, Job, Stage, Workload

_TIMES = ("arrival_s", "start_s", "end_s", "busy_s", "work_s", "ideal_s")
JOB = np.dtype([*((name, "f8") for name in _TIMES), ("pick", "i8")])
_SPAN_COUNTS = ("executor", "job", "stage", "tasks")
SPAN = np.dtype([*((name, "i4") for name in _SPAN_COUNTS), ("start_s", "f8"), ("end_s", "f8")])
PLACE = np.dtype([("executor_class", "i4"), ("machine", "i4")])
SUBMITTED = -1
MOST_CHARTED_TASKS = 5_000_000
_MOST_SEPARATE_TASKS = 50_000


@dataclass(frozen=True, eq=False)
class Run:
    """A job's `pick` is its place in the workload, or SUBMITTED if a process made it.

    If the task log was kept, `spans` say which stage each executor worked for and when, and
    `capacity` how large the cluster was from each time on. With a network, `transfers` say when
    data was on its way to an executor. `places` go by executor.
    """

    summary: dict[str, float | None]
    jobs: np.ndarray
    spans: np.ndarray | None
    cpu_s: float
    capacity: np.ndarray | None = None
    transfers: np.ndarray | None = None
    places: np.ndarray | None = None
    metrics: dict[str, float] = field(default_factory=dict)

    def total(self, key: str) -> float:
        return self.summary[key] or 0.0


def jct_s(jobs: np.ndarray) -> np.ndarray:
    return np.asarray(jobs["end_s"] - jobs["arrival_s"])


def wait_s(jobs: np.ndarray) -> np.ndarray:
    return np.asarray(jobs["start_s"] - jobs["arrival_s"])


def can_chart(scenario: Scenario, sequence: int) -> bool:
    tasks = packed(scenario.workload).jobs["tasks"][scenario.sequence(sequence).picks]
    return bool(tasks.sum() <= MOST_CHARTED_TASKS)


def measure(
    scenario: Scenario, scheduler: Scheduler, sequence: int, *, task_log: bool = False
) -> tuple[Run, Result]:
    _ = packed(scenario.workload)  # built on first use, which is not the run's time
    started = time.process_time()
    result = scenario.run(scheduler, sequence, task_log=task_log)
    return kept_of(result, scenario, sequence, time.process_time() - started), result


def kept_of(
    result: Result,
    scenario: Scenario,
    sequence: int,
    cpu_s: float,
    metrics: Mapping[str, float] | None = None,
) -> Run:
    picks = scenario.sequence(sequence).picks
    picks = np.append(picks, np.full(len(result.jobs) - len(picks), SUBMITTED))
    summary = result.summary()
    known = {key: value for key in SHOWN_IF_KNOWN if (value := summary[key]) is not None}
    run = Run(summary, job_rows(result, picks), None, cpu_s, metrics=known | dict(metrics or {}))
    if result.task_log is None or result.transfers is None:
        return run
    places = np.zeros(len(result.executor_classes), PLACE)
    places["executor_class"], places["machine"] = result.executor_classes, result.executor_machines
    spans, transfers = spans_of(result.task_log), spans_of(result.transfers)
    return replace(run, spans=spans, capacity=result.capacity, transfers=transfers, places=places)


def job_rows(result: Result, picks: np.ndarray | int = 0) -> np.ndarray:
    jobs = np.empty(len(result.jobs), JOB)
    for name in _TIMES:
        jobs[name] = getattr(result, name)
    jobs["pick"] = picks
    return jobs


def spans_of(task_log: np.ndarray) -> np.ndarray:
    """Join the tasks that an executor ran back to back for one stage, unless there are only few."""
    log = task_log[np.lexsort([task_log[key] for key in ("end_s", "start_s", "executor")])]
    opens = np.ones(len(log), bool)
    if len(log) > _MOST_SEPARATE_TASKS:
        this, before = log[1:], log[:-1]
        opens[1:] = (this["executor"] != before["executor"]) | (this["job"] != before["job"])
        opens[1:] |= (this["stage"] != before["stage"]) | (this["start_s"] != before["end_s"])
    spans = np.empty(opens.sum(), SPAN)
    for name in ("executor", "job", "stage", "start_s"):
        spans[name] = log[name][opens]
    spans["end_s"] = log["end_s"][np.roll(opens, -1)]
    spans["tasks"] = np.diff(np.flatnonzero(opens), append=len(log))
    return spans


class _FirstOpenStage(Scheduler):
    def decide(self, view: View) -> Order | None:
        return Order(view.open_stages[0])


def load_compiled_code(scheduler: Scheduler) -> None:
    """Run one tiny job, so that compiling is not timed. A user's scheduler never sees that job."""
    if isinstance(scheduler, CompiledScheduler):
        _tiny_scenario().run(scheduler)
    else:
        _tiny_scenario().run(_FirstOpenStage())
        _tiny_scenario().run(make_scheduler("fifo"))


@cache
def _tiny_scenario() -> Scenario:
    return Scenario(Workload([Job("tiny", [Stage(2, Constant(1))])], executors=2))
