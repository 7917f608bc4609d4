"""The power that a run draws, and how much of the signal that adds up to."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sched_sim._cluster.signal import SignalCourse
from sched_sim._core.engine import Engine
from sched_sim._core.state import NEVER, Status
from sched_sim.jit.tables import array_of


class Power(NamedTuple):
    """The cluster's power, as the times and sizes of its changes, in any order."""

    course: SignalCourse
    times: np.ndarray
    changes_kw: np.ndarray

    def signal_until(self, ticks: np.ndarray) -> np.ndarray:
        """The signal's total up to each of some rising times."""
        integral, first_tick = self.course.per_kilowatt_until, np.searchsorted(ticks, self.times)

        def so_far(amounts: np.ndarray) -> np.ndarray:
            return np.bincount(first_tick, amounts, len(ticks) + 1)[:-1].cumsum()

        # A change counts from its own time on, so the signal before that is taken off again.
        missed = so_far(self.changes_kw * integral(self.times))
        return np.asarray(so_far(self.changes_kw) * integral(ticks) - missed)


def power_of(
    engine: Engine, sizes: Mapping[int, int], is_over: bool, first_task: int = 0
) -> Power | None:
    """Idle executors count from the first arrival to the last end."""
    if not (engine.signal and (signal := engine.cluster.signal)):
        return None
    state, extra_kw = engine.state, signal.busy_kw - signal.idle_kw
    log = array_of(state.log)[first_task : state.meta.log_size]
    executors = array_of(state.executors)
    starts = np.concatenate([log["start"], executors["since"][executors["status"] == Status.BUSY]])
    last = array_of(state.outcomes)["end"].max() if is_over else NEVER // 2
    resized = np.clip([*sizes, last], state.meta.first_arrival, last)
    idle_kw = signal.idle_kw * np.diff([0, *sizes.values(), 0])
    busy_kw = np.repeat([extra_kw, -extra_kw], [len(starts), len(log)])
    times = np.concatenate([starts, log["end"], resized])
    return Power(engine.signal, times, np.concatenate([busy_kw, idle_kw]))
