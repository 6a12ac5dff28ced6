"""All that is needed to set up a flight core, on the host or on a board."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tercel.core.own import UserLaw, declared
from tercel.core.table import Parameter


@dataclass(frozen=True)
class Configuration:
    """It can be pickled, so a study can send it to its workers."""

    parameters: dict[str, float]
    own: UserLaw | None = None
    """The user's law that must be linked into the core, if one flies."""
    given: dict[str, float] = field(default_factory=dict, compare=False)
    """The parameters that were asked for by name. The rest follow from the airframe."""

    @property
    def declared(self) -> dict[str, Parameter]:
        return declared(self.own)

    def changed(self, parameters: Mapping[str, float]) -> "Configuration":
        return Configuration(
            self.parameters | dict(parameters), self.own, self.given | dict(parameters)
        )

    def image(self, program: str) -> Path | None:
        """A board's or bare core's image with the user's law. None means the ready-built one."""
        return self.own.image(program) if self.own else None
