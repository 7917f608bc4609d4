"""Telling the compiled actor what a scheduler may know of the signal."""

import numpy as np

from agents._actor.features.scales import Context
from sched_sim.runs import ForkedEngine, Viewer

_HOURS = np.arange(1, 25)
_GAIN = 2.0  # so that a usual day swings by about 1
_MOST = 3.0


def note_signal(viewer: Viewer, at: Context) -> None:
    course, now = viewer.engine.signal, viewer.state.meta.now
    if not course:
        at.signal = at.signal_soon = at.signal_later = at.signal_until = at.may_idle = 0
        return
    ahead = _HOURS * course.day // len(_HOURS)
    day = course.forecast(now, ahead)
    levels = np.array([course.value(now), day[:3].mean(), day[3:9].mean()])
    relative = _GAIN * (levels - day.mean()) / (abs(day).mean() or 1)
    at.signal, at.signal_soon, at.signal_later = relative.clip(-_MOST, _MOST)
    if isinstance(viewer.engine, ForkedEngine):  # it may not know the later values
        at.signal_until = at.may_idle = 0
    else:
        at.signal_until, at.may_idle = course.next_change(now), course.will_fall(now, ahead)
