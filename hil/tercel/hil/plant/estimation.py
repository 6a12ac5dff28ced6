"""How far the onboard estimate is from the truth."""

from math import atan2, degrees, sqrt
from typing import Any

from tercel.core.table import ENUMS, OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.vectors import (
    add_scaled,
    conjugate,
    dot,
    from_fixed,
    multiply,
    quaternion,
    vector,
)

_ATTITUDE_LSB = 2.0 ** -OUTPUT.fields["estimate_attitude"].q
_POSITION_LSB = 2.0 ** -OUTPUT.fields["estimate_position"].q
_VELOCITY_LSB = 2.0 ** -OUTPUT.fields["estimate_velocity"].q
_ATTITUDE_VALID = ENUMS["valid"]["attitude"]
_POSITION_VALID = ENUMS["valid"]["position"] | ENUMS["valid"]["height"]

# Sums of squared errors, over the ticks in which the estimate claimed to be valid.
ESTIMATION = layout(
    attitude_ticks=int,
    tilt=float,
    heading=float,
    position_ticks=int,
    position=float,
    velocity=float,
)


@kernel
def score_estimate(sums: Struct, body: Struct, outputs: Struct) -> None:
    if outputs.estimate_valid & _ATTITUDE_VALID:
        inverse = conjugate(from_fixed(outputs.estimate_attitude, _ATTITUDE_LSB))
        # The error is a rotation in the world frame, so z is about the vertical.
        w, x, y, z = multiply(quaternion(body.attitude), inverse)
        sums.attitude_ticks += 1
        sums.tilt += (2 * atan2(sqrt(x * x + y * y), sqrt(w * w + z * z))) ** 2
        sums.heading += (2 * atan2(abs(z), abs(w))) ** 2
    if outputs.estimate_valid & _POSITION_VALID == _POSITION_VALID:
        position = vector(outputs.estimate_position)
        velocity = vector(outputs.estimate_velocity)
        position_error = add_scaled(vector(body.position), -_POSITION_LSB, position)
        velocity_error = add_scaled(vector(body.velocity), -_VELOCITY_LSB, velocity)
        sums.position_ticks += 1
        sums.position += dot(position_error, position_error)
        sums.velocity += dot(velocity_error, velocity_error)


def estimate_figures(sums: Struct) -> dict[str, Any]:
    """The RMS errors. One is left out if that part of the estimate was never valid."""
    figures = {}
    if ticks := sums["attitude_ticks"]:
        figures["estimate_tilt_rms_deg"] = degrees(sqrt(sums["tilt"] / ticks))
        figures["estimate_heading_rms_deg"] = degrees(sqrt(sums["heading"] / ticks))
    if ticks := sums["position_ticks"]:
        figures["estimate_position_rms_m"] = sqrt(sums["position"] / ticks)
        figures["estimate_velocity_rms_m_s"] = sqrt(sums["velocity"] / ticks)
    return figures
