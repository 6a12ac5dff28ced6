"""How the position loop settles after a small push.

A slow position loop can be unstable while every margin at the motors is wide, because it shows
there only as a dip that is too narrow for the probe's frequencies to find.
"""

from math import inf

import numpy as np
from scipy.signal import find_peaks

from tercel.core.configuration import Configuration
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.studies.loop_gain import calm
from tercel.hil.studies.trials import Case
from tercel.hil.targets import HostTarget

SOUND_SWINGS = 5
"""A second-order loop with 25 degrees of phase margin makes as many."""

_PUSH = 0.1  # m/s on each axis
_DURATION = 60  # s
_SETTLED = 0.05  # of the push


def swings_after_a_push(plant: Case, configuration: Configuration) -> float:
    """The most on any axis, until the speed is a twentieth of the push's. Infinite if they grow."""
    scenario = calm(plant.scenario).changed(duration=_DURATION, start={"push": 3 * [_PUSH]})
    configuration = plant.told(configuration)
    flight = ScoredFlight(scenario, plant.seed, parameters=configuration.parameters)
    flight.hash = None
    chunks = flight.fly(HostTarget(configuration))
    speeds = np.abs(np.concatenate([chunk.truth["velocity"].copy() for chunk in chunks]))
    last_quarter = speeds[-len(speeds) // 4 :]
    if flight.failure or last_quarter.max() > _PUSH:
        return inf
    # A plant that is heavier than its file first sinks, which may be more than the push.
    least = _SETTLED * np.maximum(speeds.max(axis=0), _PUSH)
    return max(len(find_peaks(speeds[:, i], prominence=least[i])[0]) for i in range(3))
