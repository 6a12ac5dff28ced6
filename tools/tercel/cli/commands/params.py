from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercel.cli.console import (
    JsonFlag,
    print_error,
    print_json,
    print_table,
    print_text,
    progress_bar,
)
from tercel.cli.options import Baud, GainFile
from tercel.core.defaults import DEFAULT_BAUD, DEFAULT_LAW

if TYPE_CHECKING:
    from tercel.link.connection import Connection
    from tercel.params.values import Value
    from tercel.params.vehicle import Difference, Outcome

command = typer.Typer(
    help="Get, set, save, load and compare the parameters of Tercel, PX4 or ArduPilot.",
    no_args_is_help=True,
)

PortArgument = Annotated[
    str, typer.Argument(help="A serial device, or an address such as udpin:127.0.0.1:14550.")
]
Timeout = Annotated[float, typer.Option(min=0, help="Seconds to wait for a heartbeat.")]
System = Annotated[int | None, typer.Option(help="The vehicle's MAVLink id, among several.")]
TIMEOUT = 5.0


@command.command()
def get(
    port: PortArgument,
    names: Annotated[list[str] | None, typer.Argument(help="May hold * and ?.")] = None,
    baud: Baud = DEFAULT_BAUD,
    timeout: Timeout = TIMEOUT,
    system: System = None,
    json: JsonFlag = False,
) -> None:
    """Print the named parameters, or all."""
    from tercel.params import vehicle

    with _connect(port, baud, timeout, system) as link, progress_bar("Reading") as progress:
        values = vehicle.get(link, names or (), progress)
        in_hil = _warn_of_hil(link)
    _warn(values.notes)
    if json:
        print_json(
            {"parameters": {name: value.plain() for name, value in values.items()}, "hil": in_hil}
        )
    else:
        print_text("\n".join(f"{name:<16} {value}" for name, value in values.items()))


@command.command()
def describe(
    names: Annotated[list[str] | None, typer.Argument(help="May hold * and ?.")] = None,
    json: JsonFlag = False,
) -> None:
    """Explain Tercel's own parameters, with their ranges and defaults. Needs no vehicle."""
    from tercel.core.table import find_parameters

    rows = find_parameters(names or ["*"])
    if json:
        print_json({"parameters": {row.name: vars(row) for row in rows}})
    else:
        table = [(row.name, f"{row.default:g}", row.allowed, row.help) for row in rows]
        print_table(("Name", "Default", "Range", "Meaning"), table)


@command.command("set", context_settings={"ignore_unknown_options": True})
def change(
    port: PortArgument,
    settings: Annotated[list[str], typer.Argument(help="NAME=VALUE or NAME VALUE, repeated.")],
    baud: Baud = DEFAULT_BAUD,
    timeout: Timeout = TIMEOUT,
    system: System = None,
    json: JsonFlag = False,
) -> None:
    """Set parameters, all or none, and read each back."""
    from tercel.params import vehicle
    from tercel.params.values import parse_settings

    numbers = parse_settings(settings)
    with _connect(port, baud, timeout, system) as link:
        _print_outcome(vehicle.change(link, numbers), "Set", json)


