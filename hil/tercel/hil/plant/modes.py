"""The bending of the frame, and the rocking of the board on its mount. Only the gyro feels them.

A mode adds gain s^2 / (s^2 + 2 zeta w s + w^2) of the body's rate. On a soft mount the gain is -1,
since the board stays still under a quick enough shake.
"""

from math import pi

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.vectors import Vector
from tercel.hil.scenario import Scenario

_FREQUENCY_TIMES_ARM = 18.0  # Hz m: 45 Hz on arms of 0.4 m
_HIGHEST_FREQUENCY = 150.0  # Hz, before the spread

# The frame's roll and pitch, and then the mount's roll, pitch and yaw.
_COUNT = 5
_AXES = (0, 1, 0, 1, 2)
MODES = layout(
    gain=_COUNT,
    stiffness=_COUNT,  # 1/s^2
    kept=_COUNT,  # the share of its rate that damping leaves after a step
    response=_COUNT,  # s: the rate that a step adds, per unit of acceleration
    angle=_COUNT,
    rate=_COUNT,
)


def draw_modes(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    modes = world["modes"]
    step = world["step"]
    build = scenario.build
    told = scenario.airframe.frame_mode
    frame_gains = random.uniform(*build.frame_gain, 2)
    if told.gain:
        frame_gains[:] = told.gain
        frame_hertz = told.frequency
        frame_damping = told.damping
    else:
        arm = np.hypot(*scenario.airframe.geometry[:, :2].T).max()
        frame_hertz = build.frame_frequency or min(_FREQUENCY_TIMES_ARM / arm, _HIGHEST_FREQUENCY)
        frame_damping = build.frame_damping
    frame = frame_hertz * random.uniform(*scenario.spread.frame_mode, 2)
    mount = random.uniform(*build.mount_frequency, 3)
    frequencies = 2 * pi * np.concatenate([frame, mount])
    damping = np.repeat([frame_damping, build.mount_damping], [2, 3]) * frequencies * step
    modes["gain"] = *frame_gains, *np.where(mount > 0, -1.0, 0.0)
    # The frequency is prewarped, so that the stepped oscillator rings at the true one.
    modes["stiffness"] = (2 * np.sin(frequencies * step / 2) / step) ** 2
    modes["kept"] = (1 - damping) / (1 + damping)
    modes["response"] = step / (1 + damping)


@kernel
def step_modes(modes: Struct, angular_acceleration: Vector, step: float) -> None:
    """By the leapfrog method."""
    for i in range(_COUNT):
        angle = modes.angle[i] + 0.5 * step * modes.rate[i]
        drive = modes.gain[i] * angular_acceleration[_AXES[i]] - modes.stiffness[i] * angle
        modes.rate[i] = modes.kept[i] * modes.rate[i] + modes.response[i] * drive
        modes.angle[i] = angle + 0.5 * step * modes.rate[i]


@kernel
def mode_rates(modes: Struct) -> Vector:
    rate = modes.rate
    return rate[0] + rate[2], rate[1] + rate[3], rate[4]
