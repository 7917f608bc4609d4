"""Gantt charts: which job each executor works for, over time."""

import re
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from experiments._compare.outcome import jct_s
from experiments._compare.results import Results
from experiments._report.charts import INK, Chart, new_figure, plain, style
from experiments._text import number
from sched_sim import Cluster

# Paul Tol's muted and light palettes, ordered so that neighbours differ in lightness too.
JOB_COLOURS = (
    "#332288 #88CCEE #117733 #DDCC77 #882255 #44AA99 #CC6677 #999933 #AA4499 #FFAABB "
    "#0077BB #EE8866 #225555 #BBCC33 #663333 #BBBBBB #CC3311 #99DDFF #555555 #EE9900"
)
_COLUMNS, _MOST_ROWS = 1400, 500
_MOST_BOXES = 500
_JOBS_IN_DETAIL = 15

Window = tuple[float, float]


def gantt_charts(results: Results) -> Iterator[Chart]:
    """All charts share their time axes, and a job has the same colour in each."""
    setup = results.setup
    runs = results.first_runs
    jobs = np.sort(next(iter(runs.values())).jobs, order="arrival_s")
    first_s = float(jobs["arrival_s"][0])
    last_s = max(run.jobs["end_s"].max() for run in runs.values())
    windows = [(first_s, max(float(last_s), first_s + 1e-3))]
    windows += filter(None, [busy_window(jobs)])
    stems: set[str] = set()
    for position, (name, run) in enumerate(runs.items()):
        if run.spans is None:
            continue
        figure = new_figure(11, 0.7 + 2.3 * len(windows) + 0.6 * bool(setup.job_names))
        panels = figure.subplots(len(windows), 1, squeeze=False)[:, 0]
        executors = executors_shown(setup.cluster, run.spans)
        titles = [
            f"{plain(name, 70)}: mean JCT {number(jct_s(run.jobs).mean())} s",
            "The marked part",
        ]
        for axes, window, title in zip(panels, windows, titles, strict=False):
            _draw(axes, run.spans, run.jobs, executors, window)
            if run.transfers is not None and len(run.transfers) <= _MOST_BOXES:
                moved = run.transfers
                axes.hlines(moved["executor"] - 0.42, moved["start_s"], moved["end_s"], "k", lw=1.5)
            style(axes, "Time (s)" if axes is panels[-1] else "", "Executor", title)
            axes.grid(visible=False)
        if len(windows) > 1:
            panels[0].axvspan(*windows[1], ymin=0.935, color="#F0E442")
            panels[0].axvspan(*windows[1], fill=False, edgecolor="black", clip_on=False, zorder=3)
        if setup.job_names:
            patches = [Patch(color=tuple(c)) for c in _colours(np.arange(len(setup.job_names)))]
            labels = [plain(job, 24) for job in setup.job_names]
            figure.legend(
                patches, labels, loc="outside lower center", ncols=5, fontsize=8, frameon=False
            )
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[-40:].strip("-")
        while not stem or stem in stems:
            stem += f"-{position}"
        stems.add(stem)
        yield Chart(f"gantt-{stem}", "", "", figure)


def executors_shown(cluster: Cluster, spans: np.ndarray) -> int:
    """All of them, unless most never ran a task."""
    used, size = int(spans["executor"].max(initial=0)) + 1, cluster.executors or 1
    return used if size > 4 * used else max(size, used)


def busy_window(jobs: np.ndarray) -> Window | None:
    """Of many jobs, choose a few that bring work faster than three quarters of all such runs do."""
    if len(jobs) <= 3 * _JOBS_IN_DETAIL:
        return None
    jobs = np.sort(jobs, order="arrival_s")
    arrivals_s, work_s = jobs["arrival_s"], np.cumsum(jobs["work_s"])
    spans_s = arrivals_s[_JOBS_IN_DETAIL:] - arrivals_s[:-_JOBS_IN_DETAIL]
    rates = (work_s[_JOBS_IN_DETAIL:] - work_s[:-_JOBS_IN_DETAIL]) / np.maximum(spans_s, 1e-6)
    first = np.argsort(rates)[3 * len(rates) // 4]
    start_s = float(arrivals_s[first])
    return start_s, start_s + (
        float(spans_s[first]) or float(jobs["end_s"].max() - start_s) / 10 or 1
    )


def _colours(jobs: np.ndarray) -> np.ndarray:
    palette = to_rgba_array(JOB_COLOURS.split())
    return np.asarray(palette[jobs % len(palette)])


def _draw(axes: Axes, spans: np.ndarray, jobs: np.ndarray, executors: int, window: Window) -> None:
    spans = spans[(spans["end_s"] >= window[0]) & (spans["start_s"] <= window[1])]
    if len(spans) <= _MOST_BOXES:
        left, right, row = spans["start_s"], spans["end_s"], spans["executor"]
        corners = [(left, row - 0.5), (left, row + 0.5), (right, row + 0.5), (right, row - 0.5)]
        boxes = PolyCollection(
            list(np.transpose(corners, (2, 0, 1))),
            facecolors=_colours(spans["job"]),
            edgecolors="white",
            linewidths=0.4 if executors <= 100 else 0,
            antialiased=False,
        )
        axes.add_collection(boxes)
    else:
        owners = job_grid(spans, executors, window)
        pixels = np.where(owners[..., None] < 0, 255, 255 * _colours(owners)[..., :3])
        extent = (*window, -0.5, executors - 0.5)
        axes.imshow(
            pixels.astype(np.uint8),
            aspect="auto",
            extent=extent,
            origin="lower",
            interpolation="none",
        )
    ends_s = jobs["end_s"][(jobs["end_s"] >= window[0]) & (jobs["end_s"] <= window[1])]
    if len(ends_s) <= _COLUMNS / 4:
        axes.plot(ends_s, np.full(len(ends_s), 1.035 * executors - 0.5), "|", color=INK, ms=5)
    axes.set(xlim=window, ylim=(-0.5, 1.07 * executors - 0.5))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5], integer=True, min_n_ticks=1))


def job_grid(spans: np.ndarray, executors: int, window: Window) -> np.ndarray:
    """Return the job at the middle of each pixel, or -1. Spans go by executor, then by time."""
    times_s = np.linspace(*window, 2 * _COLUMNS + 1)[1::2]
    rows = np.linspace(0, executors - 1, min(executors, _MOST_ROWS)).round()
    bounds = np.searchsorted(spans["executor"], [rows, rows + 1]).T
    grid = np.full((len(rows), _COLUMNS), -1)
    for pixels, (first, last) in zip(grid, bounds, strict=True):
        if len(own := spans[first:last]):
            latest = own[np.maximum(np.searchsorted(own["start_s"], times_s, "right") - 1, 0)]
            is_busy = (latest["start_s"] <= times_s) & (times_s < latest["end_s"])
            pixels[is_busy] = latest["job"][is_busy]
    return grid
