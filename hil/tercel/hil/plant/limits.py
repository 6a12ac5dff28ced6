"""Finds out whether a limit of tilt, rate or thrust is what causes a flight's error.

A limit is named if most of the squared error arose while the vehicle was at it, or just after.
"""

from collections.abc import Mapping
from math import cos, degrees
from typing import Any

import numpy as np

from tercel.airframe import command_for
from tercel.core.constants import GRAVITY
from tercel.core.table import OUTPUT, attitude_law_with_id, position_law
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.vectors import Quaternion, Vector, conjugate, multiply, quaternion, store

LIMITS = ("tilt", "rate", "thrust")
_TILT, _RATE, _THRUST = range(len(LIMITS))
_ERRORS = ("position", "heading", "commanded attitude")
_COMMAND_LSB = 2.0 ** -OUTPUT.fields["motors"].q

_NEAR = 0.97  # of the tilt and of a motor's range
_NEAR_RATE = 0.7  # The reference filter only creeps up to its limit.
_NEAR_LIFT = 0.8
_AFTERMATH = 0.5  # s
_POSITION_AFTERMATH = 1.0  # s; that loop is slower to recover
_MAX_PLANNED_THRUST = 6.0  # weights; see flight/thrust_vector.c
_MOST = 0.5  # of the squared error
_WORSE = 2.0  # how many times larger the mean square must be at a limit than away from it
_NEARLY_ALWAYS = 0.8  # of the time; then there is too little away from the limit to compare with
_SMALL = (0.05, 0.02, 0.02)  # m and rad, RMS: an error that needs no explanation

LIMIT_SUMS = layout(
    tilt_max=float,  # rad
    tilt_squared=float,  # sin^2(tilt / 2) from which the tilt is at its limit
    half_turn=3,  # rad in a tick, from which each rate is
    idle=float,  # the command up to which a motor is
    least_lift=float,  # weights; up to this, position control asks for the least that it may
    most_thrust=float,
    aftermath=float,  # s
    reference=4,  # in the last tick
    until=len(LIMITS),  # s: when each limit's aftermath ends
    ticks=len(LIMITS),
    squares=(float, (len(LIMITS) + 1, len(_ERRORS))),  # at each limit, and last in all
)


def start_limits(
    sums: Struct, parameters: Mapping[str, float], authority: Any, tracks_position: bool
) -> None:
    """The limits are those of a firmware with these parameters."""
    sums["tilt_max"] = parameters["POS_TILT_MAX"]
    sums["tilt_squared"] = (1 - cos(_NEAR * sums["tilt_max"])) / 2 if tracks_position else np.inf
    poles = [parameters[f"REF_POLE_{axis}"] for axis in "RPY"]
    if tracks_position:
        law = attitude_law_with_id(int(parameters["ATT_LAW"]))
        poles[:2] = 2 * [parameters[position_law(law.name).pole]]
    # The reference turns no faster than the torque could stop it: see flight/reference_filter.c.
    fastest = np.minimum([parameters[f"ATT_RATE_MAX_{axis}"] for axis in "RPY"], authority / poles)
    sums["half_turn"] = _NEAR_RATE * fastest / parameters["LOOP_RATE"] / 2
    sums["idle"] = command_for(parameters["AF_THRUST_IDLE"], parameters["AF_THRUST_CURVE"]) / _NEAR
    sums["least_lift"] = parameters["POS_THRUST_MIN"] / _NEAR_LIFT if tracks_position else -np.inf
    sums["most_thrust"] = _NEAR * _MAX_PLANNED_THRUST if tracks_position else np.inf
    sums["aftermath"] = _POSITION_AFTERMATH if tracks_position else _AFTERMATH


@kernel
def add_to_limits(
    sums: Struct, world: Struct, outputs: Struct, reference: Quaternion, squares: Vector
) -> None:
    """`squares` are this tick's squared errors of position, heading and commanded attitude."""
    until = world.time + sums.aftermath
    tilt_squared = reference[1] * reference[1] + reference[2] * reference[2]
    if tilt_squared > sums.tilt_squared:
        sums.until[_TILT] = until
    _, x, y, z = multiply(conjugate(quaternion(sums.reference)), reference)
    if abs(x) > sums.half_turn[0] or abs(y) > sums.half_turn[1] or abs(z) > sums.half_turn[2]:
        sums.until[_RATE] = until
    store(sums.reference, reference)
    lowest = highest = outputs.motors[0]
    for i in range(1, world.rotors.count):
        lowest = min(lowest, outputs.motors[i])
        highest = max(highest, outputs.motors[i])
    if highest * _COMMAND_LSB > _NEAR or lowest * _COMMAND_LSB < sums.idle:
        sums.until[_THRUST] = until
    # The firmware's limits are in the weight that it has learned, and its output is not.
    thrust = -world.body.specific_force[2] / GRAVITY
    if thrust * (1 - 2 * tilt_squared) < sums.least_lift or thrust > sums.most_thrust:
        sums.until[_THRUST] = until
    for limit in range(len(LIMITS) + 1):
        if limit < len(LIMITS):
            if world.time >= sums.until[limit]:
                continue
            sums.ticks[limit] += 1
        for error in range(len(_ERRORS)):
            sums.squares[limit, error] += squares[error]


def limiting_causes(sums: Struct, ticks: int) -> dict[str, str]:
    """A sentence for each of LIMITS that causes an error, by its name."""
    cures = {
        "tilt": f"POS_TILT_MAX is {degrees(sums['tilt_max']):.0f} deg: raise it, or fly slower.",
        "rate": "It is ATT_RATE_MAX, or less where the torque could not stop the turn.",
        "thrust": "A motor was at idle or full, or the thrust at POS_THRUST_MIN: ask for less.",
    }
    totals = sums["squares"][-1]
    causes = {}
    for limit, name in enumerate(LIMITS):
        time_share = sums["ticks"][limit] / max(ticks, 1)
        for error, total in enumerate(totals):
            share = (
                sums["squares"][limit, error] / total if total > ticks * _SMALL[error] ** 2 else 0
            )
            stands_out = share * (1 - time_share) > _WORSE * (1 - share) * time_share
            if share > _MOST and (stands_out or time_share > _NEARLY_ALWAYS):
                causes[name] = (
                    f"The {name} limit causes the error: {100 * share:.0f} % of that of the "
                    f"{_ERRORS[error]} arose in the {100 * time_share:.0f} % of the time at it or "
                    f"just after. {cures[name]}"
                )
                break
    return causes
