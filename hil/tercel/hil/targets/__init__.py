"""What a flight runs on: the host's copy of the core, an emulated board or a real one."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

import numpy as np

from tercel.core.boards import BOARDS
from tercel.core.commands import Command, Event
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, TercelError
from tercel.core.flight import Flight
from tercel.hil.own import is_python

HOST = "host"
STOCK = ("px4", "ardupilot")
_PORT = re.compile(r"[/\\:,]|^COM\d", re.IGNORECASE)


class NotTercelError(TercelError):
    """The board on a port runs another autopilot."""


class Controller(Protocol):
    def tick(self, record: np.void, /) -> np.void:
        """Takes one input record and returns the output record."""


class Commandable(Controller, Protocol):
    """A firmware core that takes commands between its ticks."""

    def send(self, command: Command, /) -> str | None:
        """Returns None if the command was accepted, or else the firmware's reason."""

    def take_events(self) -> list[Event]:
        """The events since the last call, oldest first."""

    def set_parameters(self, values: Mapping[str, float], /) -> None: ...


class Target(Controller, Protocol):
    """A controller with its parameters loaded, armed and waiting for the first tick."""

    def figures(self) -> Mapping[str, float]:
        """What the target measured about itself, such as instruction counts."""


class HostTarget(Flight):
    """The host's core. The plant calls its C tick directly, with no Python in the loop."""

    def __init__(self, configuration: Configuration) -> None:
        super().__init__(configuration.parameters, configuration.own)
        self.arm_in_rig_mode()

    def figures(self) -> Mapping[str, float]:
        return {}


def default_target(law: str | Path | None) -> str:
    """An emulated Pixhawk, unless the law is in Python and so cannot run on one."""
    return HOST if law and is_python(law) else "fmuv5"


def hardware(target: str) -> str:
    """Whether a target is `host`, `emulated`, `real` or `stock`, as figures label it."""
    if target in STOCK:
        return "stock"
    if target == HOST:
        return "host"
    return "emulated" if target in BOARDS else "real"


def require_known(name: str) -> None:
    if hardware(name) == "real" and not (_PORT.search(name) or Path(name).exists()):
        known = ", ".join([HOST, *BOARDS, *STOCK])
        raise InputError(f"There is no target named {name!r}. Use {known}, or a port.")


def open_commandable(
    name: str, configuration: Configuration
) -> AbstractContextManager[Commandable]:
    """Opens a target disarmed, to be flown by commands. A real board leaves HIL at the end."""
    if name == HOST:
        return nullcontext(Flight(configuration.parameters, configuration.own))
    if name in STOCK:
        raise InputError(f"Only Tercel flies a sortie. Fly {name} with `tercel accept {name}`.")
    require_known(name)
    from tercel.hil.targets.link import open_link_target  # The host needs no MAVLink.

    return open_link_target(name, configuration, None, rig=False)


def open_target(
    name: str,
    configuration: Configuration,
    tlog: Path | None = None,
    free_running: bool = False,
    core_ulg: Path | None = None,
) -> AbstractContextManager[Target]:
    """Opens `host`, a board to emulate or a port, armed for a scored flight.

    The link's traffic is logged to `tlog`, and an emulated core's ticks to `core_ulg`, if given.
    """
    if name == HOST and free_running:
        raise InputError("Only a board has a clock to run free on. Give a board or a port.")
    if name == HOST:
        return nullcontext(HostTarget(configuration))
    require_known(name)
    from tercel.hil.targets.link import open_link_target  # A host flight needs no MAVLink.

    return open_link_target(name, configuration, tlog, free_running=free_running, core_ulg=core_ulg)
