"""What a sweep varies. A seed picks one value of each, and so a scenario that anyone can refly."""

from typing import Annotated, Any

from tercel.files.numbers import Drawn, Number, Span
from tercel.files.sections import Section
from tercel.hil.plant.noise import generator
from tercel.hil.scenario import Factor, Scenario

FACTORS = ("mass", "inertia", "lag", "delay", "wind", "noise")
FAULTS = ("kick", "late commands", "weak rotor")

_KICK_TORQUE = (0.3, 1.0)  # of the limit
_MORE_DELAY = (0.001, 0.01)  # s
_THRUST_LEFT = (0.6, 0.9)


class Variation(Section):
    """Ranges. `wind` is a speed, and the others are factors. None leaves the scenario's own."""

    mass: Factor | None = None
    inertia: Factor | None = None
    lag: Factor | None = None
    delay: Annotated[Span, Drawn(0, 4)] | None = None
    wind: Annotated[Span, Drawn(0, 30, "m/s")] | None = None
    noise: Annotated[Span, Drawn(0, 20)] = (0.5, 2.0)
    faults: Annotated[float, Number(0, 1)] = 0.2
    """The share of flights that meet a fault."""

    def ranges(self, scenario: Scenario) -> dict[str, Span]:
        spread = scenario.spread
        own = (spread.mass, spread.inertia, spread.motor_lag, spread.delay, scenario.wind.speed)
        given = {name: span for name in FACTORS if (span := getattr(self, name))}
        return dict(zip(FACTORS, own, strict=False)) | given

    def draw(self, scenario: Scenario, seed: int) -> tuple[dict[str, Any], Scenario]:
        """The values of FACTORS and the name of the `fault`, and the scenario that has them."""
        random = generator(seed, "sweep")
        drawn: dict[str, Any] = {
            name: min(max(round(random.uniform(low, high), 4), low), high)
            for name, (low, high) in self.ranges(scenario).items()
        }

        def uniform(span: Span) -> float:
            return round(random.uniform(*span), 4)

        start, end = scenario.window(scenario.duration)
        at = uniform((start, (start + end) / 2))
        kick = [0.0] * 3
        kick[random.integers(3)] = uniform(_KICK_TORQUE) * float(random.choice((-1, 1)))
        choices: list[dict[str, Any]] = [
            {"kicks": [*scenario.faults.kicks, {"at": at, "torque": kick}]},
            {"extra_delay": {"at": at, "delay": uniform(_MORE_DELAY)}},
            {"rotor_loss": {"at": at, "remaining": uniform(_THRUST_LEFT)}},
        ]
        # A fault that the scenario has already is kept as it is.
        taken = (False, scenario.faults.extra_delay.delay > 0, scenario.faults.rotor_loss)
        pick = random.choice([index for index, has in enumerate(taken) if not has])
        faulty = random.uniform() < self.faults
        drawn["fault"] = FAULTS[pick] if faulty else ""
        return drawn, scenario.changed(
            spread={
                "mass": drawn["mass"],
                "inertia": drawn["inertia"],
                "motor_lag": drawn["lag"],
                "delay": drawn["delay"],
            },
            wind={"speed": drawn["wind"]},
            sensors={name: size * drawn["noise"] for name, size in scenario.sensors},
            faults=choices[pick] if faulty else {},
        )
