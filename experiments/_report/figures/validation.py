"""Predicted against recorded: the jobs' completion times, and the applications' totals."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from experiments._report.charts import INK, Chart, log_scale, new_figure, plain, style
from experiments._validation.results import TOLERANCE, Validation, relative_error
from workloads.io.errors import counted

_SHORTEST_S = 1e-3  # stands for zero on a logarithmic scale
_MOST_VECTOR_POINTS = 5000
_CAUSES = {
    None: ("#0072B2", "o"),
    "time before stages": ("#E69F00", "^"),
    "time after the last task": ("#CC79A7", "v"),
    "locality wait": ("#000000", "D"),
    "failed attempts": ("#D55E00", "X"),
    "use of slots": ("#009E73", "s"),
}
_TOTALS = [
    (f"{label},\n{run}", run, figure)
    for label, figure in (("Wall time", "wall_s"), ("Core-hours held", "core_hours"))
    for run in ("predicted", "replayed", "autoscaled")
]


def validation_chart(validation: Validation) -> Chart:
    figure = new_figure(10.5, 5.2)
    left, right = figure.subplots(1, 2, width_ratios=(5, 4))
    names = _draw_jobs(left, validation) | _draw_totals(right, validation)
    title = plain(validation.name, 90)
    figure.suptitle(title, x=0.01, ha="left", fontsize=11)
    return Chart("validation", "Validation", title, figure, names)


def _draw_jobs(axes: Axes, validation: Validation) -> dict[Artist, list[str]]:
    jobs, names = validation.jobs, {}
    times = np.maximum([(job.recorded_s, job.predicted_s) for job in jobs], _SHORTEST_S)
    ends = np.array([times.min() / 2, times.max() * 2])
    axes.fill_between(ends, ends * (1 - TOLERANCE), ends * (1 + TOLERANCE), color="#dddddd", lw=0)
    axes.plot(ends, ends, color=INK, linewidth=0.6)
    for cause, (colour, marker) in _CAUSES.items():
        points = times[[job.cause == cause for job in jobs]]
        label = f"off by more, from {cause}" if cause else f"within {TOLERANCE:.0%}"
        if len(points):
            dots: Artist = axes.scatter(
                points[:, 0],
                points[:, 1],
                s=26,
                color=colour,
                marker=marker,
                alpha=0.8,
                linewidths=0,
                label=f"{label}: {len(points):,}",
                zorder=3,
                rasterized=len(points) > _MOST_VECTOR_POINTS,
            )
            names[dots] = [job.name for job in jobs if job.cause == cause]
    title = f"{counted(len(jobs), 'job')}, median error {validation.summary()['median_error']:.1%}"
    style(axes, "Recorded completion time (s)", "Predicted completion time (s)", title)
    axes.set(xlim=tuple(ends), ylim=tuple(ends))
    log_scale(axes, "x")
    log_scale(axes, "y")
    axes.legend(loc="upper left", frameon=False, fontsize=9)
    return names


def _draw_totals(axes: Axes, validation: Validation) -> dict[Artist, list[str]]:
    labels: list[str] = []
    names: dict[Artist, list[str]] = {}
    widest = TOLERANCE
    for label, replay, figure in _TOTALS:
        found = [
            (each.name, relative_error(getattr(totals, figure), getattr(each.recorded, figure)))
            for each in validation.applications
            if (totals := getattr(each, replay))
        ]
        if errors := [error for _, error in found if error is not None]:
            spread = np.linspace(-0.25, 0.25, len(errors) + 2)[1:-1]
            dots = axes.scatter(errors, len(labels) + spread, 26, INK, alpha=0.7, lw=0, zorder=3)
            names[dots] = [name for name, error in found if error is not None]
            labels.append(label)
            widest = max(widest, *map(abs, errors))
    axes.axvspan(-TOLERANCE, TOLERANCE, color="#dddddd", alpha=0.6, lw=0)
    axes.axvline(0, color=INK, linewidth=0.6)
    title = counted(len(validation.applications), "application")
    style(axes, "Error of the prediction", title=title)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(-1.2 * min(widest, 1), 1.2 * widest), ylim=(len(labels) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return names
