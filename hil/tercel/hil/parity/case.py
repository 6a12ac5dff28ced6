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

DURATIONS = Number(2, 300, "s")

_MAX_KICK_SECONDS = 0.1
_MAX_KICK_RATE = 7.5
"""The body rate, in rad/s, that full torque may build up in a kick, which is cut short there."""
_MAX_DISTURBED_AUTHORITY = 150.0
"""In rad/s^2. A vehicle with more authority meets the angular accelerations of one with this."""
_SHARED_NOISE = {
    "gyro_vibration": 0,
    "gyro_noise": 0.02,
    "accelerometer_vibration": 0,
    "accelerometer_noise": 0.5,
}
"""White noise stands in for vibration, whose phase follows each plant's own rotors. That would
part two flights by far more than the laws' arithmetic does."""


@dataclass(frozen=True)
class Check:
    """A measured difference between a law's C and its reference, and the most that is allowed."""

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
        """The tick in `where`. It is infinite for a check of the whole flight."""
        found = re.search(r"tick (\d+)", self.where)
        return int(found[1]) if found else np.inf


def largest_gap(name: str, gaps: Vector, limit: float, axes: tuple[str, ...]) -> Check:
    """`gaps` has a row for each tick and a column for each axis."""
    gaps = np.abs(gaps)
    tick, axis = index_to_report(gaps, limit)
    return Check(name, float(gaps.max()), limit, f"{axes[axis]}, tick {tick}")


def index_to_report(values: Vector, limit: float) -> tuple[np.intp, ...]:
    """That of the first value over the limit, as later ones follow from it; or else the largest."""
    over = ~(values <= limit)  # NaN counts as over.
    return np.unravel_index(np.argmax(over if over.any() else values), values.shape)


@dataclass(frozen=True)
class Case:
    """One stage of a law, with the flight on which every layer checks it."""

    law: Law
    core: Any
    """The loaded C library."""
    scenario: Scenario
    seed: int
    recording: Recording
    """Flown by the core under test."""

    @classmethod
    def fly(
        cls,
        law: Law,
        law_name: str,
        core: Any,
        airframe: str | Path | None,
        gains: Gains,
        seed: int,
        duration: float,
    ) -> Self:
        """`law_name` is the name or file that selects the whole law, of which `law` is a stage."""
        with error_context("The duration"):
            duration = DURATIONS.parse(duration)
        scenario = _SCENARIOS[law.stage](airframe, duration).changed(sensors=_SHARED_NOISE)
        controller = SplitFlight(configure(scenario, law_name, gains), core)
        recording = simulate(scenario, law_name, gains=gains, seed=seed, controller=controller)
        # A law that chatters or rings still flies to the end, and so it can be checked.
        if recording.info["cut_short"]:
            raise TercelError(f"{law.name} cannot be checked. {recording.failure}")
        return cls(law, core, scenario, seed, recording)

    @property
    def is_user_law(self) -> bool:
        return is_law_file(self.law.name)

    def probe(self) -> Probe:
        """A fresh C core beside a fresh reference."""
        flight = SplitFlight(self.recording.configuration, self.core)
        if self.law.stage == "attitude":
            return AttitudeProbe(self.law, flight)
        return PositionProbe(self.law, flight)


def overloaded_steps(airframe: str | Path | None, duration: float) -> Scenario:
    """The attitude scenario, with a kick that overloads the rotors, to reach every limit."""
    scenario = load_scenario("attitude", airframe)
    authority = scenario.airframe.authority
    lasts = min(_MAX_KICK_SECONDS, _MAX_KICK_RATE / float(authority.max()))
    kick = {"at": 0.6 * duration, "lasts": lasts, "torque": [1.2, -0.6, 0.6]}
    return _with_bounded_torques(scenario).changed(duration=duration, faults={"kicks": [kick]})


def _loaded_circle(airframe: str | Path | None, duration: float) -> Scenario:
    """A circle in a breeze, with a load that is picked up and dropped."""
    load = {"mass_share": 0.15, "swing": 0.2, "pick_up": 0.2 * duration, "drop": 0.8 * duration}
    scenario = _with_bounded_torques(load_scenario("gusty-circle", airframe))
    return scenario.changed(duration=duration, scoring={"start": 1}, wind={"speed": 2}, load=load)


def _with_bounded_torques(scenario: Scenario) -> Scenario:
    """Disturbances are shares of the authority, which on a tiny vehicle is too much."""
    scale = min(1.0, _MAX_DISTURBED_AUTHORITY / float(scenario.airframe.authority.max()))
    names = ("steps", "sine", "turbulence", "imbalance")
    return scenario.changed(
        torques={name: scale * getattr(scenario.torques, name) for name in names}
    )


_SCENARIOS = {"attitude": overloaded_steps, "position": _loaded_circle}
