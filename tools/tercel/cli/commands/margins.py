from typing import Annotated

from typer import Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import (
    Airframe,
    Commission,
    GainFile,
    LawName,
    NoFiles,
    OutFolder,
    ScenarioName,
)
from tercel.cli.results import print_written
from tercel.core.defaults import DEFAULT_LAW


def command(
    scenario: ScenarioName = "attitude",
    law: LawName = DEFAULT_LAW,
    airframe: Airframe = None,
    commission: Commission = False,
    gains: GainFile = None,
    corners: Annotated[
        bool, Option(help="Also measure the eight extremes of inertia, lag and delay.")
    ] = True,
    seed: Annotated[int, Option(help="Picks the setpoints and the noise.")] = 0,
    out: OutFolder = None,
    no_files: NoFiles = False,
    json: JsonFlag = False,
) -> None:
    """Measure a law's delay, gain and phase margins on the fixed-point code, and draw its loop."""
    from tercel.hil.studies.margins import margins

    with progress_bar("Measuring margins") as progress:
        result = margins(
            scenario,
            law,
            airframe=airframe,
            commission=commission,
            gains=gains,
            corners=corners,
            seed=seed,
            out=out,
            files=not no_files,
            progress=progress,
        )
    if json:
        print_json(result.summary() | {"files": result.files})
    else:
        grade, reason = result.verdict
        print_table(*result.table(), result.title)
        print_text(f"{grade.capitalize()}. {reason}")
        print_written(result.files)
    if not result.ok:
        raise Exit(1)
