"""What all figures share: their look, each scheduler's colour, and saving."""

import io
import warnings
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from agents.names import SchedulerName
from experiments._text import printable, shortened
from workloads.io.files import write_atomically

INK, FAINT = "#333333", "#e4e4e4"
_DPI = 140


class Chart(NamedTuple):
    """`name` is the stem of its files, and `section` its heading in the report, if any."""

    name: str
    section: str
    caption: str
    figure: Figure


class Look(NamedTuple):
    colour: str
    dashes: str
    marker: str

    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dashes, "linewidth": 1.7}


# Colours are from the palettes of Okabe and Ito and of Paul Tol. Dashes and markers differ too.
_LOOKS = {
    "random": Look("#999999", ":", "x"),
    "fifo": Look("#E69F00", "--", "v"),
    "fair": Look("#0072B2", "-", "o"),
    "spark-fifo": Look("#997700", "-.", "d"),
    "spark-fair": Look("#004488", "--", "8"),
    "sjf-cp": Look("#CC79A7", "-.", "^"),
    "srpt": Look("#882255", "-.", "X"),
    "cfq": Look("#56B4E9", ":", "<"),
    "weighted-fair": Look("#56B4E9", "--", "s"),
    "tetris": Look("#999933", ":", "P"),
    "graphene": Look("#332288", "-.", "p"),
    "tuned": Look("#009E73", "--", "D"),
    "decima": Look("#000000", ":", "h"),
    "learned": Look("#D55E00", "-", "*"),
}
_SPARE_COLOURS = ("#882255", "#117733", "#AA4499", "#DDCC77", "#44AA99", "#663333", "#6699CC")


def looks_of(names: Iterable[str]) -> dict[str, Look]:
    """Give each scheduler a look that follows from its name, unless another has taken that.

    `learned:DIR` and `tuned:FILE` look like `learned` and `tuned` where those are absent.
    """
    listed = list(names)
    looks = {name: _LOOKS[name] for name in listed if name in _LOOKS}
    for name in sorted(set(listed) - looks.keys()):
        first, count = zlib.crc32(name.encode(errors="replace")), len(_SPARE_COLOURS)
        choices = [_LOOKS[family]] if (family := SchedulerName.parse(name).base) in _LOOKS else []
        choices += [
            Look(_SPARE_COLOURS[(first + step) % count], dashes, marker)
            for dashes, marker in (("-", "X"), ("--", "<"), (":", ">"))
            for step in range(count)
        ]
        looks[name] = next((look for look in choices if look not in looks.values()), choices[-1])
    return {name: looks[name] for name in listed}


def plain(text: str, most: int = 44) -> str:
    """Make a user's text safe as a label: short, printable, and never mathtext."""
    return shortened(printable(text), most).replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=_DPI, layout="constrained")


def style(axes: Axes, x_label: str = "", y_label: str = "", title: str = "") -> None:
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.set_title(title, loc="left", fontsize=11, y=1)  # a given y saves a slow search for room
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.grid(color=FAINT, linewidth=0.7)


def log_scale(axes: Axes, which: Literal["x", "y"]) -> None:
    """Call this once the data is drawn. Ticks are plain numbers."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    steps = (1.0, 2.0, 5.0) if high < 300 * low else (1.0,)
    axis.set_major_locator(MaxNLocator(5) if high < 8 * low else LogLocator(subs=steps))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def legend(figure: Figure, looks: dict[str, Look], markers: bool = False) -> None:
    lines = [
        Line2D([], [], marker=look.marker if markers else "", **look.line())
        for look in looks.values()
    ]
    labels = [plain(name, 32) for name in looks]
    figure.legend(lines, labels, loc="outside right upper", frameon=False, fontsize=9)


def save_chart(chart: Chart, folder: Path, formats: Sequence[str]) -> None:
    # Text stays text in SVG and PDF, and the same run gives the same bytes.
    settings: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "dag-sched-sim"}
    undated = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it shows as a box
        if engine := chart.figure.get_layout_engine():  # once, and not twice for every format
            engine.execute(chart.figure)
            chart.figure.set_layout_engine(None)
        for format in formats:
            content = io.BytesIO()
            chart.figure.savefig(content, format=format, metadata=undated[format])
            write_atomically(folder / f"{chart.name}.{format}", content.getvalue())
