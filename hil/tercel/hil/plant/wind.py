"""A mean wind with Dryden turbulence, by the low-altitude model of MIL-F-8785C.

The frozen field passes at the speed of the mean wind, whatever the vehicle does, so every
law meets the same gusts.
"""

from math import cos, sin, sqrt

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, lag_gain, new_stream, normals, unit_drive
from tercel.hil.scenario import Scenario

_FOOT = 0.3048  # m

# Arrays of three run along the mean wind, across it and down. White noise passes through two equal
# lags in turn, and a gust is a weighted sum of their outputs.
WIND = layout(
    speed=float,  # m/s, the mean
    heading=2,  # cosine and sine
    stream=Stream,
    gain=3,  # of each lag, over a step
    drive=3,  # the deviation of the white noise
    first_weight=3,
    second_weight=3,
    first=3,  # the first lag's output, which has unit variance
    second=3,  # the second's
    velocity=3,  # world frame
)


def draw_wind(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    wind = world["wind"]
    settings = scenario.wind
    speed = random.uniform(*settings.speed)
    towards = random.uniform(*settings.towards)
    wind["speed"] = speed
    wind["heading"] = cos(towards), sin(towards)
    wind["velocity"] = speed * cos(towards), speed * sin(towards), 0
    wind["stream"] = new_stream(random)
    if speed == 0:
        return
    # The standard's scale lengths and intensities, whose formula takes the height in feet.
    ratio = 0.177 + 0.000823 * settings.height / _FOOT
    lengths = settings.height * np.array([ratio**-1.2, ratio**-1.2, 1])
    deviations = settings.turbulence * speed * np.array([ratio**-0.4, ratio**-0.4, 1])
    wind["gain"] = [lag_gain(world["step"], length / speed) for length in lengths]
    wind["drive"] = [unit_drive(gain) for gain in wind["gain"]]
    # Across and down, the filter is (1 + sqrt(3) T s) / (1 + T s)^2. These are its partial
    # fractions, scaled to unit variance.
    first = sqrt(3 / 2)
    second = (1 - sqrt(3)) / sqrt(2)
    wind["first_weight"] = deviations * (1, first, first)
    wind["second_weight"] = deviations * (0, second, second)
    # Start in the steady state, not in a lull.
    wind["first"] = random.normal(size=3)
    wind["second"] = (wind["first"] + random.normal(size=3)) / 2


@kernel
def _step_gust(wind: Struct, axis: int, white: float) -> float:
    wind.second[axis] += wind.gain[axis] * (wind.first[axis] - wind.second[axis])
    wind.first[axis] += wind.drive[axis] * white - wind.gain[axis] * wind.first[axis]
    return wind.first_weight[axis] * wind.first[axis] + wind.second_weight[axis] * wind.second[axis]


@kernel
def step_wind(wind: Struct, steps: int) -> None:
    if wind.speed == 0:
        return
    white = normals(wind.stream, steps, 1.0)
    along = wind.speed + _step_gust(wind, 0, white[0])
    across = _step_gust(wind, 1, white[1])
    wind.velocity[0] = along * wind.heading[0] - across * wind.heading[1]
    wind.velocity[1] = along * wind.heading[1] + across * wind.heading[0]
    wind.velocity[2] = _step_gust(wind, 2, white[2])
