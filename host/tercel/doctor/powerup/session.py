"""What the checks share: the owner, the board, and the results."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from scipy.spatial.transform import Rotation

from tercel.link.connection import Connection
from tercel.link.hardware import Hardware, read_hardware
from tercel.link.parameters import read_parameter

PATIENCE_S = 30.0
"""For the owner to do what was asked."""
_POLL_S = 0.02

Outcome = Literal["ok", "note", "failed", "skipped"]


class Check(NamedTuple):
    name: str
    outcome: Outcome
    detail: str


class Owner(Protocol):
    def tell(self, instruction: str) -> None: ...

    def confirm(self, question: str) -> bool:
        """Anything but a clear yes is no."""


class Session:
    def __init__(self, connection: Connection, owner: Owner) -> None:
        self.connection, self.owner = connection, owner
        angles = [read_parameter(connection, f"BOARD_MOUNT_{axis}").number for axis in "RPY"]
        self._mount = Rotation.from_euler("xyz", angles).as_matrix()

    def read(self) -> Hardware:
        """With the samples turned from the board's frame to the vehicle's."""
        seen, mount = read_hardware(self.connection), self._mount
        return replace(
            seen,
            gyro=mount @ seen.gyro,
            accelerometer=mount @ seen.accelerometer,
            compass=mount @ seen.compass,
        )

    def watch(self, seconds: float = PATIENCE_S) -> Iterator[Hardware]:
        """Readings, up to fifty a second."""
        deadline = self.connection.clock() + seconds
        while self.connection.clock() < deadline:
            yield self.read()
            self.connection.pause(_POLL_S)


def verdict(name: str, good: bool, detail: str, cure: str) -> Check:
    return Check(name, "ok", detail) if good else Check(name, "failed", f"{detail}. {cure}")
