"""A mean wind with Dryden turbulence, by the low-altitude model of MIL-F-8785C.

The frozen field passes at the speed of the mean wind, whatever the vehicle does, so every
law meets the same gusts.
"""

from math import cos, sin, sqrt

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, lag_gain, new_stream, normals, unit_drive
from tercel.hil.scenario import Wind

_FOOT = 0.3048

# Arrays run along the mean wind, across it and down.
WIND = layout(
    speed=float,
    heading=2,  # cosine and sine
    stream=Stream,
    gain=3,
    drive=3,
    first_weight=3,
    second_weight=3,
    first=3,  # white noise through one lag, with unit variance
    second=3,  # the same through two
    velocity=3,  # world frame
)


def draw_wind(wind: Struct, wanted: Wind, random: np.random.Generator, step: float) -> None:
    speed, towards = random.uniform(*wanted.speed), random.uniform(*wanted.towards)
    wind["speed"], wind["heading"] = speed, (cos(towards), sin(towards))
    wind["velocity"] = speed * cos(towards), speed * sin(towards), 0
    wind["stream"] = new_stream(random)
    if speed == 0:
        return
    ratio = 0.177 + 0.000823 * wanted.height / _FOOT
    lengths = wanted.height * np.array([ratio**-1.2, ratio**-1.2, 1])
    deviations = wanted.turbulence * speed * np.array([ratio**-0.4, ratio**-0.4, 1])
    wind["gain"] = [lag_gain(step, length / speed) for length in lengths]
    wind["drive"] = [unit_drive(gain) for gain in wind["gain"]]
    # Across and down, the filter is (1 + sqrt(3) T s) / (1 + T s)^2.
    first, second = sqrt(3 / 2), (1 - sqrt(3)) / sqrt(2)
    wind["first_weight"] = deviations * (1, first, first)
    wind["second_weight"] = deviations * (0, second, second)
    # Start in the steady state, not in a lull.
    wind["first"] = random.normal(size=3)
    wind["second"] = (wind["first"] + random.normal(size=3)) / 2


@kernel
def blow(wind: Struct, steps: int) -> None:
    if wind.speed == 0:
        return
    white, gust = normals(wind.stream, steps, 1.0), wind.velocity
    for i in range(3):
        wind.second[i] += wind.gain[i] * (wind.first[i] - wind.second[i])
        wind.first[i] += wind.drive[i] * white[i] - wind.gain[i] * wind.first[i]
        gust[i] = wind.first_weight[i] * wind.first[i] + wind.second_weight[i] * wind.second[i]
    along, across = wind.speed + gust[0], gust[1]
    wind.velocity[0] = along * wind.heading[0] - across * wind.heading[1]
    wind.velocity[1] = along * wind.heading[1] + across * wind.heading[0]
