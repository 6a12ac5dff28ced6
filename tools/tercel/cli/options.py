"""Arguments that the commands which fly have in common."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ScenarioName = Annotated[
    str,
    Argument(
        help="attitude, gusty-circle, slung-load, rotor-loss, or a TOML file. "
        "fly and compare also take quad-formation and wing-formation."
    ),
]
LawName = Annotated[str, Option(help="A control law, or your own .py or .c file.")]
Airframe = Annotated[
    str | None, Option(help="A built-in airframe or a TOML file, instead of the scenario's.")
]
OutFolder = Annotated[
    Path | None, Option(help="Folder for the files. Default: a new one in runs/.")
]
NoFiles = Annotated[bool, Option("--no-files", help="Write nothing.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Fly on this Dask scheduler's workers.")
]
