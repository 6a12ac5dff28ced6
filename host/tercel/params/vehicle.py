"""Gets, sets, saves, loads and compares the parameters of a vehicle.

with tercel.link.connection.connect("/dev/ttyACM0") as vehicle:
    save(vehicle, "before.params")
    change(vehicle, {"LOOP_RATE": 500})
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from tercel.built import dialect
from tercel.core.errors import InputError, TercelError
from tercel.core.interrupts import uninterrupted
from tercel.core.progress import Progress
from tercel.core.table import PARAMETERS, upgrade_values
from tercel.files.writing import timed_path
from tercel.link import parameters as protocol
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.ftp import NoFileError
from tercel.link.identity import (
    LEAVE_HIL,
    holds_simulated_parameters,
    identify,
    is_armed,
    is_in_hil,
)
from tercel.params import px4
from tercel.params.files import format_of, read_parameters, refuse_to_overwrite, write_parameters
from tercel.params.values import Value

_MAX_LISTED = 10
_START_WAIT_S = 30.0
# Counters, and what is read or detected at each boot. ArduPilot wipes itself if FORMAT_VERSION
# changes.
_KEPT_BY_THE_VEHICLE = [
    "STAT_*",
    "FORMAT_VERSION",
    "SYSID_SW_MREV",
    "SYS_NUM_RESETS",
    "LOG_LASTFILE",
    "MIS_TOTAL",
    "FENCE_TOTAL",
    "RALLY_TOTAL",
    "CMD_TOTAL",
    "CMD_INDEX",
    "GND_ABS_PRESS*",
    "GND_TEMP",
    "BARO?_GND_PRESS",
    "ARSPD*_OFFSET",
    *("INS*_ACC*_ID", "INS*_GYR*_ID", "COMPASS_DEV_ID*", "BARO?_DEVID", "ARSPD*_DEVID"),
    "COM_FLIGHT_UUID",
    "LND_FLIGHT_T_??",
    "_HASH_CHECK",
]
# Sensor calibrations, which fit only one board: Tercel's and PX4's, then ArduPilot's.
_CALIBRATIONS = [
    *("CAL_GYRO*", "CAL_ACC*", "CAL_*MAG*", "CAL_BARO*", "TC_[ABGM][0-9]_*", "SENS_BOARD_?_OFF"),
    *("INS*_ACC*OFFS_?", "INS*_ACC*SCAL_?", "INS*_GYR*OFFS_?", "INS*_CALTEMP"),
    *("COMPASS_OFS*", "COMPASS_DIA*", "COMPASS_ODI*", "COMPASS_SCALE*", "COMPASS_PRIO?_ID"),
    "AHRS_TRIM_?",
]


@dataclass(frozen=True)
class Difference:
    name: str
    old: Value | None
    new: Value | None


@dataclass
class Outcome:
    """What `change` or `load` did: its changes, and how many values were right already."""

    changes: list[Difference]
    unchanged: int
    backup: Path | None = None
    notes: list[str] = field(default_factory=list)


class Values(dict[str, Value]):
    """A vehicle's parameters by name, with `notes` on what may be missing or not final."""

    def __init__(self, readings: Mapping[str, protocol.Reading], notes: Iterable[str] = ()) -> None:
        super().__init__({name: Value(r.number, r.kind) for name, r in readings.items()})
        self.notes = list(notes)


def fetch(
    vehicle: Connection, progress: Progress = lambda _: None, also: Iterable[str] = ()
) -> Values:
    """All of the vehicle's parameters, in its own order.

    PX4 lists only those in use, so the rest are read by name. So are any of `also` that it has.
    """
    # Tercel's heartbeat says PX4 too.
    says_px4 = vehicle.heartbeat.autopilot == dialect.MAV_AUTOPILOT_PX4
    is_px4 = says_px4 and identify(vehicle).build_id is None
    stages = 3 if is_px4 else 1
    readings = protocol.fetch_parameters(vehicle, lambda share: progress(share / stages))
    names: list[str] = []
    notes = []
    if is_px4:
        try:
            names = px4.parameter_names(vehicle, lambda share: progress((1 + share) / stages))
        except NoFileError as error:
            notes.append(f"Only the parameters that PX4 has in use were read. {error}")
    known = {name.upper() for name in (*readings, *names)}
    unlisted = [n for n in names if n not in readings] + [n for n in also if n not in known]
    readings |= protocol.read_unlisted(
        vehicle, unlisted, next(iter(readings)), lambda share: progress(1 - (1 - share) / stages)
    )
    return Values(readings, notes)


