"""Points that move over a plane, with a play button and a slider."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.report.charts import PALETTE, Chart, Line, plane

_MOST_FRAMES = 400
_MOST_POINTS = 40_000
"""In all the frames of one mover together."""
_MOST_NAMED = 12
_FRAME_MS = 50


@dataclass(frozen=True)
class Mover:
    name: str
    places: NDArray[Any]
    """By time, by point, then x and y."""
    symbol: str
    size: int
    colours: Sequence[str] = PALETTE
    trail: bool = False


def animated_plane(
    times: NDArray[Any], movers: Sequence[Mover], x_label: str, y_label: str
) -> Chart:
    crowd = max(mover.places.shape[1] for mover in movers)
    count = min(_MOST_FRAMES, _MOST_POINTS // crowd, len(times))
    shown = np.linspace(0, len(times) - 1, count).astype(int)
    trails = [
        Line(
            mover.name,
            mover.places[shown, point, 0],
            mover.places[shown, point, 1],
            mover.colours[point % len(mover.colours)],
        )
        for mover in movers
        for point in range(mover.places.shape[1] * (mover.trail and crowd <= _MOST_NAMED))
    ]
    chart = plane(trails, x_label, y_label, height=480)
    for trace in chart["data"]:
        trace |= {"opacity": 0.25, "hoverinfo": "skip"}
    moving = list(range(len(trails), len(trails) + len(movers)))
    chart["data"] += [_markers(mover, crowd) | _at(mover, 0) for mover in movers]
    chart["frames"] = [
        {"name": str(index), "traces": moving, "data": [_at(mover, index) for mover in movers]}
        for index in shown
    ]
    everything = np.concatenate([mover.places[shown].reshape(-1, 2) for mover in movers])
    low, high = everything.min(axis=0), everything.max(axis=0)
    margin = 0.08 * max((high - low).max(), 1)
    for axis, start, end in zip(("xaxis", "yaxis"), low - margin, high + margin, strict=True):
        chart["layout"][axis]["range"] = [float(start), float(end)]
    chart["layout"] |= _controls(times, shown) | {"showlegend": False}
    return chart


def _at(mover: Mover, index: int) -> dict[str, Any]:
    x, y = mover.places[index].astype(float).round(3).T.tolist()
    return {"x": x, "y": y}


def _markers(mover: Mover, crowd: int) -> dict[str, Any]:
    points = range(mover.places.shape[1])
    few = crowd <= _MOST_NAMED
    marker = {
        "symbol": mover.symbol,
        "size": mover.size if few else mover.size / 2,
        "color": [mover.colours[point % len(mover.colours)] for point in points],
        "line": {"width": 1.5 * mover.symbol.endswith("open")},
    }
    return {
        "name": mover.name,
        "mode": "markers+text" if few and mover.trail and len(points) > 1 else "markers",
        "text": [f"  {point + 1}" for point in points],
        "textposition": "top right",
        "marker": marker,
    }


def _controls(times: NDArray[Any], shown: NDArray[Any]) -> dict[str, Any]:
    def go(frames: Any, duration: int) -> dict[str, Any]:
        pace = {"frame": {"duration": duration, "redraw": False}, "transition": {"duration": 0}}
        return {
            "method": "animate",
            "args": [frames, pace | {"mode": "immediate", "fromcurrent": True}],
        }

    buttons = [go(None, _FRAME_MS) | {"label": "Play"}, go([None], 0) | {"label": "Pause"}]
    steps = [go([str(index)], 0) | {"label": f"{times[index]:.1f}"} for index in shown]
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
