"""An assumed slowdown at more executors than a profile was measured with."""

from dataclasses import replace

from workloads._model.durations import Profile
from workloads._model.jobs import Stage
from workloads._model.workload import Workload
from workloads.io.errors import InputError

HIGHEST_LEVEL = 1024


def with_slowdown(workload: Workload, exponent: float) -> Workload:
    """Let tasks take `(executors / highest measured level) ** exponent` times as long.

    This extends every `Profile` with levels that double up to 1,024, and leaves the measured
    levels, and so the nominal work, as they are.
    """
    if not 0 <= exponent <= 1:
        raise InputError(f"the slowdown's exponent must be from 0 to 1, not {exponent}")
    if not exponent:
        return workload
    if not any(isinstance(s.duration, Profile) for job in workload.jobs for s in job.stages):
        raise InputError(
            f"{workload.name}: a slowdown extends profiles, and this workload has none; "
            "`sched-sim record` makes them"
        )
    jobs = [
        replace(job, stages=[_extended(stage, exponent) for stage in job.stages])
        for job in workload.jobs
    ]
    note = f"assumed, not measured: tasks slow down as executors ** {exponent:g}"
    return replace(workload, jobs=jobs, notes=(*workload.notes, note))


def _extended(stage: Stage, exponent: float) -> Stage:
    profile = stage.duration
    if not isinstance(profile, Profile):
        return stage
    top = profile.levels[-1]
    added = [2**power for power in range(HIGHEST_LEVEL.bit_length()) if 2**power > top]
    factors = [(level / top) ** exponent for level in added]
    waves = (
        [*wave, *([seconds * factor for seconds in wave[-1]] for factor in factors)]
        for wave in (profile.fresh, profile.first, profile.rest)
    )
    return replace(stage, duration=Profile([*profile.levels, *added], *waves))
