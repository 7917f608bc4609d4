"""The figures that explain what a scheduler does."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from agents.policies import Decision
from experiments._explain.explanation import Explanation
from experiments._explain.parallelism import Band
from experiments._explain.text import band_label, candidate_label, decision_title, shown_candidates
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

_NOT_CHOSEN = "#bbbbbb"
_WORK, _PARALLELISM = "Nominal work of the job (s)", "Running tasks of a job"


def explanation_charts(explanation: Explanation) -> Iterator[Chart]:
    looks = looks_of(explanation.mean_jct_s)
    yield _parallelism_chart(explanation, looks)
    if (decision := explanation.decision) and decision.candidates:
        title = decision_title(decision, explanation.sequences[0])
        yield _decision_chart(decision, title, looks[explanation.scheduler].colour)


def _parallelism_chart(explanation: Explanation, looks: dict[str, Look]) -> Chart:
    figure = new_figure(10, 6.6)
    (size, load), (inflation, jct) = figure.subplots(2, 2)
    sizes, loads = explanation.by_size, explanation.by_load
    works_s = [band.middle for band in sizes]
    _curves(size, works_s, sizes, "parallelism", looks)
    _curves(load, range(len(loads)), loads, "parallelism", looks)
    _curves(inflation, works_s, sizes, "inflation", looks)
    _curves(jct, works_s, sizes, "mean_jct_s", looks)
    style(size, _WORK, _PARALLELISM, "Parallelism by size (median and quartiles)")
    style(load, "Jobs in the system while it runs", _PARALLELISM, "Parallelism by load")
    style(inflation, _WORK, "Executor time / nominal work", "What it costs")
    style(jct, _WORK, "Mean JCT (s)", "What the jobs get")
    load.set_xticks(range(len(loads)), [band_label(band).replace(" to ", "-") for band in loads])
    top = max(size.get_ylim()[1], load.get_ylim()[1])
    for axes in (size, load):
        axes.set_ylim(0, top)
    inflation.set_ylim(0, 1.1 * inflation.get_ylim()[1])
    if works_s[-1] > 8 * works_s[0] > 0:
        for axes in (size, inflation, jct):
            log_scale(axes, "x")
        if jct.dataLim.ymin > 0:
            log_scale(jct, "y")
    legend(figure, looks, markers=True)
    return Chart("parallelism", "Parallelism", "Parallelism by size and by load", figure)


def _curves(
    axes: Axes, xs: Sequence[float], bands: Sequence[Band], key: str, looks: Mapping[str, Look]
) -> None:
    for name, look in looks.items():
        low, middle, high = (
            np.array([getattr(band.schedulers[name], key + suffix, None) for band in bands], float)
            for suffix in ("_p25", "", "_p75")
        )
        axes.plot(xs, middle, marker=look.marker, markersize=6, **look.line())
        if np.isfinite(low).any():
            axes.fill_between(xs, low, high, alpha=0.14, linewidth=0, **look.extra())


def _decision_chart(decision: Decision, title: str, colour: str) -> Chart:
    shown, limits = shown_candidates(decision), decision.limits
    figure = new_figure(10, max(1.6 + 0.27 * len(shown), 3))
    figure.suptitle(title, x=0.01, ha="left", fontsize=11)
    stages, *others = figure.subplots(1, 2 if limits else 1, squeeze=False)[0]
    bars = stages.barh(
        range(len(shown)),
        [candidate.probability for candidate in shown],
        color=[colour if candidate.is_chosen else _NOT_CHOSEN for candidate in shown],
        tick_label=[plain(candidate_label(candidate, decision), 60) for candidate in shown],
    )
    scores = [f"score {candidate.score:.2f}" for candidate in shown]
    stages.bar_label(bars, scores, padding=4, fontsize=8, color=INK)
    count = len(decision.candidates)
    some = f", the best {len(shown)} of {count}" if len(shown) < count else ""
    style(stages, "Probability (the chosen one is coloured)", title=f"Candidates{some}")
    stages.set(xlim=(0, 1.25), xticks=np.linspace(0, 1, 5), ylim=(max(len(shown), 4) - 0.4, -0.6))
    stages.xaxis.set_major_formatter(PercentFormatter(1))
    stages.grid(False, axis="y")
    for axes in others:
        axes.bar(
            range(len(limits)),
            [limit.probability for limit in limits],
            color=[colour if limit.is_chosen else _NOT_CHOSEN for limit in limits],
            tick_label=[str(limit.executors) for limit in limits],
        )
        style(axes, "Executors that the job may have", "Probability", "Limits for the chosen job")
        axes.set(xlim=(-0.6, max(len(limits), 4) - 0.4), ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(False, axis="x")
    return Chart("decision", "One decision", title, figure)
