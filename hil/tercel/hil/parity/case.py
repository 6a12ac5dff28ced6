"""The flight on which a law is checked, and the form of a check's result."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tercel.core.errors import TercelError, error_context
from tercel.core.split_flight import SplitFlight
from tercel.core.table import Law
from tercel.files.numbers import Number
from tercel.hil.gains import Gains, configure
from tercel.hil.own import is_law_file
from tercel.hil.parity.probes import AttitudeProbe, PositionProbe, Probe
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.recording import Recording
from tercel.reference.law import Vector

_KICK_RATE = 7.5
"""rad/s that full torque gives in the time of the overload: 0.1 s on the eight-rotor."""
DURATIONS = Number(2, 300, "s")
_MOST_AUTHORITY = 150.0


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

    @property
    def tick(self) -> float:
        """Infinite for a check of the whole flight."""
        found = re.search(r"tick (\d+)", self.where)
        return int(found[1]) if found else np.inf


def largest_gap(name: str, gaps: Vector, limit: float, axes: tuple[str, ...]) -> Check:
    """`gaps` has a row per tick and a column per axis. Names the first that is over the limit."""
    gaps = np.abs(gaps)
    over = ~(gaps <= limit)
    tick, axis = np.unravel_index(np.argmax(over if over.any() else gaps), gaps.shape)
    return Check(name, float(gaps.max()), limit, f"{axes[axis]}, tick {tick}")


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
        chosen_by: str,
        core: Any,
        airframe: str | Path | None,
        gains: Gains,
        seed: int,
        duration: float,
    ) -> Self:
        with error_context("The duration"):
            duration = DURATIONS.parse(duration)
        scenario = _SCENARIOS[law.stage](airframe, duration)
        controller = SplitFlight(configure(scenario, chosen_by, gains), core)
        recording = simulate(scenario, chosen_by, gains=gains, seed=seed, controller=controller)
        if "failure" in recording.info:
            raise TercelError(f"{law.name} cannot be checked. {recording.info['failure']}")
        return cls(law, core, scenario, seed, recording)

    @property
    def is_users(self) -> bool:
        return is_law_file(self.law.name)

    def probe(self) -> Probe:
        """A fresh C core beside a fresh reference."""
        flight = SplitFlight(self.recording.configuration, self.core)
        return (AttitudeProbe if self.law.stage == "attitude" else PositionProbe)(self.law, flight)


def overloaded_steps(airframe: str | Path | None, duration: float) -> Scenario:
    """The attitude scenario, with an overload so that every limit is met."""
    scenario = load_scenario("attitude", airframe)
    authority = scenario.airframe.torque_limits / scenario.airframe.inertia
    lasts = min(0.1, _KICK_RATE / float(authority.max()))
    kick = {"at": 0.6 * duration, "lasts": lasts, "torque": [1.2, -0.6, 0.6]}
    # Torques are shares of the authority, which on a tiny vehicle the papers' laws cannot reject.
    calm = min(1.0, _MOST_AUTHORITY / float(authority.max()))
    torques = {
        name: calm * getattr(scenario.torques, name)
        for name in ("steps", "sine", "turbulence", "imbalance")
    }
    return scenario.changed(duration=duration, faults={"kicks": [kick]}, torques=torques)


def _loaded_circle(airframe: str | Path | None, duration: float) -> Scenario:
    """A circle in a breeze, with a load that is picked up and dropped."""
    load = {"mass_share": 0.15, "swing": 0.2, "pick_up": 0.2 * duration, "drop": 0.8 * duration}
    scenario = load_scenario("gusty-circle", airframe)
    return scenario.changed(duration=duration, scoring={"start": 1}, wind={"speed": 2}, load=load)


_SCENARIOS = {"attitude": overloaded_steps, "position": _loaded_circle}
