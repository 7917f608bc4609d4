"""Learning curves: of one training run, or of several methods with bands over their seeds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from os.path import commonprefix

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from agents import TrainingRun
from experiments._compare.entrants import Selection, selected
from experiments._report.charts import (
    INK,
    Chart,
    Look,
    legend,
    log_scale,
    looks_of,
    new_figure,
    plain,
    style,
)
from workloads import InputError
from workloads.io.errors import unknown_name

Methods = Mapping[str, Sequence[TrainingRun]]  # the seeds of each, by its label

_AXES = {"decisions": "Decisions in training (millions)", "minutes": "Training time (minutes)"}
_DIAGNOSTICS = {
    "actor_loss": "Actor loss",
    "entropy": "Entropy (nats)",
    "baseline_loss": "Baseline loss",
    "kl": "KL per update (nats)",
}
_START = "start"  # among a run's baselines, the policy that it was fine-tuned from
_OWN = "this policy"


def learning_chart(run: TrainingRun) -> Chart:
    figure = new_figure(10, 6.2)
    layout = [["score"] * len(_DIAGNOSTICS), list(_DIAGNOSTICS)]
    panels = figure.subplot_mosaic(layout, height_ratios=[2.3, 1])  # type: ignore[arg-type]
    looks = draw_learning(panels["score"], {_OWN: [run]})
    caption = "No checkpoint has been validated yet."
    if np.isfinite(run.best_score):
        minutes = {row["iteration"]: row["minutes"] for row in run.log}.get(run.best_iteration, 0)
        panels["score"].plot(minutes, run.best_score, "o", color=INK, fillstyle="none", ms=13)
        caption = "Scores on the validation sequences. The ring marks the checkpoint that is kept."
    phases = [list(rows) for _, rows in groupby(run.log, lambda row: row.get("phase"))]
    if len(phases) > 1:
        caption += " Imitation, which is shaded, has losses of another kind than what follows it."
    for key, label in _DIAGNOSTICS.items():
        axes = panels[key]
        for rows in phases:
            points = np.array([(row["iteration"], row.get(key, np.nan)) for row in rows], float)
            axes.plot(*points.T, ".-", linewidth=1, markersize=2, **looks[_OWN].extra())
            if rows[0].get("phase") == "imitation":
                axes.axvspan(0, rows[-1]["iteration"] + 0.5, color=INK, alpha=0.08, linewidth=0)
        style(axes, "Iteration", title=label)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter("{x:.3g}")  # a common factor would cover the title
    legend(figure, looks)
    return Chart("learning-curves", "Learning curves", caption, figure)


def band_charts(runs: Sequence[TrainingRun], shown: Selection | None = None) -> Iterator[Chart]:
    if unscored := [run for run in runs if not np.isfinite(run.best_score)]:
        raise InputError(f"{unscored[0].folder}: no checkpoint has been validated yet")
    for by in _AXES:
        figure = new_figure(7.5, 4.2)
        legend(figure, draw_learning(figure.subplots(), methods_of(runs), by, shown))
        yield Chart(f"learning-by-{by}", "", "", figure)


def methods_of(runs: Sequence[TrainingRun]) -> Methods:
    """Runs with one recipe are the seeds of a method, which is named after their folders."""
    by_recipe = defaultdict(list)
    for run in runs:
        by_recipe[run.recipe.model_dump_json()].append(run)
    methods: dict[str, list[TrainingRun]] = {}
    for seeds in by_recipe.values():
        shared = commonprefix([str(run.folder) for run in seeds])  # noqa: RUF071
        name = shared.rstrip("-_/ ").rpartition("/")[2] or "trained"
        if len(seeds) > 1:
            name += f" ({len(seeds)} seeds)"
        methods[str(seeds[0].folder) if name in methods else name] = seeds
    return methods


def draw_learning(
    axes: Axes, methods: Methods, by: str = "minutes", shown: Selection | None = None
) -> dict[str, Look]:
    """A line is the mean of a method's seeds, and its band their range. Rivals are level lines."""
    runs = [run for seeds in methods.values() for run in seeds]
    if by not in _AXES:
        raise InputError(f"by: {unknown_name('axis', by, _AXES)}")
    if len({run.score_label for run in runs}) > 1:
        raise InputError("the runs have different objectives, so they cannot share a figure")
    # Each seed has validation sequences of its own, and `fair` takes out their luck.
    is_relative = len(runs) > 1 and all(run.baselines["fair"] > 0 for run in runs)
    units = {run.folder: run.baselines["fair"] if is_relative else 1 for run in runs}
    levels = {
        name: float(np.mean([run.baselines[name] / units[run.folder] for run in runs]))
        for name in runs[0].baselines
        if name not in methods and all(name in run.baselines for run in runs)
    }
    labels = selected([*methods, *levels] if shown is None else shown, [*methods, *levels])
    # The policies in training get the look of `learned`, before the shipped one does.
    named = {new: "learned" if old in methods else old for old, new in labels.items()}
    named |= {new: "shipped" for old, new in labels.items() if old == "learned" and old in levels}
    looks = looks_of(labels.values(), named)
    for name, label in labels.items():
        if name in levels:
            axes.axhline(levels[name], **looks[label].line() | {"linewidth": 1.2})
        else:
            curves = [_curve(run, by) / [[1], [units[run.folder]]] for run in methods[name]]
            _draw_seeds(axes, curves, looks[label])
    ends = [_imitation_end(run, by) for name in labels for run in methods.get(name, ())]
    if any(ends):
        end = float(np.mean(list(filter(None, ends))))
        axes.axvspan(0, end, color=INK, alpha=0.08, linewidth=0)
        place = axes.get_xaxis_transform()
        axes.text(end, 0.98, " imitation ends", transform=place, va="top", fontsize="small")
    label = runs[0].score_label
    if is_relative:
        label = label.removesuffix(" / fair's").removesuffix(" (s)") + " / fair's"
    style(axes, _AXES[by], plain(label))
    axes.set_xlim(left=0)
    if axes.dataLim.ymax > 3 * axes.dataLim.ymin > 0:
        log_scale(axes, "y")
    return looks


