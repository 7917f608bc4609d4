"""A Gantt chart of the run so far, as pixels."""

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sched_sim._core.jobs.packed import MICROSECONDS
from sched_sim._core.state import State, Status
from sched_sim.jit.tables import array_of

_COLUMNS = 560


def draw(state: State, executors: int) -> np.ndarray:
    now = max(state.meta.now, 1)
    jobs = _jobs_by_pixel(state, executors, now)
    colours = colormaps["tab10"](jobs % 10)
    colours[jobs < 0] = 1
    figure = Figure(figsize=(6.4, 4), dpi=100)
    figure.subplots_adjust(left=0.1, right=0.97, bottom=0.12, top=0.92)
    axes = figure.add_subplot(xlabel="Time (s)", ylabel="Executor")
    axes.set_title(f"Jobs in the system: {state.meta.active_jobs}. A colour is a job.")
    extent = 0, now / MICROSECONDS, -0.5, executors - 0.5
    axes.imshow(colours, aspect="auto", origin="lower", extent=extent, interpolation="nearest")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[:, :, :3]  # type: ignore[no-untyped-call]


def _jobs_by_pixel(state: State, executors: int, now: int) -> np.ndarray:
    """Return the job that each executor ran at each column's time, or -1."""
    ended = array_of(state.log)[: state.meta.log_size]
    busy = np.flatnonzero(array_of(state.executors)["status"] == Status.BUSY)
    running = array_of(state.executors)[busy]
    steps = np.zeros((executors, _COLUMNS + 1), np.int64)
    for rows, times, change in (
        (ended["executor"], ended["start"], ended["job"] + 1),
        (ended["executor"], ended["end"], -ended["job"] - 1),
        (busy, running["since"], array_of(state.jobs)["number"][running["job"]] + 1),
    ):
        np.add.at(steps, (rows, np.rint(times / now * _COLUMNS).astype(int)), change)
    return np.asarray(steps.cumsum(axis=1)[:, :-1] - 1)
