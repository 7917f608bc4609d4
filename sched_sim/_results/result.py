"""What a run produced. Times are seconds, and per-job arrays go by job number."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite

import numpy as np

from sched_sim._cluster.cluster import Cluster
from sched_sim._core.engine import Engine
from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.state import State
from sched_sim._results.power import power_of
from sched_sim.jit.tables import array_of
from workloads import Job
from workloads.deadlines import stage_deadlines_s

TASK = np.dtype(
    [(name, "i8") for name in ("job", "stage", "task", "executor")]
    + [("start_s", "f8"), ("end_s", "f8")]
)
CAPACITY = np.dtype([("at_s", "f8"), ("executors", "i8")])
_HOUR_S = 3600
_SHORTEST_IDEAL_S = 0.001  # keeps the slowdown of jobs without work finite


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`task_log` has a row per completed task (job, stage, task, executor, start_s, end_s).

    `transfers` has such a row for each task that got data from another machine, with the times of
    its fetches, or else of the transfer that arrived last. `signal_total` is the energy drawn, each
    kWh counted at the value that the cluster's signal then had.
    """

    jobs: Sequence[Job]
    cluster: Cluster
    arrival_s: np.ndarray
    start_s: np.ndarray  # of the job's first task
    end_s: np.ndarray
    busy_s: np.ndarray  # executor time of its completed tasks, and of those that failed in its log
    work_s: np.ndarray  # nominal
    ideal_s: np.ndarray  # the longer of its critical path and its work on the whole cluster
    tardiness_s: np.ndarray  # the most by which it or a stage missed a deadline; NaN if it has none
    tasks: int
    decisions: int
    lost_tasks: int  # attempts that a failure cut short
    provisioned_s: float  # executor time from the first arrival to the last end
    fragmentation: float | None  # the share of busy executors' memory that no task asked for
    executor_classes: np.ndarray  # by executor number
    capacity: np.ndarray  # rows of (at_s, executors): the cluster's size, broken ones included
    task_log: np.ndarray | None
    compute_time_s: float = field(compare=False)  # wall time in the scheduler and the core
    executor_machines: np.ndarray | None = None  # by executor number
    transfers: np.ndarray | None = None
    signal_total: float | None = None

    def __repr__(self) -> str:
        return f"Result({len(self.jobs)} jobs, mean JCT {self.mean_jct_s:.4g} s)"

    @property
    def jct_s(self) -> np.ndarray:
        return np.asarray(self.end_s - self.arrival_s)

    @property
    def wait_s(self) -> np.ndarray:
        """From each job's arrival to the start of its first task."""
        return np.asarray(self.start_s - self.arrival_s)

    @property
    def slowdown(self) -> np.ndarray:
        return np.asarray(self.jct_s / self.ideal_s)

    @property
    def mean_jct_s(self) -> float:
        return float(self.jct_s.mean())

    @property
    def makespan_s(self) -> float:
        return float(self.end_s.max() - self.arrival_s.min())

    @property
    def utilisation(self) -> float:
        return min(float(self.busy_s.sum() / self.provisioned_s), 1) if self.provisioned_s else 0.0

    @property
    def provisioned_core_hours(self) -> float:
        return self.provisioned_s * (self.cluster.cores_per_slot or 1) / _HOUR_S

    @property
    def busy_core_hours(self) -> float:
        return float(self.busy_s.sum()) * (self.cluster.cores_per_slot or 1) / _HOUR_S

    @property
    def cost(self) -> float | None:
        price = self.cluster.price_per_core_hour
        return None if price is None else price * self.provisioned_core_hours

    @property
    def application_wall_s(self) -> dict[str, float]:
        """From the first arrival to the last end, by the jobs' attribute `application`."""
        numbers = defaultdict(list)
        for number, job in enumerate(self.jobs):
            if "application" in job.attributes:
                numbers[str(job.attributes["application"])].append(number)
        return {
            name: float(self.end_s[own].max() - self.arrival_s[own].min())
            for name, own in numbers.items()
        }

    def summary(self) -> dict[str, float | None]:
        p50, p95, p99 = np.percentile(self.jct_s, [50, 95, 99]).tolist()
        tardiness_s = self.tardiness_s
        late_s = tardiness_s[~np.isnan(tardiness_s)]
        return {
            "mean_jct_s": self.mean_jct_s,
            "p50_jct_s": p50,
            "p95_jct_s": p95,
            "p99_jct_s": p99,
            "longest_jct_s": float(self.jct_s.max()),
            "mean_slowdown": float(self.slowdown.mean()),
            "max_slowdown": float(self.slowdown.max()),
            "makespan_s": self.makespan_s,
            "utilisation": self.utilisation,
            "fragmentation": self.fragmentation,
            "provisioned_core_hours": self.provisioned_core_hours,
            "busy_core_hours": self.busy_core_hours,
            "cost": self.cost,
            "deadline_miss_rate": float(np.mean(late_s > 0)) if len(late_s) else None,
            "mean_tardiness_s": float(late_s.mean()) if len(late_s) else None,
            "signal_total": self.signal_total,
            "jobs": len(self.jobs),
            "tasks": self.tasks,
            "lost_tasks": self.lost_tasks,
            "decisions": self.decisions,
        }


