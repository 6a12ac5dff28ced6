"""Arguments that several commands have in common."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.core.errors import InputError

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
Commission = Annotated[
    bool, Option("--commission", help="First commission each plant, in the same way for every law.")
]
GainFile = Annotated[Path | None, Option(help="A gain file, over the default gains.")]
Baud = Annotated[int, Option(help="For a serial device. USB ignores it.")]
OutFolder = Annotated[
    Path | None, Option(help="Folder for the files. Default: a new one in runs/.")
]
NoFiles = Annotated[bool, Option("--no-files", help="Write nothing.")]
Jobs = Annotated[int | None, Option(help="How many cores to use. Default: all.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Fly on this Dask scheduler's workers.")
]


def parse_setting(text: str) -> tuple[str, float]:
    """One --set NAME=VALUE."""
    name, _, value = text.partition("=")
    try:
        return name.strip().upper(), float(value)
    except ValueError:
        raise InputError(f"--set {text} is not NAME=VALUE with a number such as 1.5.") from None


ExactFile = Annotated[
    bool, Option("--exact-file", help="Tell the firmware the airframe file, with no error added.")
]
