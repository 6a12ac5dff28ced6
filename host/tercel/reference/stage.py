"""The attitude stage: the quaternion error, and one law on three axes."""

from collections.abc import Mapping
from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike

from tercel.core.table import RECORDS, attitude_law
from tercel.reference.law import AxisInput, AxisLaw, Vector

_RECORD = RECORDS["attitude_input"]


def _error_quaternion(reference: ArrayLike, attitude: ArrayLike) -> Vector:
    """conj(reference) * attitude: the turn from the reference to the body, the short way round."""
    w, x, y, z = np.asarray(reference)
    conjugate_times = np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])
    turn: Vector = conjugate_times @ np.asarray(attitude)
    return turn if turn[0] >= 0 else -turn


def axis_inputs(record: np.void, authority: Vector) -> list[AxisInput]:
    """What each axis sees of the stage's input record."""
    given = _RECORD.values(record)
    w, x, y, z = _error_quaternion(given["reference"], given["attitude"])
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    to_body = np.eye(3) - 2 * w * skew + 2 * skew @ skew
    thrust_axis = to_body[:, 2]
    if thrust_axis[2] > 0:
        # Roll and pitch only align the thrust axes. The quaternion's own parts would turn that
        # correction by half of any error in heading.
        error = (thrust_axis[1], -thrust_axis[0], 2 * z)
    else:
        # Past 90 degrees that error would shrink again, while the quaternion's goes on growing.
        error = (2 * x, 2 * y, 2 * z)

    rate = (to_body @ given["reference_rate"]).tolist()
    acceleration = (to_body @ given["reference_acceleration"]).tolist()
    jerk = (to_body @ given["reference_jerk"]).tolist()
    return [
        AxisInput(
            error=float(error[axis]),
            rate=rate[axis],
            acceleration=acceleration[axis],
            jerk=jerk[axis],
            gyro=given["gyro"][axis],
            applied=given["applied"][axis] * limit,
            shortfall=given["shortfall"][axis] * limit,
            airspeed=given["airspeed"][axis],
            tilt=given["tilt"][axis],
            thrust=given["thrust"][0],
            airborne=bool(record["airborne"]),
            payload_changed=bool(record["payload_changed"]),
            shaken=bool(record["shaken"]),
            tick=int(record["tick"]),
        )
        for axis, limit in enumerate(authority.tolist())
    ]


def _built_in_class(name: str) -> type[AxisLaw]:
    module = import_module(f"tercel.reference.{attitude_law(name).symbol}")
    law_class: type[AxisLaw] = module.Law
    return law_class


class AttitudeStage:
    """The reference of the law called `law`: the class `Law` in the module of the same name.

    A user's law gives its class instead.
    """

    def __init__(
        self, law: str | type[AxisLaw], parameters: Mapping[str, float], authority: Vector
    ) -> None:
        law_class = _built_in_class(law) if isinstance(law, str) else law
        self.authority = authority
        self.axes: list[AxisLaw] = [
            law_class(parameters, float(authority[axis]), axis) for axis in range(3)
        ]
        self._started = False

    def step(self, record: np.void) -> Vector:
        """Each axis's torque, as a share of its authority. The first step resets the law."""
        torques = []
        for law, given in zip(self.axes, axis_inputs(record, self.authority), strict=True):
            if not self._started:
                law.reset(given)
            torques.append(law.step(given))
        self._started = True
        return np.array(torques) / self.authority
