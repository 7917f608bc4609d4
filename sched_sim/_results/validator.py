"""An independent check of a task log against the physical rules."""

from collections import defaultdict

import numpy as np

from sched_sim._cluster.cluster import class_sizes, pool_of
from sched_sim._cluster.network import link_matrices
from sched_sim._core.jobs.packed import MICROSECONDS, to_microseconds
from sched_sim._results.result import Result
from workloads import Constant, InputError, Recorded, Stage

Links = tuple[np.ndarray, np.ndarray]  # bandwidths and latencies between executor classes


class ScheduleError(Exception):
    """A schedule breaks a physical rule."""


def validate(result: Result) -> None:
    """Raise a ScheduleError unless the run's task log is a possible schedule of its jobs.

    Checked: every task once, arrivals, precedence, overlap, delays, moves, transfers, fit, gangs,
    limits, completion times, and the durations that involve no draw.
    """
    if result.task_log is None:
        raise InputError("validating needs a run with task_log=True")
    _check_executors(result, result.task_log)
    log = result.task_log[np.lexsort([result.task_log[key] for key in ("task", "stage", "job")])]
    bounds = np.searchsorted(log["job"], np.arange(len(result.jobs) + 1))
    if bounds[0] > 0 or bounds[-1] < len(log):
        raise ScheduleError("the log has a task of a job that is not in the run")
    names = [kind.name for kind in result.cluster.classes]
    links = link_matrices(result.cluster.network, names) if result.cluster.network else None
    for number in range(len(result.jobs)):
        _check_job(result, number, log[bounds[number] : bounds[number + 1]], links)
    if result.cluster.limits or any(pool.cap for pool in result.cluster.pools):
        _check_limits(result, log)


def _check_limits(result: Result, log: np.ndarray) -> None:
    limits = {limit.name: limit for limit in result.cluster.limits}
    caps = {pool.name: pool.cap for pool in result.cluster.pools}
    # By what is exceeded, and its capacity: the times at which amounts are taken and given back.
    steps: dict[tuple[str, int], list[tuple[float, int]]] = defaultdict(list)
    for number, position, start_s, end_s in log[["job", "stage", "start_s", "end_s"]].tolist():
        job = result.jobs[number]
        if cap := caps.get(pool_of(job)):
            steps[f"the cap of pool {pool_of(job)!r}", cap] += (start_s, 1), (end_s, -1)
        for name, amount in job.stages[position].holds.items():
            whose = f" of job {number}" if limits[name].per_job else ""
            key = f"the limit {name!r}{whose}", limits[name].capacity
            steps[key] += (start_s, amount), (end_s, -amount)
    for job, start_s, end_s in zip(result.jobs, result.start_s, result.end_s, strict=True):
        if job.limit:
            key = f"the limit {job.limit!r} on running jobs", limits[job.limit].capacity
            steps[key] += (start_s, 1), (end_s, -1)
    for (what, capacity), own in steps.items():
        times_s, amounts = np.array(sorted(own)).T
        if (is_over := np.cumsum(amounts) > capacity).any():
            raise ScheduleError(f"{what} is exceeded at {times_s[is_over][0]} s")


def _move_delay(result: Result) -> int:
    return int(to_microseconds([result.cluster.move_delay_s or 0])[0])


def _check_executors(result: Result, log: np.ndarray) -> None:
    if not np.isin(log["executor"], np.arange(len(result.executor_classes))).all():
        raise ScheduleError("the log names an executor that the cluster never had")
    log = log[np.lexsort([log[key] for key in ("end_s", "start_s", "executor")])]
    gaps = to_microseconds(log["start_s"][1:]) - to_microseconds(log["end_s"][:-1])
    needed = np.where(log["job"][1:] != log["job"][:-1], _move_delay(result), 0)
    too_early = (log["executor"][1:] == log["executor"][:-1]) & (gaps < needed)
    if too_early.any():
        row = log[1:][too_early][0]
        raise ScheduleError(f"executor {row['executor']} is busy or moving at {row['start_s']} s")


