"""Copying a run, with nothing in the copy that a scheduler may not know.

Later arrivals and outages are SimPy's, and so are in no array. True durations are drawn anew.
"""

import math
from copy import copy
from enum import IntEnum
from typing import get_origin

from sched_sim._core.draws import mix, normal, task_duration
from sched_sim._core.event_queue.alarms import push_alarm
from sched_sim._core.event_queue.delays import is_delay
from sched_sim._core.jobs.arrival_order import forget_job, note_change
from sched_sim._core.jobs.packed import DurationKind
from sched_sim._core.rows import LoggedTask, LoggedTransfer, StageRow
from sched_sim._core.state import HOLDS_PER_STAGE, NEVER, NONE, Outlook, State, Status
from sched_sim._core.storage import SPECS
from sched_sim.jit.kernels import inlined, kernel
from sched_sim.jit.tables import array_of, fields_of, rows, zeros_like

_REDRAWS = 8
_ERROR_DRAW = 2**41  # no task has this number


class Copied(IntEnum):
    NO_ROOM = 0
    CERTAIN = 1  # every seed gives the same fork
    RANDOM = 2


@inlined
def _copy_jobs(s: State, fork: State) -> None:
    """The tables with a row for each arrival so far are touched only for jobs in the system."""
    for index in range(fork.meta.active_jobs):
        forget_job(fork, fork.jobs[fork.job_lists[index].active])
    for slot in range(s.meta.job_slots):
        fork.jobs[slot], fork.job_lists[slot] = s.jobs[slot], s.job_lists[slot]
    for row in range(s.meta.job_slots * len(s.classes)):
        fork.idle[row] = s.idle[row]
    for slot in range(s.meta.stage_slots):
        fork.stages[slot], fork.stage_lists[slot] = s.stages[slot], s.stage_lists[slot]
    for row in range(min(2 * s.meta.stage_slots, len(s.stage_trees))):
        fork.stage_trees[row] = s.stage_trees[row]
    for row in range(s.meta.outputs):
        fork.outputs[row] = s.outputs[row]
    for row in range(max(s.meta.sharing_jobs, fork.meta.sharing_jobs)):
        fork.virtual_ends[row] = s.virtual_ends[min(row, s.meta.sharing_jobs)]
    for row in range(len(s.fair_pools)):
        fork.fair_pools[row] = s.fair_pools[row]


@inlined
def _copy_limits(s: State, fork: State) -> None:
    for row in range(len(s.limits)):
        fork.limits[row] = s.limits[row]
    for row in range(len(s.usage)):
        fork.usage[row] = s.usage[row]
    for row in range(min(s.meta.stage_slots * HOLDS_PER_STAGE, len(s.holds))):
        fork.holds[row] = s.holds[row]
    for row in range(s.meta.contenders):
        fork.contenders[row] = s.contenders[row]


@inlined
def _copy_cluster(s: State, fork: State) -> None:
    for kind in range(len(s.classes)):
        fork.classes[kind] = s.classes[kind]
    for number in range(s.meta.numbered):
        fork.executors[number], fork.machines[number] = s.executors[number], s.machines[number]
        fork.fetches[number] = s.fetches[number]
    for row in range(max(s.meta.move_alarms, fork.meta.move_alarms)):
        fork.move_alarms[row] = s.move_alarms[min(row, s.meta.move_alarms)]
    for row in range(fork.meta.alarms):
        fork.alarms[row].time = NEVER


@inlined
def _forget_truth(s: State, stage: StageRow, seed: int) -> bool:
    """Keep the shape of the durations if that is known, and make the estimate their mean."""
    rules, spec = s.rules, s.stage_specs[stage.spec]
    stage.key, stage.scale = mix(mix(seed, s.jobs[stage.job].number), stage.position), 1.0
    has_shape = stage.kind in (
        DurationKind.EXPONENTIAL,
        DurationKind.LOG_NORMAL,
        DurationKind.PROFILE,
    )
    if has_shape and spec.nominal and not (rules.hidden or stage.is_observed):
        stage.scale = stage.duration / spec.nominal
    else:
        stage.kind = DurationKind.ESTIMATED
    if rules.estimate_noise and not rules.hidden:
        stage.scale *= math.exp(rules.estimate_noise * normal(mix(stage.key, _ERROR_DRAW)))
    return stage.kind != DurationKind.ESTIMATED


