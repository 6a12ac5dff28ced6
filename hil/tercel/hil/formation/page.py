"""The reports of a formation's flight, and of a comparison of its laws."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.members import STEP_RATE
from tercel.hil.formation.scenario import Formation
from tercel.report.animation import MovingPoints, animated_plane
from tercel.report.charts import ALARM, INK, PALETTE, Line, Panel, Span, bars, column_lines, stacked
from tercel.report.page import Page, Tile

if TYPE_CHECKING:
    from tercel.hil.formation.compare import FormationComparison

Signals = Mapping[str, NDArray[np.floating]]

_MOST_LINES = len(PALETTE)
_PLANTS = {
    "full": "the full plant",
    "identified": "the paper's identified quadrotor",
    "wing": "a planar fixed wing that takes a speed and a bank command",
}


def _facts(formation: Formation) -> list[str]:
    radio = formation.radio
    return [
        f"{formation.count} vehicles: {_PLANTS[formation.plant]}",
        f"radio: {radio.rate:g} Hz, {radio.delay * 1000:g} ms, {radio.loss:.0%} loss",
    ]


def write_report(path: Path, formation: Formation, info: dict[str, Any], signals: Signals) -> None:
    where = info["target"]
    if info["hardware"] == "emulated":
        where += " (emulated)"
    facts = [*_facts(formation), where, f"seed {info['seed']}", f"digest {info['output_digest']}"]
    page = Page(f"{formation.name}: {info['law']}", facts)
    if "failure" in info:
        page.banner("Stopped early.", info["failure"], "bad")
    for warning in info["warnings"]:
        page.banner("Warning.", warning, "warning")
    page.tiles(_tiles(info))
    times = np.arange(len(signals["leader"])) / STEP_RATE
    page.section(
        "Formation", "Press play, or drag the slider. A ring is a slot, and the cross the leader."
    )
    page.charts(*_animations(times, signals))
    page.section("Errors", "Outages are shaded red. Before the scored window it is grey.")
    spans = [Span(0, info["window_s"][0])]
    for outage in formation.radio.outages:
        spans.append(Span(outage.at, min(outage.at + outage.lasts, times[-1]), ALARM))
    spans = [span for span in spans if span.start < span.end]
    page.charts(stacked(list(_panels(formation, times, signals)), spans=spans))
    page.section(
        "Vehicles", "ITAE is the integral of t |e|, and ITSE that of t |e|^2, over the flight."
    )
    page.table(
        ["Vehicle", "Hops from the leader", "RMS (m)", "ITAE (m s²)", "ITSE (m² s²)"],
        _vehicle_rows(formation, info),
    )
    page.write(path)


def _vehicle_rows(formation: Formation, info: dict[str, Any]) -> list[list[Any]]:
    rms = info["position_rms_by_vehicle_m"] or [np.nan] * formation.count
    rows = []
    for index, hops in enumerate(formation.hops()):
        figures = (rms[index], info["itae_by_vehicle"][index], info["itse_by_vehicle"][index])
        rows.append([index + 1, hops, *(f"{figure:.4g}" for figure in figures)])
    return rows


def _tiles(info: dict[str, Any]) -> Iterator[Tile]:
    start, end = info["window_s"]
    for key, label, unit, note in (
        ("position_rms_m", "From the slot, RMS", "m", f"from {start:g} to {end:g} s"),
        ("position_peak_m", "From the slot, peak", "m", "in the same window"),
        ("itae", "ITAE", "m s²", "mean of the vehicles"),
        ("itse", "ITSE", "m² s²", "mean of the vehicles"),
        ("closest_approach_m", "Closest approach", "m", f"{info['separation_m']:g} m required"),
        ("clock_error_max_ms", "Clock error", "ms", "most, from the leader's"),
    ):
        value = info[key]
        if value is not None:
            too_close = key == "closest_approach_m" and value < info["separation_m"]
            text = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
            yield Tile(label, text, unit, note, "bad" if too_close else "plain")


def _animations(times: NDArray[np.float64], signals: Signals) -> Iterator[dict[str, Any]]:
    """Two views from above: one fixed to the ground, and one that moves with the leader."""
    leader = signals["leader"][:, None]
    vehicles = signals["position"]
    slots = vehicles - signals["error"]
    east_north = np.s_[..., 1::-1]
    for origin, suffix in ((0, ""), (leader, " of the leader")):
        movers = [
            MovingPoints("slots", (slots - origin)[east_north], "circle-open", 18),
            MovingPoints(
                "leader", (leader - origin)[east_north], "x-thin-open", 9, [INK], trail=True
            ),
            MovingPoints("vehicles", (vehicles - origin)[east_north], "circle", 9, trail=True),
        ]
        yield animated_plane(times, movers, f"East{suffix} (m)", f"North{suffix} (m)")


def _panels(formation: Formation, times: NDArray[np.float64], signals: Signals) -> Iterator[Panel]:
    def lines(table: NDArray[Any]) -> list[Line]:
        if formation.count <= _MOST_LINES:
            return column_lines([f"vehicle {n + 1}" for n in range(formation.count)], times, table)
        spread = np.percentile(table, [100, 50, 0], axis=1).T
        return column_lines(["most", "median", "least"], times, spread)

    errors = signals["error"]
    horizontal = np.hypot(errors[..., 0], errors[..., 1]).clip(min=1e-3)
    yield Panel("Horizontal (m)", lines(horizontal), logarithmic=True)
    if formation.plant == "wing":
        yield Panel("Airspeed (m/s)", lines(signals["airspeed"]))
        yield Panel("Bank command (deg)", lines(np.degrees(signals["bank"])))
    else:
        yield Panel("Above the slot (m)", lines(-errors[..., 2]))
    if formation.count > 1:
        required = Line("required", times[[0, -1]], [formation.separation] * 2, ALARM, dashed=True)
        yield Panel("Closest pair (m)", [Line("closest", times, signals["closest"], INK), required])


def write_comparison(path: Path, comparison: "FormationComparison") -> None:
    formation = comparison.formation
    seeds = f"{comparison.plants} flights from seed {comparison.seed}"
    page = Page(f"{formation.name}: laws compared", [*_facts(formation), seeds])
    page.table(*comparison.table())
    for key, label in ("position_rms_m", "From the slot, RMS (m)"), ("itae", "ITAE (m s²)"):
        values = {name: law[key] for name, law in comparison.laws.items() if law[key] is not None}
        page.charts(bars(values, label, PALETTE))
    page.write(path)
