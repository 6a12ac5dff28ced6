"""Physical limits of a flight, worked out from the plant's truth, that no control could beat."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.hil.kernels import Struct
from tercel.hil.plant.vectors import Quaternion, Vector, conjugate, rotate
from tercel.hil.scenario import RATED_CELL

_AVERAGED_OVER = 2.0  # s
_BEFORE_THE_LOSS = 5.0  # s


class Sample(NamedTuple):
    time: float
    torque: Vector
    """The disturbance in N m, in the body frame."""
    attitude: Quaternion
    cell: float
    """A cell's voltage."""
    healthy_cell: float
    """What that would be with no fault."""


class Physics(NamedTuple):
    world: Struct
    samples: Sequence[Sample]
    """Evenly spaced, to the end of the flight."""

    def lift(self, healthy: bool = False) -> float:
        """The most thrust, in weights, that the rotors could give at the end of the flight.

        They must also cancel the disturbances of roll and pitch, but the heading may spin. The
        figure is the mean over the worst two seconds of the last five. If `healthy`, it is as if
        no rotor or battery had weakened.
        """
        since = self.samples[-1].time - _BEFORE_THE_LOSS
        thrusts = [
            self._most_thrust(sample, healthy) for sample in self.samples if sample.time > since
        ]
        count = min(round(_AVERAGED_OVER / self._interval), len(thrusts))
        worst = np.convolve(thrusts, np.ones(count) / count, "valid").min()
        return float(worst / (self.world["body"]["mass"] * GRAVITY))

    def unseen_turn(self, start: float, end: float) -> float:
        """How far the disturbances could turn the vehicle about the magnetic field, in rad.

        Only a gyro can see such a turn. It is the largest that builds up before `end`, from the
        change of the disturbances since `start`.
        """
        before = [sample for sample in self.samples if sample.time <= start][-1]
        field = rotate(conjugate(before.attitude), tuple(self.world["navigation"]["earth_field"]))
        per_torque = np.array(field) / np.linalg.norm(field) / self.world["body"]["inertia"]
        during = [before.torque]
        during += [sample.torque for sample in self.samples if start < sample.time <= end]
        turns = (np.subtract(during, before.torque) @ per_torque).cumsum().cumsum()
        return float(np.abs(turns).max() * self._interval**2)

    @property
    def _interval(self) -> float:
        return self.samples[1].time - self.samples[0].time

    def _most_thrust(self, sample: Sample, healthy: bool) -> float:
        """The largest total thrust in N, as the rotors were then, that cancels the disturbance."""
        from scipy.optimize import linprog  # Only a loss needs it.

        rotors = self.world["rotors"]
        count = rotors["count"]
        x = rotors["x"][:count]
        y = rotors["y"][:count]
        cell = sample.healthy_cell if healthy else sample.cell
        most = rotors["thrust_max"][:count] * (cell / RATED_CELL) ** 2
        if not healthy and sample.time >= rotors["lost_at"]:
            most[rotors["lost"]] *= rotors["lost_speed"] ** 2
        limits = [(0, thrust) for thrust in most]
        best = linprog(-np.ones(len(most)), A_eq=[y, -x], b_eq=sample.torque[:2], bounds=limits)
        return -float(best.fun) if best.success else 0.0
