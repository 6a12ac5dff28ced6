from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text
from tercel.core.errors import InputError


def command(
    log: Annotated[Path | None, Argument(help="A Tercel, PX4 or ArduPilot flight log.")] = None,
    airframe: Annotated[
        str | None, Option(help="The airframe to start from, for its mass and rotors.")
    ] = None,
    thrust_stand: Annotated[
        Path | None, Option(help="A CSV file of one motor's thrust against its command.")
    ] = None,
    inner_loops: Annotated[
        bool, Option("--inner-loops", help="Fit second-order models of the closed loops instead.")
    ] = False,
    band: Annotated[float, Option(help="The highest frequency to fit, in Hz.")] = 50.0,
    out: Annotated[Path | None, Option(help="The airframe file to write.")] = None,
    json: JsonFlag = False,
) -> None:
    """Fit a vehicle's effectiveness, motor lag, delay and thrust curve, and write its airframe."""
    from tercel.hil.identify import figures, identify

    if inner_loops:
        if log is None or airframe or thrust_stand or out:
            raise InputError("--inner-loops takes a log and writes no airframe. Give only the log.")
        _print_inner_loops(log, json)
        return
    found = identify(log, thrust_stand=thrust_stand, airframe=airframe, band_hz=band, out=out)
    if json:
        written = found.airframe and found.airframe.model_dump()
        print_json(asdict(found) | {"airframe": written, "file": out})
        return
    print_table(["", ""], figures(found.response, found.thrust_curve), "Values and 95 % intervals")
    if out:
        print_text(f"Wrote {out}. Next: tercel margins --airframe {out}")
    else:
        print_text(
            "To write an airframe file, add --out" + " and --airframe" * (not found.airframe) + "."
        )


def _print_inner_loops(log: Path, json: bool) -> None:
    from tercel.hil.identify import signals_of
    from tercel.hil.identify.inner_loop import fit_inner_loops

    loops = fit_inner_loops(signals_of(log)[0])
    if json:
        print_json({"inner_loops": {name: loop and asdict(loop) for name, loop in loops.items()}})
        return
    rows = [
        [name, loop.a1.text(), loop.a2.text(), loop.a3.text(), f"{loop.fit:.0%}"]
        if loop
        else [name, "too little excitation", "", "", ""]
        for name, loop in loops.items()
    ]
    print_table(["", "a1", "a2", "a3", "Fit"], rows, "y'' = -a1 y' - a2 y + a3 setpoint")
