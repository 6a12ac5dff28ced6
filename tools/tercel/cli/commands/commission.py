from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_error, print_json, print_table, print_text
from tercel.cli.options import Baud
from tercel.cli.results import print_written
from tercel.core.defaults import DEFAULT_BAUD


def command(
    port: Annotated[str, Argument(help="A serial device, or an address such as tcp:HOST:PORT.")],
    out: Annotated[Path | None, Option(help="An airframe file to write.")] = None,
    undo: Annotated[
        bool, Option("--undo", help="Go back to the airframe and gains from before it.")
    ] = False,
    baud: Baud = DEFAULT_BAUD,
    json: JsonFlag = False,
) -> None:
    """Measure a hovering vehicle in 13 s, and give it the gains that it has earned."""
    from tercel.link.connection import connect
    from tercel.params.commissioning import commission, findings_table

    with connect(port, baud) as vehicle:
        result = commission(vehicle, undo=undo, out=out, say=print_error if json else print_text)
    if json:
        print_json(result.summary())
    elif undo:
        print_text("The vehicle has its earlier airframe and gains again.")
    else:
        print_table(*findings_table(result.parameters))
        print_written([result.file] if result.file else [])
