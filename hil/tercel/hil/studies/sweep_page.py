"""A sweep as tables and as a page."""

from pathlib import Path

import numpy as np

from tercel.files.writing import write_file
from tercel.hil.rig.scores import LABELS
from tercel.hil.studies.ledger import Row
from tercel.hil.studies.sweep import Sweep
from tercel.hil.studies.variation import FACTORS
from tercel.report.charts import ALARM, Line, Panel, stacked
from tercel.report.page import Page

Table = tuple[list[str], list[list[str]]]
_SHOWN = {50: "Median", 95: "95 %", 99: "99 %", 100: "Most"}


def outcome(sweep: Sweep) -> str:
    return (
        f"{sweep.lost:,} of {sweep.flights:,} flights were lost. With 95 % confidence, "
        f"the true share is under {100 * sweep.lost_share_at_most:.3g} %."
    )


def score_table(sweep: Sweep) -> Table:
    rows = [
        [LABELS[key][0], *(LABELS[key][1].format(values[percent]) for percent in _SHOWN)]
        for key, values in sweep.percentiles.items()
    ]
    return ["", *_SHOWN.values()], rows


def worst_table(sweep: Sweep) -> Table:
    def row(flight: Row) -> list[str]:
        result = "lost" if flight["failure"] else _error(sweep, flight[sweep.judged_on])
        drawn = (f"{flight[name]:.2f}" for name in FACTORS)
        return [str(flight["seed"]), result, *drawn, flight["fault"] or "-"]

    headings = ["Seed", "Error", *(name.capitalize() for name in FACTORS), "Fault"]
    return headings, [row(flight) for flight in sweep.worst]


def _error(sweep: Sweep, value: float | None) -> str:
    return "-" if value is None else LABELS[sweep.judged_on][1].format(value)


def write_sweep(path: Path, sweep: Sweep) -> None:
    """Replaces the page of an earlier, shorter run."""
    page = Page(f"Sweep of {sweep.law}", [sweep.scenario, sweep.airframe, "simulated on the host"])
    page.banner(
        "Some were lost." if sweep.lost else "All flew.",
        outcome(sweep),
        "bad" if sweep.lost else "good",
    )
    name, form = LABELS[sweep.judged_on]
    label = f"{name} ({form.split()[-1]})"
    if errors := sweep.percentiles.get(sweep.judged_on):
        page.section("Scores", "Over the flights that were not lost.")
        page.table(*score_table(sweep))
        line = Line(name, list(errors), list(errors.values()))
        page.charts(stacked([Panel(label, [line], True)], "Percentile", panel_height=240))
    page.section("What matters", "Means by band. Wind is in m/s, and the others are factors.")
    charts = []
    for factor, bands in sweep.trends.items():
        value, error, lost, flights = (
            np.array([band[key] for band in bands], float)
            for key in ("value", "error", "lost", "flights")
        )
        panels = [Panel(label, [Line(name, value, error, markers=True)])]
        if sweep.lost:
            share = Line("Lost", value, 100 * lost / flights, ALARM, markers=True)
            panels.append(Panel("Lost (%)", [share]))
        charts.append(stacked(panels, factor.capitalize(), panel_height=190))
    page.charts(*charts)
    page.table(
        ["Fault", "Flights", "Lost", name],
        [
            [r["fault"] or "none", r["flights"], r["lost"], _error(sweep, r["error"])]
            for r in sweep.faults
        ],
    )
    page.section("Worst flights", "Each command reflies one, and writes its log and report.")
    page.table(*worst_table(sweep))
    page.table(["Command"], [[flight["command"]] for flight in sweep.worst])
    write_file(path, page.html(), replace=True)
