"""The plants and test flights that the studies of one vehicle share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import cos, sin
from typing import Any

from tercel.core.configuration import Configuration
from tercel.core.errors import TercelError, error_context
from tercel.files.numbers import Number
from tercel.hil.gains import reconfigure
from tercel.hil.rig.preflight import Preflight, shared_preflight
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.rig.scores import LABELS
from tercel.hil.rig.study import MAX_PLANTS, Figures, checked_plant_count
from tercel.hil.scenario import Faults, Mission, Scenario
from tercel.hil.targets import HostTarget

Parameters = Mapping[str, float]

FIRST_TUNING_SEED = 2**31
"""Tuning draws its plants from this seed up, and other studies from below, so they share none."""
CORNERS = 8
"""The combinations of the least and the most inertia, motor lag and delay."""
OSCILLATING_PCT = 16.0
"""A flight with more activity than this counts as unstable."""

_COLD_START_S = 8.0
_SETTLING_S = 2.0

_KICK_AT_S = 2.0
_KICK_LASTS_S = 0.1
_RECOVERY_S = 1.5
_KICK_TORQUE = 1.2  # of the torque limit
_MAX_KICK_ACCELERATION = 90.0  # rad/s^2; the full kick would tumble a small, agile vehicle

_PUSH_SPEED = 3.0  # m/s
_RETURN_S = 8.0


@dataclass(frozen=True)
class Case:
    """One test case: a plant with its own setpoints and noise, all picked by the seed."""

    scenario: Scenario
    seed: int
    gain: float = 1.0
    """A factor on the torque that the rotors make."""
    commissioned_in: Scenario | None = None
    """The scenario in which it was commissioned, before a study changed it."""

    def fly(self, configuration: Configuration) -> Figures:
        """The flight's figures. `share_flown` is under 1 if it diverged."""
        configuration = self.told(configuration)
        flight = ScoredFlight(self.scenario, self.seed, parameters=configuration.parameters)
        flight.hash = None
        host = HostTarget(configuration)
        for lever in ("x", "y", "torque_per_thrust", "momentum"):
            flight.plant.world["rotors"][lever] *= self.gain
        flight.finish(flight.fly(host))
        if host.own and host.law_failure:  # A mistake in a user's code is not a divergence.
            raise TercelError(f"{host.own.law.name}, seed {self.seed}: {flight.failure}")
        commissioning = self.preflight.info if self.preflight else {}
        return flight.info | commissioning | {"share_flown": flight.steps / flight.length}

    def told(self, configuration: Configuration) -> Configuration:
        """That of this seed, if each seed is told another airframe or is commissioned."""
        if self.scenario.belief.is_drawn:
            configuration = reconfigure(configuration, self.scenario, self.seed)
        return self.preflight.applied_to(configuration) if self.preflight else configuration

    @property
    def preflight(self) -> Preflight | None:
        if not self.scenario.commission:
            return None
        return shared_preflight(self.commissioned_in or self.scenario, self.seed)

    def delayed(self, delay: float) -> tuple["Case", "Case"]:
        """Two cases with `delay` seconds more: from the start, and suddenly from halfway.

        An adaptive law may survive one and not the other.
        """

        def delayed_from(at: float, duration: float) -> Case:
            settled = at + min(_SETTLING_S, (duration - at) / 2)
            return self._changed(
                duration=duration,
                faults={"extra_delay": {"at": at, "delay": delay}},
                scoring={"start": settled, "end": None},
            )

        duration = self.scenario.duration
        return delayed_from(0, min(_COLD_START_S, duration)), delayed_from(duration / 2, duration)

    def kicked(self, axis: int) -> "Case":
        """In free air, with a torque that saturates one axis. Scored once it should be over."""
        airframe = self.scenario.airframe
        authority = airframe.authority[axis]
        torque = [0.0, 0.0, 0.0]
        torque[axis] = float(min(_KICK_TORQUE, _MAX_KICK_ACCELERATION / authority))
        kick = {"at": _KICK_AT_S, "lasts": _KICK_LASTS_S, "torque": torque}
        recovered = _KICK_AT_S + _KICK_LASTS_S + _RECOVERY_S
        return self._changed(
            duration=recovered + 1,
            scoring={"start": recovered, "end": None},
            faults={"kicks": [kick], "rotor_loss": None},
            start={"on_ground": False},
            ground=False,
            load=None,
        )

    def pushed(self, bearing: float) -> "Case":
        """Hovering in still, free air, and thrown sideways. Scored once it should be back."""
        push = [_PUSH_SPEED * cos(bearing), _PUSH_SPEED * sin(bearing), 0]
        return self._changed(
            mission=Mission(kind="sines", amplitude=(0, 0, 0)),
            duration=_RETURN_S + 2,
            scoring={"start": _RETURN_S, "end": None},
            start={"on_ground": False, "push": push},
            faults=Faults(),
            wind={"speed": 0},
            ground=False,
            load=None,
        )

    def within(self, scenario: Scenario) -> "Case":
        """The same vehicle, as it was commissioned, in another scenario."""
        return replace(
            self, scenario=scenario, commissioned_in=self.commissioned_in or self.scenario
        )

    def _changed(self, **changes: Any) -> "Case":
        return self.within(self.scenario.changed(**changes))


def cases(scenario: Scenario, count: int, seed: int, tuning: bool = False) -> list[Case]:
    """Plants from consecutive seeds.

    If there are sixteen or more, the first eight are the corners of the scenario's spread.
    """
    count = checked_plant_count(count)
    with error_context("The seed"):
        first = Number(0, FIRST_TUNING_SEED - MAX_PLANTS, whole=True).parse(seed)
    if tuning:
        first += FIRST_TUNING_SEED
    scenarios = [scenario] * count
    if count >= 2 * CORNERS:
        spread = scenario.spread
        scenarios[:CORNERS] = [
            scenario.changed(spread={"inertia": inertia, "motor_lag": lag, "delay": delay})
            for inertia, lag, delay in product(spread.inertia, spread.motor_lag, spread.delay)
        ]
    return [Case(each, first + index) for index, each in enumerate(scenarios)]


def corners(scenario: Scenario, seed: int = 0) -> list[Case]:
    """The plants at the extremes of inertia, motor lag and delay. The seed picks all else."""
    return cases(scenario, 2 * CORNERS, seed)[:CORNERS]


def commissioning_note(plants: Sequence[Case]) -> str:
    """The end of a study's title, which says how many of its plants were commissioned."""
    flown = [plant.preflight for plant in plants if plant.preflight]
    done = sum(not preflight.failure for preflight in flown)
    return f", {done} of {len(flown)} commissioned" if flown else ""


def stage_of(scenario: Scenario) -> str:
    """The outermost stage of control that the scenario exercises."""
    return "attitude" if scenario.mission.kind == "steps" else "position"


def error_keys(scenario: Scenario) -> tuple[str, ...]:
    """The figures by which laws are ranked in this scenario, the main one first."""
    if stage_of(scenario) == "attitude":
        return ("attitude_rms_deg",)
    if scenario.faults.rotor_loss:
        return ("position_peak_m",)
    return ("position_rms_m", "swing_rms_deg") if scenario.load else ("position_rms_m",)


def figure_text(key: str, value: float | None) -> str:
    """A figure with its unit, or a dash if there is none."""
    _, form = LABELS[key]
    return "-" if value is None else form.format(value)


def axis_label(key: str) -> str:
    """A figure's name with its unit, for a chart."""
    name, form = LABELS[key]
    unit = form.split()[-1]
    return f"{name} ({unit})"
