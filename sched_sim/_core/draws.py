"""Task durations. A draw is a hash of (seed, job, stage, task), whatever the scheduler does."""

import math
from enum import IntEnum

import numpy as np

from sched_sim._core.jobs.packed import DurationKind
from sched_sim._core.rows import StageRow
from sched_sim._core.state import State
from sched_sim.jit.kernels import inlined
from sched_sim.jit.tables import prefetch


class Wave(IntEnum):
    FRESH = 0
    FIRST = 1
    REST = 2


@inlined
def mix(key: int, value: int) -> int:
    """Derive a new key, with the output function of SplitMix64."""
    bits = np.uint64(key) + np.uint64(value + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))


@inlined
def uniform(key: int, index: int) -> float:
    """Return the key's `index`-th number, strictly between 0 and 1."""
    return ((mix(key, index) >> 11) + 0.5) / 2.0**52


@inlined
def normal(key: int) -> float:
    return math.sqrt(-2 * math.log(uniform(key, 0))) * math.cos(2 * math.pi * uniform(key, 1))


@inlined
def _find_levels(s: State, stage: StageRow, executors: int) -> None:
    table, levels = stage.table, s.tables[stage.table]
    level, upper_chance = 0, 0.0
    while level + 1 < levels and s.tables[table + level + 2] <= executors:
        level += 1
    low = s.tables[table + level + 1]
    if level + 1 < levels and executors > low:
        upper_chance = (executors - low) / (s.tables[table + level + 2] - low)
        if s.rules.farther_level:
            upper_chance = 1 - upper_chance
    stage.levels_for, stage.lower_level, stage.upper_chance = executors, level, upper_chance


@inlined
def _sample_row(s: State, stage: StageRow, key: int, wave: int) -> int:
    table, levels = stage.table, s.tables[stage.table]
    level = stage.lower_level + (uniform(key, 1) < stage.upper_chance)
    bounds = table + 1 + levels + wave * levels + level
    first, end = s.tables[bounds], s.tables[bounds + 1]
    return table + first + int(uniform(key, 0) * (end - first))


@inlined
def _profile_sample(s: State, stage: StageRow, task: int, wave: int) -> int:
    executors = s.jobs[stage.job].executors
    if stage.levels_for != executors:
        _find_levels(s, stage, executors)
    # The samples are too many for the processor's cache, so a later task's is ordered now.
    prefetch(s.tables, _sample_row(s, stage, mix(stage.key, task + 2), Wave.REST))
    return s.tables[_sample_row(s, stage, mix(stage.key, task), wave)]


@inlined
def on_class(s: State, stage: StageRow, kind: int, duration: float) -> float:
    """Scale a duration, drawn or estimated, to the executor class."""
    for index in range(stage.class_times):
        entry = stage.first_class_time + 2 * index
        if s.tables[entry] == s.classes[kind].name:
            nominal = s.stage_specs[stage.spec].nominal
            return s.tables[entry + 1] * (duration / nominal if nominal else 1.0)
    return duration / s.classes[kind].speed


@inlined
def task_duration(s: State, stage: StageRow, task: int, wave: int, kind: int) -> int:
    key = mix(stage.key, task)
    spec = s.stage_specs[stage.spec]
    if stage.kind == DurationKind.PROFILE:
        duration = float(_profile_sample(s, stage, task, wave))
    elif stage.kind == DurationKind.RECORDED:
        duration = float(s.tables[stage.table + task])
    elif stage.kind == DurationKind.EXPONENTIAL:
        duration = -spec.nominal * math.log(uniform(key, 0))
    elif stage.kind == DurationKind.LOG_NORMAL:
        duration = spec.nominal * math.exp(spec.sigma * (normal(key) - spec.sigma / 2))
    elif stage.kind == DurationKind.ESTIMATED:
        duration = stage.duration
    else:
        duration = spec.nominal
    rules = s.rules
    if rules.straggler_chance and uniform(key, 2) < rules.straggler_chance:
        duration *= rules.straggler_factor
    return int(on_class(s, stage, kind, duration * stage.scale) + 0.5)
