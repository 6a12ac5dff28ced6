"""A comparison of laws on one vehicle, as a page."""

from pathlib import Path

import numpy as np

from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.studies.comparison import Comparison
from tercel.hil.studies.trials import OSCILLATING_PCT, axis_label, error_keys
from tercel.hil.targets import HostTarget
from tercel.report.charts import PALETTE, Line, Panel, bars, stacked
from tercel.report.page import Page
from tercel.signals import error_degrees

_TRACE_SECONDS = 60.0
_STOCK = (
    "All fly on their own estimators, so the drift of the GPS is in every error. The stock "
    "autopilots get the path's velocity and acceleration, and Tercel also its jerk. PX4 takes the "
    "IMU at 500 Hz; ArduCopter gets only the direction of the compass's field."
)


def write_comparison(path: Path, comparison: Comparison) -> None:
    scenario = comparison.scenario
    plants = comparison.plants
    seeds = f"seeds {plants[0].seed} to {plants[-1].seed}"
    facts = [scenario.airframe.name, f"{len(plants)} plants", seeds, "simulated on the host"]
    page = Page(f"Laws compared on {scenario.name}", facts)
    for name, result in comparison.results.items():
        if result.diverged:
            text = f"Its averages leave out the {result.diverged} plants that it lost."
            page.banner(f"{name} diverged.", text, "bad")
    if any(result.configuration is None for result in comparison.results.values()):
        page.banner("With stock autopilots.", _STOCK)
    page.section(
        "Result",
        "Every law flies the same plants, setpoints and noise, none of which tuning sees. Figures "
        "are means over the plants, and ratios have a 95 % interval. The delay margin is the most "
        f"added delay that leaves every plant under {OSCILLATING_PCT:g} % activity.",
    )
    page.table(*comparison.table())
    colours = {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(comparison.results)}
    _draw_means(page, comparison, colours)
    _draw_plants(page, comparison, colours)
    _draw_one_flight(page, comparison, colours)
    page.write(path)


def _draw_means(page: Page, comparison: Comparison, colours: dict[str, str]) -> None:
    charts = []
    for key in (*error_keys(comparison.scenario), "activity_pct", "delay_margin_ms"):
        values = {name: law[key] for name, law in comparison.laws.items() if law[key] is not None}
        if values:
            charts.append(bars(values, axis_label(key), [colours[name] for name in values]))
    page.charts(*charts)


def _draw_plants(page: Page, comparison: Comparison, colours: dict[str, str]) -> None:
    page.section("Plant by plant", f"From the easiest for {comparison.baseline} to the hardest.")
    results = comparison.results
    order = np.argsort(results[comparison.baseline].values(comparison.error_key))
    ranks = np.arange(1, len(order) + 1)
    panels = []
    for key in (*error_keys(comparison.scenario), "activity_pct"):
        lines = [
            Line(name, ranks, result.values(key)[order], colours[name], markers=True)
            for name, result in results.items()
        ]
        panels.append(Panel(axis_label(key), lines))
    page.charts(stacked(panels, "Plant", panel_height=220))


def _draw_one_flight(page: Page, comparison: Comparison, colours: dict[str, str]) -> None:
    plant = comparison.plants[-1]
    duration = min(plant.scenario.duration, _TRACE_SECONDS)
    on_attitude = comparison.error_key == "attitude_rms_deg"
    lines = []
    for name, result in comparison.results.items():
        if result.configuration is None:
            continue
        configuration = plant.told(result.configuration)
        scored = ScoredFlight(
            plant.scenario, plant.seed, duration, record=True, parameters=configuration.parameters
        )
        scored.finish(scored.fly(HostTarget(configuration)))
        flight = scored.recording(configuration, {})
        truth = flight.truth
        if on_attitude:
            error = error_degrees(flight.output("reference"), truth["attitude"])
        else:
            error = truth["position"] - truth["position_setpoint"]
        lines.append(Line(name, flight.time, np.linalg.norm(error, axis=1), colours[name]))
    if not lines:
        return
    page.section("One flight", f"The last plant, which `tercel fly --seed {plant.seed}` flies too.")
    label = "Attitude error (deg)" if on_attitude else "Position error (m)"
    page.charts(stacked([Panel(label, lines)], panel_height=260))
