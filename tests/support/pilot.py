"""An operator who also holds a transmitter."""

from support.operator import CALM, Operator, item

from tercel.core.commands import offboard_setpoint
from tercel.core.table import PARAMETERS

# The defaults, which suit ExpressLRS, with every other switch named.
CHANNELS = {"right": 1, "forward": 2, "throttle": 3, "turn": 4, "arm": 5, "mode": 6}
CHANNELS |= {"kill": 7, "home": 9, "land": 16}
NAMED = {name: PARAMETERS[name].default for name in ("RC_ARM_CHANNEL", "RC_MODE_CHANNEL")}
NAMED |= {"RC_KILL_CHANNEL": 7, "RC_RTL_CHANNEL": 9, "RC_LAND_CHANNEL": 16}
SWITCHES = ("arm", "kill", "home", "land")


class Vehicle(Operator):
    """Each control goes from -1 to 1. At first the mode switch shows position."""

    def __init__(self, parameters=None, heard=True, world=CALM, **controls):
        super().__init__(NAMED | (parameters or {}), **world)
        self.controls = dict.fromkeys(SWITCHES, -1) | {"mode": 1} | controls
        if heard:
            self.move(0.6)

    def move(self, seconds=0.1, **controls):
        self.controls |= controls
        self.receiver = [1500] * 16
        for name, position in self.controls.items():
            self.receiver[CHANNELS[name] - 1] = round(1500 + 500 * position)
        return self.fly(seconds)

    def switch_off(self, seconds):
        self.receiver = None
        return self.fly(seconds)

    def start(self, mode):
        """In the air, and some way from home."""
        if mode == "takeoff":
            self.order("arm")
            self.order("item", item=item("takeoff", height=20))
            return self.fly(3)
        self.take_off(3).go(6, 0, -3)
        self.upload(item("waypoint", (60, 0, -3)))
        if mode == "offboard":
            self.stream = offboard_setpoint(velocity=(1, 0, 0))
        self.fly(0.04).enter(mode)
        return self.fly(0.2)
