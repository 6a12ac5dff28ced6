"""Running sums for a flight's figures, and the tests that end a flight early."""

from enum import IntEnum
from math import asin, atan2, radians, sqrt

from tercel.core.table import OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.estimation import ESTIMATION, score_estimate
from tercel.hil.plant.noise import lag_gain
from tercel.hil.plant.vectors import dot, inverse_of_fixed, multiply, quaternion, subtract, vector

_REFERENCE_LSB = 2.0 ** -OUTPUT.fields["reference"].q
_TORQUE_LSB = 2.0 ** -OUTPUT.fields["torque"].q
_ACTIVITY_LAG = 0.03  # s; activity is what a low-pass filter with this lag takes out of the torque

MAX_RATE = 60.0  # rad/s; the gyro's Q format ends at 64
MAX_DISTANCE = 25.0  # m from the setpoint
# The attitude is lost after 2 s of the first error, or 5 s of the second in roll and pitch.
_LOST_ANGLE = radians(60)
_LOST_TILT = radians(10)
_MAX_TIME_LOST = 2.0  # s


class Ending(IntEnum):
    """Why the scoring stopped a flight."""

    FLYING = 0
    SPINNING = 1
    ATTITUDE_LOST = 2
    ASTRAY = 3
    CRASHED = 4


SCORING = layout(
    enabled=bool,
    tracks_position=bool,
    start=float,  # s, of the window that is scored
    end=float,
    period=float,  # s, of a tick
    smoothing=float,  # the gain of the activity's filter
    smooth_torque=3,
    last_setpoint=3,
    time_lost=float,  # s for which the attitude has been far off, less what has been forgiven
    ending=int,
    # The rest cover only the window. Each `squares` is a sum of squares.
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
    scoring["enabled"] = True
    scoring["tracks_position"] = tracks_position
    scoring["start"], scoring["end"] = window
    scoring["period"] = 1 / loop_rate
    scoring["smoothing"] = lag_gain(1 / loop_rate, _ACTIVITY_LAG)


@kernel
def _score_attitude(scoring: Struct, body: Struct, outputs: Struct, in_window: bool) -> None:
    error = multiply(inverse_of_fixed(outputs.reference, _REFERENCE_LSB), quaternion(body.attitude))
    axis = error[1], error[2], error[3]
    sine = sqrt(dot(axis, axis))  # of half the angle
    # This turns `axis` into a rotation vector. A small error, as nearly all are, needs only the
    # series of the arcsine.
    to_radians = 2 + sine * sine / 3 if sine < 0.01 else 2 * asin(min(sine, 1.0)) / sine
    angle = to_radians * sine
    tilt_squared = to_radians * to_radians * (axis[0] * axis[0] + axis[1] * axis[1])
    if angle > _LOST_ANGLE:
        pace = 1.0
    elif tilt_squared > _LOST_TILT * _LOST_TILT:
        pace = 0.4
    else:  # A vehicle that tumbles or rocks passes through the right attitude, so forgive slowly.
        pace = -0.1
    scoring.time_lost = max(scoring.time_lost + pace * scoring.period, 0.0)
    for i in range(3):
        torque = outputs.torque[i] * _TORQUE_LSB
        scoring.smooth_torque[i] += scoring.smoothing * (torque - scoring.smooth_torque[i])
        if in_window:
            chatter = torque - scoring.smooth_torque[i]
            scoring.activity_squares[i] += chatter * chatter
            axis_error = to_radians * axis[i]
            scoring.attitude_squares[i] += axis_error * axis_error
    if in_window:
        scoring.attitude_peak = max(scoring.attitude_peak, angle)


@kernel
def _score_position(scoring: Struct, world: Struct, truth: Struct, in_window: bool) -> None:
    setpoint = vector(truth.position_setpoint)
    error = subtract(vector(world.body.position), setpoint)
    squared = dot(error, error)
    if squared > MAX_DISTANCE * MAX_DISTANCE:
        scoring.ending = Ending.ASTRAY.value
    setpoint_still = True
    for i in range(3):
        setpoint_still &= setpoint[i] == scoring.last_setpoint[i]
        scoring.last_setpoint[i] = setpoint[i]
    if not in_window:
        return
    scoring.position_squares += squared
    scoring.position_peak = max(scoring.position_peak, squared)
    # A load must swing to follow a moving path, so only what is left at a stop counts.
    load = world.load
    load_on_ground = world.ground.present and load.position[2] >= 0
    if setpoint_still and load.attached and not load_on_ground:
        north, east, down = vector(load.direction)
        swing = atan2(sqrt(north * north + east * east), down)
        scoring.swing_squares += swing * swing
        scoring.swing_ticks += 1


@kernel
def score_tick(world: Struct, outputs: Struct, truth: Struct) -> None:
    """Adds a tick to the sums, and sets `ending` if the flight is lost."""
    scoring = world.scoring
    in_window = scoring.start <= world.time < scoring.end
    scoring.ticks += in_window
    _score_attitude(scoring, world.body, outputs, in_window)
    if scoring.tracks_position:
        _score_position(scoring, world, truth, in_window)
    if in_window:
        score_estimate(scoring.estimation, world.body, outputs)
    rates = vector(world.body.rates)
    if not dot(rates, rates) < MAX_RATE * MAX_RATE:  # A NaN ends the flight too.
        scoring.ending = Ending.SPINNING.value
    elif world.ground.crashed:
        scoring.ending = Ending.CRASHED.value
    elif scoring.time_lost > _MAX_TIME_LOST:
        scoring.ending = Ending.ATTITUDE_LOST.value
