"""A sweep as a page."""

from pathlib import Path

import numpy as np

from tercel.files.writing import write_file
from tercel.hil.rig.scores import LABELS
from tercel.hil.studies.sweep_result import Sweep
from tercel.hil.studies.trials import axis_label, figure_text
from tercel.report.charts import ALARM, Line, Panel, stacked
from tercel.report.page import Page


def write_sweep(path: Path, sweep: Sweep) -> None:
    """Replaces the page of an earlier, shorter run."""
    page = Page(f"Sweep of {sweep.law}", [sweep.scenario, sweep.airframe, "simulated on the host"])
    if sweep.ok:
        page.banner("All flew.", sweep.outcome, "good")
    else:
        page.banner("Some were lost.", sweep.outcome, "bad")
    _draw_scores(page, sweep)
    _draw_trends(page, sweep)
    page.section("Worst flights", "Each command reflies one, and writes its log and report.")
    page.table(*sweep.worst_table())
    page.table(["Command"], [[flight["command"]] for flight in sweep.worst])
    write_file(path, page.html(), replace=True)


def _draw_scores(page: Page, sweep: Sweep) -> None:
    errors = sweep.percentiles.get(sweep.judged_on)
    if not errors:
        return
    page.section("Scores", "Over the flights that were not lost.")
    page.table(*sweep.table())
    name, _ = LABELS[sweep.judged_on]
    line = Line(name, list(errors), list(errors.values()))
    panel = Panel(axis_label(sweep.judged_on), [line], logarithmic=True)
    page.charts(stacked([panel], "Percentile", panel_height=240))


def _draw_trends(page: Page, sweep: Sweep) -> None:
    page.section("What matters", "Means by band. Wind is in m/s, and the others are factors.")
    name, _ = LABELS[sweep.judged_on]
    charts = []
    for factor, bins in sweep.trends.items():
        values = np.array([row["value"] for row in bins], float)
        errors = np.array([row["error"] for row in bins], float)
        panels = [Panel(axis_label(sweep.judged_on), [Line(name, values, errors, markers=True)])]
        if sweep.lost:
            lost_pct = np.array([100 * row["lost"] / row["flights"] for row in bins])
            panels.append(Panel("Lost (%)", [Line("Lost", values, lost_pct, ALARM, markers=True)]))
        charts.append(stacked(panels, factor.capitalize().replace("_", " "), panel_height=190))
    page.charts(*charts)
    rows = []
    for row in sweep.faults:
        error = figure_text(sweep.judged_on, row["error"])
        rows.append([row["fault"] or "none", row["flights"], row["lost"], error])
    page.table(["Fault", "Flights", "Lost", name], rows)
