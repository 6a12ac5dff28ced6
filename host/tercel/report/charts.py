"""Charts as plain Plotly dictionaries, which are far quicker to build than its graph objects."""

import math
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Chart = dict[str, Any]

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#8c6d31")
INK = "#1c2530"
MUTED = "#a3adb8"
ALARM = "#c62828"

MAX_POINTS = 3000
"""Per line: more than a screen can show, and few enough that any flight opens at once."""


@dataclass(frozen=True)
class Line:
    """One line of a chart. Lines with the same name share a legend entry.

    Attributes:
        name: Its name in the legend.
        x: The horizontal values.
        y: The vertical values. A NaN leaves a gap.
        colour: A CSS colour.
        dashed: Whether it is dashed.
        markers: Whether each point is marked.
        steps: Whether each value holds until the next.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: str = PALETTE[0]
    dashed: bool = False
    markers: bool = False
    steps: bool = False


@dataclass(frozen=True)
class Panel:
    """One plot of a `stacked` chart. `label` names its y axis, and `title` stands above it."""

    label: str
    lines: Sequence[Line]
    logarithmic: bool = False
    title: str = ""


@dataclass(frozen=True)
class Span:
    """A shaded stretch of the x axis."""

    start: float
    end: float
    colour: str = MUTED


def column_lines(names: Sequence[str], x: ArrayLike, table: ArrayLike) -> list[Line]:
    """One line for each column of `table`, in the palette's order."""
    return lines_of(names, x, np.asarray(table).reshape(np.size(x), -1).T)


def lines_of(names: Sequence[str], x: ArrayLike, columns: Iterable[ArrayLike]) -> list[Line]:
    """One line for each of `columns`, in the palette's order."""
    return [
        Line(name, x, column, PALETTE[index % len(PALETTE)])
        for index, (name, column) in enumerate(zip(names, columns, strict=True))
    ]


def stacked(
    panels: Sequence[Panel],
    x_label: str = "",
    spans: Sequence[Span] = (),
    panel_height: int = 150,
) -> Chart:
    """Panels above each other, over one x axis. Long lines are thinned, keeping their peaks.

    Args:
        panels: From the top down.
        x_label: The x axis's title. Without one the axis is time in seconds, and zooms together
            with the page's other time charts.
        spans: Stretches of the x axis to shade.
        panel_height: In pixels.

    Returns:
        A chart for `Page.charts`.
    """
    height = panel_height * len(panels)
    layout: dict[str, Any] = _layout(height) | {"hovermode": "x", "meta": {"time": not x_label}}
    layout["xaxis"] = _axis(x_label or "Time (s)") | {"anchor": f"y{len(panels)}"}
    layout |= {"shapes": [], "annotations": []}
    traces: list[dict[str, Any]] = []
    for index, panel in enumerate(panels, start=1):
        # Plotly places axes by fractions of the chart's height, from the bottom.
        top = 1 - (index - 1) / len(panels)
        gap = 14 / height if index < len(panels) else 0
        bottom = max(top - 1 / len(panels) + gap, 0)
        if panel.title:
            top -= 24 / height
            layout["annotations"].append(_title(panel.title, top))
        layout["shapes"] += [_shading(span, bottom, top) for span in spans]
        suffix = index if index > 1 else ""
        layout[f"yaxis{suffix}"] = _axis(panel.label) | {"domain": [bottom, top]}
        if panel.logarithmic:
            layout[f"yaxis{suffix}"] |= _logarithmic(panel.lines)
        traces += [_trace(line, [line.y]) | {"yaxis": f"y{suffix}"} for line in panel.lines]
    return _chart(traces, layout)


def plane(lines: Sequence[Line], x_label: str, y_label: str, height: int = 440) -> Chart:
    """Paths in a plane, with both axes to the same scale.

    Args:
        lines: The paths.
        x_label: The horizontal axis's title.
        y_label: The vertical axis's title.
        height: In pixels.

    Returns:
        A chart for `Page.charts`.
    """
    axes = {"xaxis": _axis(x_label), "yaxis": _axis(y_label) | {"scaleanchor": "x"}}
    return _chart([_trace(line, [line.x, line.y]) for line in lines], _layout(height) | axes)


