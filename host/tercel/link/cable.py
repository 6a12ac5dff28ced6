"""The physical connection to one board, which can be reopened after a reboot or an unplug."""

import os
import time
from typing import Protocol

from tercel.core.errors import TercelError
from tercel.link import devices
from tercel.link.errors import PortError
from tercel.link.ports import Port, is_network, open_port


class Cable(Protocol):
    """A source of ports to one board. An emulated board implements it with its own clock."""

    @property
    def name(self) -> str: ...
    @property
    def has_baud(self) -> bool:
        """False for a network and for a board's own USB port, which ignore the rate."""

    def port(self, baud: int) -> Port:
        """The open port, at this rate. Raises TercelError, with the cure, while there is none."""

    def close(self) -> None:
        """Closes the port. After an OSError, this makes `port` look for the board again."""

    def clock(self) -> float: ...
    def sleep(self, seconds: float) -> None: ...
    def interference(self) -> str | None:
        """Names anything on this computer that may be keeping an open port silent."""


class HostCable:
    """A port of this computer or, with no `name`, the only autopilot on USB.

    With `adapters`, a lone USB-to-serial adapter will also do. A board that comes back under
    another device name is recognised by the USB socket that it is plugged into.
    """

    clock = staticmethod(time.monotonic)
    sleep = staticmethod(time.sleep)

    def __init__(self, name: str | None, adapters: bool = False) -> None:
        self._name = name
        self._adapters = adapters
        self._socket: str | None = None
        self._port: Port | None = None
        self._baud = 0
        self._was_open = False
        self.has_baud = not (name and is_network(name))

    @property
    def name(self) -> str:
        return self._name or "USB"

    def port(self, baud: int) -> Port:
        if self._port is None:
            self._port = self._open(self._locate(), baud)
            self._was_open = True
        elif baud != self._baud:
            self._port.baudrate = baud  # type: ignore[attr-defined]
        self._baud = baud
        return self._port

    def close(self) -> None:
        if self._port is not None:
            self._port.close()
            self._port = None

    def interference(self) -> str | None:
        if is_network(self.name) or not devices.is_port(self.name):
            return None
        return devices.obstacle(self.name) or devices.modem_manager_warning(self.name)

    def _locate(self) -> str:
        """The board's current device name."""
        name = self._name or devices.find_port(self._adapters)
        self._name = name
        if not (self._socket or devices.is_hardware(name)):
            return name
        for device in devices.usb_devices():
            if self._socket is None and device.path in (name, os.path.realpath(name)):
                self._socket = device.socket
            if device.socket == self._socket:
                self._name = device.path
                self.has_baud = not device.is_autopilot
                return device.path
        if self._socket:
            raise TercelError(f"{name} left USB and has not come back. Check the cable.")
        return name

    def _open(self, name: str, baud: int) -> Port:
        if self._was_open and not devices.is_port(name):
            raise PortError(f"{name} has gone away. Check the cable and the power.")
        # Two programs can open one device, and each then gets some of its bytes.
        obstacle = devices.obstacle(name) if devices.is_hardware(name) else None
        if obstacle:
            raise PortError(obstacle)
        try:
            return open_port(name, baud)
        except PortError as error:
            obstacle = None if is_network(name) else devices.obstacle(name)
            if obstacle:
                raise PortError(obstacle) from error
            raise
