from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tercel.cli.console import JsonFlag, print_json, print_text


def command(
    board: Annotated[str, typer.Option(help="fmuv5, pixhawk1, fmuv6c or dsp.")] = "fmuv5",
    out: Annotated[Path, typer.Option(help="Folder for the files.")] = Path(),
    json: JsonFlag = False,
) -> None:
    """Write a board's firmware as .px4, .apj, .bin and .elf."""
    from tercel.flash.build import build

    result = build(board, out)
    if json:
        print_json(asdict(result))
        return
    print_text(f"Tercel build {result.build_id} for {result.board}, {result.image_size:,} bytes:")
    for path in result.files:
        print_text(f"  {path}")
