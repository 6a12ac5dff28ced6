"""What `tercel.Vehicle` needs of an autopilot that is joined to its plant, whoever wrote it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tercel.core.commands import Event
from tercel.files.plans import MissionItem
from tercel.hil.gains import Gains
from tercel.hil.plant import Plant
from tercel.hil.scenario import Scenario

Refusal = str | None
"""None if the autopilot accepted, or else its reason, as a clause with no full stop."""


@dataclass(frozen=True)
class Setup:
    """What an autopilot is opened with. It starts disarmed on the ground, at the origin."""

    target: str
    scenario: Scenario
    seed: int = 0
    law: str | Path | None = None
    gains: Gains = None
    """Parameters under the autopilot's own names."""
    log: str | Path | None = None
    transmitter: bool = False
    """Whether to set the autopilot up for one, with a mode switch and a kill switch."""
    own_airframe: bool = False
    """Whether no vehicle was named, so that a real board may fly the one that it has stored."""


class State(NamedTuple):
    """What the autopilot believes."""

    mode: str
    """`hold`, `takeoff`, `land`, `return`, `mission`, `offboard`, `stabilized`, `altitude`,
    `position` or `descend`. One that is like none of those has the autopilot's own name."""
    armed: bool
    airborne: bool
    position: NDArray[np.float64]
    velocity: NDArray[np.float64]
    attitude: NDArray[np.float64]


class Autopilot(Protocol):
    """Flight time passes in `advance`, and in a command only if it must do so for an answer."""

    plant: Plant
    has_transmitter: bool
    """Whether it expects one: because of `Setup.transmitter`, or of what a board has stored."""

    @property
    def time(self) -> float:
        """Seconds since power-up, which is also the plant's time."""

    @property
    def state(self) -> State: ...

    @property
    def truth(self) -> np.void:
        """The plant's true state now."""

    @property
    def parameters(self) -> Mapping[str, float]: ...

    @property
    def slowest_speed(self) -> float:
        """The least of the speeds at which it travels, climbs and lands, in m/s."""

    @property
    def commissioned(self) -> bool | None:
        """Whether the last `commission` gave new gains, or None until it has ended."""

    @property
    def mission_finished(self) -> bool:
        """Whether it has flown the last item, since `mission` was last chosen."""

    def advance(self, seconds: float) -> None:
        """Flies on for at least one tick. Nothing that counts as a ground station is sent."""

    def take_events(self) -> list[Event]:
        """What it has said since the last call, oldest first."""

    def heartbeat(self) -> None:
        """Shows that a ground station is there. The link is lost when these stop."""

    def transmit(self, controls: Mapping[str, float] | None) -> None:
        """Holds the transmitter's sticks and switches there, or with None turns it off.

        Each of `tercel.link.transmitter.AT_REST` goes from -1 to 1, the throttle too.
        """

    def set_faults(self, scenario: Scenario) -> Refusal:
        """Takes the faults of the scenario, which is the one being flown with a fault added."""

    def set_parameters(self, values: Mapping[str, float]) -> Refusal: ...

    def upload(self, name: str, items: Sequence[MissionItem]) -> Refusal:
        """Replaces the `mission` or the `fence`. Local items are in the frame of `position`."""

    def arm(self) -> Refusal: ...

    def disarm(self) -> Refusal: ...

    def set_mode(self, mode: str) -> Refusal:
        """`land` lands here, `return` lands at home, and `mission` starts even from the ground."""

    def take_off(self, height: float) -> Refusal:
        """Once armed. The mode is `takeoff` until it is that far above home, and then `hold`."""

    def go_to(self, place: Sequence[float]) -> Refusal:
        """Flies there in `hold`."""

    def follow(self, **setpoint: Sequence[float]) -> Refusal:
        """One of the stream for `offboard`: a `position`, `velocity` and `acceleration`."""

    def commission(self) -> Refusal:
        """Starts its own tuning, in a hover."""
