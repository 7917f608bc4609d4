"""Gantt charts: which job each executor works for, over time."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from experiments._compare.outcome import Run, jct_s
from experiments._compare.results import Results
from experiments._report.charts import INK, Chart, new_figure, plain, style
from experiments._text import number, printable, shortened
from sched_sim import Cluster
from workloads import InputError

# Paul Tol's muted and light palettes, ordered so that neighbours differ in lightness too.
JOB_COLOURS = (
    "#332288 #88CCEE #117733 #DDCC77 #882255 #44AA99 #CC6677 #999933 #AA4499 #FFAABB "
    "#0077BB #EE8866 #225555 #BBCC33 #663333 #BBBBBB #CC3311 #99DDFF #555555 #EE9900"
)
_COLUMNS, _MOST_ROWS = 1400, 500
_MOST_BOXES = 500
_JOBS_IN_DETAIL = 15
_MOST_TICKS, _MOST_BORDERS, _LONGEST_CLASS = 10, 65, 16

Window = tuple[float, float]


class Rows(NamedTuple):
    """The executors as a chart's rows. `borders` are the first rows of machines or classes."""

    names: list[str]
    ticks: dict[float, str]
    borders: list[int]


def gantt_charts(results: Results) -> Iterator[Chart]:
    """All charts share their time axes, and a job has the same colour in each."""
    runs = results.first_runs
    detail = busy_window(next(iter(runs.values())).jobs)
    stems: set[str] = set()
    for position, (name, run) in enumerate(runs.items()):
        if run.spans is None:
            continue
        figure = new_figure(11, (5.3 if detail else 3) + 0.6 * bool(results.setup.job_names))
        whole, *others = figure.subplots(2 if detail else 1, 1, squeeze=False)[:, 0]
        keys = draw_gantt(whole, results, name)
        if detail:
            draw_gantt(others[0], results, name, detail)
            others[0].set_title("The marked part", loc="left", fontsize="medium", y=1)
            whole.set_xlabel("")
            whole.axvspan(*detail, ymin=0.935, color="#F0E442")
            whole.axvspan(*detail, fill=False, edgecolor="black", clip_on=False, zorder=3)
        if keys:
            labels = [str(key.get_label()) for key in keys]
            figure.legend(
                keys, labels, loc="outside lower center", ncols=5, fontsize=8, frameon=False
            )
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[-40:].strip("-")
        while not stem or stem in stems:
            stem += f"-{position}"
        stems.add(stem)
        yield Chart(f"gantt-{stem}", "", "", figure)


def draw_gantt(
    axes: Axes, results: Results, name: str, window: Window | None = None
) -> list[Patch]:
    """Draw a scheduler's first sequence. Return a key for each job, if there are only few."""
    setup, run = results.setup, results.members(name)[0][0]
    if run.spans is None:
        raise InputError(f"{name}: its first sequence has too many tasks to keep their log")
    if not window:
        first_s = float(run.jobs["arrival_s"].min())
        last_s = max(each.jobs["end_s"].max() for each in (run, *results.first_runs.values()))
        window = first_s, max(float(last_s), first_s + 1e-3)
    rows = rows_of(setup.cluster, run, executors_shown(setup.cluster, run.spans))
    _draw(axes, run.spans, run.jobs, len(rows.names), window)
    if run.transfers is not None and len(run.transfers) <= _MOST_BOXES:
        moved = run.transfers
        axes.hlines(moved["executor"] - 0.42, moved["start_s"], moved["end_s"], "k", lw=1.5)
    for row in rows.borders:
        axes.axhline(row - 0.5, color=INK, linewidth=0.6)
    title = f"{plain(name, 70)}: mean JCT {number(jct_s(run.jobs).mean())} s"
    style(axes, "Time (s)", "Executor", title)
    axes.set_yticks(list(rows.ticks), [plain(text) for text in rows.ticks.values()])
    axes.grid(visible=False)
    titles = setup.labels.titles_of(run.jobs[: len(setup.job_names)])
    colours = _colours(np.arange(len(titles)))
    return [Patch(color=tuple(c), label=plain(t, 24)) for t, c in zip(titles, colours, strict=True)]


def rows_of(cluster: Cluster, run: Run, count: int) -> Rows:
    """Ticks name the machines or the classes, if there are several, and else the executors."""
    places = [""] * count
    for row, (position, machine) in enumerate(
        [] if run.places is None else run.places[:count].tolist()
    ):
        kind, parts = cluster.classes[position], []
        if len(cluster.classes) > 1:
            parts.append(shortened(printable(kind.name), _LONGEST_CLASS) or f"class {position}")
        if cluster.network and 1 < kind.slots_per_machine < kind.count:
            parts.append(f"machine {machine}")
        places[row] = ", ".join(parts)
    firsts = [row for row in range(count) if not row or places[row] != places[row - 1]]
    ticks: dict[float, str] = {row: str(row) for row in range(count)}
    if len(firsts) > 1:
        ticks = {(a + b - 1) / 2: places[a] for a, b in pairwise([*firsts, count])}
    apart, spaced = count / _MOST_TICKS, [min(ticks)]
    for middle in ticks:
        if middle - spaced[-1] >= apart:
            spaced.append(middle)
    return Rows(
        [f"{row} ({place})" if place else str(row) for row, place in enumerate(places)],
        {middle: ticks[middle] for middle in spaced},
        firsts[1:] if len(firsts) < min(count, _MOST_BORDERS) else [],
    )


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
