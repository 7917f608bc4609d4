"""Figures at the width of a column of a two-column paper."""

from collections.abc import Iterable, Iterator

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from experiments._report.charts import Chart

_WIDTH, _PANEL_HEIGHT, _LEGEND_ROW = 3.33, 1.9, 0.14  # in inches
_FONT_SIZE = 8
_THINNER = 0.7
_LETTERS_IN_A_ROW = 54


def at_column_width(charts: Iterable[Chart]) -> Iterator[Chart]:
    """Panels go one above the other, and the legend below. Gantt charts need the whole page."""
    for chart in charts:
        if not chart.name.startswith("gantt"):
            _restyle(chart.figure)
            yield chart


def _restyle(figure: Figure) -> None:
    grid = figure.add_gridspec(len(figure.axes), 1)
    for position, axes in enumerate(figure.axes):
        axes.set_subplotspec(grid[position])
        axes.tick_params(labelsize=_FONT_SIZE - 1, length=2, pad=2)
    for line in (each for axes in figure.axes for each in axes.lines):
        _thin(line)
    height = _PANEL_HEIGHT * len(figure.axes)
    for old in list(figure.legends):
        labels, handles = [text.get_text() for text in old.texts], old.legend_handles
        columns = max(_LETTERS_IN_A_ROW // (max(map(len, labels)) + 9), 1)
        rows = -(-len(labels) // columns)
        old.remove()
        new = figure.legend(
            list(filter(None, handles)),
            labels,
            loc="outside lower center",
            ncols=-(-len(labels) // rows),
            frameon=False,
            fontsize=_FONT_SIZE - 1,
            columnspacing=1,
            handlelength=3.6,
            handletextpad=0.5,
        )
        for line in new.get_lines():
            _thin(line)
        height += _LEGEND_ROW * rows
    for text in figure.findobj(Text):
        text.set_fontsize(min(float(text.get_fontsize()), _FONT_SIZE))
    figure.set_size_inches(_WIDTH, height)
    figure.set_dpi(300)


def _thin(line: Line2D) -> None:
    line.set(linewidth=_THINNER * line.get_linewidth(), markersize=_THINNER * line.get_markersize())
