"""The plants and test flights that comparing and tuning share."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from math import cos, sin
from typing import Any, TypeVar

import numpy as np

from tercel.core.configuration import Configuration
from tercel.core.errors import TercelError, error_context
from tercel.files.numbers import Number
from tercel.hil.plant.loop import compiled_loop
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.scenario import Faults, Mission, Scenario
from tercel.hil.targets import HostTarget

T = TypeVar("T")
R = TypeVar("R")
Figures = dict[str, Any]
Parameters = Mapping[str, float]

TUNING_SEEDS = 2**31
"""Tuning draws its plants from this seed up, and comparing from below it."""
MAX_PLANTS = 10_000
CORNERS = 8
OSCILLATING_PCT = 16.0
"""A flight with more activity than this counts as unstable."""

_COLD_SECONDS = 8.0
_SETTLING_SECONDS = 2.0
_KICK_AT, _KICK_SECONDS, _RECOVERY_SECONDS = 2.0, 0.1, 1.5
_KICK_TORQUE, _KICK_ACCELERATION = 1.2, 90.0  # the lesser of a share of the limit, and rad/s^2
_PUSH, _RETURN_SECONDS = 3.0, 8.0  # m/s, s


@dataclass(frozen=True)
class Case:
    """One plant, with its own setpoints and noise."""

    scenario: Scenario
    seed: int
    corner: bool = False
    gain: float = 1.0
    """A factor on the torque that the rotors make."""

    def fly(self, configuration: Configuration) -> Figures:
        simulation, host = ScoredFlight(self.scenario, self.seed), HostTarget(configuration)
        for lever in ("x", "y", "torque_per_thrust"):
            simulation.plant.world["rotors"][lever] *= self.gain
        for _ in simulation.fly(host):
            pass
        if host.law_failure:  # A mistake in the code is not a divergence to be counted.
            raise TercelError(f"{host.own.law.name}, seed {self.seed}: {simulation.failure}")
        return simulation.info | {"share_flown": simulation.steps / simulation.length}

    def delayed(self, delay: float) -> tuple["Case", "Case"]:
        """With more delay from a cold start, and with it suddenly added halfway through."""

        def added(at: float, duration: float) -> Case:
            settled = at + min(_SETTLING_SECONDS, (duration - at) / 2)
            return self._changed(
                duration=duration,
                faults={"extra_delay": {"at": at, "delay": delay}},
                scoring={"start": settled, "end": None},
            )

        duration = self.scenario.duration
        return added(0, min(_COLD_SECONDS, duration)), added(duration / 2, duration)

    def kicked(self, axis: int) -> "Case":
        """In free air, with a torque that saturates one axis. Scored once it should be over."""
        airframe = self.scenario.airframe
        authority = airframe.torque_limits[axis] / airframe.inertia[axis]
        torque = np.eye(3)[axis] * min(_KICK_TORQUE, _KICK_ACCELERATION / authority)
        kick = {"at": _KICK_AT, "lasts": _KICK_SECONDS, "torque": torque.tolist()}
        recovered = _KICK_AT + _KICK_SECONDS + _RECOVERY_SECONDS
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
        return self._changed(
            mission=Mission(kind="sines", amplitude=(0, 0, 0)),
            duration=_RETURN_SECONDS + 2,
            scoring={"start": _RETURN_SECONDS, "end": None},
            start={"on_ground": False, "push": [_PUSH * cos(bearing), _PUSH * sin(bearing), 0]},
            faults=Faults(),
            wind={"speed": 0},
            ground=False,
            load=None,
        )

    def _changed(self, **changes: Any) -> "Case":
        return replace(self, scenario=self.scenario.changed(**changes))


def cases(scenario: Scenario, count: int, seed: int, tuning: bool = False) -> list[Case]:
    """Plants from consecutive seeds.

    Of sixteen or more, the first eight have each extreme of inertia, motor lag and delay.
    """
    with error_context("The number of plants"):
        Number(1, MAX_PLANTS, whole=True).parse(count)
    with error_context("The seed"):
        first = Number(0, TUNING_SEEDS - MAX_PLANTS, whole=True).parse(seed) + TUNING_SEEDS * tuning
    drawn = [Case(scenario, first + index) for index in range(count)]
    if count >= 2 * CORNERS:
        spread = scenario.spread
        extremes = product(spread.inertia, spread.motor_lag, spread.delay)
        for index, (inertia, lag, delay) in enumerate(extremes):
            corner = scenario.changed(spread={"inertia": inertia, "motor_lag": lag, "delay": delay})
            drawn[index] = Case(corner, first + index, corner=True)
    return drawn


def stage_of(scenario: Scenario) -> str:
    """The outermost stage of control that the scenario exercises."""
    return "attitude" if scenario.mission.kind == "steps" else "position"


def error_keys(scenario: Scenario) -> tuple[str, ...]:
    """The figures by which laws are judged in this scenario, the main one first."""
    if stage_of(scenario) == "attitude":
        return ("attitude_rms_deg",)
    if scenario.faults.rotor_loss:
        return ("position_peak_m",)
    return ("position_rms_m", "swing_rms_deg") if scenario.load else ("position_rms_m",)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`. Threads are enough, as the plant releases the interpreter's lock."""
    compiled_loop()
    pool = ThreadPoolExecutor(usable_cores())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
