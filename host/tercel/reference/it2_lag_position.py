"""it2-lag's position loop. Symbols and step numbers are those of docs/reference/laws.md."""

from collections.abc import Sequence
from typing import Self

from tercel.core.constants import GRAVITY
from tercel.reference.law import clamp, clip
from tercel.reference.position_law import DOWN, PositionInput, PositionLaw

MAX_DRAG = 2.0
"""1/s"""
DRAG_MEMORY = 20.0
"""s"""
LOAD_THRESHOLD = 0.7
"""m/s^2. A smaller downward pull is not taken for a slung load."""
MAX_UNLOADED = 1.0
"""m/s^2. No more downward pull than this is put down to an error of mass or thrust."""
WIND_THRESHOLD = 0.8
"""m/s^2. A stronger sideways push is wind, which can mimic a load."""
SWING_START = 0.2
"""rad. Damping starts at this mean swing, which a lost rotor or a fixed payload does not reach."""
SWING_END = 0.04
"""rad. It has faded out at this one."""
MAX_SWING = 0.7
"""rad. A larger mean swing is taken for wind."""
SLOW_TIME = 2.0
"""s. The time constant of the mean swing and of the unloaded pull."""
MAX_SWAY = 0.5
"""m. How far the vehicle may leave its path to follow the load."""
MAX_SWAY_VELOCITY = 2.0
MAX_SWAY_ACCELERATION = 4.0


class Law(PositionLaw):
    def reset(self, given: PositionInput, trim: float) -> None:
        self.disturbance = self.steady = -trim
        self.disturbance_rate = 0.0
        self.bias = 0.0

        self.drag = 0.0
        self.drag_confidence = 0.1
        self.steady_velocity = given.reference_velocity

        self.unloaded = MAX_UNLOADED
        self.load = self.gustiness = self.swing_response = 0.0
        self.sway = self.swing = self.steady_trailing = 0.0

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        gain = self.gain
        drag = self.drag * given.reference_velocity
        self._step_observer(given.unexplained + drag)

        sway = sway_rate = sway_acceleration = 0.0
        if self.axis == DOWN:
            self._weigh_load(self.steady + given.extra_weight, *axes[:DOWN])
        else:
            self._learn_drag(given.reference_velocity)
            sway, sway_rate, sway_acceleration = self._follow_load(given, axes[DOWN])

        # Step 6
        error = given.error - sway
        velocity_error = sway_rate - given.velocity_error - gain("LAGP_POSITION") * error
        needed = given.acceleration + sway_acceleration + drag - self.disturbance
        acceleration = (
            needed
            + self.bias
            + gain("LAGP_VELOCITY") * velocity_error
            + gain("LAGP_ACCEL") * (needed - given.applied)
            + gain("LAGP_FF_JERK") * (given.jerk + self.drag * given.acceleration)
            - gain("LAGP_LEAD") * self.disturbance_rate
        )
        if given.shortfall == 0:
            self.bias = self.integrate_bias(self.bias, "LAGP_I", error)
        return acceleration

    @property
    def _steady_share(self) -> float:
        return self.lag_share(self.parameters["LAGP_STEADY"])

    def _step_observer(self, measured: float) -> None:
        """Steps 1 and 2."""
        h = self.period
        pole = self.gain("LAGP_OBSERVER")
        innovation = measured - self.disturbance
        self.disturbance_rate += h * (pole**2 * innovation - 1.5 * pole * self.disturbance_rate)
        self.disturbance += h * self.disturbance_rate
        self.steady += self._steady_share * (self.disturbance - self.steady)

    def _learn_drag(self, velocity: float) -> None:
        """Step 3. Only changes of velocity teach, since at a steady one drag looks like wind."""
        self.steady_velocity += self._steady_share * (velocity - self.steady_velocity)
        change = velocity - self.steady_velocity
        weight = self.period / DRAG_MEMORY
        self.drag_confidence = min(self.drag_confidence + weight * change**2, 1)
        step = weight * change * (self.disturbance - self.steady) / self.drag_confidence
        self.drag = clamp(self.drag - step, 0, MAX_DRAG)

    def _weigh_load(self, pull: float, north: Self, east: Self) -> None:
        """Step 4, and how strongly the horizontal axes are to follow the load."""
        was_damping = self.swing_response > 0
        self.swing_response = 0.0
        self.load = max(pull - self.unloaded, 0)
        sideways_pull = max(north.swing, east.swing)
        if not self.exceeds(self.load, LOAD_THRESHOLD):
            self.gustiness = sideways_pull
            self.unloaded += self.period / SLOW_TIME * (pull - self.unloaded)
            self.unloaded = min(self.unloaded, pull, MAX_UNLOADED)
            return

        # The cable's sideways pull over its downward pull is its angle.
        angle = sideways_pull / self.load
        if self.exceeds(angle, MAX_SWING):
            self.gustiness = angle * self.load
        if not (was_damping or self.exceeds(angle, SWING_START)):
            return
        wind = max(abs(north.steady), abs(east.steady), 6 * self.gustiness)
        certainty = min(
            _ramp(self.load, LOAD_THRESHOLD),
            _ramp(angle, SWING_END),
            1 - _ramp(wind, WIND_THRESHOLD),
        )
        self.swing_response = self.parameters["LAGP_SWING"] * certainty / self.load

    def _follow_load(self, given: PositionInput, down: Self) -> tuple[float, float, float]:
        """Step 5: the sway toward the load that damps its swing, and the sway's two derivatives."""
        # A load trails behind an accelerating vehicle without swinging, so that pull is taken out.
        mass_error = down.unloaded - given.extra_weight
        trailing = (down.load * given.acceleration + mass_error * given.applied) / GRAVITY
        self.steady_trailing += self._steady_share * (trailing - self.steady_trailing)
        pull = self.disturbance - self.steady + trailing - self.steady_trailing
        self.swing += self.period / SLOW_TIME * (abs(pull) - self.swing)

        leak = self.parameters["LAGP_RETURN"]
        position = self.sway
        velocity = clip(down.swing_response * pull - leak * position, MAX_SWAY_VELOCITY)
        acceleration = down.swing_response * self.disturbance_rate - leak * velocity
        self.sway = clip(position + self.period * velocity, MAX_SWAY)
        return position, velocity, clip(acceleration, MAX_SWAY_ACCELERATION)


def _ramp(value: float, low: float) -> float:
    """Rises from 0 at `low` to 1 at twice that."""
    return clamp(value / low - 1, 0, 1)
