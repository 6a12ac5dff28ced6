"""Tells a sustained oscillation of a signal from noise, from a transient and from a forced motion.

A swing runs from one turning point to the next, and counts only if it is large enough. The signal
oscillates once swings have kept a steady period for a while, and are larger than whatever drives
the signal from outside can account for.
"""

from tercel.hil.kernels import Struct, kernel, layout

SUSTAINED_S = 3.0
SUSTAINED_SWINGS = 10
LONGEST_SWING = 2.0  # s, which is half a period at 0.25 Hz

_PERIOD_TOLERANCE = 0.25
_AMPLIFICATION = 2.0  # A sound loop may answer a drive this strongly, near its crossover.
_STEADY_AFTER = 3  # swings in a row; fewer may keep a period by chance
_DOUBT = 3.0  # how many times longer swings must last if turbulence could have made them
_FORGETTING = 0.5  # the share of a quiet time that is taken off the time spent oscillating

SWINGS = layout(
    least=float,  # the smallest swing that counts, from peak to peak
    random_size=float,  # turbulence may rock a sound loop by this much more, for a while
    # A known sine may force swings of this size, with periods between these two, in s.
    forced_size=float,
    forced_periods=2,
    direction=float,  # of the swing that is under way: 1 or -1
    extreme=float,  # the furthest that it has gone
    extreme_at=float,  # s
    turn=float,  # the turning point where it began
    turn_at=float,  # s
    last_duration=float,  # s, of the swing before it
    period=float,  # s: the last two swings together
    # The drive as this swing and the one before it began, and its least and most in each.
    drive_first=2,
    drive_low=2,
    drive_high=2,
    streak=int,  # steady swings in a row
    held=float,  # s spent oscillating, less what has been forgotten
    count=float,  # the swings in that time
    size=float,  # of the last swing
    began_at=float,  # s
)


@kernel
def _drive_swing(swings: Struct, drive: float) -> float:
    """How far the drive went back and forth in the last period. A ramp or a step does not."""
    high = max(swings.drive_high[0], swings.drive_high[1])
    low = min(swings.drive_low[0], swings.drive_low[1])
    return high - low - abs(drive - swings.drive_first[1])


@kernel
def _end_swing(swings: Struct, drive: float, longest: float, interval: float) -> None:
    duration = swings.extreme_at - swings.turn_at
    period = duration + swings.last_duration
    size = abs(swings.extreme - swings.turn)
    steady = abs(period - swings.period) < _PERIOD_TOLERANCE * period + interval
    balanced = duration < 3 * swings.last_duration and swings.last_duration < 3 * duration
    driven = _drive_swing(swings, drive)
    shortest, slowest = swings.forced_periods[0], swings.forced_periods[1]
    if (1 - _PERIOD_TOLERANCE) * shortest < period < (1 + _PERIOD_TOLERANCE) * slowest:
        driven += swings.forced_size
    forced = size < swings.least + _AMPLIFICATION * driven
    counts = steady and balanced and duration < longest and not forced
    swings.streak = swings.streak + 1 if counts else 0
    if swings.streak >= _STEADY_AFTER:
        if swings.held == 0:
            swings.began_at = swings.extreme_at - (_STEADY_AFTER + 1) * period / 2
        weight = 1.0 if size > swings.least + swings.random_size else 1 / _DOUBT
        swings.held += weight * duration
        swings.count += weight
    elif swings.held > 0:
        left = max(swings.held - _FORGETTING * duration, 0.0)
        swings.count *= left / swings.held
        swings.held = left

    swings.size = size
    swings.period = period
    swings.last_duration = duration
    swings.turn = swings.extreme
    swings.turn_at = swings.extreme_at
    swings.direction = -swings.direction
    swings.drive_first[1] = swings.drive_first[0]
    swings.drive_low[1] = swings.drive_low[0]
    swings.drive_high[1] = swings.drive_high[0]
    swings.drive_first[0] = swings.drive_low[0] = swings.drive_high[0] = drive


@kernel
def add_sample(
    swings: Struct, value: float, drive: float, time: float, longest: float, interval: float
) -> bool:
    """Returns whether the signal oscillates. Samples come every `interval` seconds.

    `drive` is what the signal would do by commands and disturbances alone. A swing that lasts
    `longest` seconds or more does not count.
    """
    swings.drive_low[0] = min(swings.drive_low[0], drive)
    swings.drive_high[0] = max(swings.drive_high[0], drive)
    back = swings.direction * (swings.extreme - value)
    if 0 <= back < swings.least:
        return False
    if back > 0:
        _end_swing(swings, drive, longest, interval)
    swings.extreme = value
    swings.extreme_at = time
    return swings.held >= SUSTAINED_S and swings.count >= SUSTAINED_SWINGS
