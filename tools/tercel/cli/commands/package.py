from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_text
from tercel.cli.options import GainFile
from tercel.core.defaults import DEFAULT_LAW

_NEXT_STEP = {
    "ardupilot": "Put it in the place of ArduPilot's libraries/AC_CustomControl, and configure "
    "with --enable-custom-controller.",
    "px4": "Build PX4 with EXTERNAL_MODULES_LOCATION={out}, and run `tercel start` on it.",
}


def command(
    out: Annotated[Path, Argument(help="A new folder for the package.")],
    law: Annotated[str, Option(help="The law that the package starts.")] = DEFAULT_LAW,
    airframe: Annotated[str | None, Option(help="The airframe that its gains are for.")] = None,
    gains: GainFile = None,
    loop_rate: Annotated[
        int | None,
        Option(help="How often your firmware steps the law, in Hz.", show_default="1000"),
    ] = None,
    host: Annotated[
        str | None, Option("--for", help="Add our adapter for this autopilot: ardupilot or px4.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Write the attitude laws as a package for other firmware, or for ArduPilot or PX4."""
    from tercel.hil.export.package import package

    package(out, law, airframe=airframe, gains=gains, loop_rate=loop_rate, host=host)
    if json:
        print_json({"folder": out.resolve()})
    elif host:
        print_text(f"Wrote {out}. {_NEXT_STEP[host].format(out=out.resolve())}")
    else:
        print_text(f"Wrote {out}. Use find_package(Tercel), with -DTercel_DIR={out.resolve()}")
