"""Commissions a real vehicle over a link: the function behind `tercel commission`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tercel.airframe.from_parameters import airframe_of
from tercel.built import dialect
from tercel.core.errors import InputError, VehicleError
from tercel.core.interrupts import uninterrupted
from tercel.core.table import PARAMETERS
from tercel.files.sections import toml_text
from tercel.files.writing import refuse_existing, write_file
from tercel.link.commands import run_command
from tercel.link.connection import Connection
from tercel.link.errors import RefusedError
from tercel.link.identity import is_armed, is_tercel
from tercel.link.parameters import read_parameter

_START, _STOP, _UNDO = 1, 0, -1
_NAMES = [name for name in PARAMETERS if name.startswith(("AF_", "NOTCH_"))]
_RESULTS = [name for name in _NAMES if name.startswith("AF_ERR_")]
_POLL_S = 0.25
_STORING_S = 0.5
_FAILED = "Not commissioned:"


@dataclass(frozen=True, repr=False)
class Commissioning:
    """What a vehicle has stored.

    Attributes:
        parameters: Its `AF_` and `NOTCH_` parameters.
        file: The airframe file, if one was written.
    """

    parameters: dict[str, float]
    file: Path | None = None

    @property
    def commissioned(self) -> bool:
        return bool(self.parameters["AF_OLD_THRUST"])

    def summary(self) -> dict[str, Any]:
        """What `tercel commission --json` prints."""
        file = str(self.file) if self.file else None
        return {"commissioned": self.commissioned, "parameters": self.parameters, "file": file}

    def __repr__(self) -> str:
        if not self.commissioned:
            return "The vehicle is not commissioned."
        _, rows = findings_table(self.parameters)
        return "\n".join(f"{name}: {found} {error}".strip() for name, _, found, error in rows)


def findings_table(stored: Mapping[str, float]) -> tuple[list[str], list[list[str]]]:
    """The parameters of a commissioned vehicle, as a heading and rows for people."""

    def share(name: str) -> str:
        return f"+-{100 * stored[name]:.0f} %"

    def both(old: str, new: str, form: str, scale: float = 1) -> list[str]:
        return [
            form.format(scale * stored[name]) if stored[name] else "none" for name in (old, new)
        ]

    stronger = stored["AF_THRUST_MAX"] / stored["AF_OLD_THRUST"]
    rows = [["Thrust of a rotor", *both("AF_OLD_THRUST", "AF_THRUST_MAX", "{:.3g} N"), ""]]
    for name, axis, body in zip(("Roll", "Pitch", "Yaw"), "RPY", "XYZ", strict=True):
        factor = stronger * stored[f"AF_OLD_INERTIA_{body}"] / stored[f"AF_INERTIA_{body}"]
        rows.append([f"{name} effectiveness", "1", f"{factor:.2f}", share(f"AF_ERR_EFFECT_{axis}")])
    delay_error = f"+-{1000 * stored['AF_ERR_DELAY']:.1f} ms"
    rows += [
        ["Motor lag", *both("AF_OLD_LAG", "AF_MOTOR_LAG", "{:.1f} ms", 1000), share("AF_ERR_LAG")],
        ["Delay", *both("AF_OLD_DELAY", "AF_DELAY", "{:.1f} ms", 1000), delay_error],
        ["Yaw lead", *both("AF_OLD_LEAD", "AF_YAW_LEAD", "{:.0f} ms", 1000), share("AF_ERR_LEAD")],
        ["Frame mode", *both("AF_OLD_NOTCH", "NOTCH_FRAME", "{:.0f} Hz"), ""],
    ]
    return ["", "Before", "Found", "95 % interval"], rows


def commission(
    vehicle: Connection,
    *,
    undo: bool = False,
    out: str | Path | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Commissioning:
    """Commissions a hovering vehicle, and waits until it has landed and stored what it found.

    Ctrl-C stops the shaking. On a disarmed vehicle, this only reads what it has stored.

    Args:
        vehicle: The link to a Tercel, from `tercel.connect`.
        undo: Whether instead to go back to the airframe and gains from before the last
            commissioning. The vehicle must be disarmed.
        out: A new airframe file to write, with what was found.
        say: Is called with each status text of the vehicle's.

    Returns:
        What the vehicle has stored.

    Raises:
        InputError: It is not a Tercel, or `out` exists.
        VehicleError: It ended the commissioning or did not store it, or is disarmed with none.
        TercelError: It refused, or the link failed.
    """
    path = None if out is None else Path(out)
    refuse_existing(path)
    if undo and path:
        raise InputError("--undo leaves nothing to write. Leave out --out.")
    if not is_tercel(vehicle):
        raise InputError("That is not a Tercel. Use its own autopilot's tuning instead.")
    if undo:
        _undo(vehicle)
    elif is_armed(vehicle):
        _commission_in_flight(vehicle, say)
    result = Commissioning(_read(vehicle, _NAMES), path)
    if not undo and not result.commissioned:
        raise VehicleError(
            "The vehicle is disarmed and not commissioned. Take off and hover first."
        )
    if path:
        comment = "From a commissioned vehicle. It has no drag, and a frame mode's size is assumed."
        write_file(path, toml_text(airframe_of(result.parameters, path.stem), comment))
    return result


def _read(vehicle: Connection, names: list[str]) -> dict[str, float]:
    return {name: read_parameter(vehicle, name).number for name in names}


def _undo(vehicle: Connection) -> None:
    """If the first answer is lost, the repeat is refused because the undoing is done."""
    had_one = read_parameter(vehicle, "AF_OLD_THRUST").number
    try:
        run_command(vehicle, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, _UNDO)
    except RefusedError:
        if not had_one or read_parameter(vehicle, "AF_OLD_THRUST").number:
            raise


def _commission_in_flight(vehicle: Connection, say: Callable[[str], None]) -> None:
    """A radio may lose any text, so it is the stored parameters that tell the outcome."""
    before = _read(vehicle, _RESULTS)
    said: list[str] = []

    def listen(seconds: float) -> None:
        vehicle.pause(seconds)
        while vehicle.texts:
            said.append(vehicle.texts.popleft())
            say(said[-1])

    try:
        run_command(vehicle, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, _START)
        while is_armed(vehicle) and _FAILED not in said:
            vehicle.wait_for_vehicle()
            listen(_POLL_S)
    except KeyboardInterrupt:
        with uninterrupted():
            run_command(vehicle, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, _STOP)
        raise
    listen(_STORING_S)
    if _FAILED in said:
        reason = "".join(said[said.index(_FAILED) + 1 :][:1]) or "its reason was lost"
        raise VehicleError(f"The vehicle keeps its old gains: {reason}.")
    if _read(vehicle, _RESULTS) == before:
        raise VehicleError("The vehicle has disarmed with nothing stored, and keeps its old gains.")
