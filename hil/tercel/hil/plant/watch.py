"""Watches the true motion for a sustained oscillation of any loop.

Three kinds of signal are watched on each axis, each less what was asked for. Angular acceleration
shows a quick ringing of the attitude loop, the rate a slow rocking, and linear acceleration the
position loop, whose rocking the attitude follows faithfully. Where the rig gives a place to hold,
the position error is watched too, for a swing so slow that it takes little acceleration.
"""

from math import degrees, tau
from typing import Any

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.core.table import INPUT, OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.swings import LONGEST_SWING, SWINGS, add_sample
from tercel.hil.plant.vectors import (
    conjugate,
    from_fixed,
    is_rotation,
    multiply,
    quaternion,
    rotate,
    scale,
    store,
    vector,
)

# The smallest swings that count, from peak to peak.
LEAST_RATE = 0.2  # rad/s
LEAST_TORQUE = 0.08  # of the axis's authority
LEAST_ACCELERATION = 0.8  # m/s^2, which sideways is 2.3 degrees of tilt each way
LEAST_DISTANCE = 0.4  # m

_LONGEST_WANDER = 10.0  # s, which is half a period at 0.05 Hz
_DISTANCE_PER_PUSH = 1.0  # s^2: how far an outside acceleration may move a slow but sound loop
_WEAK_AUTHORITY = 40.0  # rad/s^2; on a weaker axis, as yaw is, that share could not be felt
_TURBULENCE_SWINGS = (0.2, 6.0)
"""The swings of rate and of angular acceleration that turbulence gives a loop with sound margins,
over the RMS of its own angular acceleration. Such a loop answers it at a fairly steady period."""
_SAMPLE_RATE = 250  # Hz, or the loop rate if that is lower
_DRIVE_LEAK = 1.0  # 1/s, of the rate that outside torques would build up
_LONGEST_UNCOMMANDED_SWING = 0.1  # s; with no reference, a slower one may have been asked for
_REFERENCE_LSB = 2.0 ** -OUTPUT.fields["reference"].q
_ACCELERATION_LSB = 2.0 ** -INPUT.fields["setpoint_acceleration"].q
_RATE, _ANGULAR, _LINEAR, _DISTANCE = 0, 3, 6, 9  # where each kind begins among the channels
_AXES = (*2 * ("roll", "pitch", "yaw"), *2 * ("north", "east", "height"))

WATCH = layout(
    enabled=bool,
    holds_position=bool,
    every=int,  # ticks from one sample to the next
    wait=int,
    interval=float,  # s
    samples=int,  # in a row, in the air
    # At the last sample.
    reference=4,
    reference_rate=3,
    rates=3,
    velocity=3,
    drift=3,  # rad/s: the leaky integral of the outside torques' acceleration
    channels=(SWINGS, (len(_AXES),)),
    # Of the first oscillation that was found.
    found=bool,
    found_at=float,  # s
    channel=int,
    first=SWINGS,
)


def start_watch(world: Struct, authority: Any, holds_position: bool) -> None:
    """`authority` is the angular acceleration of full torque about each axis."""
    watch = world["watch"]
    tick = world["step"] * world["steps_per_tick"]
    watch["enabled"] = True
    watch["holds_position"] = holds_position
    watch["every"] = max(round(1 / (_SAMPLE_RATE * tick)), 1)
    watch["interval"] = watch["every"] * tick
    least_angular = LEAST_TORQUE * np.maximum(authority, _WEAK_AUTHORITY)
    channels = watch["channels"]
    channels["direction"] = 1
    channels["least"][:_LINEAR] = *3 * [LEAST_RATE], *least_angular
    channels["least"][_LINEAR:] = np.repeat([LEAST_ACCELERATION, LEAST_DISTANCE], 3)
    _allow_for_sines(channels[:_DISTANCE], world["torques"], world["body"], world["step"])
    turbulence = world["torques"]["turbulence_rms"] * world["body"]["inverse_inertia"]
    channels["random_size"][:_LINEAR] = np.outer(_TURBULENCE_SWINGS, turbulence).ravel()