def _check_job(result: Result, number: int, log: np.ndarray, links: Links | None) -> None:
    job = result.jobs[number]
    counts = [stage.tasks for stage in job.stages]
    firsts = np.cumsum([0, *counts[:-1]])
    positions = np.repeat(np.arange(len(counts)), counts)
    if not (
        np.array_equal(log["stage"], positions)
        and np.array_equal(log["task"], np.arange(len(positions)) - firsts[positions])
    ):
        raise ScheduleError(f"job {number} does not run each of its tasks exactly once")
    starts, ends = to_microseconds(log["start_s"]), to_microseconds(log["end_s"])
    arrival, end = to_microseconds([result.arrival_s[number], result.end_s[number]])
    if starts.min() < arrival + _move_delay(result):
        raise ScheduleError(f"job {number} starts before an executor could reach it")
    if (ends < starts).any() or ends.max() != end:
        raise ScheduleError(f"job {number} does not end when its tasks do")
    first_starts, last_ends = np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)
    for position, stage in enumerate(job.stages):
        for parent in stage.parents:
            if first_starts[position] < last_ends[parent]:
                raise ScheduleError(f"job {number}: stage {position} starts before {parent} ends")
        ready = max((last_ends[parent] for parent in stage.parents), default=arrival)
        if first_starts[position] < ready + round(stage.delay_s * MICROSECONDS):
            raise ScheduleError(f"job {number}: stage {position} starts before its delay is over")
    logs = np.split(log, firsts[1:])
    for position, stage in enumerate(job.stages):
        if fault := _fault_of_placement(result, stage, logs[position]):
            raise ScheduleError(f"job {number}: stage {position} {fault}")
        if links and stage.input_bytes:
            ready_s = _data_ready_s(result, links, stage, logs[position], logs)
            if (logs[position]["start_s"] < ready_s - 2 / MICROSECONDS).any():
                raise ScheduleError(
                    f"job {number}: stage {position} starts before its data is there"
                )


def _fault_of_placement(result: Result, stage: Stage, log: np.ndarray) -> str:
    """Say what is wrong with a stage's rows of the log, if anything."""
    cluster, kinds = result.cluster, result.executor_classes[log["executor"]]
    names = [kind.name for kind in cluster.classes]
    if ((stage.cpu, stage.memory) > class_sizes(cluster)[kinds]).any():
        return "runs where it does not fit"
    is_bound = stage.runs_on and stage.runs_on in names
    if is_bound and {names[kind] for kind in kinds} != {stage.runs_on}:
        return "runs on a class not its own"
    if stage.gang > 1 and not result.lost_tasks and not cluster.network:
        _, together = np.unique(log["start_s"], return_counts=True)
        if (together % stage.gang).any():
            return "starts a gang in parts"
    if _has_a_wrong_duration(result, stage, log):
        return "has a task with the wrong duration"
    return ""


def _has_a_wrong_duration(result: Result, stage: Stage, log: np.ndarray) -> bool:
    cluster, duration = result.cluster, stage.duration
    if not isinstance(duration, Constant | Recorded):
        return False
    nominal = MICROSECONDS * np.asarray(
        duration.seconds if isinstance(duration, Recorded) else duration.nominal_s
    )
    stretches = []  # by class
    for kind in cluster.classes:
        if kind.name not in stage.seconds_by_class:
            stretches.append(1 / kind.speed)
        else:
            stretches.append(stage.seconds_by_class[kind.name] / (duration.nominal_s or np.nan))
    usual = np.array(stretches)[result.executor_classes[log["executor"]]]
    slowed = usual * (cluster.stragglers.factor if cluster.stragglers else 1)
    taken = to_microseconds(log["end_s"]) - to_microseconds(log["start_s"])
    # Rounding to microseconds happens before a task is stretched, and again after.
    wrong = [abs(taken - nominal * stretch) > 1 + stretch for stretch in (usual, slowed)]
    return bool(np.all(wrong, axis=0).any())


def _data_ready_s(
    result: Result, links: Links, stage: Stage, log: np.ndarray, logs: list[np.ndarray]
) -> np.ndarray:
    """The earliest that each task's data could be there. `logs` has the rows of each stage."""
    network, machines = result.cluster.network, result.executor_machines
    assert network and machines is not None  # noqa: PT018
    bandwidths, latencies_s = links
    kinds = np.zeros(machines.max() + 1, int)
    kinds[machines] = result.executor_classes
    targets, target_of = np.unique(machines[log["executor"]], return_inverse=True)
    ready_s, fetching_s = np.zeros((2, len(targets)))
    for parent, size in zip(stage.parents, stage.input_bytes, strict=True):
        if not size:
            continue
        piece, ran_on = size / (len(log) * len(logs[parent])), machines[logs[parent]["executor"]]
        for source in np.unique(ran_on):
            ends_s, link = logs[parent]["end_s"][ran_on == source], (kinds[source], kinds[targets])
            sending_s = np.where(targets == source, 0, piece / bandwidths[link])
            latency_s = np.where(targets == source, 0, latencies_s[link])
            ready_s = np.maximum(ready_s, ends_s.max() + sending_s + latency_s)
            fetching_s += sending_s * len(ends_s)
    if network.fetch:
        submitted_s = max(logs[parent]["end_s"].max() for parent in stage.parents)
        ready_s = np.maximum(ready_s, submitted_s + fetching_s)
    return np.asarray(ready_s[target_of])
