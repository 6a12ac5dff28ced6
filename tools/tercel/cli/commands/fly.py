from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tercel.cli.console import (
    JsonFlag,
    print_error,
    print_json,
    print_table,
    print_text,
    progress_bar,
)
from tercel.cli.options import Airframe, Commission, GainFile, NoFiles, OutFolder, ScenarioName
from tercel.cli.results import figure_rows, print_written, raise_failure
from tercel.core.interrupts import stop_on_interrupt

if TYPE_CHECKING:
    from tercel.hil.rig.result import FlightResult


def command(
    scenario: ScenarioName = "attitude",
    law: Annotated[
        str | None,
        Option(help="A law, or your own .py or .c file. Default: it2-lag, or formation."),
    ] = None,
    target: Annotated[
        str | None,
        Option(
            help="host, a board to emulate, a port, px4 or ardupilot. Default: fmuv5, or host for "
            "Python."
        ),
    ] = None,
    airframe: Airframe = None,
    commission: Commission = False,
    gains: GainFile = None,
    follow: Annotated[
        Path | None, Option(help="Take the setpoints from a CSV file or a PX4 log.")
    ] = None,
    estimator: Annotated[
        str | None,
        Option(
            help="external: the simulator's state. onboard: the firmware's estimate, from GPS, "
            "compass and barometer. mocap: the same from motion capture. Default: the scenario's."
        ),
    ] = None,
    feed: Annotated[
        str,
        Option(
            help="link: sensors and motors travel over MAVLink. pins: an emulated Pixhawk reads "
            "models of its chips, and its pulses turn the rotors."
        ),
    ] = "link",
    seed: Annotated[int, Option(help="Picks the plant, the setpoints and the noise.")] = 0,
    duration: Annotated[
        float | None, Option(help="Seconds to fly, instead of the scenario's.")
    ] = None,
    out: OutFolder = None,
    no_files: NoFiles = False,
    free_running: Annotated[
        bool, Option("--free-running", help="Let the board tick in real time, not in lockstep.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Fly a scenario, and write its log and a report."""
    from tercel.hil.flight import fly

    with stop_on_interrupt() as stop, progress_bar(f"Flying {Path(scenario).stem}") as progress:
        result = fly(
            scenario,
            law,
            target,
            airframe=airframe,
            commission=commission,
            gains=gains,
            follow=follow,
            estimator=estimator,
            feed=feed,
            seed=seed,
            duration=duration,
            out=out,
            files=not no_files,
            free_running=free_running,
            progress=progress,
            stop=stop,
        )
    if json:
        result.info.pop("calls", None)  # Only a replay needs them, and it has the log.
        print_json(result.info | {"ok": result.ok, "files": result.files})
    else:
        _print_summary(result)
    for warning in result.warnings:
        print_error(warning)
    if result.info.get("hardware") == "real" and "fate" not in result.info:  # A sortie reboots it.
        from tercel.link.identity import LEAVE_HIL

        print_error(f"The board is still in HIL, with the scenario's parameters. {LEAVE_HIL}")
    raise_failure(result.failure, result.files)


def _print_summary(result: "FlightResult") -> None:
    if result.is_formation:
        from tercel.hil.formation.scores import LABELS
    else:
        from tercel.hil.rig.scores import LABELS

    flights = [result] if result.baseline is None else [result, result.baseline]
    rows = figure_rows(LABELS, *(flight.info for flight in flights))
    if result.baseline is not None and not result.baseline.ok:
        rows.append(("Outcome", "flew" if result.ok else "failed", "failed"))
    if fate := result.info.get("fate"):
        for time, _, text in result.info["texts"]:
            print_text(f"{time:6.1f} s: {text}")
        rows.append(("Outcome", fate))
    print_table(["", *(flight.info["law"] for flight in flights)], rows, result.title)
    print_written(result.files)
