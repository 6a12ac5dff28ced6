import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercel.cli.console import JsonFlag, print_error, print_json, print_text, progress_bar
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError
from tercel.files.text import printable

if TYPE_CHECKING:
    from tercel.flash.procedure import Flashing
    from tercel.hil.emulator.flashable import FlashableBoard


def command(
    file: Annotated[Path, typer.Argument(help="From `tercel build`, or a stock .px4 or .apj.")],
    port: Annotated[
        str | None, typer.Option(help="A serial device.", show_default="the autopilot on USB")
    ] = None,
    baud: Annotated[
        int, typer.Option(help="The running autopilot's. USB ignores it.")
    ] = DEFAULT_BAUD,
    timeout: Annotated[float, typer.Option(help="Seconds for each wait for the board.")] = 30.0,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase without asking.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file against the board, and erase nothing.")
    ] = False,
    backup: Annotated[bool, typer.Option(help="Save the running autopilot's parameters.")] = True,
    backup_folder: Annotated[Path, typer.Option(help="Where they are saved.")] = Path(),
    emulate: Annotated[
        str | None, typer.Option(help="Rehearse on this board, emulated, instead of a port.")
    ] = None,
    bootloader: Annotated[
        Path | None,
        typer.Option(help="A bootloader's .bin, to run on that board.", show_default="a model"),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Put Tercel, PX4 or ArduPilot on a board, and check that it runs."""
    from tercel.flash.procedure import flash

    if not (yes or dry_run or sys.stdin.isatty()):
        raise InputError("Flashing erases the board, and there is no terminal to ask. Add --yes.")
    if emulate and port:
        raise InputError("--emulate takes the place of --port. Give one of them.")
    if bootloader and not emulate:
        raise InputError("--bootloader runs only in the emulator. Add --emulate BOARD.")
    with _Stages() as stages:
        result = flash(
            file,
            _blank_board(emulate, bootloader) if emulate else port,
            baud=baud,
            timeout=timeout,
            dry_run=dry_run,
            backup_folder=backup_folder if backup else None,
            confirm=lambda flashing: yes or stages.ask(flashing),
            progress=stages.show,
        )
    if json:
        print_json(asdict(result))
    else:
        print_text("\n".join([*_summary(result), *result.notes]))
    if not (result.flashed or dry_run):
        raise typer.Exit(1)


class _Stages(ExitStack):
    """A line for each stage, and a bar for the one under way."""

    _stage = ""

    def show(self, stage: str, share: float) -> None:
        if stage != self._stage:
            self.close()
            print_error(f"{stage}...")
            self._stage = stage
            self._bar = self.enter_context(progress_bar(""))
        self._bar(share)

    def ask(self, flashing: "Flashing") -> bool:
        self.close()
        question = (
            f"{flashing.port} is {flashing.board}.\nAre the propellers off, and shall "
            f"{flashing.firmware} replace {flashing.previous or 'its firmware'}?"
        )
        try:
            return typer.confirm(printable(question), err=True)
        except typer.Abort:
            return False


def _blank_board(name: str, bootloader: Path | None) -> "FlashableBoard":
    from tercel.flash.boards import FLASHABLE
    from tercel.hil.emulator.flashable import FlashableBoard

    names = [board.name for board in FLASHABLE.values()]
    if name not in names:
        raise InputError(f"{name!r} is no board with a bootloader. Use {', '.join(names)}.")
    return FlashableBoard(name, bootloader or "px4")


def _summary(result: "Flashing") -> list[str]:
    size = f"{result.image_size:,} of {result.capacity:,} bytes"
    if result.flashed:
        lines = [f"Flashed {result.firmware} to {result.board} on {result.port}: {size}, CRC good."]
    else:
        lines = [
            f"{result.firmware} fits {result.board} on {result.port}: {size}. Nothing was erased."
        ]
    if result.backup:
        lines.append(f"The parameters of {result.previous} are in {result.backup}.")
    if result.running:
        lines.append(f"The board now runs {result.running}.")
    if result.restored:
        lines.append(f"Restored {result.restored} parameters that differed from its defaults.")
    return lines
