"""The rotors' speeds as their ESCs report them over bidirectional DShot.

An ESC times the last four of the six commutations in an electrical turn, and sends that turn's
length in whole microseconds, cut to nine significant bits. The board reads it a tick later, and
reads only two ESCs in each tick.
"""

from collections.abc import Mapping
from math import inf, tau

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.core.native import lib
from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, new_stream, normals, uniform
from tercel.hil.scenario import Scenario

_SPEED_ONE = 2.0 ** INPUT.fields["rotor_speeds"].q
_HISTORY = 32  # steps: a power of two
_AVERAGING = 2 / 3
"""The share of an electrical turn by which a report lags: half of its own span, and as much again
until the next."""
_LONGEST_US = 65_408.0
_MANTISSA = 512

SPEEDS = layout(
    on=bool,
    noise_stream=Stream,
    drop_stream=Stream,
    noise=float,  # as a share of the speed; with none, the period is not rounded either
    dropped=float,  # the share of the reports that are missing
    pole_pairs=float,
    misread=float,  # the true number of poles over the firmware's
    read_per_tick=int,  # ESCs
    reading_delay=float,  # steps
    silent_from=float,  # s
    silent_until=float,
    silent_rotor=int,  # from 1, or 0 for all
    top=MAX_ROTORS,  # rad/s
    history=_HISTORY * MAX_ROTORS,  # a ring of shares of that, with a row for each step
)


def draw_speeds(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    speeds, escs = world["speeds"], scenario.escs
    speeds["noise_stream"], speeds["drop_stream"] = new_stream(random), new_stream(random)
    speeds["noise"], speeds["dropped"] = escs.speed_noise, escs.dropped
    speeds["pole_pairs"] = escs.poles / 2
    loss = scenario.faults.speed_loss
    speeds["silent_from"] = loss.at if loss else inf
    speeds["silent_until"] = loss.at + loss.lasts if loss else inf
    speeds["silent_rotor"] = (loss and loss.rotor) or 0
    speeds["top"] = world["rotors"]["speed_max"] * world["vibration"]["detuning"]


def wire_speeds(world: Struct, parameters: Mapping[str, float], emulated: bool) -> None:
    """Call it once the rotors have their first speeds. An `emulated` board does its own reading."""
    speeds = world["speeds"]
    protocol, poles = (parameters.get(name, 0) for name in ("ESC_PROTOCOL", "ESC_POLES"))
    speeds["on"] = protocol == ENUMS["esc_protocol"]["bidirectional"] and poles >= 2
    speeds["misread"] = 1 if emulated else speeds["pole_pairs"] / max(poles // 2, 1)
    speeds["reading_delay"] = 0 if emulated else world["steps_per_tick"]
    speeds["read_per_tick"] = MAX_ROTORS if emulated else lib.TC_REPORTS_PER_TICK
    speeds["history"] = np.tile(world["rotors"]["speed"], _HISTORY)


@kernel
def _row(steps: int) -> int:
    return (steps & (_HISTORY - 1)) * MAX_ROTORS


@kernel
def remember_speeds(world: Struct) -> None:
    row = _row(world.steps)
    for i in range(world.rotors.count):
        world.speeds.history[row + i] = world.rotors.speed[i]


@kernel
def _timed_speed(world: Struct, rotor: int) -> float:
    """In rad/s, as it was when the ESC timed it."""
    speeds = world.speeds
    electrical = max(world.rotors.speed[rotor] * speeds.top[rotor] * speeds.pole_pairs, 1.0)
    delay = min(speeds.reading_delay + _AVERAGING * tau / electrical / world.step, _HISTORY - 2.0)
    whole = int(delay)
    newer = speeds.history[_row(world.steps - whole) + rotor]
    older = speeds.history[_row(world.steps - whole - 1) + rotor]
    return speeds.top[rotor] * (newer + (delay - whole) * (older - newer))


@kernel
def report_speeds(world: Struct, inputs: Struct) -> None:
    speeds = world.speeds
    silent = speeds.silent_from <= world.time < speeds.silent_until
    rotors = world.rotors.count
    first = world.steps // world.steps_per_tick * speeds.read_per_tick
    for i in range(rotors):
        inputs.rotor_speeds[i] = 0
        is_silent = silent and speeds.silent_rotor in (0, i + 1)
        if is_silent or (i - first) % rotors >= speeds.read_per_tick:
            continue
        count = world.steps * MAX_ROTORS + i
        speed = _timed_speed(world, i) * (1 + normals(speeds.noise_stream, count, speeds.noise)[0])
        period_us = 1e6 * tau / max(speed * speeds.pole_pairs, 1.0)
        if speeds.noise > 0:
            unit = 1
            while period_us >= _MANTISSA * unit:
                unit *= 2
            period_us = max(int(period_us / unit) * unit, 1)
        reported = _SPEED_ONE * speeds.misread * 1e6 * tau / (period_us * speeds.pole_pairs)
        if uniform(speeds.drop_stream, count, 0.0, 1.0) >= speeds.dropped:
            inputs.rotor_speeds[i] = int(reported) if period_us < _LONGEST_US else 1
