"""What commissioning found, as a table, and the flight in which it did so."""

from collections.abc import Mapping

import numpy as np

from tercel.logs.recording import Recording
from tercel.params.commissioning import findings_table
from tercel.report.charts import PALETTE, Panel, Span, column_lines, stacked
from tercel.report.page import Page
from tercel.report.sections import AXES
from tercel.signals import error_degrees

_SHAKEN_S = 13.0  # with the start and the fit
SHAKEN = PALETTE[4]


def shaken_spans(flight: Recording) -> list[Span]:
    """Where the flight's status texts say that commissioning shook it."""
    spans: list[Span] = []
    for time, _, text in flight.info.get("texts", ()):
        if text.startswith("Commissioning: shaking"):
            spans.append(Span(time, time + _SHAKEN_S, SHAKEN))
        elif spans and text.startswith(("Commissioned", "Not commissioned")):
            spans[-1] = Span(spans[-1].start, min(time, spans[-1].end), SHAKEN)
    return spans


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
    shaken = [Span(start, start + _SHAKEN_S, SHAKEN) for start in starts]
    page.charts(stacked(panels, spans=shaken, panel_height=200))
    if stored["AF_OLD_THRUST"]:
        page.table(*findings_table(stored))
