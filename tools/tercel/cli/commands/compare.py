from pathlib import Path
from typing import Annotated

from typer import Option

from tercel.cli.console import JsonFlag, print_json, print_table, progress_bar
from tercel.cli.options import Airframe, Commission, NoFiles, OutFolder, ScenarioName
from tercel.cli.results import print_written


def command(
    scenario: ScenarioName = "attitude",
    laws: Annotated[
        str | None,
        Option(
            help="Names with commas between, also px4 and ardupilot; LAW=FILE gives a law its own "
            "gains. Default: all of Tercel's."
        ),
    ] = None,
    airframe: Airframe = None,
    commission: Commission = False,
    gains: Annotated[Path | None, Option(help="A gain file for the laws that have none.")] = None,
    plants: Annotated[
        int | None,
        Option(help="How many plants each law flies. Default: 64; 4 if formations or stock."),
    ] = None,
    seed: Annotated[int, Option(help="The first plant's seed.")] = 0,
    margins: Annotated[bool, Option(help="Measure delay margins: most of the time.")] = True,
    out: OutFolder = None,
    no_files: NoFiles = False,
    json: JsonFlag = False,
) -> None:
    """Score laws on the same plants, which tuning never sees, and draw the result."""
    from tercel.hil.studies.compare import compare

    with progress_bar("Comparing") as progress:
        result = compare(
            scenario,
            None if laws is None else laws.split(","),
            airframe=airframe,
            commission=commission,
            gains=gains,
            plants=plants,
            seed=seed,
            margins=margins,
            out=out,
            files=not no_files,
            progress=progress,
        )
    if json:
        print_json(result.summary() | {"files": result.files})
    else:
        print_table(*result.table(), result.title)
        print_written(result.files)
