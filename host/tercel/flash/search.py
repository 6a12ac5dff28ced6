"""Waits for whatever a board is running, through reboots and unplugs, and never for ever."""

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
        self._cable, self._baud = cable, baud
        self._trouble: str | None = None
        self._noise = 0

    def bootloader(self) -> Identity | None:
        return Bootloader(self._cable.port(BAUD)).probe()

    def autopilot(self) -> Connection | None:
        connection = Connection(self._cable.port(self._baud), clock=self._cable.clock)
        heard = connection.receive("HEARTBEAT", _LISTEN_SECONDS)
        self._noise += connection.scanner.junk
        if connection.wants_signing:  # Not otherwise: a board loses its key with its image.
            connection.signer = signer_for(self._cable.name)
        return connection if heard else None

    def either(self) -> Identity | Connection | None:
        """The bootloader is asked first, since it would take MAVLink for requests."""
        return self.bootloader() or self.autopilot()

    def wait(self, attempt: Callable[[], T | None], seconds: float) -> T | None:
        deadline = self._cable.clock() + seconds
        while True:
            try:
                found, self._trouble = attempt(), None
            except AmbiguousPortError:
                raise
            except (OSError, TercelError) as error:
                lost = isinstance(error, OSError | LinkError)
                found = None
                self._trouble = (
                    f"{self._cable.name} was lost. Check the cable." if lost else str(error)
                )
                with suppress(OSError):
                    self._cable.close()
            if found or self._cable.clock() >= deadline:
                return found
            self._cable.sleep(_PAUSE_SECONDS)

    def likely_cause(self, otherwise: str) -> str:
        """Why the last wait found nothing."""
        if self._trouble:
            return self._trouble
        if self._noise > 100:
            otherwise = (
                f"It sends something that is not MAVLink at {self._baud} baud. "
                "Give the right --baud, which `tercel doctor` finds."
            )
        return " ".join(filter(None, (self._cable.interference(), otherwise)))
