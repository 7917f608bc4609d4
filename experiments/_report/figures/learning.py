"""The learning curves of a training run."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from agents import TrainingRun
from experiments._report.charts import (
    INK,
    Chart,
    legend,
    log_scale,
    looks_of,
    new_figure,
    plain,
    style,
)

_DIAGNOSTICS = {
    "actor_loss": "Actor loss",
    "entropy": "Entropy (nats)",
    "baseline_loss": "Baseline loss",
    "kl": "KL per update (nats)",
}


def learning_chart(run: TrainingRun) -> Chart:
    def series(x_key: str, key: str) -> np.ndarray:
        pairs = np.array([(row[x_key], row.get(key, np.nan)) for row in run.log], float)
        pairs = pairs.reshape(-1, 2)
        return np.asarray(pairs[np.isfinite(pairs[:, 1])].T)

    figure = new_figure(10, 6.2)
    layout = [["score"] * len(_DIAGNOSTICS), list(_DIAGNOSTICS)]
    panels = figure.subplot_mosaic(layout, height_ratios=[2.3, 1])  # type: ignore[arg-type]
    looks = looks_of(["learned", *run.baselines])
    axes, own = panels["score"], looks["learned"]
    minutes, scores = series("minutes", "validation_score")
    axes.plot(minutes, scores, marker=own.marker, **own.line())
    for name, score in run.baselines.items():
        axes.axhline(score, **looks[name].line())
    is_best = series("iteration", "validation_score")[0] == run.best_iteration
    axes.plot(minutes[is_best], scores[is_best], "o", color=INK, fillstyle="none", markersize=13)
    title = "Validation score; the ring marks the checkpoint that is kept"
    title = title if len(scores) else "No checkpoint has been validated yet"
    style(axes, "Training time (minutes)", plain(run.score_label), title)
    axes.set_xlim(left=0)
    levels = [*scores, *run.baselines.values()]
    if levels and max(levels) > 3 * min(levels) > 0:
        log_scale(axes, "y")
    for key, label in _DIAGNOSTICS.items():
        iterations, values = series("iteration", key)
        panels[key].plot(iterations, values, ".-", color=own.colour, linewidth=1, markersize=2)
        style(panels[key], "Iteration", title=label)
        panels[key].xaxis.set_major_locator(MaxNLocator(4, integer=True))
        panels[key].yaxis.set_major_formatter("{x:.3g}")  # a common factor would cover the title
    legend(figure, looks)
    return Chart("learning-curves", "Learning curves", title, figure)