@inlined
def _redraw_task(s: State, number: int) -> None:
    """Draw the duration of a task that has begun, given that it has not ended."""
    executor = s.executors[number]
    stage, elapsed = s.stages[executor.stage], s.meta.now - executor.since
    is_fetching = executor.due == NONE
    duration = elapsed + elapsed // 4  # if no draw is long enough
    for attempt in range(_REDRAWS):
        task = executor.task + (attempt << 32)
        draw = task_duration(s, stage, task, executor.wave, executor.kind)
        if is_fetching or draw > elapsed:
            duration = draw
            break
    s.fetches[number].duration = duration
    if not is_fetching:
        executor.due = max(executor.since + duration, s.meta.now + 1)
        push_alarm(s, number, executor.due)


@inlined
def _has_room(s: State, fork: State) -> bool:
    return (
        len(fork.jobs) >= len(s.jobs)
        and len(fork.stages) >= len(s.stages)
        and len(fork.stage_trees) >= len(s.stage_trees)
        and len(fork.usage) >= len(s.usage)
        and len(fork.holds) >= len(s.holds)
        and len(fork.contenders) >= len(s.contenders)
        and len(fork.executors) >= len(s.executors)
        and len(fork.alarms) >= len(s.alarms)
        and len(fork.move_alarms) >= len(s.move_alarms)
        and len(fork.virtual_ends) >= len(s.virtual_ends)
        and len(fork.outcomes) >= len(s.outcomes)
        and len(fork.outputs) >= len(s.outputs)
        and len(fork.arrival_order) >= len(s.arrival_order)
        and len(fork.fair_pools) == len(s.fair_pools)
        and len(fork.lost) == len(s.lost)
        and len(fork.job_specs)
        + len(fork.stage_specs)
        + len(fork.children)
        + len(fork.tables)
        + len(fork.inputs)
        == len(s.job_specs) + len(s.stage_specs) + len(s.children) + len(s.tables) + len(s.inputs)
    )


@kernel
def copy_run(s: State, fork: State, now: int, seed: int) -> Copied:
    """Overwrite an `empty_fork` of this run, or an earlier copy."""
    if not _has_room(s, fork):
        return Copied.NO_ROOM
    _copy_jobs(s, fork)
    _copy_limits(s, fork)
    _copy_cluster(s, fork)
    fork.metas[0] = s.meta
    fork.meta.now = now
    fork.meta.alarms = fork.meta.stop_at_job_end = 0
    is_random = bool(s.rules.straggler_chance or s.rules.estimate_noise)
    for index in range(s.meta.active_jobs):
        slot = s.job_lists[index].active
        job = fork.jobs[slot]
        fork.outcomes[job.number] = s.outcomes[job.number]
        note_change(fork, slot)
        for stage in range(job.first_stage, job.first_stage + job.stages):
            is_random |= _forget_truth(fork, fork.stages[stage], seed)
    for row in range(s.meta.alarms):
        if is_delay(s.alarms[row].executor):
            push_alarm(fork, s.alarms[row].executor, s.alarms[row].time)
    for number in range(s.meta.numbered):
        if s.executors[number].status == Status.BUSY:
            _redraw_task(fork, number)
    return Copied.RANDOM if is_random else Copied.CERTAIN


def empty_fork(s: State) -> State:
    """Return arrays of the run's present sizes. Those that a fork only reads are shared."""
    shared = {name: getattr(s, name) for name in (*SPECS, "links", "lost")}
    logs = {"log": rows(LoggedTask), "transfer_log": rows(LoggedTransfer)}
    tables = {name for name, hint in fields_of(State).items() if get_origin(hint)}
    own = {name: zeros_like(getattr(s, name)) for name in tables - shared.keys() - logs.keys()}
    rules = copy(s.rules)
    rules.keep_log = False
    for name in ("alarms", "move_alarms", "virtual_ends"):
        array_of(own[name])["time"] = NEVER
    return State(outlook=Outlook(), rules=rules, meta=own["metas"][0], **logs, **shared, **own)
