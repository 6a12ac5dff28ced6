"""Running sums for a flight's figures, and the tests that end a flight early."""

from enum import IntEnum
from math import asin, atan2, pi, radians, sqrt

from tercel.core.table import INPUT, OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.estimation import ESTIMATION, score_estimate
from tercel.hil.plant.limits import LIMIT_SUMS, add_to_limits
from tercel.hil.plant.noise import lag_gain
from tercel.hil.plant.vectors import (
    Quaternion,
    Vector,
    conjugate,
    dot,
    from_fixed,
    is_rotation,
    multiply,
    quaternion,
    scale,
    subtract,
    vector,
)

_REFERENCE_LSB = 2.0 ** -OUTPUT.fields["reference"].q
_COMMAND_LSB = 2.0 ** -INPUT.fields["setpoint_attitude"].q
_YAW_LSB = 2.0 ** -INPUT.fields["setpoint_yaw"].q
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
    reference_ticks=int,  # in which the controller gave a reference
    attitude_squares=3,
    attitude_peak=float,  # squared
    command_ticks=int,  # in which an attitude was commanded
    command_squares=float,
    command_peak=float,  # squared
    heading_squares=float,
    heading_peak=float,  # squared
    activity_squares=3,
    position_squares=float,
    position_peak=float,  # squared
    swing_ticks=int,
    swing_squares=float,
    estimation=ESTIMATION,
    limits=LIMIT_SUMS,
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
def _error(target: Quaternion, attitude: Quaternion) -> Vector:
    """The rotation vector from the target to the attitude, but for its sign."""
    _, x, y, z = multiply(conjugate(target), attitude)
    squared = x * x + y * y + z * z  # the sine of half the angle, squared
    # A small error, as nearly all are, needs only the series of the arcsine.
    if squared < 0.01:
        return scale(2 + squared * (1 / 3 + squared * (3 / 20 + squared * (5 / 56))), (x, y, z))
    sine = sqrt(squared)
    return scale(2 * asin(min(sine, 1.0)) / sine, (x, y, z))


@kernel
def _check_attitude(scoring: Struct, error: Vector) -> None:
    tilt_squared = error[0] * error[0] + error[1] * error[1]
    if dot(error, error) > _LOST_ANGLE * _LOST_ANGLE:
        pace = 1.0
    elif tilt_squared > _LOST_TILT * _LOST_TILT:
        pace = 0.4
    else:  # A vehicle that tumbles or rocks passes through the right attitude, so forgive slowly.
        pace = -0.1
    scoring.time_lost = max(scoring.time_lost + pace * scoring.period, 0.0)


@kernel
def _score_activity(scoring: Struct, outputs: Struct, in_window: bool) -> None:
    for i in range(3):
        torque = outputs.torque[i] * _TORQUE_LSB
        scoring.smooth_torque[i] += scoring.smoothing * (torque - scoring.smooth_torque[i])
        if in_window:
            chatter = torque - scoring.smooth_torque[i]
            scoring.activity_squares[i] += chatter * chatter


@kernel
def _score_reference(scoring: Struct, error: Vector) -> None:
    scoring.reference_ticks += 1
    for i in range(3):
        scoring.attitude_squares[i] += error[i] * error[i]
    scoring.attitude_peak = max(scoring.attitude_peak, dot(error, error))


@kernel
def _score_command(scoring: Struct, error: Vector) -> float:
    squared = dot(error, error)
    scoring.command_ticks += 1
    scoring.command_squares += squared
    scoring.command_peak = max(scoring.command_peak, squared)
    return squared


@kernel
def _score_heading(scoring: Struct, attitude: Quaternion, inputs: Struct) -> float:
    """A heading is the turn about the vertical that, with the shortest tilt, gives an attitude."""
    error = 2 * atan2(attitude[3], attitude[0]) - inputs.setpoint_yaw * _YAW_LSB
    error -= 2 * pi * round(error * (0.5 / pi))
    squared = error * error
    scoring.heading_squares += squared
    scoring.heading_peak = max(scoring.heading_peak, squared)
    return squared


@kernel
def _score_position(scoring: Struct, world: Struct, truth: Struct, in_window: bool) -> float:
    """Returns the squared error."""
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
        return squared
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
    return squared


@kernel
def score_tick(world: Struct, inputs: Struct, outputs: Struct, truth: Struct) -> None:
    """Adds a tick to the sums, and sets `ending` if the flight is lost."""
    scoring = world.scoring
    in_window = scoring.start <= world.time < scoring.end
    scoring.ticks += in_window
    attitude = quaternion(world.body.attitude)
    reference = from_fixed(outputs.reference, _REFERENCE_LSB)
    command = from_fixed(inputs.setpoint_attitude, _COMMAND_LSB)
    if is_rotation(reference):
        error = _error(reference, attitude)
        _check_attitude(scoring, error)
        if in_window:
            _score_reference(scoring, error)
    elif not scoring.tracks_position and is_rotation(command):
        # A sound law trails a step by more than the limit of tilt, so only the larger one counts.
        error = _error(command, attitude)
        _check_attitude(scoring, (0.0, 0.0, sqrt(dot(error, error))))
    _score_activity(scoring, outputs, in_window)
    position = heading = commanded = 0.0
    if scoring.tracks_position:
        position = _score_position(scoring, world, truth, in_window)
    if in_window:
        if scoring.tracks_position:
            heading = _score_heading(scoring, attitude, inputs)
        elif is_rotation(command):
            commanded = _score_command(scoring, _error(command, attitude))
        add_to_limits(scoring.limits, world, outputs, reference, (position, heading, commanded))
        score_estimate(scoring.estimation, world.body, outputs)
    rates = vector(world.body.rates)
    if not dot(rates, rates) < MAX_RATE * MAX_RATE:  # A NaN ends the flight too.
        scoring.ending = Ending.SPINNING.value
    elif world.ground.crashed:
        scoring.ending = Ending.CRASHED.value
    elif scoring.time_lost > _MAX_TIME_LOST:
        scoring.ending = Ending.ATTITUDE_LOST.value