def _progress(run: TrainingRun, by: str) -> np.ndarray:
    values = np.array([row[by] for row in run.log], float)
    return np.cumsum(values) / 1e6 if by == "decisions" else values


def _curve(run: TrainingRun, by: str) -> np.ndarray:
    """Return the places and the scores of the start, if it is known, and of each validation."""
    scores = [run.baselines.get(_START, np.nan), *(row["validation_score"] for row in run.log)]
    points = np.array([np.append(0, _progress(run, by)), scores])
    return np.asarray(points[:, np.isfinite(scores)])


def _imitation_end(run: TrainingRun, by: str) -> float:
    """0 if there was none, or if it is not over."""
    imitating = sum(row.get("phase") == "imitation" for row in run.log)
    return float(_progress(run, by)[imitating - 1]) if 0 < imitating < len(run.log) else 0.0


def _draw_seeds(axes: Axes, curves: Sequence[np.ndarray], look: Look) -> None:
    """Interpolate where all seeds have scores. Beyond its last one, a seed keeps that."""
    if not (curves := [curve for curve in curves if curve.size]):
        return
    first, last = max(xs[0] for xs, _ in curves), min(xs[-1] for xs, _ in curves)
    steps = np.unique(np.clip(np.concatenate([xs for xs, _ in curves]), first, max(first, last)))
    scores = np.array([np.interp(steps, xs, ys) for xs, ys in curves])
    marker = "." if len(curves) == 1 or len(steps) == 1 else ""
    axes.plot(steps, scores.mean(axis=0), marker=marker, zorder=3, **look.line())
    axes.fill_between(steps, scores.min(0), scores.max(0), alpha=0.2, lw=0, **look.extra())
