"""The log and the report of a flight that failed."""

from pathlib import Path

from tercel.hil.rig.run import LOG, REPORT
from tercel.logs.ulog import read_flight


def keep(folder: Path, failure: str) -> list[Path]:
    """Draws the closed log in the folder. Returns the report and the log."""
    from tercel.report.flight import write_report  # Only a failure needs Plotly.

    flight = read_flight(folder / LOG)
    flight.info["failure"] = failure
    write_report(folder / REPORT, flight)
    return [folder / REPORT, folder / LOG]
