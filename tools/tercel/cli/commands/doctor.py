from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercel.cli.console import JsonFlag, print_error, print_json, print_text
from tercel.core.errors import InputError

if TYPE_CHECKING:
    from tercel.doctor.diagnosis import Diagnosis


def command(
    port: Annotated[
        str | None,
        typer.Argument(help="A port, a tlog or a raw capture.", show_default="the one on USB"),
    ] = None,
    baud: Annotated[
        int | None, typer.Option(min=1, help="The rate to try first, or that a file was made at.")
    ] = None,
    dialect: Annotated[str | None, typer.Option(help="The vehicle's MAVLink XML file.")] = None,
    duration: Annotated[float, typer.Option(help="Seconds to listen to a port.")] = 3.0,
    capture: Annotated[Path | None, typer.Option(help="Keep a port's bytes in this file.")] = None,
    board: Annotated[
        bool,
        typer.Option("--board", help="Check a new vehicle's sensors, radio and motors instead."),
    ] = False,
    probe: Annotated[
        str | None, typer.Option(help="With --board: the port of a bench probe on the motor pins.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Find the port and baud rate, and say what is wrong with a link and how to cure it."""
    if board:
        from tercel.cli.powerup import run_board_check

        raise typer.Exit(0 if run_board_check(port, baud, probe, json) else 1)
    if probe:
        raise InputError("The probe measures a board's motor pins. Add --board.")

    from tercel.doctor.capture import diagnose_file
    from tercel.doctor.port import diagnose_port
    from tercel.link.devices import is_port

    if port and not is_port(port):
        result = diagnose_file(port, baud, dialect)
    else:
        result = diagnose_port(port, baud, dialect, duration, capture, print_error)
    if json:
        print_json({"ok": result.ok} | asdict(result))
    else:
        _print(result)
    raise typer.Exit(0 if result.ok else 1)


def _print(result: "Diagnosis") -> None:
    at = f" at {result.baud} baud" if result.baud else ""
    rate = f", {result.bytes_per_second / 1000:.1f} kB/s" if result.bytes_per_second else ""
    print_text(
        f"{result.source}{at}: {result.frames:,} good frames in {result.size:,} bytes{rate}."
    )
    for sender in result.senders:
        print_text(f"  from {sender}")
    for finding in result.findings:
        print_text(f"\n{finding.problem}: {finding.evidence}\n  Cure: {finding.cure}")
    if result.ok:
        print_text("The link is healthy.")
