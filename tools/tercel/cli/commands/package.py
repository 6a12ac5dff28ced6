from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_text
from tercel.cli.options import GainFile
from tercel.core.defaults import DEFAULT_LAW


def command(
    out: Annotated[Path, Argument(help="A new folder for the package.")],
    law: Annotated[str, Option(help="The law that tercel/vehicle.h starts.")] = DEFAULT_LAW,
    airframe: Annotated[str | None, Option(help="The airframe that its gains are for.")] = None,
    gains: GainFile = None,
    loop_rate: Annotated[int, Option(help="How often your firmware steps the law, in Hz.")] = 1000,
    json: JsonFlag = False,
) -> None:
    """Write the attitude laws as a CMake package, for use in other firmware."""
    from tercel.hil.export.package import package

    package(out, law, airframe=airframe, gains=gains, loop_rate=loop_rate)
    if json:
        print_json({"folder": out.resolve()})
    else:
        print_text(f"Wrote {out}. Use find_package(Tercel), with -DTercel_DIR={out.resolve()}")
