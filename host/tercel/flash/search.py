"""Waits, with a time limit, for a board's bootloader or autopilot through reboots and unplugs."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from tercel.core.errors import TercelError
from tercel.flash.bootloader import BAUD, Bootloader, Identity
from tercel.link.cable import Cable
from tercel.link.connection import Connection
from tercel.link.devices import AmbiguousPortError
from tercel.link.errors import LinkError
from tercel.link.signing import signer_for

T = TypeVar("T")

_LISTEN_SECONDS = 1.5
"""Over a heartbeat's period, and well under a bootloader's start-up window of 3.9 to 5 s."""
_PAUSE_SECONDS = 0.05


class Search:
    def __init__(self, cable: Cable, baud: int) -> None:
        self._cable = cable
        self._baud = baud
        self._last_error: str | None = None
        self._noise_bytes = 0

    def bootloader(self) -> Identity | None:
        return Bootloader(self._cable.port(BAUD)).probe()

    def autopilot(self) -> Connection | None:
        connection = Connection(self._cable.port(self._baud), clock=self._cable.clock)
        heard = connection.receive("HEARTBEAT", _LISTEN_SECONDS)
        self._noise_bytes += connection.scanner.junk
        # Sign only if the board does, since flashing erases its key.
        if connection.wants_signing:
            connection.signer = signer_for(self._cable.name)
        return connection if heard else None

    def either(self) -> Identity | Connection | None:
        """Whichever answers. The bootloader goes first: it would take MAVLink for requests."""
        return self.bootloader() or self.autopilot()

    def wait(self, attempt: Callable[[], T | None], seconds: float) -> T | None:
        """Repeats `attempt` until it finds something or `seconds` pass, reopening a lost port."""
        deadline = self._cable.clock() + seconds
        while True:
            try:
                found = attempt()
                self._last_error = None
            except AmbiguousPortError:
                raise
            except (OSError, TercelError) as error:
                found = None
                if isinstance(error, OSError | LinkError):
                    self._last_error = f"{self._cable.name} was lost. Check the cable."
                else:
                    self._last_error = str(error)
                with suppress(OSError):
                    self._cable.close()
            if found or self._cable.clock() >= deadline:
                return found
            self._cable.sleep(_PAUSE_SECONDS)

    def likely_cause(self, otherwise: str) -> str:
        """Why the last wait found nothing."""
        if self._last_error:
            return self._last_error
        if self._noise_bytes > 100:
            otherwise = (
                f"It sends something that is not MAVLink at {self._baud} baud. "
                "Give the right --baud, which `tercel doctor` finds."
            )
        return " ".join(filter(None, (self._cable.interference(), otherwise)))
