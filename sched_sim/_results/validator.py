"""An independent check of a task log against the physical rules."""

import numpy as np

from sched_sim._cluster.cluster import class_sizes
from sched_sim._cluster.network import link_matrices
from sched_sim._core.jobs.packed import MICROSECONDS, to_microseconds
from sched_sim._results.result import Result
from workloads import Constant, InputError, Recorded


class ScheduleError(Exception):
    """A schedule breaks a physical rule."""


def validate(result: Result) -> None:
    """Raise a ScheduleError unless the run's task log is a possible schedule of its jobs.

    Checked: every task once, arrivals, precedence, overlap, delays, moves, transfers, fit, gangs,
    completion times, and the durations that involve no draw.
    """
    if result.task_log is None:
        raise InputError("validating needs a run with task_log=True")
    _check_executors(result, result.task_log)
    log = result.task_log[np.lexsort([result.task_log[key] for key in ("task", "stage", "job")])]
    bounds = np.searchsorted(log["job"], np.arange(len(result.jobs) + 1))
    if bounds[0] > 0 or bounds[-1] < len(log):
        raise ScheduleError("the log has a task of a job that is not in the run")
    for number in range(len(result.jobs)):
        _check_job(result, number, log[bounds[number] : bounds[number + 1]])


def _move_delay(result: Result) -> int:
    return int(to_microseconds([result.cluster.move_delay_s or 0])[0])


def _check_executors(result: Result, log: np.ndarray) -> None:
    if not np.isin(log["executor"], np.arange(len(result.executor_classes))).all():
        raise ScheduleError("the log names an executor that the cluster never had")
    log = log[np.lexsort([log[key] for key in ("end_s", "start_s", "executor")])]
    gaps = to_microseconds(log["start_s"][1:]) - to_microseconds(log["end_s"][:-1])
    needed = np.where(log["job"][1:] != log["job"][:-1], _move_delay(result), 0)
    for row in log[1:][(log["executor"][1:] == log["executor"][:-1]) & (gaps < needed)][:1]:
        raise ScheduleError(f"executor {row['executor']} is busy or moving at {row['start_s']} s")


def _check_job(result: Result, number: int, log: np.ndarray) -> None:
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
    _check_placement(result, number, log, ends - starts)
    if result.cluster.network:
        _check_transfers(result, number, np.split(log, firsts[1:]))


def _check_transfers(result: Result, number: int, logs: list[np.ndarray]) -> None:
    """No task starts before its data could be there, even with the links to itself."""
    network, machines = result.cluster.network, result.executor_machines
    assert network and machines is not None  # noqa: PT018
    bandwidths, latencies_s = link_matrices(network, [kind.name for kind in result.cluster.classes])
    stages, kinds = result.jobs[number].stages, np.zeros(machines.max() + 1, int)
    kinds[machines] = result.executor_classes
    for position, stage in enumerate(stages):
        own = logs[position]
        targets, target_of = np.unique(machines[own["executor"]], return_inverse=True)
        ready_s, fetching_s = np.zeros((2, len(targets)))
        for parent, size in zip(stage.parents, stage.input_bytes, strict=False):
            piece, ran_on = (
                size / (stage.tasks * stages[parent].tasks),
                machines[logs[parent]["executor"]],
            )
            for source in np.unique(ran_on) if size else ():
                ends_s, link = (
                    logs[parent]["end_s"][ran_on == source],
                    (kinds[source], kinds[targets]),
                )
                seconds = np.where(targets == source, 0, piece / bandwidths[link])
                ready_s = np.maximum(
                    ready_s, ends_s.max() + seconds + latencies_s[link] * (targets != source)
                )
                fetching_s += seconds * len(ends_s)
        if network.fetch and stage.parents:
            submitted_s = max(logs[parent]["end_s"].max() for parent in stage.parents)
            ready_s = np.maximum(ready_s, submitted_s + fetching_s)
        if (own["start_s"] < ready_s[target_of] - 2 / MICROSECONDS).any():
            raise ScheduleError(f"job {number}: stage {position} starts before its data is there")


def _check_placement(result: Result, number: int, log: np.ndarray, durations: np.ndarray) -> None:
    stages, cluster = result.jobs[number].stages, result.cluster
    kinds = result.executor_classes[log["executor"]]
    requests = np.array([(stage.cpu, stage.memory) for stage in stages])[log["stage"]]
    for row in log[(requests > class_sizes(cluster)[kinds]).any(axis=1)][:1]:
        raise ScheduleError(f"job {number}: stage {row['stage']} runs where it does not fit")
    names = [kind.name for kind in cluster.classes]
    speeds = np.array([kind.speed for kind in cluster.classes])[kinds]
    firsts = np.searchsorted(log["stage"], np.arange(len(stages) + 1))
    for position, stage in enumerate(stages):
        own = slice(*firsts[position : position + 2])
        if (
            stage.runs_on in names
            and stage.runs_on
            and {names[k] for k in kinds[own]} != {stage.runs_on}
        ):
            raise ScheduleError(f"job {number}: stage {position} runs on a class not its own")
        if stage.gang > 1 and not result.lost_tasks and not cluster.network:
            _, together = np.unique(log["start_s"][own], return_counts=True)
            if (together % stage.gang).any():
                raise ScheduleError(f"job {number}: stage {position} starts a gang in parts")
        for name, seconds in stage.seconds_by_class.items():
            with np.errstate(all="ignore"):
                speed = np.float64(stage.duration.nominal_s or np.nan) / seconds
            speeds[own][np.array(names)[kinds[own]] == name] = speed
    fixed = np.concatenate(
        [
            stage.duration.seconds
            if isinstance(stage.duration, Recorded)
            else np.full(
                stage.tasks,
                stage.duration.nominal_s if isinstance(stage.duration, Constant) else np.nan,
            )
            for stage in stages
        ]
    )
    factors = {1.0, cluster.stragglers.factor if cluster.stragglers else 1.0}
    # Rounding to microseconds happens before the factors apply, and again after.
    wrong = [abs(durations - 1e6 * fixed * f / speeds) > 1 + f / speeds for f in factors]
    for row in log[np.all(wrong, axis=0)][:1]:
        raise ScheduleError(f"job {number}: a task of stage {row['stage']} has the wrong duration")
