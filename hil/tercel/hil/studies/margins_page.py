"""Margins as a table and as a page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tercel.hil.studies.delay_margin import MAX_DB, MAX_MS
from tercel.hil.studies.loop_gain import SIZE, LoopGain
from tercel.hil.studies.margins import Margins, Measured
from tercel.hil.studies.trials import OSCILLATING_PCT, Figures
from tercel.report.charts import ALARM, MUTED, PALETTE, Chart, Line, Panel, plane, stacked
from tercel.report.page import Page, Tone

_COLUMNS = {
    "delay_margin_ms": ("Delay", "{:.1f} ms"),
    "gain_margin_db": ("Gain up", "{:+.1f} dB"),
    "low_gain_margin_db": ("Gain down", "{:+.1f} dB"),
    "phase_margin_deg": ("Phase", "{:.1f} deg"),
    "crossover_hz": ("Crossover", "{:.2f} Hz"),
}
_TONES: dict[str, Tone] = {"sound": "good", "thin": "warning", "unstable": "bad"}
_NYQUIST_REACH = 3.0


def margins_table(margins: Margins) -> tuple[list[str], list[list[str]]]:
    def row(name: str, figures: Figures | None, otherwise: str = "") -> list[str]:
        if figures is None:
            return [name, otherwise, *[""] * (len(_COLUMNS) - 1)]
        cells = [(figures.get(key), form) for key, (_, form) in _COLUMNS.items()]
        return [name, *("-" if value is None else form.format(value) for value, form in cells)]

    def flown(name: str, measured: Measured) -> list[str]:
        cells = row(name, measured.survives if measured.flies else None, "unstable")
        ends = zip(_COLUMNS, (MAX_MS, MAX_DB, -MAX_DB), strict=False)
        for column, (key, end) in enumerate(ends, start=1):
            if measured.flies and measured.survives[key] == end:  # The search went no further.
                cells[column] = f"past {cells[column]}"
        return cells

    nominal, corners = margins.nominal, margins.corners
    rows = [row(f"Small signal, {axis}", f) for axis, f in (nominal.axes or {}).items()]
    rows = rows or [row("Small signal", None, "rings")]
    if corners:
        rows.append(row("Small signal, worst corner", corners.small_signal, "rings"))
    rows.append(flown("Survives", nominal))
    if corners:
        rows.append(flown("Survives, worst corner", corners))
    return ["", *(heading for heading, _ in _COLUMNS.values())], rows


def write_margins(path: Path, margins: Margins) -> None:
    scenario, (grade, reason) = margins.scenario, margins.verdict
    facts = [scenario.name, scenario.airframe.name, f"{scenario.loop_rate} Hz"]
    page = Page(f"Margins of {margins.law}", [*facts, "simulated on the host"])
    page.banner(f"{grade.capitalize()}.", reason, _TONES[grade])
    page.section(
        "Margins",
        f"Small signal: sines of {SIZE:.1%} of authority are added at the motors, in a still "
        "hover. Past these margins the loop rings. Survives: the scenario is flown with more "
        f"delay or another gain on all axes, until it is lost or passes {OSCILLATING_PCT:g} % "
        "activity. A corner has extremes of inertia, motor lag and delay.",
    )
    page.table(*margins_table(margins))
    if loops := margins.nominal.loops[0]:
        corners = [c for c in (margins.corners.loops if margins.corners else []) if c]
        for index, (axis, loop) in enumerate(loops.items()):
            page.section(axis.capitalize())
            drawn = [("Corners", corner[axis], MUTED) for corner in corners]
            drawn.append(("Nominal", loop, PALETTE[index]))
            page.charts(_bode(drawn), _nyquist(drawn))
    page.write(path)


def _bode(loops: list[tuple[str, LoopGain, str]]) -> Chart:
    def panel(label: str, value: Callable[[LoopGain], ArrayLike], mark: float) -> Panel:
        lines = [Line(name, loop.hertz, value(loop), colour) for name, loop, colour in loops]
        ends = loops[-1][1].hertz[[0, -1]]
        return Panel(label, [*lines, Line("Limit", ends, [mark, mark], ALARM, dashed=True)])

    def decibels(values: ArrayLike) -> ArrayLike:
        return 20 * np.log10(np.abs(values))

    panels = [
        panel("Loop gain (dB)", lambda loop: decibels(loop.values), 0),
        panel(
            "Phase (deg)", lambda loop: np.where(loop.degrees > -450, loop.degrees, np.nan), -180
        ),
        panel("Closed loop (dB)", lambda loop: decibels(loop.values / (1 + loop.values)), 6),
    ]
    chart = stacked(panels, "Frequency (Hz)")
    chart["layout"]["xaxis"] |= {"type": "log", "dtick": 1}
    return chart


def _nyquist(loops: list[tuple[str, LoopGain, str]]) -> Chart:
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 100))
    lines = [Line("Gain 1", circle.real, circle.imag, MUTED, dashed=True)]
    for name, loop, colour in loops:
        near = np.where(np.abs(loop.values) < _NYQUIST_REACH, loop.values, complex(np.nan, np.nan))
        lines.append(Line(name, near.real, near.imag, colour))
    lines.append(Line("Instability", [-1], [0], ALARM))
    return plane(lines, "Real", "Imaginary", height=450)