def get(
    vehicle: Connection, patterns: Iterable[str] = (), progress: Progress = lambda _: None
) -> Values:
    """The named parameters, or all. A name may hold * and ?, and its case does not matter."""
    wanted = [pattern.upper() for pattern in patterns] or ["*"]
    if not any(set(pattern) & set("*?[") for pattern in wanted):
        try:
            return Values({name: protocol.read_parameter(vehicle, name) for name in wanted})
        except LinkError:
            pass  # An unknown name gets no answer either. The full list shows which it was.
    current = fetch(vehicle, progress)
    found = Values({}, current.notes)
    for pattern in wanted:
        names = sorted(name for name in current if fnmatchcase(name.upper(), pattern))
        if not names:
            close = " or ".join(get_close_matches(pattern, current))
            cure = f"Did you mean {close}?" if close else "`tercel params get PORT` lists them."
            raise InputError(f"The vehicle has no parameter {pattern}. {cure}")
        found |= {name: current[name] for name in names}
    return found


def save(
    vehicle: Connection,
    path: str | Path,
    file_format: str | None = None,
    overwrite: bool = False,
    progress: Progress = lambda _: None,
) -> Values:
    """Writes all of the vehicle's parameters to a file.

    Args:
        vehicle: The link to Tercel, PX4 or ArduPilot, from `tercel.connect`.
        path: The file. Its ending chooses the format: .params, .param or .parm.
        file_format: qgc, missionplanner or mavproxy, whatever the ending.
        overwrite: Whether to replace an existing file.
        progress: Called with the fraction that has been read.

    Returns:
        The saved values by name. Their `notes` say if any may be missing.

    Raises:
        InputError: The format is unknown, or the file exists. The vehicle was not read.
        TercelError: It is a Tercel in HIL, which does not hold its own values. No file was written.
        LinkError: The vehicle stopped answering. No file was written.
        WriteError: The disk is full.
    """
    format_of(Path(path), file_format)
    refuse_to_overwrite(Path(path), overwrite)
    _refuse_hil(vehicle)
    started = _wait_until_started(vehicle)
    values = fetch(vehicle, progress)
    if not started:
        values.notes.append("The vehicle is still starting, so its sensors' values may be blank.")
    serial = identify(vehicle).serial
    _refuse_hil(vehicle)  # Another program may have begun a simulation meanwhile.
    write_parameters(path, values, file_format, vehicle.target[0], overwrite, serial)
    return values


def _wait_until_started(vehicle: Connection) -> bool:
    """ArduPilot answers while it starts, with zeros for its sensors' ids and the gyros' offsets."""

    def has_started(heartbeat: Any) -> bool:
        return bool(heartbeat.system_status != dialect.MAV_STATE_BOOT)

    return has_started(vehicle.heartbeat) or bool(
        vehicle.receive("HEARTBEAT", _START_WAIT_S, has_started)
    )


def _refuse_hil(vehicle: Connection) -> None:
    if holds_simulated_parameters(vehicle):
        raise TercelError(
            f"Nothing was saved: the board is in HIL, and holds a simulation's values. {LEAVE_HIL}"
        )


def back_up(
    vehicle: Connection, values: Mapping[str, Value], folder: str | Path = "."
) -> Path | None:
    """Writes a new file that is named after the time.

    A Tercel in HIL gets none. Its values are a simulation's, and a reboot brings its own back.
    """
    if holds_simulated_parameters(vehicle):
        return None
    path = timed_path(folder, "parameters", ".params")
    write_parameters(path, values, system=vehicle.target[0], serial=identify(vehicle).serial)
    return path


def change(vehicle: Connection, numbers: Mapping[str, float]) -> Outcome:
    """Sets parameters, all or none, and reads each back.

    Args:
        vehicle: The link to Tercel, PX4 or ArduPilot, from `tercel.connect`.
        numbers: The new values by name, in any case, each in its parameter's unit.

    Returns:
        The old and new value of each that changed.

    Raises:
        InputError: A name is unknown, or a value is out of range. Nothing was set.
        TercelError: The vehicle refused one, or the link failed. The text says whether the old
            values could be restored.
    """
    if any(set(name) & set("*?[") for name in numbers):
        raise InputError("A name to set cannot hold * or ?. Spell each one out.")
    wanted = {name.upper(): Value(float(number)) for name, number in numbers.items()}
    outcome = _plan(vehicle, get(vehicle, wanted), wanted)
    _apply(vehicle, outcome)
    return outcome


