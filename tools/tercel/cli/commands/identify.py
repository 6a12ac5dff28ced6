from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text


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
    band: Annotated[float, Option(help="The highest frequency to fit, in Hz.")] = 30.0,
    out: Annotated[Path | None, Option(help="The airframe file to write.")] = None,
    json: JsonFlag = False,
) -> None:
    """Fit effectiveness, motor lag, delay, yaw zero and thrust curve, and write an airframe."""
    from tercel.hil.identify import identify

    result = identify(
        log,
        thrust_stand=thrust_stand,
        airframe=airframe,
        inner_loops=inner_loops,
        band_hz=band,
        out=out,
    )
    if json:
        print_json(result.summary())
        return
    print_table(*result.table(), result.title)
    for note in result.notes:
        print_text(note)
    if result.file:
        print_text(f"Wrote {result.file}. Next: tercel margins --airframe {result.file}")
    elif result.airframe:
        print_text("To write an airframe file, add --out.")
    elif not inner_loops:
        print_text("To write an airframe file, add --out and --airframe.")
