"""How a user's law travels: inside its parameters, to wherever a core is made from them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tercel.core.table import PARAMETERS, Law, Parameter, Record

if TYPE_CHECKING:
    from tercel.core.flight import Flight

T = TypeVar("T")


class Sandbox(Protocol):
    trouble: str | None
    """Why the law was abandoned, if it was."""

    def run(self, work: Callable[[], T]) -> T:
        """Does work that calls the law."""


class Own(Protocol):
    """`tercel.hil.own.load` makes one."""

    law: Law
    parameters: dict[str, Parameter]
    state: Record
    digest: str

    @property
    def core(self) -> Any: ...
    def image(self, program: str) -> Path: ...
    def reference(self) -> Any: ...
    def sandbox(self, flight: "Flight") -> Sandbox: ...


class OwnParameters(dict[str, float]):
    """`parameters | changes` and pickling keep the law. A plain copy loses it, and is refused."""

    def __init__(self, values: Mapping[str, float], own: Own) -> None:
        super().__init__(values)
        self.own = own

    def __or__(self, other: Any) -> Any:
        return OwnParameters({**self, **other}, self.own)

    def __ror__(self, other: Any) -> Any:
        return OwnParameters({**other, **self}, self.own)

    def copy(self) -> "OwnParameters":
        return self | {}


def carrying(values: Mapping[str, float], own: Own | None) -> dict[str, float]:
    return OwnParameters(values, own) if own else dict(values)


def own_law(parameters: Mapping[str, float] | None) -> Own | None:
    return parameters.own if isinstance(parameters, OwnParameters) else None


def declared(own: Own | None) -> dict[str, Parameter]:
    """Every parameter of a core with this law, or with none, in the firmware's order."""
    return PARAMETERS | own.parameters if own else PARAMETERS


def image_for(parameters: Mapping[str, float], program: str) -> Path | None:
    """The board's or bare core's image with the law in it. None stands for the ready-built one."""
    own = own_law(parameters)
    return own.image(program) if own else None
