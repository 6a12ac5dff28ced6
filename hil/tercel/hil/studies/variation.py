"""What a sweep varies. A seed picks one value of each, which makes an ordinary scenario."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

from tercel.files.numbers import Drawn, Number, Span
from tercel.files.sections import Section
from tercel.hil.plant.noise import generator
from tercel.hil.scenario import Factor, Scenario
from tercel.hil.scenario.belief import ERRORS, ROUGH, Belief, Error, draw_factor

TOLD = {"told_thrust": "thrust", "told_inertia": "inertia", "told_lag": "motor_lag"}
"""The errors of the firmware's file, with their keys in a scenario's belief."""
FACTORS = ("mass", "inertia", "lag", "delay", "wind", "noise", *TOLD)
FAULTS = ("kick", "late commands", "weak rotor")

_KICK_TORQUE = (0.3, 1.0)  # of the torque limit
_EXTRA_DELAY = (0.001, 0.01)  # s
_THRUST_LEFT = (0.6, 0.9)  # of a sound rotor's
_DECIMALS = 4  # so that the scenario files of the worst flights are easy to read


class Variation(Section):
    """The ranges from which a sweep draws: each is (low, high), or one number.

    None leaves the scenario's own range.

    Attributes:
        mass: A factor on the airframe's mass.
        inertia: One factor on all three moments of inertia.
        lag: A factor on the motors' time constant.
        delay: A factor on the delay from a command to the motors.
        wind: The wind's speed, in m/s.
        noise: A factor on all of the scenario's sensor errors.
        told_thrust: What the firmware is told of the thrust, over the file's. The default is 0.6
            to 1.7, as in a user's first file, unless the scenario has a belief of its own.
        told_inertia: The same for the inertia, over the flight's true one: 0.5 to 2.
        told_lag: The same for the motor lag: 0.5 to 2.
        exact_file: Tells the firmware the scenario's file as it is, in place of those three.
        faults: The share of flights, from 0 to 1, that meet one fault: a kick of torque, more
            delay, or a weak rotor.
    """

    mass: Factor | None = None
    inertia: Factor | None = None
    lag: Factor | None = None
    delay: Annotated[Span, Drawn(0, 4)] | None = None
    wind: Annotated[Span, Drawn(0, 30, "m/s")] | None = None
    noise: Annotated[Span, Drawn(0, 20)] = (0.5, 2.0)
    told_thrust: Error | None = None
    told_inertia: Error | None = None
    told_lag: Error | None = None
    exact_file: bool = False
    faults: Annotated[float, Number(0, 1)] = 0.2

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.exact_file and any(getattr(self, name) for name in TOLD):
            raise ValueError("an exact file has no errors; leave out the one or the others")
        return self

    def ranges(self, scenario: Scenario) -> dict[str, Span]:
        """The range of each of FACTORS in this scenario."""
        spread = scenario.spread
        has_belief = self.exact_file or scenario.belief != Belief()
        errors = dict(scenario.belief) if has_belief else ROUGH
        return {
            "mass": self.mass or spread.mass,
            "inertia": self.inertia or spread.inertia,
            "lag": self.lag or spread.motor_lag,
            "delay": self.delay or spread.delay,
            "wind": self.wind or scenario.wind.speed,
            "noise": self.noise,
            **{name: getattr(self, name) or errors[key] for name, key in TOLD.items()},
        }

    def draw(self, scenario: Scenario, seed: int) -> tuple[dict[str, Any], Scenario]:
        """The values of FACTORS and the name of the `fault`, and the scenario that has them."""
        random = generator(seed, "sweep")
        drawn: dict[str, Any] = {}
        for name, (low, high) in self.ranges(scenario).items():
            if name in TOLD:
                value = round(draw_factor(random, (low, high)), _DECIMALS)
            else:
                value = _uniform(random, (low, high))
            drawn[name] = min(max(value, low), high)  # Rounding may have left the range.
        fault_name, fault = _draw_fault(random, scenario)
        has_fault = random.uniform() < self.faults
        drawn["fault"] = fault_name if has_fault else ""
        belief = {key: drawn[name] for name, key in TOLD.items()}
        if not self.exact_file and scenario.belief == Belief():
            # The whole error of the file is the drawn one, and the vehicle's spread adds nothing.
            for name, key in ("inertia", "inertia"), ("lag", "motor_lag"):
                factor = round(belief[key] * drawn[name], _DECIMALS)
                belief[key] = min(max(factor, ERRORS.low), ERRORS.high)
        noise = drawn["noise"]
        return drawn, scenario.changed(
            belief=belief,
            spread={
                "mass": drawn["mass"],
                "inertia": drawn["inertia"],
                "motor_lag": drawn["lag"],
                "delay": drawn["delay"],
            },
            wind={"speed": drawn["wind"]},
            sensors={name: np.multiply(size, noise) for name, size in scenario.sensors},
            faults=fault if has_fault else {},
        )


def _draw_fault(random: Generator, scenario: Scenario) -> tuple[str, dict[str, Any]]:
    """One of FAULTS, and the change to the scenario's faults that causes it."""
    start, end = scenario.window(scenario.duration)
    at = _uniform(random, (start, (start + end) / 2))
    size = _uniform(random, _KICK_TORQUE)
    sign = float(random.choice((-1, 1)))
    torque = [0.0, 0.0, 0.0]
    torque[random.integers(3)] = sign * size
    faults: dict[str, dict[str, Any]] = {
        "kick": {"kicks": [*scenario.faults.kicks, {"at": at, "torque": torque}]},
        "late commands": {"extra_delay": {"at": at, "delay": _uniform(random, _EXTRA_DELAY)}},
        "weak rotor": {"rotor_loss": {"at": at, "remaining": _uniform(random, _THRUST_LEFT)}},
    }
    # A scenario has room for only one of each of these, and its own is kept.
    if scenario.faults.extra_delay.delay > 0:
        del faults["late commands"]
    if scenario.faults.rotor_loss:
        del faults["weak rotor"]
    name = str(random.choice(list(faults)))
    return name, faults[name]


def _uniform(random: Generator, span: Span) -> float:
    return round(random.uniform(*span), _DECIMALS)