def bars(values: dict[str, float], label: str, colours: Sequence[str] = PALETTE[:1]) -> Chart:
    """Horizontal bars.

    Args:
        values: Each bar's length by its name, from the top down.
        label: The title of the axis of lengths.
        colours: CSS colours, which repeat if there are more bars.

    Returns:
        A chart for `Page.charts`.
    """
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": _typed_array(list(values.values())),
        "y": [_escape(name) for name in values],
        "marker": {"color": [colours[i % len(colours)] for i in range(len(values))]},
        "texttemplate": "%{x:.3~r}",
        "hoverinfo": "skip",
    }
    names = {"type": "category", "autorange": "reversed", "automargin": True, "ticksuffix": " "}
    layout = _layout(28 * len(values)) | {"xaxis": _axis(label), "yaxis": names}
    return {"data": [trace], "layout": layout}


def extremes(values: NDArray[Any], limit: int = MAX_POINTS) -> NDArray[np.intp]:
    """Indices of about `limit` samples, or fewer, that keep every peak, trough and gap."""
    if len(values) <= limit:
        return np.arange(len(values))
    # Each row of the table is one bucket, which gives its minimum and its maximum.
    width = math.ceil(len(values) / (limit // 2))
    table = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    picks = [table.argmin(axis=1), table.argmax(axis=1)]
    missing = np.isnan(table)
    if missing.any():
        # In a bucket with a NaN both of those point at it, so its peaks need a second search.
        picks[1] = np.where(missing, -np.inf, table).argmax(axis=1)
        picks.append(np.where(missing, np.inf, table).argmin(axis=1))
    chosen = (np.stack(picks) + np.arange(len(table)) * width).clip(max=len(values) - 1)
    return np.union1d(chosen, [0, len(values) - 1])


def _escape(text: str) -> str:
    """Escapes text, because Plotly reads HTML tags in its labels."""
    return escape(text, quote=False)


def _typed_array(values: ArrayLike) -> dict[str, str]:
    """Values as Plotly's base64 array, which is smaller and faster to load than JSON numbers."""
    with np.errstate(over="ignore"):
        return {"dtype": "f4", "bdata": b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def _trace(line: Line, keep_peaks_of: list[ArrayLike]) -> dict[str, Any]:
    limit = MAX_POINTS // len(keep_peaks_of)
    kept = np.unique(np.concatenate([extremes(np.asarray(v), limit) for v in keep_peaks_of]))
    style = {"color": line.colour, "width": 1.2, "dash": "4px,3px" if line.dashed else "solid"}
    return {
        "name": _escape(line.name),
        "legendgroup": _escape(line.name),
        "x": _typed_array(np.asarray(line.x)[kept]),
        "y": _typed_array(np.asarray(line.y)[kept]),
        "mode": "lines+markers" if line.markers or len(kept) == 1 else "lines",
        "line": style | {"shape": "hv" if line.steps else "linear"},
    }


def _chart(traces: list[dict[str, Any]], layout: dict[str, Any]) -> Chart:
    named: set[str] = set()
    for trace in traces:
        trace["showlegend"] = trace["name"] not in named
        named.add(trace["name"])
    return {"data": traces, "layout": layout | {"showlegend": len(named) > 1}}


def _shading(span: Span, bottom: float, top: float) -> dict[str, Any]:
    place = {"yref": "paper", "x0": span.start, "x1": span.end, "y0": bottom, "y1": top}
    paint = {"fillcolor": span.colour, "opacity": 0.2, "line": {"color": span.colour, "width": 1}}
    return {"type": "rect", "layer": "below", **place, **paint}


def _title(text: str, top: float) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "yanchor": "bottom"}
    return place | {"text": _escape(text), "showarrow": False, "font": {"size": 13, "weight": 600}}


def _axis(label: str) -> dict[str, Any]:
    return {
        "title": {"text": _escape(label), "font": {"size": 12}},
        "showline": True,
        "linecolor": "#d5dbe1",
        "ticks": "outside",
        "ticklen": 3,
        "tickcolor": "#d5dbe1",
        "gridcolor": "#edf0f3",
        "zerolinecolor": "#d5dbe1",
        "hoverformat": ".5~g",
        "exponentformat": "e",
        "minexponent": 5,
    }


def _logarithmic(lines: Sequence[Line]) -> dict[str, Any]:
    """A log axis with ticks at decades, or at 1, 2 and 5. Plotly's own crowd a short axis."""
    values = np.concatenate([np.ravel(line.y) for line in lines])
    positive = values[values > 0]
    wide = len(positive) and positive.max() > 300 * positive.min()
    return {"type": "log", "dtick": 1 if wide else "D2", "tickformat": "~g"}


def _layout(plot_height: int) -> dict[str, Any]:
    return {
        "height": plot_height + 72,
        "margin": {"l": 64, "r": 12, "t": 30, "b": 42},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "tracegroupgap": 0},
    }
