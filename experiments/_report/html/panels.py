"""A matplotlib figure as Plotly panels, so that each chart is drawn in one place for both."""

import base64
import html
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgba
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FixedLocator

from experiments._report.charts import Chart
from experiments._text import printable, shortened

Json = dict[str, Any]
_PIXELS = 4 / 3  # in a point
_STEPS = {"steps-post": "hv", "steps-pre": "vh"}
_SYMBOLS = {"s": "square", "D": "diamond", "^": "triangle-up", "v": "triangle-down", "*": "star"}
_SYMBOLS |= {"P": "cross", "X": "x", "<": "triangle-left", ">": "triangle-right"}


def packed(document: object) -> str:
    """Data as the page holds it. No name in it can be taken for markup."""
    text = msgspec.json.encode(document, enc_hook=lambda array: array.tolist())
    return base64.b64encode(zlib.compress(text, 3)).decode()


def panels_of(chart: Chart) -> Json:
    """A line, a band or a set of marks belongs to the entry of a legend that has its label."""
    figure = chart.figure
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    entries = {
        text.get_text(): {"name": _text(text), "colour": _colour_of(handle), **_stroke(handle)}
        for legend in legends
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True)
    }
    panels = [
        {
            "data": list(_traces(axes, list(entries), chart.point_names)),
            "layout": _layout(axes),
            "title": axes.get_title("left").replace(r"\$", "$"),
            "isWide": axes.get_position().width > 0.5,
        }
        for axes in figure.axes
    ]
    return {"keys": list(entries.values()), "panels": panels}


def _stroke(artist: Any) -> Json:
    """The lengths of a line's dashes and gaps, for which matplotlib has no getter."""
    if not isinstance(artist, Line2D) or artist.get_linestyle() == "None":
        return {}
    _, dashes = artist._unscaled_dash_pattern  # type: ignore[attr-defined]  # noqa: SLF001
    return {"dashes": [length * _PIXELS * artist.get_linewidth() for length in dashes or ()]}


def _colour_of(artist: Any) -> str:
    if isinstance(artist, Line2D):
        return to_hex(artist.get_color())
    colours = [
        *np.reshape(artist.get_edgecolor(), (-1, 4)),
        *np.reshape(artist.get_facecolor(), (-1, 4)),
    ]
    return next((to_hex(c) for c in colours if c[3] and to_hex(c) != "#ffffff"), "#ffffff")


def _text(text: Text) -> str:
    return text.get_text().replace(r"\$", "$")


def _label(text: Text) -> str:
    return html.escape(_text(text), quote=False).replace("\n", "<br>")


def _rgba(colour: Any, alpha: float | None = None) -> str:
    *parts, opacity = to_rgba(colour, alpha)
    return f"rgba({','.join(str(round(255 * part)) for part in parts)},{opacity})"


