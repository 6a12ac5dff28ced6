"""Opens a PORT as a stream of bytes."""

import os
from typing import Any, Protocol

import serial

from tercel.core.defaults import DEFAULT_BAUD
from tercel.link.errors import PortError
from tercel.link.sockets import SCHEMES, open_socket


class Port(Protocol):
    """The part of a pyserial port that a link needs."""

    timeout: Any

    @property
    def in_waiting(self) -> int: ...
    def read(self, size: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> int | None: ...
    def close(self) -> None: ...


def is_network(name: str) -> bool:
    return ":" in name and name.partition(":")[0].lower() in SCHEMES


def split_baud(name: str, baud: int) -> tuple[str, int]:
    """Splits DEVICE,BAUD. `baud` is the default for a name that has none."""
    device, _, suffix = name.rpartition(",")
    return (device, int(suffix)) if device and suffix.isdecimal() else (name, baud)


def split_system(name: str) -> tuple[str, int | None]:
    """Splits PORT@ID. The id is None for a name that has none."""
    port, _, suffix = name.rpartition("@")
    return (port, int(suffix)) if port and suffix.isdecimal() else (name, None)


def open_port(name: str, baud: int = DEFAULT_BAUD) -> Port:
    """Opens DEVICE, DEVICE,BAUD or one of pymavlink's udp, udpin, udpout, tcp and tcpin strings."""
    if is_network(name):
        return open_socket(name)
    name, baud = split_baud(name, baud)
    if not 0 < baud < 2**31:
        raise PortError(f"{baud} is not a baud rate. Use one such as 57600 or 921600.")
    try:
        return serial.Serial(name, baud, timeout=1, write_timeout=5, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        number = getattr(error, "errno", None)
        reason = os.strerror(number) if number else str(error)
        if isinstance(error.__context__, BlockingIOError):
            reason = "another program is using it"
        raise PortError(
            f"Cannot open {name}: {reason}. Give a free serial device, such as /dev/ttyACM0 or "
            "COM3, or an address such as udpin:127.0.0.1:14550."
        ) from error
