"""Why a cluster misses a target or a deadline, from its runs with their task logs."""

from collections.abc import Sequence

import numpy as np

from experiments._diagnose.critical_path import job_times
from experiments._diagnose.diagnosis import Step, stage_title
from experiments._sizing.targets import Target
from experiments._text import duration
from sched_sim import Result
from workloads.deadlines import stage_deadlines_s

_MOST_NAMED = 8


def missed_deadline(results: Sequence[Result]) -> str:
    """Name the deadline that is missed by most."""
    result, number, position = _latest(results)
    job = result.jobs[number]
    name = job.name if position is None else job.stage_label(position)
    late = sum(int((each.tardiness_s > 0).sum()) for each in results)
    others = f", and {late:,} jobs are late in all" if late > 1 else ""
    return f"the deadline of {name} by {duration(result.tardiness_s[number])}{others}"


def forbidding_chain(target: Target, results: Sequence[Result]) -> str:
    """Name the stages that, one after another, decide the target's figure."""
    if target.statistic == "deadline":
        result, number, position = _latest(results, target)
    else:
        result, number, position = *_deciding_job(target, results), None
    (time,) = job_times(result, [number], position)
    steps = time.critical_path
    if target.statistic in ("wall", "makespan", "deadline"):
        steps = [*_steps_before(result, number), *steps]
    longest = sorted(range(len(steps)), key=lambda at: -steps[at].seconds)[:_MOST_NAMED]
    named = [
        f"{stage_title(steps[at].stage)} ({duration(steps[at].seconds)})" for at in sorted(longest)
    ]
    rest = f", with {len(steps) - len(named):,} shorter ones" if len(steps) > len(named) else ""
    total = duration(sum(step.seconds for step in steps))
    return f"this chain of stages takes {total}: {' -> '.join(named)}{rest}"


def _latest(
    results: Sequence[Result], target: Target | None = None
) -> tuple[Result, int, int | None]:
    """The latest job, and its stage if that stage's own deadline is the one missed by most."""
    late = [
        (late_s, place, number)
        for place, result in enumerate(results)
        for number, late_s in enumerate(result.tardiness_s.tolist())
        if late_s > 0 and (target is None or target.covers(result.jobs[number]))
    ]
    late_s, place, number = max(late)
    result = results[place]
    assert result.task_log is not None
    job, tasks = result.jobs[number], result.task_log[result.task_log["job"] == number]
    if np.isclose(result.jct_s[number] - float(job.attributes.get("deadline_s", np.inf)), late_s):
        return result, number, None
    due_s = stage_deadlines_s(job)
    ends_s = {position: tasks["end_s"][tasks["stage"] == position].max() for position in due_s}
    return result, number, max(due_s, key=lambda position: ends_s[position] - due_s[position])


def _deciding_job(target: Target, results: Sequence[Result]) -> tuple[Result, int]:
    is_span = target.statistic in ("wall", "makespan")
    jobs = [
        (seconds, place, number)
        for place, result in enumerate(results)
        for number, seconds in enumerate(
            result.end_s - result.arrival_s.min() if is_span else result.jct_s
        )
        if target.covers(result.jobs[number])
    ]
    _, place, number = max(jobs)
    return results[place], number


def _steps_before(result: Result, number: int) -> list[Step]:
    """Those of the jobs that this one waited for."""
    numbers = {job.name: at for at, job in enumerate(result.jobs)}
    chain = []
    while earlier := [numbers[name] for name in result.jobs[number].after if name in numbers]:
        before = max(earlier, key=result.end_s.__getitem__)
        if result.end_s[before] > result.arrival_s[number] or before in chain:
            break  # the jobs were drawn, or kept their recorded times
        chain.append(number := before)
    return [step for time in job_times(result, chain[::-1]) for step in time.critical_path]
