"""A scripted owner, who handles an emulated Pixhawk as the doctor and the calibrations ask."""

import re

import numpy as np
from scipy.spatial.transform import Rotation

from tercel.hil.emulator.attached.transmitter import EXPRESSLRS, Transmitter

TURNS = {"RIGHT side": 0, "NOSE": 1, "CLOCKWISE": 2}
PUSHES = {"RIGHT": 1, "FORWARD": 1, "UP": 1, "LEFT": -1, "BACK": -1, "DOWN": 0}
RATE = 3.0  # rad/s
FIELD, IRON = np.array([18.0, -12.0, 43.0]), np.array([30.0, -55.0, 12.0])
GYRO_OFFSET = 0.02  # rad/s, on each axis
# Upright first. None is square.
SIDES = Rotation.from_euler(
    "xyz",
    [[3, -4, 0], [175, 6, 40], [96, 8, 0], [-80, -7, 90], [0, 81, 10], [20, -78, 0]],
    degrees=True,
)


def tumble(time):
    """The attitude and the body rates of a vehicle that is turned through every attitude."""
    now, soon = Rotation.from_euler("zxz", np.outer([time, time + 1e-3], [5, 0.8, 0.3]))
    return now, (now.inv() * soon).as_rotvec() / 1e-3


class Owner:
    def __init__(self, board, wants=("axes", "radio", "motors"), layout=EXPRESSLRS):
        self.board, self.wants = board, wants
        self.mounting = Rotation.identity()
        self.gyro_signs, self.compass_signs = np.ones(3), np.ones(3)
        self.denies = ()
        self.spun = []
        self._rates, self._since = np.zeros(3), 0.0
        self._resting, self._sides, self._tumbling = Rotation.identity(), iter(SIDES), False
        self.transmitter, self._stick = Transmitter(layout), None
        self.transmitter.bind(board)
        self._next, board.chip.on_sleep = board.chip.on_sleep, self._act
        self._passes = 0

    def _act(self):
        self._next()
        self._passes += 1
        if self._passes % 10:
            return
        world, to_board = self.board.surroundings, self.mounting.inv().as_matrix()
        attitude, rates = self._motion()
        back = attitude.as_matrix().T
        world.rates = self.gyro_signs * (to_board @ rates) + GYRO_OFFSET
        world.specific_force = to_board @ back @ [0, 0, -9.8]
        world.magnetic_field = self.compass_signs * (to_board @ back @ FIELD) + IRON
        turning = [n + 1 for n, width in enumerate(self.board.io.widths()) if width > 1000]
        self.spun += [motor for motor in turning if motor not in self.spun]

    def _motion(self):
        now = self.board.now
        if self._tumbling:
            return tumble(now)
        if self._rates.any():
            return Rotation.from_rotvec(self._rates * (now - self._since)), self._rates
        return self._resting, self._rates

    def let_go(self):
        """Leaves the board's sensors to something else. The transmitter stays bound."""
        self.board.chip.on_sleep = self._next

    def tell(self, instruction):
        self._rates, self._since = np.zeros(3), self.board.now
        self._resting = next(self._sides) if "To do" in instruction else Rotation.identity()
        self._tumbling = "every attitude" in instruction or "Keep turning" in instruction
        for words, axis in TURNS.items():
            self._rates[axis] = RATE * (words in instruction)
        self.transmitter.move(self.controls_for(instruction))
        if "safety switch" in instruction:
            self.board.io.hold_safety_switch()

    def controls_for(self, instruction):
        if push := re.match(r"Push the (\w+) stick fully (\w+)", instruction):
            self._stick = push[1]
            return {push[1]: PUSHES[push[2]]}
        if put := re.fullmatch(r"Put the (\w+) switch (?:at )?(\w+)\.", instruction):
            return {put[1]: put[2]}
        if instruction == "Let it go.":
            return {self._stick: 0}
        return {"power": "off"} if "transmitter OFF" in instruction else {}

    def confirm(self, question):
        if question.startswith(("Set up the mode switch", "Check the radio")):
            self.transmitter.move({"mode": "stabilized"})
        if question.startswith("Check the"):
            return any(topic in question for topic in self.wants)
        return not any(words in question for words in self.denies)


class EscOwner(Owner):
    """Also handles the battery, and answers by what the motors did."""

    def __init__(self, board, escs, wants=(), layout=EXPRESSLRS):
        super().__init__(board, wants, layout)
        self.escs, self.turned, self.most_throttle = escs, set(), 0

    def _act(self):
        super()._act()
        self.turned |= {n for n, throttle in enumerate(self.escs.throttles) if throttle}
        self.most_throttle = max(self.most_throttle, *self.escs.throttles)

    def tell(self, instruction):
        super().tell(instruction)
        self.turned = set()
        if "lug the battery" in instruction:
            self.escs.plug_battery("Unplug" not in instruction)

    def confirm(self, question):
        self.board.run(0.05)
        turned, self.turned = len(self.turned), set()
        if question.startswith("Did all the motors stay still"):
            return turned == 0
        if question.startswith("Did every motor"):
            return turned == len(self.escs.each)
        return turned == 1 if question.startswith("Did one") else super().confirm(question)
