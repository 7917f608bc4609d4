"""Learning curves over several seeds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite
from os.path import commonprefix

import numpy as np

from agents import TrainingRun
from experiments._report.charts import Chart, legend, log_scale, looks_of, new_figure, plain, style
from workloads import InputError

_AXES = {"decisions": "Decisions in training (millions)", "minutes": "Training time (minutes)"}


def band_charts(runs: Sequence[TrainingRun]) -> Iterator[Chart]:
    """Runs with one recipe are the seeds of a method, which is named after their folders."""
    if len({run.score_label for run in runs}) > 1:
        raise InputError(
            "the runs have different objectives, so their curves cannot share a figure"
        )
    by_recipe = defaultdict(list)
    for run in runs:
        by_recipe[run.recipe.model_dump_json()].append(run)
    methods: dict[str, list[TrainingRun]] = {}
    for seeds in by_recipe.values():
        shared = commonprefix([str(run.folder) for run in seeds])  # noqa: RUF071
        name = shared.rstrip("-_/ ").rpartition("/")[2] or "learned"
        if len(seeds) > 1:
            name += f" ({len(seeds)} seeds)"
        methods[str(seeds[0].folder) if name in methods else name] = seeds
    # Each seed has validation sequences of its own, and `fair` takes out their luck.
    is_relative = all(run.baselines["fair"] > 0 for run in runs)
    units = {run.folder: run.baselines["fair"] if is_relative else 1 for run in runs}
    label = runs[0].score_label.removesuffix(" / fair's")
    label = f"{label.removesuffix(' (s)')} / fair's" if is_relative else label
    looks = looks_of([*methods, "fair", "tuned"])
    for key, x_label in _AXES.items():
        figure = new_figure(7.5, 4.2)
        axes = figure.subplots()
        for name, seeds in methods.items():
            xs, ys = _on_common_steps([_curve(run, key, units[run.folder]) for run in seeds])
            axes.plot(xs, ys.mean(axis=0), marker="." if len(xs) == 1 else "", **looks[name].line())
            axes.fill_between(xs, ys.min(0), ys.max(0), color=looks[name].colour, alpha=0.2, lw=0)
        for name in ("fair", "tuned"):
            level = np.mean([run.baselines[name] / units[run.folder] for run in runs])
            axes.axhline(float(level), **looks[name].line())
        style(axes, x_label, plain(label))
        axes.set_xlim(left=0)
        if axes.dataLim.ymax > 3 * axes.dataLim.ymin > 0:
            log_scale(axes, "y")
        legend(figure, looks)
        caption = "Validation scores. A line is the mean of the seeds, and its band their range."
        yield Chart(f"learning-by-{key}", "Learning curves", caption, figure)


def _curve(run: TrainingRun, key: str, unit: float) -> np.ndarray:
    values = [row[key] for row in run.log]
    xs = np.cumsum(values) / 1e6 if key == "decisions" else values
    scores = (row["validation_score"] / unit for row in run.log)
    points = [(x, score) for x, score in zip(xs, scores, strict=True) if isfinite(score)]
    if not points:
        raise InputError(f"{run.folder}: no checkpoint has been validated yet")
    return np.array(points).T


def _on_common_steps(curves: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate where all seeds have scores. Beyond its last one, a seed keeps that."""
    first, last = max(xs[0] for xs, _ in curves), min(xs[-1] for xs, _ in curves)
    steps = np.unique(np.clip(np.concatenate([xs for xs, _ in curves]), first, max(first, last)))
    return steps, np.array([np.interp(steps, xs, ys) for xs, ys in curves])
