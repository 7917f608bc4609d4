"""The figures of a comparison."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from experiments._compare.outcome import Run, jct_s
from experiments._compare.results import Results
from experiments._report.charts import (
    INK,
    LEGEND,
    Chart,
    Look,
    legend,
    log_scale,
    looks_of,
    new_figure,
    plain,
    style,
)
from experiments._report.figures.gantt import gantt_charts
from experiments._report.figures.trade_offs import trade_off_charts
from experiments._text import number, signed

Looks = dict[str, Look]
_SHORTEST_S = 1e-3  # stands for zero on a logarithmic axis
_SIZE_GROUPS = 8
_MARK_DISTANCE = 0.25  # along a line, as a share of the axes' diagonal
_TIME_STEPS = 120


def comparison_charts(results: Results) -> Iterator[Chart]:
    looks = looks_in(results)
    if len(looks) > 1:
        yield _means(results, looks)
    yield from trade_off_charts([results])
    yield _distribution(results)
    yield _by_size(results)
    yield _over_time(results, looks)
    if results.setup.cluster.autoscaler or results.setup.cluster.capacity:
        yield from _cluster_size(results, looks)
    yield from gantt_charts(results)


def looks_in(results: Results) -> Looks:
    return looks_of(results.methods, results.setup.named)


def _means(results: Results, looks: Looks) -> Chart:
    rows = results.rows
    names = sorted(looks, key=lambda name: -rows[name].mean_jct_s)
    means = [rows[name].mean_jct_s for name in names]
    # One hopeless scheduler would squeeze all the others against the axis.
    longest = min(max(means), 4 * float(np.median(means))) or 1
    figure = new_figure(9, 1.1 + 0.36 * len(names))
    axes = figure.subplots()
    reach = longest
    for position, (name, mean) in enumerate(zip(names, means, strict=True)):
        is_cut, end = mean > longest, min(mean, longest)
        hatch = "//" if is_cut else ""
        axes.barh(position, end, 0.66, color=looks[name].colour, alpha=0.7, hatch=hatch, ec="w")
        if (interval := rows[name].mean_jct_interval_s) and not is_cut:
            end = min(interval[1], 1.3 * longest)
            axes.plot([max(interval[0], 0), end], [position] * 2, color=INK, linewidth=1.2)
        against = rows[name].against_baseline
        remark = f" ({signed(against.change)})" if against else " (baseline)"
        if is_cut:
            remark += ", off the scale"
        if rows[name].backlog_grows:
            remark += ", backlog grows"
        text = f"{number(mean)} s{remark}"
        axes.annotate(
            text, (end, position), (5, 0), textcoords="offset points", va="center", size=9
        )
        reach = max(reach, end)
    if alone_s := results.alone_mean_jct_s:
        axes.axvline(alone_s, color=INK, linestyle=":", linewidth=1.2, label="every job alone")
        figure.legend(loc="outside lower right", **LEGEND)
    style(axes, "Mean job completion time (s)")
    axes.set_yticks(range(len(names)), [plain(name) for name in names])
    axes.set_xlim(0, 1.3 * reach)
    axes.grid(visible=False, axis="y")
    caption = (
        "Lines are 95% intervals of each mean. Schedulers share their sequences, so the table's "
        "paired intervals can tell apart two whose lines overlap."
    )
    return Chart("mean-jct", "Mean JCT", caption, figure)


def draw_cdf(axes: Axes, results: Results) -> None:
    for times_s, ranks, line in _sorted_jcts(results):
        axes.step(times_s, np.append(0, ranks / ranks[-1]), where="post", **line)
    style(axes, "Job completion time (s)", "Jobs done by then")
    log_scale(axes, "x")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_tail(axes: Axes, results: Results) -> None:
    for times_s, ranks, line in _sorted_jcts(results):
        axes.step(times_s, np.append(1, 1 - (ranks - 1) / ranks[-1]), where="pre", **line)
    style(axes, "Job completion time (s)", "Jobs this slow or slower")
    log_scale(axes, "x")
    log_scale(axes, "y")
    axes.set_ylim(top=1.2)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")


def _sorted_jcts(results: Results) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, Any]]]:
    """Yield enough of each scheduler's JCTs, the first one twice, with their ranks and its line."""
    looks = looks_in(results)
    for position, (name, look) in enumerate(looks.items()):
        times_s = np.sort(np.maximum(jct_s(results.pooled_jobs(name)), _SHORTEST_S))
        count = len(times_s)
        # Evenly spaced ranks draw the body, and geometric ones from the top draw the tail.
        spread = np.append(np.linspace(1, count, 1000), count + 1 - np.geomspace(1, count, 200))
        ranks = np.unique(np.rint(spread).astype(int))
        # Each line has its marks in other places, so that they show where lines coincide.
        marks = (_MARK_DISTANCE * (position + 0.5) / len(looks), _MARK_DISTANCE)
        line = look.line() | {"marker": look.marker, "markersize": 5, "markevery": marks}
        yield np.append(times_s[0], times_s[ranks - 1]), ranks, line


