from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tercel.cli import formation
from tercel.cli.console import JsonFlag, print_json, print_table, progress_bar
from tercel.cli.options import Airframe, GainFile, NoFiles, OutFolder, ScenarioName
from tercel.cli.results import figure_rows, print_written, raise_failure
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.interrupts import stop_on_interrupt

if TYPE_CHECKING:
    from tercel.hil.flight import FlightResult


def command(
    scenario: ScenarioName = "attitude",
    law: Annotated[
        str | None,
        Option(help="A law, or your own .py or .c file. Default: it2-lag, or formation."),
    ] = None,
    target: Annotated[
        str | None,
        Option(help="host, a board to emulate, or a port. Default: fmuv5, or host for Python."),
    ] = None,
    airframe: Airframe = None,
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
    from tercel.hil.scenario import is_formation
    from tercel.hil.targets import default_target

    target = target or default_target(law or DEFAULT_LAW)
    if is_formation(scenario):
        formation.refuse_options(
            follow=follow, estimator=estimator, free_running=free_running, feed=feed != "link"
        )
        flown = {"airframe": airframe, "gains": gains, "seed": seed, "duration": duration}
        formation.fly(scenario, law, target, json, out=out, files=not no_files, **flown)
        return
    law = DEFAULT_LAW if law is None else law
    with stop_on_interrupt() as stop, progress_bar(f"Flying {law} on {target}") as progress:
        result = fly(
            scenario,
            law,
            target,
            airframe=airframe,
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
        print_json(result.info | {"ok": not result.failure, "files": result.files})
    else:
        _print_summary(result)
    raise_failure(result.failure, result.files)


def _print_summary(result: "FlightResult") -> None:
    from tercel.hil.simulation.scores import LABELS

    info = result.info
    flights = [info, result.baseline.info] if result.baseline else [info]
    rows = figure_rows(LABELS, *flights)
    if result.baseline and "failure" in result.baseline.info:
        rows.append(("Outcome", "stopped" if result.failure else "flew", "diverged"))
    where = info["target"] + " (emulated)" * (info["hardware"] == "emulated")
    seconds = info["ticks"] / result.recording.rate_hz
    title = f"{info['scenario']}: {info['airframe']} on {where}, {seconds:g} s, seed {info['seed']}"
    print_table(["", *(flight["law"] for flight in flights)], rows, title)
    print_written(result.files)
