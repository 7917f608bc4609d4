"""The curves of a sweep."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from experiments._compare.results import Results
from experiments._compare.rows import Change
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
    key = next(iter(sweep[0].values))
    looks = looks_of(dict.fromkeys(name for point in sweep for name in point.results.methods))
    slices: dict[str, list[tuple[Any, Results]]] = {}
    for values, results in sweep:
        others = point_label({k: value for k, value in values.items() if k != key})
        slices.setdefault(others, []).append((values[key], results))
    for position, (others, points) in enumerate(slices.items(), 1):
        figure = new_figure(10, 4.2)
        if others:
            figure.suptitle(plain(others, 100), x=0.01, ha="left", fontsize=11)
        means, changes = figure.subplots(1, 2)
        _draw(means, changes, key, points, looks)
        legend(figure, looks, markers=True)
        caption = (
            "Bands and bars are 95% intervals, paired by sequence on the right. "
            "A ring marks a backlog that keeps growing."
        )
        name = f"sweep-{position}" if others else "sweep"
        yield Chart(name, "Curves", f"{others}. {caption}" if others else caption, figure)
    keys = sweep[0].values
    are_curves = len(keys) == 1 or all(each.startswith("parameters.") for each in keys)
    yield from trade_off_charts([point.results for point in sweep], joined=are_curves)


def _draw(
    means: Axes,
    changes: Axes,
    key: str,
    points: Sequence[tuple[Any, Results]],
    looks: dict[str, Look],
) -> None:
    is_numeric = all(type(value) in (int, float) for value, _ in points)
    points = sorted(points, key=lambda point: point[0]) if is_numeric else points
    places = [value for value, _ in points] if is_numeric else list(range(len(points)))
    unchanged = Change(0, None, 0, None, "")  # the baseline against itself
    for order, (name, look) in enumerate(looks.items()):
        shift = 0 if is_numeric else 0.4 * ((order + 0.5) / len(looks) - 0.5)  # side by side
        own = [
            (place + shift, results.rows[name])
            for place, (_, results) in zip(places, points, strict=True)
            if name in results.rows
        ]
        against = [(place, row.against_baseline or unchanged) for place, row in own]
        line = look.line() | ({} if is_numeric else {"linestyle": "none"})
        line |= {"marker": look.marker, "markersize": 5}
        _curve(means, [(x, r.mean_jct_s, r.mean_jct_interval_s) for x, r in own], line)
        _curve(changes, [(x, r.change, r.change_interval) for x, r in against], line)
        for place, row in own:
            if row.backlog_grows:
                means.plot(place, row.mean_jct_s, "o", c=look.colour, fillstyle="none", ms=13)
    label = plain(_AXIS_LABELS.get(key, key.rpartition(":")[2].removeprefix("parameters.")))
    style(means, label, "Mean JCT (s)")
    style(changes, label, f"Mean JCT against {plain(points[0][1].setup.baseline, 24)}")
    levels = [row.mean_jct_s for _, results in points for row in results.rows.values()]
    if max(levels) > 4 * min(levels) > 0:
        means.set_ylim(min(levels) / 1.3, max(levels) * 1.5)
        log_scale(means, "y")
    changes.yaxis.set_major_formatter(PercentFormatter(1))
    if changes.get_ylim()[1] > _LARGEST_CHANGE:
        changes.set_ylim(max(changes.dataLim.ymin, -1) - 0.05, _LARGEST_CHANGE)
    for axes in (means, changes):
        if is_numeric and places[-1] >= 10 * places[0] > 0:
            log_scale(axes, "x")
        if len(places) <= 8 or not is_numeric:
            axes.set_xticks(places, [plain(str(value), 16) for value, _ in points])
        if not is_numeric:
            axes.set_xlim(-0.5, len(places) - 0.5)


def _curve(axes: Axes, points: Sequence[tuple[float, float, Any]], line: dict[str, Any]) -> None:
    xs, ys = [x for x, _, _ in points], [y for _, y, _ in points]
    ends = np.array([interval or (y, y) for _, y, interval in points], float).reshape(-1, 2)
    if line["linestyle"] == "none" or len(xs) == 1:
        axes.errorbar(xs, ys, np.abs(ends.T - ys), elinewidth=1, capsize=2, **line)
    else:
        axes.plot(xs, ys, **line)
        axes.fill_between(xs, ends[:, 0], ends[:, 1], color=line["color"], alpha=0.14, linewidth=0)
