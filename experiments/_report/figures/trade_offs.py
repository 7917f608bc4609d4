"""Each further metric against mean JCT."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from experiments._compare.results import Results
from experiments._compare.tables import metric_label
from experiments._report.charts import Chart, legend, log_scale, looks_of, new_figure, plain, style


def trade_off_charts(points: Sequence[Results], joined: bool = False) -> Iterator[Chart]:
    """A mark is a scheduler at one point of a sweep."""
    labels = dict.fromkeys(name for results in points for name in results.methods)
    looks = looks_of(labels, points[0].setup.named)
    metrics = dict.fromkeys(metric for results in points for metric in results.metrics)
    for position, metric in enumerate(metrics if len(looks) * len(points) > 1 else (), 1):
        marks = defaultdict(set)
        for results in (each for each in points if metric in each.metrics):
            for name in results.methods:
                row = results.rows[name]
                marks[name].add((row.mean_jct_s, row.metrics[metric].mean))
        figure = new_figure(7.5, 4.2)
        axes = figure.subplots()
        for name, own in marks.items():
            line: dict[str, Any] = looks[name].line() | ({} if joined else {"linestyle": "none"})
            axes.plot(*zip(*sorted(own), strict=True), marker=looks[name].marker, ms=7, **line)
        style(axes, "Mean JCT (s)", plain(metric_label(metric)))
        if axes.dataLim.xmax > 5 * axes.dataLim.xmin > 0:
            log_scale(axes, "x")
        legend(figure, looks, markers=True)
        caption = "Means over the sequences. The tables have the paired intervals."
        yield Chart(f"trade-off-{position}", "Trade-offs", caption, figure)
