"""The least mean JCT that the physical rules allow, for small runs with fixed durations."""

from itertools import combinations, pairwise
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from sched_sim import Cluster
from sched_sim.runs import MICROSECONDS, to_microseconds
from workloads import Constant, InputError, Job, JobSequence, Recorded

MOST_TASKS = 200
_DEFAULT_EFFORT = 60.0  # CP-SAT's deterministic time, which is roughly seconds


class Optimum(NamedTuple):
    mean_jct_s: float
    tasks: list[tuple[int, int, int, float, float]]  # job, stage, task, start_s, end_s


def solve(sequence: JobSequence, cluster: Cluster, effort: float = _DEFAULT_EFFORT) -> Optimum:
    """Return a proven best schedule, or raise an InputError if `effort` does not prove one."""
    cp_model = _import_solver()
    executors = _identical_executors(cluster.resolved(sequence.workload))
    jobs = [sequence.job(number) for number in range(len(sequence))]
    if (count := sum(job.tasks for job in jobs)) > MOST_TASKS:
        raise InputError(f"an optimum can be found for up to {MOST_TASKS} tasks, not {count:,}")
    if sequence.predecessors or any(stage.delay_s for job in jobs for stage in job.stages):
        raise InputError("an optimum needs fixed arrival times, and stages without driver delays")
    durations = [_fixed_durations(job) for job in jobs]
    arrivals = to_microseconds(sequence.arrivals_s).tolist()
    every_duration = [duration for job in durations for stage in job for duration in stage]
    # Some best schedule starts each task at an arrival or an end, so at a multiple of this.
    tick = gcd(*arrivals, *every_duration)
    horizon = (max(arrivals) + sum(every_duration)) // tick

    model = cp_model.CpModel()
    intervals, job_ends = {}, []
    for number, job in enumerate(jobs):
        earliest = arrivals[number] // tick
        stage_ends = [model.new_int_var(earliest, horizon, "") for _ in job.stages]
        for position, stage in enumerate(job.stages):
            lengths = [duration // tick for duration in durations[number][position]]
            starts = [model.new_int_var(earliest, horizon, "") for _ in lengths]
            for task, (start, length) in enumerate(zip(starts, lengths, strict=True)):
                interval = model.new_fixed_size_interval_var(start, length, "")
                intervals[number, position, task] = interval
                model.add(stage_ends[position] >= start + length)
                for parent in stage.parents:
                    model.add(start >= stage_ends[parent])
            for one, other in pairwise(np.argsort(lengths, kind="stable")):
                if lengths[one] == lengths[other]:  # equal tasks need not be tried in both orders
                    model.add(starts[one] <= starts[other])
        job_ends.append(model.new_int_var(earliest, horizon, ""))
        model.add_max_equality(job_ends[-1], stage_ends)
    model.add_cumulative(list(intervals.values()), [1] * len(intervals), executors)
    works = [sum(map(sum, job)) // tick for job in durations]
    _add_queueing_cuts(model, job_ends, works, min(executors, count))
    model.minimize(sum(job_ends))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = effort
    solver.parameters.linearization_level = 0
    solver.parameters.use_overload_checker_in_cumulative = True
    solver.parameters.use_timetable_edge_finding_in_cumulative = True
    if solver.solve(model) != cp_model.OPTIMAL:
        raise InputError(f"CP-SAT proved no optimum for {count} tasks in time; try fewer jobs")

    def seconds(ticks: Any) -> float:
        return float(solver.value(ticks) * tick / MICROSECONDS)

    return Optimum(
        (seconds(sum(job_ends)) - sum(arrivals) / MICROSECONDS) / len(jobs),
        [(*key, seconds(i.start_expr()), seconds(i.end_expr())) for key, i in intervals.items()],
    )


def _add_queueing_cuts(model: Any, ends: list[Any], works: list[int], executors: int) -> None:
    """Say what is implied but hard to see: a job ends after the work of all that end before it."""
    done = list(works)
    for one, other in combinations(range(len(ends)), 2):
        is_first = model.new_bool_var("")
        model.add(ends[one] <= ends[other]).only_enforce_if(is_first)
        model.add(ends[one] > ends[other]).only_enforce_if(~is_first)
        done[other] += works[one] * is_first
        done[one] += works[other] * (1 - is_first)
    for end, work in zip(ends, done, strict=True):
        model.add(executors * end >= work)


def _import_solver() -> Any:
    try:
        from ortools.sat.python import cp_model
    except ImportError:
        raise InputError("optima need OR-Tools; in the clone: pip install '.[optimum]'") from None
    return cp_model


def _identical_executors(cluster: Cluster) -> int:
    unsupported = {
        "a move delay": cluster.move_delay_s,
        "executor classes": any(k.cpu or k.memory or k.speed != 1 for k in cluster.classes),
        "a network": cluster.network,
        "failures": cluster.failures,
        "changes of capacity": cluster.capacity,
        "an autoscaler": cluster.autoscaler,
        "stragglers": cluster.stragglers,
        "limits": cluster.limits or any(pool.cap for pool in cluster.pools),
        "a time to react": cluster.reaction_s,
    }
    for feature, setting in unsupported.items():
        if setting:
            raise InputError(f"an optimum cannot be found for a cluster with {feature}")
    return cluster.executors or 0


def _fixed_durations(job: Job) -> list[list[int]]:
    """Return the microseconds of each task, by stage."""
    stages = []
    for position, stage in enumerate(job.stages):
        model = stage.duration
        seconds = model.seconds if isinstance(model, Recorded) else [model.nominal_s] * stage.tasks
        stages.append(to_microseconds(seconds).tolist())
        if not isinstance(model, Constant | Recorded) or min(stages[-1]) == 0:
            place = f"job {job.name!r}, stage {job.stage_label(position)}"
            raise InputError(f"{place}: an optimum needs constant or recorded durations above 0")
    return stages
