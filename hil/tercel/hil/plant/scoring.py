"""Running sums for a flight's figures, and the tests that end a flight early."""

from enum import IntEnum
from math import asin, atan2, radians, sqrt

from tercel.core.table import OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.estimation import ESTIMATION, score_estimate
from tercel.hil.plant.noise import lag_gain
from tercel.hil.plant.vectors import dot, multiply, quaternion, subtract, vector

_REFERENCE_UNIT = 2.0 ** -OUTPUT.fields["reference"].q
_TORQUE_UNIT = 2.0 ** -OUTPUT.fields["torque"].q
_ACTIVITY_LAG = 0.03  # s

MAX_RATE = 60.0  # rad/s; the gyro's Q format ends at 64
MAX_DISTANCE = 25.0  # m
# The attitude is lost after 2 s of the first error, or 5 s of the second in roll and pitch.
_LOST_ANGLE, _LOST_TILT = radians(60), radians(10)
_MAX_TIME_LOST = 2.0  # s


class Ending(IntEnum):
    FLYING = 0
    SPINNING = 1
    ATTITUDE_LOST = 2
    ASTRAY = 3
    CRASHED = 4


SCORING = layout(
    enabled=bool,
    tracks_position=bool,
    start=float,
    end=float,
    period=float,
    smoothing=float,
    smooth_torque=3,
    last_setpoint=3,
    time_lost=float,
    ending=int,
    ticks=int,
    attitude_squares=3,
    attitude_peak=float,
    activity_squares=3,
    position_squares=float,
    position_peak=float,  # squared
    swing_ticks=int,
    swing_squares=float,
    estimation=ESTIMATION,
)


def start_scoring(
    scoring: Struct, window: tuple[float, float], loop_rate: float, tracks_position: bool
) -> None:
    scoring["enabled"], scoring["tracks_position"] = True, tracks_position
    scoring["start"], scoring["end"] = window
    scoring["period"] = 1 / loop_rate
    scoring["smoothing"] = lag_gain(1 / loop_rate, _ACTIVITY_LAG)


@kernel
def _score_attitude(scoring: Struct, body: Struct, outputs: Struct, counts: bool) -> None:
    w, x, y, z = quaternion(outputs.reference)
    unit = _REFERENCE_UNIT
    error = multiply((w * unit, -x * unit, -y * unit, -z * unit), quaternion(body.attitude))
    axis = error[1], error[2], error[3]
    sine = sqrt(dot(axis, axis))
    # A small error, as nearly all are, needs only the series of the arcsine.
    stretch = 2 + sine * sine / 3 if sine < 0.01 else 2 * asin(min(sine, 1.0)) / sine
    angle = stretch * sine
    tilted = stretch * stretch * (axis[0] * axis[0] + axis[1] * axis[1]) > _LOST_TILT * _LOST_TILT
    # A vehicle that tumbles or rocks passes through the right attitude, so forgive slowly.
    pace = 1.0 if angle > _LOST_ANGLE else 0.4 if tilted else -0.1
    scoring.time_lost = max(scoring.time_lost + pace * scoring.period, 0.0)
    for i in range(3):
        torque = outputs.torque[i] * _TORQUE_UNIT
        scoring.smooth_torque[i] += scoring.smoothing * (torque - scoring.smooth_torque[i])
        if counts:
            rough, off = torque - scoring.smooth_torque[i], stretch * axis[i]
            scoring.activity_squares[i] += rough * rough
            scoring.attitude_squares[i] += off * off
    if counts:
        scoring.attitude_peak = max(scoring.attitude_peak, angle)


@kernel
def _score_position(scoring: Struct, world: Struct, truth: Struct, counts: bool) -> None:
    setpoint, load = vector(truth.position_setpoint), world.load
    error = subtract(vector(world.body.position), setpoint)
    squared = dot(error, error)
    if squared > MAX_DISTANCE * MAX_DISTANCE:
        scoring.ending = Ending.ASTRAY.value
    resting = True
    for i in range(3):
        resting &= setpoint[i] == scoring.last_setpoint[i]
        scoring.last_setpoint[i] = setpoint[i]
    if not counts:
        return
    scoring.position_squares += squared
    scoring.position_peak = max(scoring.position_peak, squared)
    if resting and load.attached and not (world.ground.present and load.position[2] >= 0):
        north, east, down = vector(load.direction)
        swing = atan2(sqrt(north * north + east * east), down)
        scoring.swing_squares += swing * swing
        scoring.swing_ticks += 1


@kernel
def score(scoring: Struct, world: Struct, outputs: Struct, truth: Struct) -> None:
    counts = scoring.start <= world.time < scoring.end
    scoring.ticks += counts
    _score_attitude(scoring, world.body, outputs, counts)
    if scoring.tracks_position:
        _score_position(scoring, world, truth, counts)
    if counts:
        score_estimate(scoring.estimation, world.body, outputs)
    rates = vector(world.body.rates)
    if not dot(rates, rates) < MAX_RATE * MAX_RATE:
        scoring.ending = Ending.SPINNING.value
    elif world.ground.crashed:
        scoring.ending = Ending.CRASHED.value
    elif scoring.time_lost > _MAX_TIME_LOST:
        scoring.ending = Ending.ATTITUDE_LOST.value
