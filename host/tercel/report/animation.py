"""Points that move over a plane, with a play button and a slider."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.report.charts import PALETTE, Chart, Line, plane

_MAX_FRAMES = 400
_MAX_POINTS = 40_000
"""The limit for one group over all frames, which keeps the page small for a large swarm."""
_MAX_LABELLED = 12
_FRAME_MS = 50


@dataclass(frozen=True)
class MovingPoints:
    """A group of points that are drawn alike, such as the members of a formation."""

    name: str
    positions: NDArray[Any]
    """The shape is (times, points, 2), with x before y."""
    symbol: str
    size: int
    colours: Sequence[str] = PALETTE
    trail: bool = False


def animated_plane(
    times: NDArray[Any], groups: Sequence[MovingPoints], x_label: str, y_label: str
) -> Chart:
    """An animation of the groups at `times`, in seconds, with both axes to the same scale."""
    largest_group = max(group.positions.shape[1] for group in groups)
    count = min(_MAX_FRAMES, _MAX_POINTS // largest_group, len(times))
    shown = np.linspace(0, len(times) - 1, count).astype(int)
    trails = [
        Line(
            group.name,
            group.positions[shown, point, 0],
            group.positions[shown, point, 1],
            group.colours[point % len(group.colours)],
        )
        for group in groups
        if group.trail and largest_group <= _MAX_LABELLED
        for point in range(group.positions.shape[1])
    ]
    chart = plane(trails, x_label, y_label, height=480)
    for trace in chart["data"]:
        trace |= {"opacity": 0.25, "hoverinfo": "skip"}
    moving = list(range(len(trails), len(trails) + len(groups)))
    chart["data"] += [_markers(group, largest_group) | _frame_data(group, 0) for group in groups]
    chart["frames"] = [
        {
            "name": str(index),
            "traces": moving,
            "data": [_frame_data(group, index) for group in groups],
        }
        for index in shown
    ]
    everything = np.concatenate([group.positions[shown].reshape(-1, 2) for group in groups])
    low = everything.min(axis=0)
    high = everything.max(axis=0)
    margin = 0.08 * max((high - low).max(), 1)
    for axis, start, end in zip(("xaxis", "yaxis"), low - margin, high + margin, strict=True):
        chart["layout"][axis]["range"] = [float(start), float(end)]
    chart["layout"] |= _controls(times, shown) | {"showlegend": False}
    return chart


def _frame_data(group: MovingPoints, index: int) -> dict[str, Any]:
    x, y = group.positions[index].astype(float).round(3).T.tolist()
    return {"x": x, "y": y}


def _markers(group: MovingPoints, largest_group: int) -> dict[str, Any]:
    points = range(group.positions.shape[1])
    few = largest_group <= _MAX_LABELLED
    marker = {
        "symbol": group.symbol,
        "size": group.size if few else group.size / 2,
        "color": [group.colours[point % len(group.colours)] for point in points],
        "line": {"width": 1.5 if group.symbol.endswith("open") else 0.0},
    }
    return {
        "name": group.name,
        "mode": "markers+text" if few and group.trail and len(points) > 1 else "markers",
        "text": [f"  {point + 1}" for point in points],
        "textposition": "top right",
        "marker": marker,
    }


def _controls(times: NDArray[Any], shown: NDArray[Any]) -> dict[str, Any]:
    def animate_to(frames: Any, duration: int) -> dict[str, Any]:
        pace = {"frame": {"duration": duration, "redraw": False}, "transition": {"duration": 0}}
        return {
            "method": "animate",
            "args": [frames, pace | {"mode": "immediate", "fromcurrent": True}],
        }

    buttons = [
        animate_to(None, _FRAME_MS) | {"label": "Play"},
        animate_to([None], 0) | {"label": "Pause"},
    ]
    steps = [animate_to([str(index)], 0) | {"label": f"{times[index]:.1f}"} for index in shown]
    above = {"y": 1.02, "yanchor": "bottom", "xanchor": "left"}
    return {
        "margin": {"l": 64, "r": 20, "t": 70, "b": 42},
        "updatemenus": [
            above | {"type": "buttons", "direction": "left", "x": 0, "buttons": buttons}
        ],
        "sliders": [
            above
            | {"x": 0.32, "len": 0.68, "steps": steps, "ticklen": 0, "minorticklen": 0}
            | {"font": {"size": 1, "color": "#fff"}, "pad": {"t": 0}}
            | {"currentvalue": {"suffix": " s", "font": {"size": 12, "color": "#1c2530"}}}
        ],
    }
