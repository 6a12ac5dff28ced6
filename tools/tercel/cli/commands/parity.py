from dataclasses import asdict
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
        laws = {
            name: {"ok": result.holds(name), "first_failure": result.first_failure(name)}
            | {
                layer: [asdict(c) | {"ok": c.ok} for c in checks]
                for layer, checks in layers.items()
            }
            for name, layers in result.laws.items()
        }
        print_json({"ok": result.ok, "laws": laws})
    else:
        for name, layers in result.laws.items():
            rows = [
                (
                    layer,
                    c.name,
                    f"{c.value:.2g}",
                    f"{c.limit:g}",
                    "ok" if c.ok else "FAILED",
                    c.where,
                )
                for layer, checks in layers.items()
                for c in checks
            ]
            print_table(("Layer", "Check", "Value", "Limit", "", "Where"), rows, title=name)
        failed = [name for name in result.laws if not result.holds(name)]
        for name in failed:
            print_text(f"{name} first fails in {result.first_failure(name)}.")
        print_text(f"Parity fails for {', '.join(failed)}." if failed else "Parity holds.")
    raise typer.Exit(0 if result.ok else 1)
