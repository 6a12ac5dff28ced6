"""The flight on which a law is checked, and the form of a check's result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tercel.core.errors import TercelError
from tercel.core.flight import Flight
from tercel.core.split_flight import SplitFlight
from tercel.core.table import OUTPUT, RECORDS, Law, Record
from tercel.hil.files import Number, blaming
from tercel.hil.gains import Gains, flight_parameters
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.recording import Recording
from tercel.reference.law import Vector
from tercel.reference.stage import AttitudeStage

TORQUE = OUTPUT.fields["torque"]
_KICK_RATE = 7.5
"""rad/s that full torque gives in the time of the overload: 0.1 s on the eight-rotor."""
_DURATIONS = Number(2, 300, "s")


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    limit: float
    where: str = ""
    """The signal and tick behind the value."""

    @property
    def ok(self) -> bool:
        return bool(self.value <= self.limit)


def largest_gap(name: str, gaps: Vector, limit: float) -> Check:
    """`gaps` has a row per tick and a column per axis. Names the first that is over the limit."""
    gaps = np.abs(gaps)
    over = ~(gaps <= limit)
    tick, axis = np.unravel_index(np.argmax(over if over.any() else gaps), gaps.shape)
    return Check(name, float(gaps.max()), limit, f"{('roll', 'pitch', 'yaw')[axis]}, tick {tick}")


@dataclass(frozen=True)
class Case:
    law: Law
    core: Any
    scenario: Scenario
    seed: int
    recording: Recording
    """Flown by the core under test."""

    @classmethod
    def fly(
        cls,
        law: Law,
        core: Any,
        airframe: str | Path | None,
        gains: Gains,
        seed: int,
        duration: float,
    ) -> Self:
        """The attitude scenario, with an overload so that every limit is met."""
        with blaming("The duration"):
            duration = _DURATIONS.parse(duration)
        scenario = load_scenario("attitude", airframe)
        parameters = flight_parameters(scenario, law.name, gains)
        lasts = min(0.1, _KICK_RATE / Flight(parameters).authority.max())
        kick = {"at": 0.6 * duration, "lasts": lasts, "torque": [1.2, -0.6, 0.6]}
        scenario = scenario.changed(duration=duration, faults={"kicks": [kick]})
        controller = SplitFlight(parameters, core)
        recording = simulate(scenario, law.name, gains=gains, seed=seed, controller=controller)
        if "failure" in recording.info:
            raise TercelError(f"{law.name} cannot be checked. {recording.info['failure']}")
        return cls(law, core, scenario, seed, recording)

    @property
    def state(self) -> Record:
        return RECORDS[f"{self.law.symbol}_state"]

    def start(self) -> tuple[SplitFlight, AttitudeStage]:
        """A fresh C core and a fresh reference."""
        flight = SplitFlight(self.recording.parameters, self.core)
        return flight, AttitudeStage(self.law.name, flight.parameters, flight.authority)
