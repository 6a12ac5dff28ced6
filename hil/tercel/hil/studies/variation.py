"""What a sweep varies. A seed picks one value of each, which makes an ordinary scenario."""

from typing import Annotated, Any

from numpy.random import Generator

from tercel.files.numbers import Drawn, Number, Span
from tercel.files.sections import Section
from tercel.hil.plant.noise import generator
from tercel.hil.scenario import Factor, Scenario

FACTORS = ("mass", "inertia", "lag", "delay", "wind", "noise")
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
        faults: The share of flights, from 0 to 1, that meet one fault: a kick of torque, more
            delay, or a weak rotor.
    """

    mass: Factor | None = None
    inertia: Factor | None = None
    lag: Factor | None = None
    delay: Annotated[Span, Drawn(0, 4)] | None = None
    wind: Annotated[Span, Drawn(0, 30, "m/s")] | None = None
    noise: Annotated[Span, Drawn(0, 20)] = (0.5, 2.0)
    faults: Annotated[float, Number(0, 1)] = 0.2

    def ranges(self, scenario: Scenario) -> dict[str, Span]:
        """The range of each of FACTORS in this scenario."""
        spread = scenario.spread
        return {
            "mass": self.mass or spread.mass,
            "inertia": self.inertia or spread.inertia,
            "lag": self.lag or spread.motor_lag,
            "delay": self.delay or spread.delay,
            "wind": self.wind or scenario.wind.speed,
            "noise": self.noise,
        }

    def draw(self, scenario: Scenario, seed: int) -> tuple[dict[str, Any], Scenario]:
        """The values of FACTORS and the name of the `fault`, and the scenario that has them."""
        random = generator(seed, "sweep")
        drawn: dict[str, Any] = {}
        for name, (low, high) in self.ranges(scenario).items():
            value = _uniform(random, (low, high))
            drawn[name] = min(max(value, low), high)  # Rounding may have left the range.
        fault_name, fault = _draw_fault(random, scenario)
        has_fault = random.uniform() < self.faults
        drawn["fault"] = fault_name if has_fault else ""
        return drawn, scenario.changed(
            spread={
                "mass": drawn["mass"],
                "inertia": drawn["inertia"],
                "motor_lag": drawn["lag"],
                "delay": drawn["delay"],
            },
            wind={"speed": drawn["wind"]},
            sensors={name: size * drawn["noise"] for name, size in scenario.sensors},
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
