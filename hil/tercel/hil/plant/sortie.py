"""What a whole flight adds: an RC receiver, and a check for its loss.

The check sees the truth and the motor commands, and nothing that the firmware believes.
"""

from enum import IntEnum
from math import acos, cos, hypot, radians

import numpy as np

from tercel.core.table import ENUMS
from tercel.hil.kernels import Struct, kernel, layout

HARD_SINK = 3.0  # m/s downward, with a foot on the ground
HARD_SLIDE = 5.0  # m/s sideways, likewise
TIPPED_DEG = 60.0
FARTHEST = 100.0  # m from the start
HIGHEST = 60.0  # m
DROP = 0.5  # m: motors that stop any higher have stopped in the air

_RECEIVER = ENUMS["fresh"]["receiver"]
_TIPPED = cos(radians(TIPPED_DEG))


class FlightEnd(IntEnum):
    """How a whole flight ended. Anything but SAFE counts as a loss, even if the vehicle landed."""

    SAFE = 0
    HARD_TOUCHDOWN = 1
    TIPPED_OVER = 2
    FLEW_AWAY = 3
    MOTORS_STOPPED_IN_THE_AIR = 4
    NEVER_LANDED = 5
    NEVER_FLEW = 6
    OSCILLATED = 7

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


SORTIE = layout(
    enabled=bool,
    transmitting=bool,
    channels=(np.int32, (16,)),
    # The rest keep their values from the moment that the vehicle is lost.
    end=int,  # a FlightEnd
    time=float,
    highest=float,
    sink=float,  # the fastest on the ground
    slide=float,
    tilt=float,  # the steepest there
)


def start_sortie(world: Struct) -> None:
    world["sortie"]["enabled"] = True


@kernel
def report_sortie(sortie: Struct, world: Struct, inputs: Struct) -> None:
    heard = sortie.transmitting and world.steps % world.battery.frame_steps == 0
    inputs.fresh |= _RECEIVER * heard
    for i in range(8):
        inputs.receiver[i] = sortie.channels[i] * heard
        inputs.receiver_upper[i] = sortie.channels[8 + i] * heard


@kernel
def check_for_loss(sortie: Struct, world: Struct, outputs: Struct) -> None:
    if sortie.end:
        return
    body = world.body
    north, east = body.position[0], body.position[1]
    height = -body.position[2]
    sortie.time = world.time
    sortie.highest = max(sortie.highest, height)
    if world.ground.touching:
        upright = 1 - 2 * (body.attitude[1] ** 2 + body.attitude[2] ** 2)
        sortie.sink = max(sortie.sink, body.velocity[2])
        sortie.slide = max(sortie.slide, hypot(body.velocity[0], body.velocity[1]))
        sortie.tilt = max(sortie.tilt, acos(max(upright, -1.0)))
        if sortie.sink > HARD_SINK or sortie.slide > HARD_SLIDE:
            sortie.end = FlightEnd.HARD_TOUCHDOWN.value
        elif upright < _TIPPED:
            sortie.end = FlightEnd.TIPPED_OVER.value
    elif not (north * north + east * east < FARTHEST * FARTHEST and height < HIGHEST):
        sortie.end = FlightEnd.FLEW_AWAY.value
    elif height > DROP and (outputs.motors[0] | outputs.motors[1] | outputs.motors[2]) == 0:
        sortie.end = FlightEnd.MOTORS_STOPPED_IN_THE_AIR.value
