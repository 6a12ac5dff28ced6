"""The attitude stage: the quaternion error, and one law on three axes."""

from collections.abc import Mapping
from importlib import import_module

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from tercel.core.table import RECORDS, attitude_law
from tercel.reference.law import AxisInput, AxisLaw, Vector

_RECORD = RECORDS["attitude_input"]


def axis_inputs(records: NDArray[np.void], authority: Vector) -> list[list[AxisInput]]:
    """For each of the stage's input records, what its three axes see."""
    si = {name: _RECORD.decode(records, name) for name in _RECORD.fields}
    reference = Rotation.from_quat(si["reference"], scalar_first=True)
    turn = reference.inv() * Rotation.from_quat(si["attitude"], scalar_first=True)
    to_body = turn.inv()
    per_axis = np.stack(
        [
            2 * turn.as_quat(canonical=True)[:, :3],
            to_body.apply(si["reference_rate"]),
            to_body.apply(si["reference_acceleration"]),
            to_body.apply(si["reference_jerk"]),
            si["gyro"],
            si["applied"] * authority,
            si["shortfall"] * authority,
            si["airspeed"],
            si["tilt"],
        ],
        axis=-1,
    )
    shared = zip(
        si["thrust"].tolist(), (si["airborne"] != 0).tolist(), records["tick"].tolist(), strict=True
    )
    return [
        [AxisInput(*[*axis, *common]) for axis in axes]
        for axes, common in zip(per_axis.tolist(), shared, strict=True)
    ]


class AttitudeStage:
    """The reference of the law called `law`: the class `Law` in the module of the same name."""

    def __init__(self, law: str, parameters: Mapping[str, float], authority: Vector) -> None:
        module = import_module(f"tercel.reference.{attitude_law(law).symbol}")
        self.authority = authority
        self.axes: list[AxisLaw] = [
            module.Law(parameters, float(authority[axis]), axis) for axis in range(3)
        ]
        self._started = False

    def step(self, inputs: list[AxisInput]) -> Vector:
        """Each axis's torque, as a share of its authority. The first step resets the law."""
        for law, given in zip(self.axes, inputs, strict=True):
            law.on_edge = False
            if not self._started:
                law.reset(given)
        self._started = True
        torques = [law.step(given) for law, given in zip(self.axes, inputs, strict=True)]
        return np.array(torques) / self.authority
