"""The curves of a sweep."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from experiments._compare.rows import Interval, Row
from experiments._report.charts import (
    Chart,
    Look,
    legend,
    log_scale,
    looks_of,
    new_figure,
    plain,
    style,
)
from experiments._report.figures.trade_offs import trade_off_charts
from experiments._sweep.results import PointResults, point_label

_AXIS_LABELS = {
    "arrivals.load": "Nominal load (share of the cluster)",
    "arrivals.interarrival_s": "Mean interarrival time (s)",
    "arrivals.jobs": "Jobs per sequence",
    "cluster.executors": "Executors",
    "cluster.move_delay_s": "Move delay (s)",
}
_LARGEST_CHANGE = 1.0  # the panel of changes is for close rivals


def sweep_charts(sweep: Sequence[PointResults]) -> Iterator[Chart]:
    """The first setting runs along the x axis, and each value of the others gets a chart."""
    key, looks = next(iter(sweep[0].values)), looks_in_sweep(sweep)
    slices: dict[str, list[PointResults]] = {}
    for point in sweep:
        others = point_label({k: value for k, value in point.values.items() if k != key})
        slices.setdefault(others, []).append(point)
    for position, (others, points) in enumerate(slices.items(), 1):
        figure = new_figure(10, 4.2)
        if others:
            figure.suptitle(plain(others, 100), x=0.01, ha="left", fontsize=11)
        means, changes = figure.subplots(1, 2)
        draw_sweep(means, points, looks)
        draw_sweep(changes, points, looks, relative=True)
        legend(figure, looks, markers=True)
        caption = (
            "Bands and bars are 95% intervals, paired by sequence against the baseline. "
            "A ring marks a backlog that keeps growing."
        )
        name = f"sweep-{position}" if others else "sweep"
        yield Chart(name, "Curves", f"{others}. {caption}" if others else caption, figure)
    keys = sweep[0].values
    are_curves = len(keys) == 1 or all(each.startswith("parameters.") for each in keys)
    yield from trade_off_charts([point.results for point in sweep], joined=are_curves)


def looks_in_sweep(sweep: Sequence[PointResults]) -> dict[str, Look]:
    labels = dict.fromkeys(name for point in sweep for name in point.results.methods)
    return looks_of(labels, sweep[0].results.setup.named)


def draw_sweep(
    axes: Axes, sweep: Sequence[PointResults], looks: dict[str, Look], relative: bool = False
) -> None:
    """Draw the mean JCT along the first setting, or its change against the baseline."""
    key = next(iter(sweep[0].values))
    points = [(values[key], results) for values, results in sweep]
    is_numeric = all(
        isinstance(v, int | float | np.number) and type(v) is not bool for v, _ in points
    )
    points = sorted(points, key=lambda point: point[0]) if is_numeric else points
    places = [value for value, _ in points] if is_numeric else list(range(len(points)))
    for order, (name, look) in enumerate(looks.items()):
        shift = 0 if is_numeric else 0.4 * ((order + 0.5) / len(looks) - 0.5)  # side by side
        own = {
            place + shift: results.rows[name]
            for place, (_, results) in zip(places, points, strict=True)
            if name in results.rows
        }
        estimates = [(x, *_estimate(row, relative)) for x, row in own.items()]
        _curve(axes, estimates, look, is_joined=is_numeric and len(own) > 1)
        for x, y, _ in estimates:
            if own[x].backlog_grows and not relative:
                axes.plot(x, y, "o", fillstyle="none", ms=13, **look.extra())
    label = plain(_AXIS_LABELS.get(key, key.rpartition(":")[2].removeprefix("parameters.")))
    if relative:
        style(axes, label, f"Mean JCT against {plain(points[0][1].setup.baseline, 24)}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if axes.get_ylim()[1] > _LARGEST_CHANGE:
            axes.set_ylim(max(axes.dataLim.ymin, -1) - 0.05, _LARGEST_CHANGE)
    else:
        style(axes, label, "Mean JCT (s)")
        levels = [row.mean_jct_s for _, results in points for row in results.rows.values()]
        if max(levels) > 4 * min(levels) > 0:
            axes.set_ylim(min(levels) / 1.3, max(levels) * 1.5)
            log_scale(axes, "y")
    if is_numeric and places[-1] >= 10 * places[0] > 0:
        log_scale(axes, "x")
    if len(places) <= 8 or not is_numeric:
        texts = [f"{value:.10g}" if is_numeric else plain(str(value), 16) for value, _ in points]
        axes.set_xticks(places, texts)
    if not is_numeric:
        axes.set_xlim(-0.5, len(places) - 0.5)


def _estimate(row: Row, relative: bool) -> tuple[float, Interval]:
    if not relative:
        return row.mean_jct_s, row.mean_jct_interval_s
    against = row.against_baseline
    return (against.change, against.change_interval) if against else (0, None)


def _curve(
    axes: Axes, points: Sequence[tuple[float, float, Interval]], look: Look, is_joined: bool
) -> None:
    xs, ys = [x for x, _, _ in points], [y for _, y, _ in points]
    low, high = np.array([ends or (y, y) for _, y, ends in points], float).reshape(-1, 2).T
    line: dict[str, Any] = look.line() | {"marker": look.marker, "markersize": 5}
    if is_joined:
        axes.plot(xs, ys, **line)
        axes.fill_between(xs, low, high, alpha=0.14, linewidth=0, **look.extra())
    else:
        line["linestyle"] = "none"
        axes.plot(xs, ys, **line)
        axes.vlines(xs, low, high, linewidth=1, **look.extra())
