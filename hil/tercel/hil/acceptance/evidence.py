"""The log and the report of a flight that failed."""

from pathlib import Path

from tercel.hil.rig.run import LINK_LOG, LOG, REPORT
from tercel.logs.ulog import read_flight


def keep(folder: Path, failure: str) -> list[Path]:
    """Draws the closed log in the folder, if there is one. Returns the report and the log."""
    from tercel.report.flight import write_report  # Only a failure needs Plotly.
    from tercel.report.log import plot

    log = folder / LOG
    if not log.exists():
        return []
    with log.open("rb") as file:
        has_ticks = file.read(4) == b"ULog"
    if has_ticks:
        flight = read_flight(log)
        flight.info["failure"] = failure
        write_report(folder / REPORT, flight)
    else:  # Of another autopilot there is only what crossed the link.
        log = log.rename(folder / LINK_LOG)
        plot(log, folder / REPORT)
    return [folder / REPORT, log]
