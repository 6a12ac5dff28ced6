"""The attitude stage: the quaternion error, and one law on three axes."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from tercel.core.table import RECORDS, attitude_law
from tercel.reference.law import AxisInput, AxisLaw, Vector

_RECORD = RECORDS["attitude_input"]


def axis_inputs(record: np.void, authority: Vector) -> list[AxisInput]:
    """What each axis sees of the stage's input record."""
    given = _RECORD.values(record)
    # The turn from the reference to the body, the short way: conj(reference) * attitude.
    w, x, y, z = given["reference"]
    conjugate_times = np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])
    turn = conjugate_times @ given["attitude"]
    w, x, y, z = turn if turn[0] >= 0 else -turn

    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    to_body = np.eye(3) - 2 * w * skew + 2 * skew @ skew
    thrust_axis = to_body[:, 2]
    error = (
        (thrust_axis[1], -thrust_axis[0], 2 * z) if thrust_axis[2] > 0 else (2 * x, 2 * y, 2 * z)
    )
    rate, acceleration, jerk = (
        (to_body @ given[f"reference_{name}"]).tolist() for name in ("rate", "acceleration", "jerk")
    )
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


class AttitudeStage:
    """The reference of the law called `law`: the class `Law` in the module of the same name.

    A user's law gives its class instead.
    """

    def __init__(
        self, law: str | type[AxisLaw], parameters: Mapping[str, float], authority: Vector
    ) -> None:
        make: Any = law
        if isinstance(law, str):
            make = import_module(f"tercel.reference.{attitude_law(law).symbol}").Law
        self.authority = authority
        self.axes: list[AxisLaw] = [
            make(parameters, float(authority[axis]), axis) for axis in range(3)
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
