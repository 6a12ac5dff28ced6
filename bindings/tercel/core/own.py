"""What the core needs of a user's own law, wherever that law was built."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tercel.core.table import PARAMETERS, Law, Parameter, Record

if TYPE_CHECKING:
    from tercel.core.flight import Flight

T = TypeVar("T")


class Sandbox(Protocol):
    """Keeps a law that hangs or faults from taking the host down with it."""

    failure: str | None
    """Why the law was abandoned, if it was."""

    def run(self, work: Callable[[], T]) -> T:
        """Does work that calls the law."""


class UserLaw(Protocol):
    """A user's own law, compiled and ready to fly. `tercel.hil.own.load` makes one."""

    law: Law
    parameters: dict[str, Parameter]
    """The law's gains, which follow the firmware's own parameters."""
    state: Record
    digest: str
    """A hash that changes whenever the law does."""

    @property
    def core(self) -> Any:
        """A build of the host's core with this law in it."""

    def image(self, program: str) -> Path:
        """The ELF file of a board, or of a bare core, with this law in it."""

    def reference(self) -> Any:
        """The law's class in floating point, which parity compares it with."""

    def sandbox(self, flight: "Flight") -> Sandbox:
        """Fits a new sandbox to the flight."""


def declared(own: UserLaw | None) -> dict[str, Parameter]:
    """Every parameter of a core with this law, or with none, in the firmware's order."""
    return PARAMETERS | own.parameters if own else PARAMETERS
