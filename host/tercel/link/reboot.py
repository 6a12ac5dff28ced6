"""The function behind `tercel reboot`."""

import time
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike

from tercel.built import dialect
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import TercelError
from tercel.link.commands import request_message, run_command
from tercel.link.connection import Connection, connect
from tercel.link.errors import LinkError
from tercel.link.identity import holds_simulated_parameters, is_armed, is_tercel

RETURN_WAIT_S = 30.0
"""A bootloader on USB waits for 5 s, and the firmware may then erase flash for as long again."""

_REBOOT_AUTOPILOT = 1
_RETRY_S = 0.5


@dataclass(frozen=True)
class Reboot:
    seconds: float
    """From the command until the vehicle was heard again."""
    left_hil: bool


def request_reboot(connection: Connection) -> bool:
    """Asks for a reboot, and returns whether it ends a simulation. A real flight is refused."""
    simulated = holds_simulated_parameters(connection)
    if is_armed(connection) and not simulated:
        raise TercelError("The vehicle is armed. Land and disarm it first.")
    run_command(connection, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, _REBOOT_AUTOPILOT)
    return simulated


def reboot(port: str | PathLike[str] | None = None, baud: int = DEFAULT_BAUD) -> Reboot:
    """Reboots a disarmed Tercel, PX4 or ArduPilot, and waits until it is back.

    Args:
        port: As for `tercel.connect`. The default is the only autopilot on USB.
        baud: Bits per second on a serial device.

    Returns:
        How long it took, and whether it took a Tercel out of HIL.

    Raises:
        InputError: The port cannot be opened.
        TercelError: The vehicle is armed, or refused.
        LinkError: It did not answer, or was not back within 30 s.
    """
    with connect(port, baud) as connection:
        began = time.monotonic()
        left_hil = request_reboot(connection)
    return Reboot(_await_return(port, baud, began), left_hil)


def leave_hil(port: str) -> None:
    """Reboots a Tercel that is in HIL, and waits until it is back. Any other is left alone."""
    with connect(port) as connection:
        began = time.monotonic()
        if not holds_simulated_parameters(connection):
            return
        request_reboot(connection)
    _await_return(port, DEFAULT_BAUD, began)


def _await_return(port: str | PathLike[str] | None, baud: int, began: float) -> float:
    """The seconds from `began` until a vehicle was heard that had started since."""
    # A USB port goes away for a while, so it is opened afresh for each try.
    while time.monotonic() - began < RETURN_WAIT_S:
        time.sleep(_RETRY_S)
        with suppress(TercelError), connect(port, baud) as connection:
            # Tercel sends no ATTITUDE until its estimate is valid, which may be never on a desk.
            timed = "TERCEL_STATUS" if is_tercel(connection) else "ATTITUDE"
            uptime = request_message(connection, timed).time_boot_ms / 1000
            if uptime <= (seconds := time.monotonic() - began):
                return seconds
    raise LinkError(
        f"The vehicle accepted the reboot, but was not back in {RETURN_WAIT_S:g} s. Its port may "
        "have a new name; `tercel doctor` can find the cause."
    )
