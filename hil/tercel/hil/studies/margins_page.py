"""Margins as a page, with Bode and Nyquist plots."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tercel.hil.studies.loop_gain import PROBE_SIZE, LoopGain
from tercel.hil.studies.trials import OSCILLATING_PCT
from tercel.report.charts import ALARM, MUTED, PALETTE, Chart, Line, Panel, plane, stacked
from tercel.report.page import Page, Tone

if TYPE_CHECKING:
    from tercel.hil.studies.margins import Margins

_TONES: dict[str, Tone] = {
    "sound": "good",
    "thin": "warning",
    "unproven": "warning",
    "unstable": "bad",
}
_NYQUIST_RADIUS = 3.0  # Only the neighbourhood of -1 matters.
_LOWEST_PHASE_DEG = -450  # Delay makes the phase fall without end.


class _Curve(NamedTuple):
    name: str
    loop: LoopGain
    colour: str


def write_margins(path: Path, margins: "Margins") -> None:
    scenario = margins.scenario
    grade, reason = margins.verdict
    facts = [scenario.name, scenario.airframe.name, f"{scenario.loop_rate} Hz"]
    page = Page(f"Margins of {margins.law}", [*facts, "simulated on the host"])
    page.banner(f"{grade.capitalize()}.", reason, _TONES[grade])
    page.section(
        "Margins",
        f"Small signal: sines of {PROBE_SIZE:.1%} of authority are added at the motors, in a still "
        "hover. Past these margins the loop rings. Survives: the scenario is flown with more "
        "delay or another gain on all axes, until it is lost, oscillates or passes "
        f"{OSCILLATING_PCT:g} % activity; that is no margin. A corner has extremes of inertia, "
        "motor lag and delay. Each plant is measured before and after the law has learned it.",
    )
    page.table(*margins.table())
    nominal = margins.nominal.loops[0] or {}
    corners = margins.corners.loops if margins.corners else []
    for index, (axis, loop) in enumerate(nominal.items()):
        page.section(axis.capitalize())
        curves = [_Curve("Corners", corner[axis], MUTED) for corner in corners if corner]
        curves.append(_Curve("Nominal", loop, PALETTE[index]))
        page.charts(_bode(curves), _nyquist(curves))
    page.write(path)


def _bode(curves: list[_Curve]) -> Chart:
    def panel(label: str, value: Callable[[LoopGain], ArrayLike], limit: float) -> Panel:
        lines = [Line(name, loop.hertz, value(loop), colour) for name, loop, colour in curves]
        ends = curves[-1].loop.hertz[[0, -1]]
        return Panel(label, [*lines, Line("Limit", ends, [limit, limit], ALARM, dashed=True)])

    def decibels(values: ArrayLike) -> ArrayLike:
        return 20 * np.log10(np.abs(values))

    def phase(loop: LoopGain) -> ArrayLike:
        return np.where(loop.degrees > _LOWEST_PHASE_DEG, loop.degrees, np.nan)

    panels = [
        panel("Loop gain (dB)", lambda loop: decibels(loop.values), limit=0),
        panel("Phase (deg)", phase, limit=-180),
        panel("Closed loop (dB)", lambda loop: decibels(loop.values / (1 + loop.values)), limit=6),
    ]
    chart = stacked(panels, "Frequency (Hz)")
    chart["layout"]["xaxis"] |= {"type": "log", "dtick": 1}
    return chart


def _nyquist(curves: list[_Curve]) -> Chart:
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 100))
    lines = [Line("Gain 1", circle.real, circle.imag, MUTED, dashed=True)]
    for name, loop, colour in curves:
        near = np.where(np.abs(loop.values) < _NYQUIST_RADIUS, loop.values, complex(np.nan, np.nan))
        lines.append(Line(name, near.real, near.imag, colour))
    lines.append(Line("Instability", [-1], [0], ALARM))
    return plane(lines, "Real", "Imaginary", height=450)
