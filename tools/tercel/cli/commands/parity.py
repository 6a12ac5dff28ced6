from pathlib import Path
from typing import Annotated

import typer

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import GainFile


def command(
    law: Annotated[
        list[str] | None, typer.Option(help="A law, or your own file; all by default.")
    ] = None,
    airframe: Annotated[str | None, typer.Option(help="A built-in airframe, or a file.")] = None,
    gains: GainFile = None,
    seed: Annotated[int, typer.Option(help="Picks the plant and the noise.")] = 0,
    duration: Annotated[float, typer.Option(help="Seconds of flight.")] = 30.0,
    core: Annotated[
        Path | None,
        typer.Option(help="Check this build of the host core (core.native).", exists=True),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Check the fixed-point laws against their float64 references."""
    from tercel.hil.parity import parity

    with progress_bar("Checking") as progress:
        result = parity(
            law or (),
            airframe=airframe,
            gains=gains,
            seed=seed,
            duration=duration,
            core=core,
            progress=progress,
        )
    if json:
        print_json(result.summary())
    else:
        for name in result.laws:
            print_table(*result.table(name), title=name)
        for sentence in result.conclusion:
            print_text(sentence)
    if not result.ok:
        raise typer.Exit(1)