def load(
    vehicle: Connection,
    path: str | Path,
    *,
    skip_unknown: bool = False,
    calibrations: bool = False,
    dry_run: bool = False,
    backup_folder: str | Path = ".",
    progress: Progress = lambda _: None,
) -> Outcome:
    """Checks a whole file, backs the vehicle up, then sets what differs: all of it or none.

    Args:
        vehicle: The link to a disarmed vehicle.
        path: A parameter file in any of the three formats.
        skip_unknown: Whether to leave out names that the vehicle lacks, instead of refusing.
        calibrations: Whether to load sensor calibrations that were not saved from this board.
        dry_run: Whether only to report what would change.
        backup_folder: Where the old values are saved.
        progress: Called with the fraction that has been read.

    Returns:
        The changes, the backup's path, and notes on what was left out.

    Raises:
        InputError: The file, a name or a value cannot be used. Nothing was set.
        TercelError: The vehicle is armed or refused a value, or the link failed.
    """
    file = read_parameters(path)
    current = fetch(vehicle, progress, also=file.values)
    if is_armed(vehicle) and not dry_run:
        raise TercelError("The vehicle is armed. Disarm it before loading a parameter file.")
    unknown = sorted(file.values.keys() - {name.upper() for name in current})
    if unknown and not skip_unknown:
        raise InputError(
            f"Nothing was set: the vehicle does not have {len(unknown)} of the parameters in "
            f"{path} ({_abbreviate(unknown)}). Check that the file is for this firmware, or "
            "leave them out with --skip-unknown."
        )
    read_only = _matching(file.values, _KEPT_BY_THE_VEHICLE)
    foreign = []
    if not (calibrations or (file.serial and file.serial == identify(vehicle).serial)):
        differing = (
            n for n, v in file.values.items() if n in current and not current[n].matches(v)
        )
        foreign = _matching(differing, _CALIBRATIONS)
    wanted = {name: value for name, value in file.values.items() if name not in read_only + foreign}
    implied = {n: Value(x) for n, x in upgrade_values(file.values).items() if n in current}
    outcome = _plan(vehicle, current, wanted | implied)
    outcome.notes += file.notes + current.notes
    outcome.notes += [f"The file is older than {n}, so that is {x}." for n, x in implied.items()]
    for names, why in (
        (unknown, "the vehicle does not have"),
        (read_only, "the vehicle keeps for itself"),
        (foreign, "may calibrate another board's sensors (--calibrations loads them)"),
    ):
        if names:
            outcome.notes.append(f"Left out {len(names)} that {why}: {_abbreviate(names)}.")
    if outcome.changes and not dry_run:
        outcome.backup = back_up(vehicle, current, backup_folder)
        _apply(vehicle, outcome)
    return outcome


def diff(old: Mapping[str, Value], new: Mapping[str, Value]) -> list[Difference]:
    """Compares the parameters of two files or vehicles, as a vehicle would store them."""
    left, right = ({name.upper(): value for name, value in side.items()} for side in (old, new))
    return [
        Difference(name, left.get(name), right.get(name))
        for name in sorted(left.keys() | right.keys())
        if not (name in left and name in right and left[name].matches(right[name]))
    ]


def _matching(names: Iterable[str], patterns: list[str]) -> list[str]:
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]


def _plan(
    vehicle: Connection, current: Mapping[str, Value], wanted: Mapping[str, Value]
) -> Outcome:
    """Finds what needs setting, and checks every value before any is sent."""
    is_tercel = identify(vehicle).build_id is not None
    outcome = Outcome([], 0)
    faults = []
    for name, old in current.items():
        if name.upper() not in wanted:
            continue
        new = Value(wanted[name.upper()].number, old.kind)
        try:
            if old.matches(new) or not _needs_setting(vehicle, name, old, new, is_tercel):
                outcome.unchanged += 1
            else:
                outcome.changes.append(Difference(name, old, new))
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError(f"Nothing was set. {_abbreviate(faults, ' ')}")
    if is_tercel and is_in_hil(vehicle):
        outcome.notes.append("The vehicle is in HIL, so it forgets these values when it reboots.")
    return outcome


def _needs_setting(vehicle: Connection, name: str, old: Value, new: Value, is_tercel: bool) -> bool:
    """Whether `new` differs once stored. Raises InputError if the vehicle cannot take it."""
    stored = protocol.as_stored(vehicle, name, new.number, _kind(old))
    if new.is_integer and stored not in (new.number, old.number):
        raise InputError(f"{name} travels as a float, which would turn {new} into {stored:.0f}.")
    if is_tercel and name in PARAMETERS:
        limits = PARAMETERS[name]
        in_range = np.float32(limits.minimum) <= stored <= np.float32(limits.maximum)
        if not in_range or (limits.whole and not stored.is_integer()):
            raise InputError(f"{name} must be {limits.allowed}, not {new}.")
    return stored != old.number


def _apply(vehicle: Connection, outcome: Outcome) -> None:
    """Sets the new values, and rolls back to the old ones on any failure or interrupt."""
    old = {c.name: c.old for c in outcome.changes if c.old}
    new = {c.name: c.new for c in outcome.changes if c.new}
    try:
        _set(vehicle, new)
    except (TercelError, KeyboardInterrupt) as error:
        refusal = str(error) or "Interrupted."
        try:
            with uninterrupted():
                _set(vehicle, old)
        except TercelError:
            cure = f"Load {outcome.backup} to undo that" if outcome.backup else "Read them again"
            raise TercelError(f"{refusal} Some values may have changed. {cure}.") from error
        raise TercelError(f"{refusal} Every value is as it was before.") from error


def _set(vehicle: Connection, values: Mapping[str, Value]) -> None:
    numbers = {name: value.number for name, value in values.items()}
    protocol.set_parameters(vehicle, numbers, {n: _kind(value) for n, value in values.items()})


def _kind(value: Value) -> int:
    return value.kind or protocol.REAL32


def _abbreviate(items: list[str], between: str = ", ") -> str:
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return between.join(items[:_MAX_LISTED]) + more