def _allow_for_sines(channels: Struct, torques: Struct, body: Struct, step: float) -> None:
    """Notes how the scenario's sines of torque would swing a vehicle with no control."""
    speeds = np.maximum(np.arctan2(torques["turn_sine"], torques["turn_cosine"]) / step, 1e-3)
    periods = tau / speeds
    sizes = 2 * np.hypot(torques["sine"], torques["cosine"]) * body["inverse_inertia"]
    tilt = (sizes / speeds**2)[:2].sum()
    channels["forced_size"] = [*sizes / speeds, *sizes, *3 * [GRAVITY * tilt]]
    either = sorted(periods[:2])
    channels["forced_periods"] = [*2 * [(period, period) for period in periods], *3 * [either]]


def oscillation(watch: Struct) -> str | None:
    """What oscillated, in words, if anything did."""
    if not watch["found"]:
        return None
    channel = int(watch["channel"])
    swings = watch["first"]
    period = float(swings["period"])
    size = float(swings["size"]) / 2
    if channel >= _LINEAR:
        what = f"The position loop oscillated from {max(swings['began_at'], 0):.1f} s"
        unit = "m" if channel >= _DISTANCE else "m/s^2"
        return f"{what}: {size:.2g} {unit} {_AXES[channel]} each way, at {1 / period:.2g} Hz."
    if channel >= _ANGULAR:
        size *= period / tau
    what = f"The attitude loop oscillated from {max(swings['began_at'], 0):.1f} s"
    return (
        f"{what}: {degrees(size):.3g} deg/s of {_AXES[channel]} each way, at {1 / period:.2g} Hz."
    )


@kernel
def _add(world: Struct, channel: int, value: float, drive: float, longest: float) -> None:
    watch = world.watch
    swings = watch.channels[channel]
    if add_sample(swings, value, drive, world.time, longest, watch.interval):
        watch.found = True
        watch.enabled = False
        watch.channel = channel
        watch.first.period = swings.period
        watch.found_at = world.time
        watch.first.size = swings.size
        watch.first.began_at = swings.began_at


@kernel
def watch_tick(world: Struct, inputs: Struct, outputs: Struct) -> None:
    watch = world.watch
    watch.wait -= 1
    if watch.wait > 0:
        return
    watch.wait = watch.every
    body = world.body
    per_interval = 1 / watch.interval
    reference = from_fixed(outputs.reference, _REFERENCE_LSB)
    longest = LONGEST_SWING
    if not is_rotation(reference):
        reference = 1.0, 0.0, 0.0, 0.0
        longest = _LONGEST_UNCOMMANDED_SWING
    w, x, y, z = multiply(conjugate(quaternion(watch.reference)), reference)
    reference_rate = scale(2 * per_interval if w > 0 else -2 * per_interval, (x, y, z))
    push = rotate(quaternion(body.attitude), scale(body.inverse_mass, vector(body.outside_force)))

    # Two samples must come before the first second difference.
    watch.samples = 0 if world.ground.touching or world.steps < 0 else watch.samples + 1
    for i in range(3 if watch.samples > 2 else 0):
        outside = (body.outside_torque[i] - world.torques.total[i]) * body.inverse_inertia[i]
        watch.drift[i] += watch.interval * (outside - _DRIVE_LEAK * watch.drift[i])
        asked = reference_rate[i]
        _add(world, _RATE + i, body.rates[i] - asked, watch.drift[i] + asked, longest)

        asked = (reference_rate[i] - watch.reference_rate[i]) * per_interval
        angular = (body.rates[i] - watch.rates[i]) * per_interval
        _add(world, _ANGULAR + i, angular - asked, outside + asked, longest)

        if watch.holds_position:
            asked = inputs.setpoint_acceleration[i] * _ACCELERATION_LSB
            linear = (body.velocity[i] - watch.velocity[i]) * per_interval
            _add(world, _LINEAR + i, linear - asked, push[i] - asked, LONGEST_SWING)
        if world.scoring.tracks_position:
            asked = world.scoring.last_setpoint[i]
            drive = asked + _DISTANCE_PER_PUSH * push[i]
            _add(world, _DISTANCE + i, body.position[i] - asked, drive, _LONGEST_WANDER)
    store(watch.reference, reference)
    store(watch.reference_rate, reference_rate)
    store(watch.rates, vector(body.rates))
    store(watch.velocity, vector(body.velocity))
