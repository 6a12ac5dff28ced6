"""The path from a motor command to a rotor's drive: its dead time, and the ESC at its end."""

from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.core.table import OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.scenario import Scenario
from tercel.hil.scenario.hardware import CALIBRATED_PULSES

# The parts of the loop's dead time, in s. The plant's own step holds a command for a tick besides.
GYRO_FILTER = 0.001
"""The group delay of an IMU's filter at 250 Hz."""
TICK = 0.0001
"""From the sample to the new widths, in the emulated images."""
IO_LINK = 0.0004
"""Those widths' way to the IO coprocessor at 1.5 Mbaud. AUX has none."""
PULSE_RATE = 400  # Hz
PWM_HOLD = 0.5 / PULSE_RATE
"""An ESC keeps each width for a period, which delays by half of one."""
PULSE = 0.0015
"""An ESC knows a width only when the pulse has ended."""
DSHOT_FRAME = 0.000056
"""A DShot frame follows each tick, in place of those three."""
MAIN_PATH = GYRO_FILTER + TICK + IO_LINK + PWM_HOLD + PULSE
"""What an airframe's `delay` has beyond this is the ESC's own."""

_COMMAND_LSB = 2.0 ** -OUTPUT.fields["motors"].q
_HISTORY = 512  # steps: a power of two, and more than the longest delay that a scenario can ask for
_STALLED = 0.03  # of the top speed; below it, an ESC with no sensors loses track of its rotor

OUTPUTS = layout(
    delay_factor=float,  # the true dead time over the nominal one
    esc_delay=float,  # s, nominal
    delay=float,  # steps from a command to the drive
    gyro_delay=float,  # s
    extra_delay=float,  # steps
    extra_delay_at=float,  # s
    pulses=2,  # us at which the ESCs start and reach full drive
    low_dead_band=MAX_ROTORS,  # us
    high_dead_band=MAX_ROTORS,
    throttle_gain=MAX_ROTORS,  # an ESC's throttle is this times the command, plus the offset
    throttle_offset=MAX_ROTORS,
    curve=float,  # thrust is (1 - curve) u + curve u^2 of its most, for a throttle u
    idle=float,  # the least throttle that the firmware sends to a motor that is to turn
    start=float,  # the throttle below which a motor stalls
    restart=float,  # steps
    restarting=MAX_ROTORS,  # steps left
    drive=MAX_ROTORS,  # the speed that each rotor is driven toward, at the rated voltage
    history=_HISTORY * MAX_ROTORS,  # a ring of commanded speeds, with a row for each step
)


def draw_outputs(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    outputs = world["outputs"]
    step = world["step"]
    motors = scenario.airframe.motors
    escs = scenario.escs
    outputs["delay_factor"] = random.uniform(*scenario.spread.delay)
    outputs["esc_delay"] = max(motors.delay - MAIN_PATH, 0)
    outputs["gyro_delay"] = outputs["delay_factor"] * GYRO_FILTER
    outputs["extra_delay"] = scenario.faults.extra_delay.delay / step
    outputs["extra_delay_at"] = scenario.faults.extra_delay.at
    outputs["pulses"] = (escs.min_pulse, escs.max_pulse) if escs.min_pulse else CALIBRATED_PULSES
    outputs["start"] = escs.start
    outputs["low_dead_band"] = random.uniform(0, escs.dead_band, MAX_ROTORS)
    outputs["high_dead_band"] = random.uniform(0, escs.dead_band, MAX_ROTORS)
    outputs["curve"] = motors.curve
    outputs["restart"] = round(escs.restart / step)


def wire_outputs(world: Struct, parameters: Mapping[str, float], emulated: bool) -> None:
    """Plugs the ESCs into the firmware's port.

    An `emulated` board brings its own delays, and its commands are the widths on its pins, as
    shares of the way between the `CALIBRATED_PULSES`, or its DShot throttles.
    """
    outputs = world["outputs"]
    dshot = parameters.get("ESC_PROTOCOL", 0)
    on_board, pulse = TICK + PWM_HOLD + (0 if parameters["PWM_PORT"] else IO_LINK), PULSE
    if dshot:
        on_board, pulse = TICK + DSHOT_FRAME, 0.0
    delay = outputs["delay_factor"] * (on_board + pulse + outputs["esc_delay"])
    outputs["delay"] = max(delay - on_board if emulated else delay, 0) / world["step"]
    if dshot:
        outputs["throttle_gain"] = 1
        outputs["idle"] = 0 if emulated else parameters["ESC_IDLE"]
        return

    least = max(parameters["PWM_MIN"], CALIBRATED_PULSES[0])
    sent = CALIBRATED_PULSES if emulated else (least, parameters["PWM_MAX"])
    start, full = outputs["pulses"]
    start = start + outputs["low_dead_band"]
    span = full - outputs["high_dead_band"] - start
    outputs["throttle_gain"] = (sent[1] - sent[0]) / span
    outputs["throttle_offset"] = (sent[0] - start) / span


def hold_drives(outputs: Struct, speeds: Any) -> None:
    """As if the rotors had been commanded to these speeds for a long time."""
    outputs["history"] = np.tile(speeds, _HISTORY)


@kernel
def _row(steps: int) -> int:
    """Where in `history` the commands of this step begin."""
    return (steps & (_HISTORY - 1)) * MAX_ROTORS


@kernel
def step_outputs(outputs: Struct, commands: Any, rotors: Struct, steps: int, time: float) -> None:
    """Sets each `drive` from the commands of a dead time ago."""
    history = outputs.history
    now = _row(steps)
    curve = outputs.curve
    for i in range(rotors.count):
        command = commands[i] * _COMMAND_LSB
        throttle = outputs.throttle_gain[i] * command + outputs.throttle_offset[i]
        throttle = max(throttle, outputs.idle)
        # A command of 0 is sent as the disarmed width, whatever the range.
        throttle = min(throttle, 1.0) if command > 0 and throttle > outputs.start else 0.0
        if curve < 1:
            throttle = sqrt(throttle * (1 - curve + curve * throttle))
        history[now + i] = throttle

    delay = outputs.delay
    if time >= outputs.extra_delay_at:
        delay += outputs.extra_delay
    # The delay is seldom a whole number of steps, so two past commands are interpolated.
    whole = int(delay)
    fraction = delay - whole
    newer = _row(steps - whole)
    older = _row(steps - whole - 1)
    for i in range(rotors.count):
        drive = history[newer + i] + fraction * (history[older + i] - history[newer + i])
        if rotors.speed[i] < _STALLED:
            if drive == 0:
                outputs.restarting[i] = outputs.restart
            elif outputs.restarting[i] > 0:
                outputs.restarting[i] -= 1
                drive = 0.0
        outputs.drive[i] = drive
