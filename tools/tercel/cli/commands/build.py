from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tercel.cli.console import JsonFlag, print_json, print_text


def command(
    board: Annotated[str, typer.Option(help="The board to build for.")] = "fmuv5",
    law: Annotated[str | None, typer.Option(help="Your own law's .c file, to add.")] = None,
    out: Annotated[Path, typer.Option(help="Folder for the files.")] = Path(),
    json: JsonFlag = False,
) -> None:
    """Write a board's firmware as .px4, .apj, .bin and .elf."""
    from tercel.flash.build import build

    image = None
    if law:
        from tercel.hil.export.board import image_with  # The ready-built images need no simulator.

        image = image_with(law, board)
    result = build(board, out, image)
    if json:
        print_json(asdict(result))
        return
    print_text(f"Tercel build {result.build_id} for {result.board}, {result.image_size:,} bytes:")
    for path in result.files:
        print_text(f"  {path}")
    if law:
        print_text(f"Once flashed, choose the law: tercel params airframe PORT NAME --law {law}")
