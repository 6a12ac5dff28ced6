"""Tercel's estimate beside PX4's, from the same sensors."""

from collections.abc import Sequence

from tercel.logs.estimate import Comparison, Pair
from tercel.report.charts import MUTED, Line, Panel, column_lines, stacked
from tercel.report.page import Page, Tile
from tercel.report.sections import AXES, label

CAVEAT = "Neither estimate is the truth. Yaw also differs by any declination that only PX4 knew."


def estimate_page(result: Comparison, name: str) -> Page:
    page = Page("Estimate", [name, f"{result.seconds:.1f} s at {result.rate_hz} Hz"])
    page.banner("Open loop, on the host.", CAVEAT)
    page.tiles(
        Tile(f"{label(axis, '')} difference, RMS", f"{rms:.3g}", "deg")
        for axis, rms in zip(AXES, result.attitude.rms, strict=True)
    )
    _add_pair(page, "Attitude", result.attitude, AXES, "deg")
    if result.velocity:
        _add_pair(page, "Velocity", result.velocity, ("north", "east", "down"), "m/s")
    return page


def _add_pair(page: Page, title: str, pair: Pair, axes: Sequence[str], unit: str) -> None:
    panels = [
        Panel(
            label(axis, unit),
            [
                Line("PX4", pair.time, pair.px4[:, i], MUTED),
                Line("Tercel", pair.time, pair.tercel[:, i]),
            ],
        )
        for i, axis in enumerate(axes)
    ]
    panels.append(Panel(label("difference", unit), column_lines(axes, pair.time, pair.difference)))
    page.section(title)
    page.charts(stacked(panels))
