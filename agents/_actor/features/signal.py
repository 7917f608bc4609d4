"""Telling the compiled actor what a scheduler may know of the signal."""

from collections.abc import Generator

import numpy as np
import simpy

from agents._actor.features.scales import Context
from sched_sim.runs import Engine

_HOURS = np.arange(1, 25)
_GAIN = 2.0  # so that a usual day swings by about 1
_MOST = 3.0


def note_signal(engine: Engine, now: int, at: Context) -> None:
    if not (course := engine.signal):
        at.signal = at.signal_soon = at.signal_later = at.signal_until = at.may_idle = 0
        return
    ahead = _HOURS * course.day // len(_HOURS)
    day = course.forecast(now, ahead)
    levels = np.array([course.value(now), day[:3].mean(), day[3:9].mean()])
    relative = _GAIN * (levels - day.mean()) / (abs(day).mean() or 1)
    at.signal, at.signal_soon, at.signal_later = relative.clip(-_MOST, _MOST)
    at.signal_until = course.next_change(now)
    at.may_idle = course.will_fall(now, ahead)


def following_signal(engine: Engine, at: Context) -> Generator[simpy.Event, None, None]:
    while True:
        note_signal(engine, engine.now(), at)
        yield engine.sleep_until(at.signal_until)
