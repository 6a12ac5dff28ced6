"""What a real vehicle has that no airframe file says: its build, its ESCs and its battery.

The firmware is told none of it. docs/reference/plant.md describes each key, and says which sizes
are measured and which are guesses.
"""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from tercel.core.table import ENUMS
from tercel.files.numbers import Drawn, Number, Span
from tercel.files.sections import Section

RATED_CELL = 3.9
"""A cell's voltage under load at which the rotors give the thrust in the airframe file."""

CALIBRATED_PULSES = 1000.0, 2000.0  # us

Pulse = Annotated[float, Number(800, 2200, "us")]
Damping = Annotated[float, Number(0.005, 1)]


class Build(Section):
    thrust_imbalance: Annotated[float, Number(0, 0.5)] = 0.05
    spin_down: Annotated[float, Number(1, 5)] = 2.0
    frame_frequency: Annotated[float, Number(5, 150, "Hz")] | None = None
    frame_damping: Damping = 0.05
    frame_gain: Annotated[Span, Drawn(-2, 2)] = (-0.1, 0.1)
    mount_frequency: Annotated[Span, Drawn(0, 200, "Hz")] = (80.0, 130.0)
    mount_damping: Damping = 0.25
    ground_effect: Annotated[float, Number(0, 2)] = 1.0

    @model_validator(mode="after")
    def _mount_holds(self) -> Self:
        if self.mount_frequency[0] < 5 and any(self.mount_frequency):
            raise ValueError("mount_frequency: is too low; allowed: 5 to 200 Hz, or 0 for no mount")
        return self


class Escs(Section):
    """Unless they are given end points, they were calibrated to `CALIBRATED_PULSES`."""

    protocol: Literal["pwm", "dshot", "bidirectional"] = "pwm"
    min_pulse: Pulse | None = None
    max_pulse: Pulse | None = None
    dead_band: Annotated[float, Number(0, 100, "us")] = 20.0
    start: Annotated[float, Number(0, 0.3)] = 0.0
    restart: Annotated[float, Number(0, 2, "s")] = 0.2
    poles: Annotated[int, Number(2, 60, whole=True)] = 14
    speed_noise: Annotated[float, Number(0, 0.1)] = 0.003
    dropped: Annotated[float, Number(0, 1)] = 0.02

    @property
    def parameters(self) -> dict[str, float]:
        """What their owner sets on the board."""
        if self.protocol == "pwm":
            return {"PWM_MIN": CALIBRATED_PULSES[0]}
        protocol = ENUMS["esc_protocol"][self.protocol]
        return {"PWM_PORT": 1, "ESC_PROTOCOL": protocol, "ESC_POLES": self.poles}

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.poles % 2:
            raise ValueError("poles: is odd; allowed: an even number, since magnets come in pairs")
        if (self.min_pulse is None) != (self.max_pulse is None):
            raise ValueError("min_pulse and max_pulse need each other")
        if self.min_pulse and self.max_pulse and self.max_pulse < self.min_pulse + 300:
            raise ValueError("max_pulse: is too short; allowed: 300 us or more above min_pulse")
        return self


class Battery(Section):
    """Each voltage is that of one cell."""

    cell: Annotated[Span, Drawn(2.5, 4.4, "V")] = (3.9, 4.2)
    sag: Annotated[float, Number(0, 1.5, "V")] = 0.7
    drain: Annotated[float, Number(0, 0.1, "V/s")] = 0.0005
    floor: Annotated[float, Number(2, 4.4, "V")] = 3.85


PERFECT = {
    "build": Build(
        thrust_imbalance=0, spin_down=1, frame_gain=(0, 0), mount_frequency=(0, 0), ground_effect=0
    ),
    "escs": Escs(dead_band=0, restart=0),
    "battery": Battery(cell=(RATED_CELL, RATED_CELL), sag=0, drain=0),
}
"""The sections of a vehicle that has nothing but what its airframe file says."""