@command.command()
def save(
    port: PortArgument,
    file: Annotated[
        Path,
        typer.Argument(
            help=".params (QGroundControl), .param (Mission Planner) or .parm (MAVProxy)."
        ),
    ],
    format: Annotated[
        str | None, typer.Option(help="qgc, missionplanner or mavproxy, whatever the ending.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    baud: Baud = DEFAULT_BAUD,
    timeout: Timeout = TIMEOUT,
    system: System = None,
    json: JsonFlag = False,
) -> None:
    """Write all of the vehicle's parameters to a file."""
    from tercel.params import vehicle

    with _connect(port, baud, timeout, system) as link, progress_bar("Reading") as progress:
        values = vehicle.save(link, file, format, force, progress)
    if json:
        print_json({"file": file, "count": len(values), "notes": values.notes})
    else:
        print_text("\n".join([f"Saved {len(values)} parameters to {file}.", *values.notes]))


@command.command()
def load(
    port: PortArgument,
    file: Annotated[Path, typer.Argument(help="In any of the three formats.")],
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out what the vehicle does not have.")
    ] = False,
    calibrations: Annotated[
        bool,
        typer.Option("--calibrations", help="Load sensor calibrations from any board's file."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    backup_folder: Annotated[Path, typer.Option(help="Where the old values are saved.")] = Path(),
    baud: Baud = DEFAULT_BAUD,
    timeout: Timeout = TIMEOUT,
    system: System = None,
    json: JsonFlag = False,
) -> None:
    """Check a whole file, back the vehicle up, then set what differs."""
    from tercel.params import files, vehicle

    files.read_parameters(file)  # A bad file is reported even if no vehicle answers.
    with _connect(port, baud, timeout, system) as link, progress_bar("Reading") as progress:
        outcome = vehicle.load(
            link,
            file,
            skip_unknown=skip_unknown,
            calibrations=calibrations,
            dry_run=dry_run,
            backup_folder=backup_folder,
            progress=progress,
        )
    _print_outcome(outcome, "Would set" if dry_run else "Set", json)


@command.command()
def airframe(
    port: PortArgument,
    name: Annotated[str, typer.Argument(help="A built-in airframe or a TOML file.")],
    law: Annotated[str, typer.Option(help="The control law.")] = DEFAULT_LAW,
    gains: GainFile = None,
    backup_folder: Annotated[Path, typer.Option(help="Where the old values are saved.")] = Path(),
    baud: Baud = DEFAULT_BAUD,
    timeout: Timeout = TIMEOUT,
    system: System = None,
    json: JsonFlag = False,
) -> None:
    """Back a Tercel up, then give it an airframe with the gains that the simulator flies."""
    from tercel.hil.export.board import airframe_parameters, install

    parameters = airframe_parameters(name, law, gains)
    with _connect(port, baud, timeout, system) as link:
        _print_outcome(install(link, parameters, backup_folder), "Set", json)


@command.command()
def diff(
    old: Annotated[str, typer.Argument(help="A file or a port.")],
    new: Annotated[str, typer.Argument(help="A file or a port.")],
    baud: Baud = DEFAULT_BAUD,
    timeout: Timeout = TIMEOUT,
    system: System = None,
    json: JsonFlag = False,
) -> None:
    """Compare two files or vehicles."""
    from tercel.params import vehicle

    differences = vehicle.diff(
        _values(old, baud, timeout, system), _values(new, baud, timeout, system)
    )
    if json:
        print_json({"differences": _as_json(differences)})
        return
    _print_differences(differences)
    print_text(f"Parameters that differ between {old} and {new}: {len(differences)}.")


@contextmanager
def _connect(port: str, baud: int, timeout: float, system: int | None) -> Iterator["Connection"]:
    from tercel.link.connection import connect

    with connect(port, baud, timeout=timeout, system=system) as link:
        yield link


def _warn_of_hil(link: "Connection") -> bool:
    from tercel.link.identity import LEAVE_HIL, holds_simulated_parameters

    if in_hil := holds_simulated_parameters(link):
        print_error(f"The board is in HIL, so these are not its stored values. {LEAVE_HIL}")
    return in_hil


def _values(source: str, baud: int, timeout: float, system: int | None) -> dict[str, "Value"]:
    """The parameters of a vehicle or of a file, whichever `source` names."""
    from tercel.link.devices import is_port
    from tercel.params import files, vehicle

    if is_port(source):
        with _connect(source, baud, timeout, system) as link, progress_bar("Reading") as progress:
            values = vehicle.fetch(link, progress)
            _warn_of_hil(link)
        _warn(values.notes)
        return values
    file = files.read_parameters(source)
    _warn(file.notes)
    return file.values


def _warn(notes: list[str]) -> None:
    for note in notes:
        print_error(note)


def _as_json(differences: list["Difference"]) -> dict[str, object]:
    return {
        d.name: {"old": d.old and d.old.plain(), "new": d.new and d.new.plain()}
        for d in differences
    }


def _print_differences(differences: list["Difference"]) -> None:
    if differences:
        rows = ((d.name, d.old or "absent", d.new or "absent") for d in differences)
        print_table(["Parameter", "Old", "New"], rows)


def _print_outcome(outcome: "Outcome", verb: str, json: bool) -> None:
    if json:
        print_json(vars(outcome) | {"changes": _as_json(outcome.changes)})
        return
    _print_differences(outcome.changes)
    print_text(f"{verb} {len(outcome.changes)}; {outcome.unchanged} had the value already.")
    if outcome.backup:
        print_text(f"The values from before are in {outcome.backup}.")
    for note in outcome.notes:
        print_text(note)
