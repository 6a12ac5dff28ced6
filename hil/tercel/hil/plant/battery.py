"""The battery. A rotor's speed is in proportion to its voltage, and so thrust to the square."""

from math import inf

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.scenario import RATED_CELL, Scenario

BATTERY = layout(
    sag_start=float,  # s
    sag_duration=float,  # s
    sag_depth=float,  # the share of the rated voltage that is lost in the end
)


def draw_battery(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    battery = world["battery"]
    sag = scenario.faults.battery_sag
    if sag is None:
        battery["sag_start"] = inf
        return
    battery["sag_start"] = sag.at
    battery["sag_duration"] = sag.over
    battery["sag_depth"] = 1 - sag.cell / RATED_CELL


@kernel
def supply(battery: Struct, time: float) -> float:
    """The voltage, as a share of that at which the airframe's thrust is rated."""
    # Python calls this too, so it reads its fields by subscript.
    if time <= battery["sag_start"]:
        return 1.0
    progress = min((time - battery["sag_start"]) / battery["sag_duration"], 1.0)
    return 1 - battery["sag_depth"] * progress
