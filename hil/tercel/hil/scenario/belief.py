"""A scenario's [belief] section: the airframe file that the firmware is told, and how wrong."""

from math import exp, log
from typing import Annotated

from numpy.random import Generator

from tercel.airframe import MAX_HOVER_SHARE, ROUGH_GUESS, Airframe
from tercel.core.table import PARAMETERS
from tercel.files.numbers import Drawn, Span
from tercel.files.sections import Section

ERRORS = Drawn(0.1, 10)
Error = Annotated[Span, ERRORS]

ROUGH = {"thrust": (0.6, 1.7), "inertia": (0.5, 2.0), "motor_lag": (0.5, 2.0)}
"""How wrong a user's first file may be. These are guesses."""

_ROOM_ABOVE_IDLE = 1.5  # A file's rotors hover at this many times their idle thrust, at least.


class Belief(Section):
    """Each range is a factor on a number of `airframe`, or else of the scenario's own file."""

    airframe: Airframe | None = None
    thrust: Error = (1.0, 1.0)
    inertia: Error = (1.0, 1.0)
    motor_lag: Error = (1.0, 1.0)

    @property
    def is_drawn(self) -> bool:
        """Whether each seed is told another file."""
        return any(low < high for low, high in (self.thrust, self.inertia, self.motor_lag))

    def check(self, true: Airframe) -> None:
        """Raises if the file has other rotors, or if no thrust that could be drawn can hover."""
        least, most = _thrust_factors(self.airframe or true)
        if self.thrust != (1, 1) and (self.thrust[1] < least or self.thrust[0] > most):
            raise ValueError(
                f"belief.thrust: such a file could not hover; allowed: {least:.3g} to {most:.3g}"
            )
        if self.airframe and len(self.airframe.geometry) != len(true.geometry):
            raise ValueError(
                f"belief.airframe: {self.airframe.name} has {len(self.airframe.geometry)} rotors; "
                f"allowed: a file with {len(true.geometry)}, as {true.name} has"
            )

    def draw(self, true: Airframe, random: Generator) -> Airframe:
        """The file that the firmware is told. It stops short of one that would be refused."""
        file = self.airframe or true
        if self.thrust == self.inertia == self.motor_lag == (1, 1):
            return file
        motors = file.motors
        least, most = _thrust_factors(file)
        thrust = min(max(draw_factor(random, self.thrust), least), most)
        inertia = draw_factor(random, self.inertia)
        allowed = PARAMETERS["AF_MOTOR_LAG"]
        lag = motors.lag * draw_factor(random, self.motor_lag)
        lag = min(max(lag, allowed.minimum), allowed.maximum)
        return file.changed(
            uncertainty=ROUGH_GUESS,
            inertia=[inertia * moment for moment in file.inertia],
            motors={
                "thrust_max": thrust * motors.thrust_max,
                "lag": lag,
                "inertia": motors.inertia * lag / motors.lag,  # A heavier rotor is a slower one.
            },
        )


def _thrust_factors(file: Airframe) -> Span:
    """The least and the most with which the file is still that of a vehicle that can hover."""
    hover = file.hover_shares
    most = hover.min() / (_ROOM_ABOVE_IDLE * (file.motors.idle + 0.01))
    return hover.max() / MAX_HOVER_SHARE * 1.001, max(most, 1)


def draw_factor(random: Generator, span: Span) -> float:
    """Uniform in the logarithm, so that half is as likely as twice."""
    return exp(random.uniform(log(span[0]), log(span[1])))
