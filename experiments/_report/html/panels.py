"""A matplotlib figure as Plotly panels, so that each chart is drawn in one place for both."""

import base64
import html
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FixedLocator

Json = dict[str, Any]
_DASHES = {"--": "dash", ":": "dot", "-.": "dashdot"}
_SYMBOLS = {"s": "square", "D": "diamond", "^": "triangle-up", "v": "triangle-down", "*": "star"}


def packed(document: object) -> str:
    """Data as the page holds it. No name in it can be taken for markup."""
    text = msgspec.json.encode(document, enc_hook=lambda array: array.tolist())
    return base64.b64encode(zlib.compress(text, 3)).decode()


def panels_of(figure: Figure) -> Json:
    """A line or a set of marks is named by the entry of a legend that has its colour."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    names: dict[str, list[str]] = {}
    for legend in legends:
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
            names.setdefault(_colour_of(handle), []).append(_text(text))
    keys = [[colour, ", ".join(own)] for colour, own in names.items()]
    panels = [{"data": list(_traces(axes)), "layout": _layout(axes)} for axes in figure.axes]
    widths = [axes.get_position().width for axes in figure.axes]
    return {"keys": keys, "panels": panels, "wide": [width > 0.5 for width in widths]}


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


def _traces(axes: Axes) -> Iterator[Json]:
    def trace(artist: Any, points: Any, transform: Any, **look: Any) -> Json:
        x, y = (transform - axes.transData).transform(points).T
        return {"x": x, "y": y, "meta": _colour_of(artist), "mode": "lines", **look}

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
        parts = {"lines": curve.get_linestyle() != "None", "markers": symbol not in ("", "None")}
        hollow = "-open" if curve.get_fillstyle() == "none" else ""
        yield trace(
            curve,
            curve.get_path().vertices,
            curve.get_transform(),
            mode="+".join(part for part, is_shown in parts.items() if is_shown),
            line={
                "color": colour,
                "width": curve.get_linewidth(),
                "dash": _DASHES.get(str(curve.get_linestyle()), "solid"),
            },
            marker={
                "symbol": _SYMBOLS.get(symbol, "circle") + hollow,
                "size": curve.get_markersize() + 1,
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
                "showarrow": False,
            }
        )
    return {
        "meta": axes.get_title("left").replace(r"\$", "$"),
        "xaxis": _axis(axes.xaxis),
        "yaxis": _axis(axes.yaxis),
        "annotations": notes,
    }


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
    if axis.get_scale() == "log" and (decades := np.ptp(_on(axis, axis.get_view_interval()))) > 0.7:
        found["dtick"] = "D2" if decades < 2.2 else 1 + int(decades // 6)
    if isinstance(axis.get_major_locator(), FixedLocator):
        found |= {"tickvals": axis.get_majorticklocs(), "ticktext": list(map(_label, labels))}
    return found
