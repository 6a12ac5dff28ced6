"""A comparison as a table and as a page."""

from pathlib import Path

import numpy as np

from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.rig.scores import LABELS
from tercel.hil.studies.compare import Comparison
from tercel.hil.studies.trials import OSCILLATING_PCT, Figures, error_keys
from tercel.hil.targets import HostTarget
from tercel.report.charts import PALETTE, Line, Panel, bars, stacked
from tercel.report.page import Page
from tercel.signals import error_degrees

_TRACE_SECONDS = 60.0


def comparison_table(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, with the best law first."""
    laws, main = comparison.summary()["laws"], comparison.error_key
    keys = [*error_keys(comparison.scenario), "activity_pct", "delay_margin_ms"]
    troubles = [key for key in ("diverged", "saturations") if any(f[key] for f in laws.values())]

    def cell(value: float | None, key: str) -> str:
        return "-" if value is None else LABELS[key][1].format(value)

    def row(name: str, figures: Figures) -> list[str]:
        first, *others = (cell(figures[key], key) for key in keys)
        worst, counts = cell(figures["worst_error"], main), (f"{figures[k]:,}" for k in troubles)
        return [name, first, _ratio(figures, name == comparison.baseline), worst, *others, *counts]

    first, *others = (LABELS[key][0] for key in keys)
    headings = ["Law", first, f"Over {comparison.baseline}", "Worst plant", *others]
    ranked = sorted(laws.items(), key=lambda item: (item[1]["diverged"], item[1][main] or 0))
    return headings + [key.capitalize() for key in troubles], [row(*item) for item in ranked]


def _ratio(figures: Figures, is_baseline: bool) -> str:
    if figures["ratio"] is None:
        return "-"
    interval = None if is_baseline else figures["ratio_interval"]
    return f"{figures['ratio']:.2f}" + (" ({:.2f}-{:.2f})".format(*interval) if interval else "")


def write_comparison(path: Path, comparison: Comparison) -> None:
    scenario, plants = comparison.scenario, comparison.plants
    seeds = f"seeds {plants[0].seed} to {plants[-1].seed}"
    facts = [scenario.airframe.name, f"{len(plants)} plants", seeds, "simulated on the host"]
    page = Page(f"Laws compared on {scenario.name}", facts)
    for name, standing in comparison.standings.items():
        if standing.diverged:
            text = f"Its averages leave out the {standing.diverged} plants that it lost."
            page.banner(f"{name} diverged.", text, "bad")
    page.section(
        "Result",
        "Every law flies the same plants, setpoints and noise, none of which tuning sees. Figures "
        "are means over the plants, and ratios have a 95 % interval. The delay margin is the most "
        f"added delay that leaves every plant under {OSCILLATING_PCT:g} % activity.",
    )
    page.table(*comparison_table(comparison))
    colours = {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(comparison.standings)}
    _draw_means(page, comparison, colours)
    _draw_plants(page, comparison, colours)
    _draw_one_flight(page, comparison, colours)
    page.write(path)


def _label(key: str) -> str:
    name, form = LABELS[key]
    return f"{name} ({form.split()[-1]})"


def _draw_means(page: Page, comparison: Comparison, colours: dict[str, str]) -> None:
    laws, charts = comparison.summary()["laws"], []
    for key in (*error_keys(comparison.scenario), "activity_pct", "delay_margin_ms"):
        if values := {name: law[key] for name, law in laws.items() if law[key] is not None}:
            charts.append(bars(values, _label(key), [colours[name] for name in values]))
    page.charts(*charts)


def _draw_plants(page: Page, comparison: Comparison, colours: dict[str, str]) -> None:
    page.section("Plant by plant", f"From the easiest for {comparison.baseline} to the hardest.")
    standings = comparison.standings
    order = np.argsort(standings[comparison.baseline].values(comparison.error_key))
    ranks = np.arange(1, len(order) + 1)
    panels = [
        Panel(
            _label(key),
            [
                Line(name, ranks, standing.values(key)[order], colours[name], markers=True)
                for name, standing in standings.items()
            ],
        )
        for key in (*error_keys(comparison.scenario), "activity_pct")
    ]
    page.charts(stacked(panels, "Plant", panel_height=220))


def _draw_one_flight(page: Page, comparison: Comparison, colours: dict[str, str]) -> None:
    plant, lines = comparison.plants[-1], []
    on_attitude = comparison.error_key == "attitude_rms_deg"
    for name, standing in comparison.standings.items():
        duration = min(plant.scenario.duration, _TRACE_SECONDS)
        simulation = ScoredFlight(plant.scenario, plant.seed, duration, record=True)
        for _ in simulation.fly(HostTarget(standing.configuration)):
            pass
        flight = simulation.recording(standing.configuration, {})
        truth = flight.truth
        if on_attitude:
            error = error_degrees(flight.output("reference"), truth["attitude"])
        else:
            error = truth["position"] - truth["position_setpoint"]
        lines.append(Line(name, flight.time, np.linalg.norm(error, axis=1), colours[name]))
    page.section("One flight", f"The last plant, which `tercel fly --seed {plant.seed}` flies too.")
    label = "Attitude error (deg)" if on_attitude else "Position error (m)"
    page.charts(stacked([Panel(label, lines)], panel_height=260))