def draw_by_size(axes: Axes, results: Results, slowdown: bool = False) -> None:
    for name, look in looks_in(results).items():
        jobs = results.pooled_jobs(name)
        work_s = np.maximum(jobs["work_s"], _SHORTEST_S)
        taken = np.maximum(jct_s(jobs), _SHORTEST_S) / (jobs["ideal_s"] if slowdown else 1)
        edges = np.quantile(work_s, np.linspace(0, 1, _SIZE_GROUPS + 1)[1:-1])
        group = np.unique(np.searchsorted(edges, work_s), return_inverse=True)[1]
        size, mean = (np.bincount(group, values) / np.bincount(group) for values in (work_s, taken))
        axes.plot(size, mean, marker=look.marker, markersize=5, **look.line())
    style(
        axes, "The job's work (executor-seconds)", "Mean slowdown" if slowdown else "Mean JCT (s)"
    )
    log_scale(axes, "x")
    log_scale(axes, "y")


def single_panels(results: Results) -> Iterator[Chart]:
    """The halves of the distribution's chart, since a paper seldom has room for both."""
    for name, draw in (("jct-cdf", draw_cdf), ("jct-tail", draw_tail)):
        figure = new_figure(5, 3.8)
        draw(figure.subplots(), results)
        legend(figure, looks_in(results), markers=True)
        yield Chart(name, "", "", figure)


def _distribution(results: Results) -> Chart:
    figure = new_figure(10, 3.8)
    body, tail = figure.subplots(1, 2)
    draw_cdf(body, results)
    draw_tail(tail, results)
    legend(figure, looks_in(results), markers=True)
    caption = "The jobs of all sequences, and the slowest of them. Further left is better."
    return Chart("jct-distribution", "JCT distribution", caption, figure)


def _by_size(results: Results) -> Chart:
    figure = new_figure(10, 3.8)
    times, slowdowns = figure.subplots(1, 2)
    draw_by_size(times, results)
    draw_by_size(slowdowns, results, slowdown=True)
    legend(figure, looks_in(results), markers=True)
    caption = (
        f"Jobs in up to {_SIZE_GROUPS} equally large groups, by their nominal work. "
        "A job's slowdown is its JCT over its ideal time."
    )
    return Chart("jct-by-size", "JCT by job size", caption, figure)


def mean_count(starts_s: np.ndarray, ends_s: np.ndarray, edges_s: np.ndarray) -> np.ndarray:
    """Return how many of the intervals are open, on average, between each edge and the next."""

    def time_since(moments_s: np.ndarray) -> np.ndarray:
        ordered = np.sort(moments_s)
        passed = np.searchsorted(ordered, edges_s)
        return np.asarray(passed * edges_s - np.append(0, np.cumsum(ordered))[passed])

    return np.asarray(np.diff(time_since(starts_s) - time_since(ends_s)) / np.diff(edges_s))


