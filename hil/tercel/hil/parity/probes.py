"""Taps into the C core around one stage's law, to watch it or to put the reference in its place."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tercel.core.constants import GRAVITY
from tercel.core.split_flight import SplitFlight, snapshot
from tercel.core.table import OUTPUT, RECORDS, Law, Record
from tercel.reference.law import Vector
from tercel.reference.position_law import PositionStage
from tercel.reference.stage import AttitudeStage

_TORQUE = OUTPUT.fields["torque"]
_POSITION_INPUT = RECORDS["position_input"]
_ACCELERATION = _POSITION_INPUT.fields["acceleration"]


class Step(NamedTuple):
    """One step of the C law, on three axes."""

    tick: int
    given: np.void
    """The law's input record."""
    before: NDArray[np.void]
    """Each axis's state."""
    after: NDArray[np.void]
    output: Vector


class Probe(Protocol):
    """One stage's law in C, with its reference beside it."""

    axes: tuple[str, ...]
    output: str
    """What the law puts out, as a check names it."""
    score: str
    """The figure by which this stage's flights are compared."""
    state: Record
    """The layout of one axis's state."""

    @property
    def reference(self) -> AttitudeStage | PositionStage: ...

    def steps(self, inputs: NDArray[np.void]) -> Iterator[Step]:
        """Runs the C law over recorded inputs."""

    def tick(self, record: np.void, /) -> np.void:
        """One tick of the firmware, flown by the reference law."""


class AttitudeProbe:
    axes: tuple[str, ...] = ("roll", "pitch", "yaw")
    output = "torque, of authority"
    score = "attitude_rms_deg"

    def __init__(self, law: Law, flight: SplitFlight) -> None:
        own = flight.own
        self._flight = flight
        self.state = own.state if own else RECORDS[f"{law.symbol}_state"]
        self.reference = AttitudeStage(
            own.reference() if own else law.name, flight.parameters, flight.authority
        )

    def steps(self, inputs: NDArray[np.void]) -> Iterator[Step]:
        flight = self._flight
        for tick, record in enumerate(inputs):
            given = flight.guide(record)
            before = self._states()
            torque = flight.control()
            flight.actuate(torque)
            yield Step(tick, given, before, self._states(), _TORQUE.decode(torque))

    def _states(self) -> NDArray[np.void]:
        states = self._flight.pointer.attitude.state.of
        if self._flight.own:  # A user's law has a fixed-size buffer for each axis's state.
            return np.concatenate([snapshot(buffer, self.state) for buffer in states.own])
        return snapshot(states, self.state, 3)

    def tick(self, record: np.void, /) -> np.void:
        torque = self.reference.step(self._flight.guide(record))
        return self._flight.actuate(_TORQUE.encode(torque).tolist())


class PositionProbe:
    """The position stage spreads its work over several ticks, and combines its axes in the last.

    The probe steps in just before that tick, so the loop must be fast enough to have one.
    """

    axes: tuple[str, ...] = ("north", "east", "down")
    output = "acceleration, of gravity"
    score = "position_rms_m"

    def __init__(self, law: Law, flight: SplitFlight) -> None:
        self._flight = flight
        self.state = RECORDS[f"{law.symbol}_state"]
        self._stage = flight.pointer.position
        self.reference = PositionStage(law.name, flight.parameters)

    @property
    def _about_to_combine(self) -> bool:
        return self._stage.slot == self._flight.core.TC_POSITION_SLOTS - 1

    def steps(self, inputs: NDArray[np.void]) -> Iterator[Step]:
        stage = self._stage
        before = snapshot(stage.laws.of, self.state, 3)
        for tick, record in enumerate(inputs):
            self._flight.tick(record)
            if self._about_to_combine:
                after = snapshot(stage.laws.of, self.state, 3)
                output = _ACCELERATION.decode(list(stage.acceleration)) / GRAVITY
                yield Step(tick, snapshot(stage.input, _POSITION_INPUT)[0], before, after, output)
                before = after

    def tick(self, record: np.void, /) -> np.void:
        if self._about_to_combine:
            wanted = self.reference.step(snapshot(self._stage.input, _POSITION_INPUT)[0])
            self._stage.acceleration = _ACCELERATION.encode(wanted * GRAVITY).tolist()
        return self._flight.tick(record)
