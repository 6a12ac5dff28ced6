"""What the checks share: the owner, the board, and the results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from tercel.link.connection import Connection
from tercel.link.hardware import Hardware, read_hardware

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


@dataclass
class Session:
    connection: Connection
    owner: Owner

    def read(self) -> Hardware:
        return read_hardware(self.connection)

    def pause(self, seconds: float) -> None:
        for _ in self.connection.frames(seconds):
            pass

    def watch(self, seconds: float = PATIENCE_S) -> Iterator[Hardware]:
        """Readings, up to fifty a second."""
        deadline = self.connection.clock() + seconds
        while self.connection.clock() < deadline:
            yield self.read()
            self.pause(_POLL_S)


def verdict(name: str, good: bool, detail: str, cure: str) -> Check:
    return Check(name, "ok", detail) if good else Check(name, "failed", f"{detail}. {cure}")
