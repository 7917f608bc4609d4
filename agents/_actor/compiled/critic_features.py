"""The critic's features, sampled at even ticks of simulated time.

Only training reads them, so they may use what no scheduler knows: when running tasks will end.
"""

import math
from typing import Any

from agents._actor.compiled.trace import Trace
from sched_sim._internal import NEVER, Row, State, Status, Stop, advance, inlined, kernel

_SIZE_BINS = 7
_FIRST_BIN = 29
_MOST_COMPARED = 64


@inlined
def _describe_job(s: State, job: Row, now: int, unit: float, x: Any) -> float:
    """Add a job's terms, and return its remaining work as time on the whole cluster."""
    executors = max(s.meta[0].executors, 1)
    work = max(job.remaining_work, 0.0) / (executors * unit)
    path = 0.0
    for slot in range(job.first_stage, job.first_stage + job.stages):
        stage = s.stages[slot]
        left = stage.duration * (stage.tasks - stage.ended) / unit
        if stage.ended < stage.tasks:
            path = max(path, stage.critical_path / unit)
            x[0] += 1
            x[1] += math.sqrt(left / executors)
        if stage.running:  # executors stay until the stage runs out of tasks
            x[2] += left / executors
    held = job.executors + job.incoming
    ideal = max(job.critical_path, job.work / executors, 1e-3 * unit) / unit
    age = (now - job.arrival) / unit
    x[3] += age
    x[4] += work
    x[5] += work * work
    x[6] += math.sqrt(work)
    x[7] += work * job.slowdown
    x[8] += work * executors / (held + 0.1 * executors)
    x[9] += held == 0
    x[10] += path
    x[11] = max(x[11], path)
    x[12] = max(x[12], work)
    x[13] += job.weight
    x[14] += job.weight * (work + path)
    x[15] += 1 / ideal
    x[16] += (work + path) / ideal
    x[17] += job.idle / executors
    x[18] += job.incoming / executors
    x[26] += age * (work + path)
    place = min(max(math.log(work + 1e-9) + 5, 0.0), _SIZE_BINS - 1.001)
    x[_FIRST_BIN + int(place)] += 1 - place % 1
    x[_FIRST_BIN + int(place) + 1] += place % 1
    return float(work)


@kernel
def _describe_state(s: State, now: int, unit: float, x: Any) -> None:
    meta = s.meta[0]
    executors, jobs = max(meta.executors, 1), meta.active_jobs
    for column in range(len(x)):
        x[column] = 0
    for index in range(jobs):
        work = _describe_job(s, s.jobs[s.job_lists[index].active], now, unit, x)
        # Served shortest first, the smaller of two jobs delays the larger.
        for other in range(max(index - _MOST_COMPARED, 0), index):
            other_work = s.jobs[s.job_lists[other].active].remaining_work / (executors * unit)
            x[19] += min(work, other_work)
    for number in range(len(s.executors)):
        executor = s.executors[number]
        if executor.status == Status.BUSY:
            estimate = s.stages[executor.stage].duration
            x[20] += (executor.due - now - estimate) / (executors * unit)
        elif executor.status == Status.MOVING:
            x[21] += (executor.due - now) / (executors * unit)
    total = x[4]
    x[22] = total * total
    x[23] = math.sqrt(total)
    x[24] = total * jobs
    x[25] = jobs * jobs
    x[27] = (x[20] + x[21]) * jobs
    x[28] = (1 - meta.in_motion / executors) * jobs


@kernel
def advance_with_ticks(s: State, t: Trace, until: int) -> Stop:
    """Run the core as `advance` does, sampling the state at every tick on the way."""
    c, meta = t.control[0], s.meta[0]
    while True:
        ticking = c.tick > 0 and c.next_tick <= until and (meta.active_jobs > 0 or until < NEVER)
        if not ticking or c.next_tick > meta.now:
            stop = advance(s, c.next_tick if ticking else until)
            if stop != Stop.TIME or not ticking:
                return stop
        if c.ticks == len(t.value_features):
            return Stop.FULL
        _describe_state(s, c.next_tick, c.time_unit, t.value_features[c.ticks])
        c.ticks += 1
        c.next_tick += c.tick