def mean_size(capacity: np.ndarray, edges_s: np.ndarray) -> np.ndarray:
    """Return the cluster's mean size between each edge and the next."""
    times_s = np.append(capacity["at_s"], max(capacity["at_s"][-1], edges_s[-1]) + 1)
    held_s = np.append(0, np.cumsum(np.diff(times_s) * capacity["executors"]))
    return np.asarray(np.diff(np.interp(edges_s, times_s, held_s)) / np.diff(edges_s))


def _period_s(runs: Mapping[str, Run]) -> tuple[float, float]:
    first_s = min(run.jobs["arrival_s"].min() for run in runs.values())
    return first_s, max(first_s + _SHORTEST_S, *(run.jobs["end_s"].max() for run in runs.values()))


def _over_time(results: Results, looks: Looks) -> Chart:
    setup = results.setup
    runs = results.first_runs
    first_s, last_s = _period_s(runs)
    edges = np.linspace(first_s, last_s, _TIME_STEPS + 1)
    middles = (edges[1:] + edges[:-1]) / 2
    figure = new_figure(10, 5.2)
    backlog, busy = figure.subplots(2, 1, sharex=True)
    for name, run in runs.items():
        line = looks[name].line() | {"linewidth": 1.3}
        backlog.plot(middles, mean_count(run.jobs["arrival_s"], run.jobs["end_s"], edges), **line)
        if run.spans is not None:
            coarse = edges[::3]
            working = mean_count(run.spans["start_s"], run.spans["end_s"], coarse)
            size = setup.cluster.executors or 1
            held = size if run.capacity is None else mean_size(run.capacity, coarse)
            busy.plot((coarse[1:] + coarse[:-1]) / 2, working / np.maximum(held, 1e-3), **line)
    style(backlog, "", "Jobs in the system")
    style(busy, "Time (s)", "Busy executors")
    backlog.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    busy.yaxis.set_major_formatter(PercentFormatter(1))
    backlog.set(ylim=(0, 1.08 * backlog.dataLim.ymax or 1), xlim=(first_s, last_s))
    busy.set_ylim(0, max(1.03, busy.get_ylim()[1]))
    legend(figure, looks)
    caption = f"Sequence {setup.sequences[0]}, averaged over short steps."
    if not busy.lines:
        caption += " It has too many tasks to keep their log, which utilisation needs."
    return Chart("over-time", "Jobs in the system and utilisation", caption, figure)


def _cluster_size(results: Results, looks: Looks) -> Iterator[Chart]:
    runs = results.first_runs
    logs = {
        name: (run.capacity, run.spans)
        for name, run in runs.items()
        if run.capacity is not None and run.spans is not None
    }
    if not logs:
        return
    period_s = _period_s(runs)
    edges = np.linspace(*period_s, 5 * _TIME_STEPS + 1)
    figure = new_figure(10, max(0.9 + 1.3 * len(logs), 3.2))
    panels = figure.subplots(len(logs), 1, sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (name, (capacity, spans)) in zip(panels, logs.items(), strict=True):
        colour, end_s = looks[name].colour, runs[name].jobs["end_s"].max()
        working = mean_count(spans["start_s"], spans["end_s"], edges)
        axes.stairs(working, edges, fill=True, color=colour, alpha=0.3, linewidth=0)
        steps = capacity[capacity["at_s"] <= end_s]
        axes.stairs(steps["executors"], np.append(steps["at_s"], end_s), color=colour, lw=1.6)
        hours = [number(runs[name].total(f"{k}_core_hours"), 3) for k in ("provisioned", "busy")]
        title = f"{plain(name)}: {hours[0]} core-hours held, {hours[1]} busy"
        style(axes, "Time (s)" if axes is panels[-1] else "", "Task slots", title)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panels[0].set(xlim=period_s, ylim=(0, None))
    caption = (
        f"Sequence {results.setup.sequences[0]}. The line is the cluster's size, which is paid "
        "for, and the shaded part runs tasks."
    )
    yield Chart("cluster-size", "Cluster size", caption, figure)
