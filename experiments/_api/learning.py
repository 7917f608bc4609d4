"""Learning curves, as programs use them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes

from agents import TrainingRun
from experiments._api.axes import axes_or_new
from experiments._compare.entrants import Selection
from experiments._report.charts import LEGEND
from experiments._report.figures.learning import draw_learning, methods_of
from workloads import InputError

Runs = TrainingRun | str | Path | Sequence[TrainingRun | str | Path]


def plot_learning(
    runs: Runs | Mapping[str, Runs],
    ax: Axes | None = None,
    *,
    by: str = "minutes",
    schedulers: Selection | None = None,
) -> Axes:
    """Draw the validation scores of training runs or their folders, `by` minutes or decisions.

    Runs under one label, or else with one recipe, give their mean and a band. Several runs are
    shown against `fair`. `schedulers` chooses among the lines, as `Comparison.select` does.
    """
    if isinstance(runs, Mapping):
        methods = {label: _loaded(seeds) for label, seeds in runs.items()}
    else:
        methods = dict(methods_of(_loaded(runs)))
    if not (methods and all(methods.values())):
        raise InputError("runs: give at least one training run")
    axes = axes_or_new(ax)
    draw_learning(axes, methods, by, schedulers)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), **LEGEND)  # level lines fill the axes
    return axes


def _loaded(runs: Runs) -> Sequence[TrainingRun]:
    listed = [runs] if isinstance(runs, TrainingRun | str | Path) else runs
    return [run if isinstance(run, TrainingRun) else TrainingRun.load(run) for run in listed]
