"""How far the onboard estimate is from the truth."""

from math import atan2, degrees, sqrt
from typing import Any

from tercel.core.table import ENUMS, OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.vectors import add_scaled, dot, multiply, quaternion, vector

_ATTITUDE_UNIT, _POSITION_UNIT, _VELOCITY_UNIT = (
    2.0 ** -OUTPUT.fields[f"estimate_{name}"].q for name in ("attitude", "position", "velocity")
)
_ATTITUDE, _PLACE = (
    ENUMS["valid"]["attitude"],
    ENUMS["valid"]["position"] | ENUMS["valid"]["height"],
)

# Sums of squares, over the ticks in which the estimate claimed to be valid.
ESTIMATION = layout(
    attitude_ticks=int, tilt=float, heading=float, place_ticks=int, position=float, velocity=float
)


@kernel
def score_estimate(sums: Struct, body: Struct, outputs: Struct) -> None:
    if outputs.estimate_valid & _ATTITUDE:
        w, x, y, z = quaternion(outputs.estimate_attitude)
        unit = _ATTITUDE_UNIT
        w, x, y, z = multiply(
            quaternion(body.attitude), (w * unit, -x * unit, -y * unit, -z * unit)
        )
        sums.attitude_ticks += 1
        sums.tilt += (2 * atan2(sqrt(x * x + y * y), sqrt(w * w + z * z))) ** 2
        sums.heading += (2 * atan2(abs(z), abs(w))) ** 2
    if outputs.estimate_valid & _PLACE == _PLACE:
        position = add_scaled(
            vector(body.position), -_POSITION_UNIT, vector(outputs.estimate_position)
        )
        velocity = add_scaled(
            vector(body.velocity), -_VELOCITY_UNIT, vector(outputs.estimate_velocity)
        )
        sums.place_ticks += 1
        sums.position += dot(position, position)
        sums.velocity += dot(velocity, velocity)


def estimate_figures(sums: Struct) -> dict[str, Any]:
    """Only those that there was something to score on."""
    figures = {}
    if ticks := sums["attitude_ticks"]:
        figures["estimate_tilt_rms_deg"] = degrees(sqrt(sums["tilt"] / ticks))
        figures["estimate_heading_rms_deg"] = degrees(sqrt(sums["heading"] / ticks))
    if ticks := sums["place_ticks"]:
        figures["estimate_position_rms_m"] = sqrt(sums["position"] / ticks)
        figures["estimate_velocity_rms_m_s"] = sqrt(sums["velocity"] / ticks)
    return figures
