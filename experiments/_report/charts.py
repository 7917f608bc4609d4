"""What all figures share: their look, each scheduler's colour, and saving."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from agents.names import SchedulerName
from experiments._text import printable, shortened
from workloads.io.files import write_atomically

INK, FAINT = "#333333", "#e4e4e4"
LEGEND: Mapping[str, Any] = {"frameon": False, "fontsize": "small", "handlelength": 3.6}
_DPI = 140


class Chart(NamedTuple):
    """`name` is the stem of its files, and `section` its heading in the report, if any.

    `point_names` say what each point of a line or a scatter is, when a reader points at it.
    """

    name: str
    section: str
    caption: str
    figure: Figure
    point_names: Mapping[Artist, Sequence[str]] = MappingProxyType({})


class Look(NamedTuple):
    """How a scheduler is drawn. `dashes` are lengths of ink and of gaps, in line widths."""

    colour: str
    dashes: tuple[float, ...]
    marker: str
    label: str = ""

    def line(self) -> dict[str, Any]:
        dashes = (0, self.dashes) if self.dashes else "-"
        return {"color": self.colour, "linestyle": dashes, "linewidth": 1.7, "label": self.label}

    def extra(self) -> dict[str, Any]:
        """For a band or a mark that belongs to the line. The underscore keeps it out of legends."""
        return {"color": self.colour, "label": f"_{self.label}"}


# Any two differ in colour, dashes and marker. Colours are from Okabe and Ito, and from Paul Tol.
_LOOKS = {
    "learned": Look("#D55E00", (), "*"),
    "fair": Look("#0072B2", (5, 2), "o"),
    "srpt": Look("#000000", (2.6, 1.4), "^"),
    "tuned": Look("#009E73", (5, 1.3, 1, 1.3), "D"),
    "cfq": Look("#CC79A7", (3, 1.2, 1, 1.2, 1, 1.2), "s"),
    "fifo": Look("#E69F00", (1.2, 0.8), "v"),
    "weighted-fair": Look("#56B4E9", (11, 1.5), "P"),
    "sjf-cp": Look("#882255", (1, 3), "X"),
    "random": Look("#999999", (7, 1.3, 2.5, 1.3), "<"),
    "decima": Look("#332288", (1, 1, 1, 4), ">"),
}


def looks_of(labels: Iterable[str], named: Mapping[str, str] | None = None) -> dict[str, Look]:
    """Give each label a look of its own: that of its scheduler, or else the first that is free.

    `named` has the scheduler behind a label. `learned:DIR` and `tuned:FILE` look like `learned`
    and `tuned` where those are absent, and `spark-fifo` like `fifo`.
    """
    names = {label: (named or {}).get(label, label) for label in labels}
    free, looks = dict(_LOOKS), {}
    for label in sorted(names, key=lambda label: (names[label] not in _LOOKS, label)):
        if (family := SchedulerName.parse(names[label]).base.removeprefix("spark-")) in free:
            looks[label] = free.pop(family)
    # Past ten schedulers, colours come round again with the dashes of another.
    usual = list(_LOOKS.values())
    mixed = (
        look._replace(colour=usual[(position + shift) % len(usual)].colour)
        for shift in count(1)
        for position, look in enumerate(usual)
    )
    others = sorted(names.keys() - looks.keys())
    looks |= zip(others, chain(free.values(), mixed), strict=False)
    texts = {label: plain(label) for label in names}
    if len(set(texts.values())) < len(texts):
        texts = {label: plain(label, len(printable(label))) for label in names}
    return {label: looks[label]._replace(label=texts[label]) for label in names}


def plain(text: str, most: int = 44) -> str:
    """Make a user's text safe as a label: short, printable, and never mathtext."""
    return shortened(printable(text), most).replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=_DPI, layout="constrained")


def style(axes: Axes, x_label: str = "", y_label: str = "", title: str = "") -> None:
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.set_title(title, loc="left", fontsize="medium", y=1)  # a given y saves a slow search
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small")
    axes.grid(color=FAINT, linewidth=0.7)


def log_scale(axes: Axes, which: Literal["x", "y"]) -> None:
    """Call this once the data is drawn. Ticks are plain numbers."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    steps = (1.0, 2.0, 5.0) if high < 300 * low else (1.0, 3.0) if high < 3000 * low else (1.0,)
    axis.set_major_locator(MaxNLocator(5) if high < 8 * low else LogLocator(subs=steps))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def legend(figure: Figure, looks: dict[str, Look], markers: bool = False) -> None:
    lines = [
        Line2D([], [], marker=look.marker if markers else "", markersize=5, **look.line())
        for look in looks.values()
    ]
    labels = [look.label for look in looks.values()]
    figure.legend(lines, labels, loc="outside right upper", **LEGEND)


def save_chart(chart: Chart, folder: Path, formats: Sequence[str]) -> None:
    # Text stays text in SVG and PDF, and the same run gives the same bytes.
    settings: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "dag-sched-sim"}
    options: Any = {
        "png": {"pil_kwargs": {"compress_level": 2}},
        "svg": {"metadata": {"Date": None}},
        "pdf": {"metadata": {"CreationDate": None}},
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it shows as a box
        if engine := chart.figure.get_layout_engine():  # once, and not twice for every format
            engine.execute(chart.figure)
            chart.figure.set_layout_engine(None)
        for format in formats:
            content = io.BytesIO()
            chart.figure.savefig(content, format=format, **options[format])
            write_atomically(folder / f"{chart.name}.{format}", content.getvalue())
