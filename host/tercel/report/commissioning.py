"""What commissioning found, as a table, and the flight in which it did so."""

from collections.abc import Mapping

import numpy as np

from tercel.logs.recording import Recording
from tercel.params.commissioning import findings_table
from tercel.report.charts import PALETTE, Panel, Span, column_lines, stacked
from tercel.report.page import Page
from tercel.report.sections import AXES
from tercel.signals import error_degrees

_SHAKEN_S = 12.75


def add_commissioning(page: Page, hover: Recording, stored: Mapping[str, float]) -> None:
    """`stored` are the parameters after that hover."""
    time = hover.time
    starts = [float(time[call.tick]) for call in hover.info["calls"] if call.tick < len(time)]
    page.section(
        "Commissioning",
        "Before the scenario, the same vehicle hovered on the soft gains, was shaken in the"
        " coloured stretch, and went on with the gains that it had earned.",
    )
    error = error_degrees(hover.output("reference"), hover.truth["attitude"])
    panels = [
        Panel("Attitude error (deg)", column_lines(AXES, time, error)),
        Panel("Body rate (deg/s)", column_lines(AXES, time, np.degrees(hover.truth["rate"]))),
    ]
    shaken = [Span(start, start + _SHAKEN_S, PALETTE[4]) for start in starts]
    page.charts(stacked(panels, spans=shaken, panel_height=200))
    if stored["AF_OLD_THRUST"]:
        page.table(*findings_table(stored))