def _traces(
    axes: Axes, labels: list[str], point_names: Mapping[Artist, Sequence[str]]
) -> Iterator[Json]:
    bars = {bar: each.get_label() for each in axes.containers for bar in each}

    def trace(artist: Any, points: Any, transform: Any, **look: Any) -> Json:
        x, y = (transform - axes.transData).transform(points).T
        label = str(bars.get(artist, artist.get_label()))
        label = label if label in labels else label.removeprefix("_")
        found = {"x": x, "y": y, "mode": "lines", **look}
        if artist in point_names:
            names = (shortened(printable(name), 60) for name in point_names[artist])
            found["text"] = [html.escape(name, quote=False) for name in names]
        return found | ({"key": labels.index(label)} if label in labels else {})

    shapes: list[Any] = [*axes.patches, *axes.collections]
    for shape in shapes:
        faces, edges = (
            np.reshape(shape.get_facecolor(), (-1, 4)),
            np.reshape(shape.get_edgecolor(), (-1, 4)),
        )
        if isinstance(shape, PathCollection):
            colours = [_rgba(face) for face in faces]
            outline = {"color": _colour_of(shape), "width": 1}
            marker = {"color": colours if colours[1:] else colours[0], "size": 7, "line": outline}
            points = np.asarray(shape.get_offsets())
            yield trace(shape, points, axes.transData, mode="markers", marker=marker)
            continue
        is_filled = bool(len(faces) and faces[0, 3])
        area = {"fill": "toself", "fillcolor": _rgba(faces[0])} if is_filled else {}
        line = {"width": 0} if is_filled else {"color": _rgba(edges[0]), "width": 1.5}
        for path in shape.get_paths() if hasattr(shape, "get_paths") else [shape.get_path()]:
            look = {"line": line, "hoverinfo": "skip", **area}
            yield trace(shape, path.vertices, shape.get_transform(), **look)
    for curve in (line for line in axes.lines if len(line.get_path())):
        colour, symbol = to_hex(curve.get_color()), str(curve.get_marker())
        has_marks = symbol not in ("", "None") and curve.get_markevery() is None
        parts = {"lines": curve.get_linestyle() != "None", "markers": has_marks}
        dashes = ",".join(f"{length:g}px" for length in _stroke(curve).get("dashes", ()))
        hollow = "-open" if curve.get_fillstyle() == "none" else ""
        yield trace(
            curve,
            curve.get_xydata(),
            curve.get_transform(),
            mode="+".join(part for part, is_shown in parts.items() if is_shown),
            line={
                "color": colour,
                "width": _PIXELS * curve.get_linewidth(),
                "dash": dashes or "solid",
                "shape": _STEPS.get(curve.get_drawstyle(), "linear"),
            },
            marker={
                "symbol": _SYMBOLS.get(symbol, "circle") + hollow,
                "size": _PIXELS * curve.get_markersize(),
                "line": {"width": curve.get_markeredgewidth() if hollow else 0},
            },
        )


def _layout(axes: Axes) -> Json:
    notes = []
    for text in axes.texts:
        shift = text.get_position() if isinstance(text, Annotation) else (0, 0)
        place = (
            text.xy
            if isinstance(text, Annotation)
            else (text.get_transform() - axes.transData).transform(text.get_position())
        )
        notes.append(
            {
                "text": _label(text),
                "x": _on(axes.xaxis, place[0]),
                "y": _on(axes.yaxis, min(place[1], max(axes.get_ylim()))),
                "xshift": shift[0],
                "yshift": shift[1],
                "xanchor": text.get_horizontalalignment(),
                "yanchor": "top" if text.get_verticalalignment() == "top" else "middle",
                "showarrow": False,
            }
        )
    return {
        "meta": [_quantity(axes, "x"), _quantity(axes, "y")],
        "xaxis": _axis(axes.xaxis),
        "yaxis": _axis(axes.yaxis),
        "annotations": notes,
    }


def _quantity(axes: Axes, which: str) -> str:
    """What a hover calls a value. Stacked panels share a label, and small ones have a title."""
    sharing = axes.get_shared_x_axes().get_siblings(axes) if which == "x" else []
    labels = (_label(getattr(each, f"{which}axis").label) for each in (axes, *sharing))
    title = html.escape(axes.get_title("left"), quote=False)
    return next(filter(None, labels), title)


def _on(axis: Axis, value: Any) -> Any:
    """Plotly takes ranges and the places of texts in the axis's own scale."""
    return np.log10(value) if axis.get_scale() == "log" else np.asarray(value, float)


def _axis(axis: Axis) -> Json:
    labels = axis.get_majorticklabels()
    found: Json = {
        "title": {"text": _label(axis.label)},
        "type": axis.get_scale(),
        "range": _on(axis, axis.get_view_interval()),
        "tickformat": "~%" if any(_text(label).endswith("%") for label in labels) else ",~g",
    }
    found["hoverformat"] = ".3~%" if found["tickformat"] == "~%" else ",.4~r"
    if isinstance(axis.get_major_locator(), FixedLocator):
        found |= {"tickvals": axis.get_majorticklocs(), "ticktext": list(map(_label, labels))}
    return found
