"""What the core needs of a user's own law, wherever that law was built."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tercel.core.table import PARAMETERS, Law, Parameter, Record

if TYPE_CHECKING:
    from tercel.core.flight import Flight

T = TypeVar("T")


class Sandbox(Protocol):
    failure: str | None
    """Why the law was abandoned, if it was."""

    def run(self, work: Callable[[], T]) -> T:
        """Does work that calls the law."""


class UserLaw(Protocol):
    """A user's own law, compiled and ready to fly. `tercel.hil.own.load` makes one."""

    law: Law
    parameters: dict[str, Parameter]
    state: Record
    digest: str

    @property
    def core(self) -> Any: ...
    def image(self, program: str) -> Path: ...
    def reference(self) -> Any: ...
    def sandbox(self, flight: "Flight") -> Sandbox: ...


def declared(own: UserLaw | None) -> dict[str, Parameter]:
    """Every parameter of a core with this law, or with none, in the firmware's order."""
    return PARAMETERS | own.parameters if own else PARAMETERS
