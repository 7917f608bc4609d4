"""Stages whose tasks take another time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

from workloads._model.durations import Constant, Duration, Profile, Recorded
from workloads._model.jobs import Stage


def stretched(stage: Stage, factor: float) -> Stage:
    """Every task takes `factor` times as long, and schedulers expect that."""

    def longer(seconds: Sequence[float]) -> list[float]:
        return [each * factor for each in seconds]

    duration: Duration
    if isinstance(stage.duration, Profile):
        duration = _with_samples(stage.duration, longer)
    elif isinstance(stage.duration, Recorded):
        duration = Recorded(longer(stage.duration.seconds))
    else:
        duration = replace(stage.duration, nominal_s=stage.duration.nominal_s * factor)
    return replace(
        stage,
        duration=duration,
        seconds_by_class={name: s * factor for name, s in stage.seconds_by_class.items()},
        earlier_runs_s=stage.earlier_runs_s and tuple(longer(stage.earlier_runs_s)),
    )


def evened(stage: Stage) -> Stage:
    """The same work, spread equally over the tasks."""
    if isinstance(stage.duration, Profile):
        return replace(stage, duration=_with_samples(stage.duration, lambda own: [fmean(own)]))
    return replace(stage, duration=Constant(stage.duration.nominal_s))


def _with_samples(profile: Profile, change: Callable[[Sequence[float]], list[float]]) -> Profile:
    waves = (profile.fresh, profile.first, profile.rest)
    return Profile(profile.levels, *(list(map(change, wave)) for wave in waves))
