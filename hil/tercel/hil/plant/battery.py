"""The battery. A rotor's speed is in proportion to its voltage, and so thrust to the square."""

from math import inf

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.scenario import RATED_CELL, BatterySag

BATTERY = layout(at=float, over=float, loss=float)


def draw_battery(battery: Struct, sag: BatterySag | None) -> None:
    battery["at"], battery["over"] = (sag.at, sag.over) if sag else (inf, 1)
    battery["loss"] = 1 - sag.cell / RATED_CELL if sag else 0


@kernel
def supply(battery: Struct, time: float) -> float:
    """The voltage, as a share of that at which the airframe's thrust is rated."""
    if time <= battery["at"]:
        return 1.0
    return 1 - battery["loss"] * min((time - battery["at"]) / battery["over"], 1.0)