def ideal_times_s(specs: np.ndarray, cluster: Cluster) -> np.ndarray:
    ideal = np.maximum(specs["critical_path"], specs["work"] / cluster.total_speed)
    return np.asarray(np.maximum(ideal / MICROSECONDS, _SHORTEST_IDEAL_S))


def collect_result(
    engine: Engine,
    executor_classes: Sequence[int],
    sizes: Mapping[int, int],
    compute_time_s: float,
    stated_arrivals_s: Mapping[int, float],
) -> Result:
    """`stated_arrivals_s` are those of the jobs that wait for others, by number."""
    state, cluster, catalogue = engine.state, engine.cluster, engine.catalogue
    meta, outcomes = state.meta, array_of(state.outcomes)[: engine.job_count]
    specs = array_of(state.job_specs)[outcomes["spec"]]
    held, used = meta.memory_held, meta.memory_used
    log = _task_log(state) if state.rules.keep_log else None
    power = power_of(engine, sizes, is_over=True)
    jobs = tuple(catalogue[spec] for spec in outcomes["spec"].tolist())
    arrival_s, end_s = outcomes["arrival"] / MICROSECONDS, outcomes["end"] / MICROSECONDS
    return Result(
        jobs=jobs,
        cluster=cluster,
        arrival_s=arrival_s,
        start_s=outcomes["start"] / MICROSECONDS,
        end_s=end_s,
        busy_s=outcomes["busy"] / MICROSECONDS + [_failed_s(job) for job in jobs],
        work_s=specs["work"] / MICROSECONDS,
        ideal_s=ideal_times_s(specs, cluster),
        tardiness_s=_tardiness_s(jobs, arrival_s, end_s, log, stated_arrivals_s),
        tasks=int(specs["tasks"].sum()),
        decisions=meta.decisions,
        lost_tasks=meta.lost_tasks,
        provisioned_s=meta.provisioned_at_last_end / MICROSECONDS,
        fragmentation=1 - used / held if isfinite(held) and held else None,
        executor_classes=np.array(executor_classes),
        capacity=np.array([(at / MICROSECONDS, size) for at, size in sizes.items()], CAPACITY),
        task_log=log,
        transfers=None if log is None else _transfers(state, log),
        executor_machines=array_of(state.executors)["machine"][: len(executor_classes)].copy(),
        compute_time_s=compute_time_s,
        signal_total=power and float(power.signal_until(outcomes["end"].max(keepdims=True))[0]),
    )


def _failed_s(job: Job) -> float:
    """Task time that a log shows and a replay does not run. It was paid for all the same."""
    values = job.attributes.get("recorded_lost_s"), job.attributes.get("recorded_failed_s")
    return sum(value for value in values if isinstance(value, int | float))


def _tardiness_s(
    jobs: Sequence[Job],
    arrival_s: np.ndarray,
    end_s: np.ndarray,
    log: np.ndarray | None,
    stated_s: Mapping[int, float],
) -> np.ndarray:
    deadlines_s = np.array([job.attributes.get("deadline_s", np.nan) for job in jobs], float)
    late_s = end_s - arrival_s - deadlines_s
    due_s = {number: own for number, job in enumerate(jobs) if (own := stage_deadlines_s(job))}
    if due_s and log is not None:
        for number, stage, at_s in log[["job", "stage", "end_s"]].tolist():
            if stage in due_s.get(number, ()):
                stage_late_s = at_s - stated_s.get(number, arrival_s[number]) - due_s[number][stage]
                late_s[number] = np.fmax(late_s[number], stage_late_s)
    return np.asarray(np.maximum(late_s, 0).round(6))


def _task_log(state: State) -> np.ndarray:
    logged = array_of(state.log)[: state.meta.log_size]
    tasks = np.empty(len(logged), TASK)
    for name in ("job", "stage", "task", "executor"):
        tasks[name] = logged[name]
    tasks["start_s"], tasks["end_s"] = logged["start"] / MICROSECONDS, logged["end"] / MICROSECONDS
    return tasks


def _transfers(state: State, log: np.ndarray) -> np.ndarray:
    logged = array_of(state.transfer_log)[: state.meta.transfer_log_size]
    transfers: np.ndarray = log[logged["task"]]
    transfers["start_s"] = logged["start"] / MICROSECONDS
    transfers["end_s"] = logged["end"] / MICROSECONDS
    return transfers
