"""Replayed against real runs, and a target's figure against the size of each limit."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import MaxNLocator

from experiments._report.charts import INK, Chart, log_scale, new_figure, plain, style

_BLUE, _RED = "#0072B2", "#D55E00"
_MOST_VECTOR_POINTS = 5000


def replay_chart(times_s: np.ndarray, tolerance: float, name: str) -> Chart:
    """`times_s` has a row of (real, replayed) for each run."""
    figure = new_figure(6.5, 5.2)
    axes, times_s = figure.subplots(), np.maximum(times_s, 0.001)
    ends = np.array([times_s.min() / 1.3, times_s.max() * 1.3])
    band = ends * (1 - tolerance), ends * (1 + tolerance)
    axes.fill_between(ends, *band, color="#dddddd", lw=0, label=f"within {tolerance:.0%}")
    axes.plot(ends, ends, color=INK, linewidth=0.6)
    is_many = len(times_s) > _MOST_VECTOR_POINTS
    real_s, replayed_s = times_s.T
    axes.scatter(real_s, replayed_s, 26, _BLUE, lw=0, label="a DAG run", rasterized=is_many)
    style(axes, "Real duration (s)", "Replayed duration (s)", plain(name, 60))
    axes.set(xlim=tuple(ends), ylim=tuple(ends))
    if ends[1] > 10 * ends[0]:
        log_scale(axes, "x")
        log_scale(axes, "y")
    axes.legend(loc="upper left", frameon=False, fontsize=9)
    return Chart("validation", "Validation", "", figure)


def limits_chart(
    curves: Mapping[str, tuple[Mapping[int, float], int, int]], target: str, limit_s: float
) -> Chart:
    """Each curve has the figure by size, the present size and the advised one."""
    figure = new_figure(max(1 + 3.4 * len(curves), 7), 3.8)
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (title, (curve, present, advised)) in zip(panels, curves.items(), strict=True):
        axes.plot(*zip(*sorted(curve.items()), strict=True), "o-", color=_BLUE, ms=4)
        axes.axhline(limit_s, color=INK, linestyle=":", linewidth=1.2, label="target")
        axes.plot(present, curve[present], "s", color=INK, fillstyle="none", ms=11, label="now")
        axes.plot(advised, curve[advised], "o", c=_RED, fillstyle="none", ms=15, label="advised")
        style(
            axes,
            plain(f"Size of {title}", 40),
            f"{plain(target, 40)} (s)" if axes is panels[0] else "",
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    panels[0].set_ylim(bottom=0)
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside right upper", frameon=False, fontsize=9, labelspacing=1)
    caption = "In each panel, the other limits are as advised."
    return Chart("size", "Size against duration", caption, figure)
