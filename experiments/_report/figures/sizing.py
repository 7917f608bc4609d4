"""Cost against completion time, for every cluster that a search has tried."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from experiments._report.charts import INK, Chart, log_scale, new_figure, plain, style
from experiments._sizing.answer import Answer, Trial
from experiments._sizing.sizing import Sizing

_FIXED, _AUTOSCALED, _ADVICE = "#0072B2", "#E69F00", "#D55E00"
_LABEL_DISTANCE = 0.06  # as a share of the axes


def sizing_chart(answer: Answer, sizing: Sizing) -> Chart:
    figure = new_figure(9.5, 1 + 3.6 * len(answer.targets))
    panels = figure.subplots(len(answer.targets), 1, squeeze=False)[:, 0]
    names: dict[Artist, list[str]] = {}
    for position, axes in enumerate(panels):
        names |= _draw(axes, answer, sizing, position)
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside right upper",
        frameon=False,
        fontsize=9,
        labelspacing=1,
    )
    title, heading = "Hollow marks miss a target.", "Size against completion time"
    if sizing.is_billed:
        title = f"Numbers are {answer.cores_per_executor:g}-core {sizing.noun}. {title}"
        heading = "Cost against completion time"
    panels[0].set_title(title, loc="left", fontsize=10)
    return Chart("size", heading, "", figure, names)


def _draw(axes: Axes, answer: Answer, sizing: Sizing, position: int) -> dict[Artist, list[str]]:
    def place(trial: Trial) -> tuple[float, float]:
        paid = trial.cost or trial.provisioned_core_hours
        return trial.values_s[position], paid if sizing.is_billed else trial.maximum

    target = answer.targets[position]
    names: dict[Artist, list[str]] = {}
    fixed = [trial for trial in answer.trials if trial.minimum is None]
    axes.plot(*np.reshape([*map(place, fixed)], (-1, 2)).T, color=_FIXED, linewidth=1.2)
    for kind, colour, marker in (("fixed", _FIXED, "o"), ("autoscaled", _AUTOSCALED, "^")):
        if own := [trial for trial in answer.trials if trial.kind == kind]:
            faces = [colour if trial.meets else "white" for trial in own]
            xs, ys = zip(*map(place, own), strict=True)
            label = kind if sizing.is_billed else "tried"
            dots = axes.scatter(xs, ys, 30, faces, marker=marker, edgecolors=colour, zorder=3)
            dots.set_label(f"_{label}")  # the legend's mark is filled, whatever the first dot is
            axes.plot([], [], marker, color=colour, label=label)
            names[dots] = [f"{sizing.noun}: {trial.size}" for trial in own]
    axes.axvline(target.limit_s, color=INK, linestyle=":", linewidth=1.2, label="target")
    if present := answer.present:
        axes.plot(*place(present), "s", color=INK, fillstyle="none", ms=12, label="present")
    if advice := answer.advice:
        label = f"{'cheapest' if sizing.is_billed else 'fewest'}: {advice.size}"
        axes.plot(*place(advice), "o", color=_ADVICE, fillstyle="none", ms=16, mew=2, label=label)
    paid = "Cost" if answer.trials[0].cost else "Core-hours held"
    paid = paid if sizing.is_billed else sizing.noun
    style(axes, f"{plain(target.name[0].upper() + target.name[1:], 70)} (s)", paid)
    places = np.array([place(trial) for trial in (*answer.trials, answer.present) if trial])
    times_s = np.append(places[:, 0], target.limit_s)
    if times_s.max() > 5 * times_s.min() > 0:
        log_scale(axes, "x")
    if places[:, 1].max() > 10 * places[:, 1].min() > 0:
        log_scale(axes, "y")
    else:
        axes.set_ylim(0, 1.12 * places[:, 1].max() or 1)
    first = [trial for trial in (answer.fixed,) if trial]
    _label_apart(axes, [(str(trial.maximum), place(trial)) for trial in (*first, *fixed)])
    return names


def _label_apart(axes: Axes, labels: list[tuple[str, tuple[float, float]]]) -> None:
    axes.autoscale_view()
    taken: list[np.ndarray] = []
    for text, place in labels:
        spot = (axes.transData + axes.transAxes.inverted()).transform(place)
        if all(np.abs(spot - other).max() > _LABEL_DISTANCE for other in taken):
            taken.append(spot)
            axes.annotate(text, place, (8, 7), textcoords="offset points", fontsize=9, c=_FIXED)
