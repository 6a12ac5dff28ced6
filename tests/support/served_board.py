"""An emulated Pixhawk that its owner has set up, behind a pseudo-terminal."""

from contextlib import contextmanager

from support.pixhawk_bench import Bench
from support.pseudo_terminal import served

from tercel.hil.gains import configure
from tercel.hil.scenario import on_the_ground
from tercel.hil.targets.harness import off_default, store_parameters

OWNERS = {
    "BOARD_MOUNT_R": 3.1415,
    "BOARD_MOUNT_Y": 1.5708,
    "CAL_ACC_OFF_X": 0.9,
    "CAL_ACC_GAIN_Z": 1.1,
    "CAL_GYRO_OFF_Y": 0.1,
    "CAL_MAG_OFF_X": -90,
    "CAL_MAG_GAIN_Y": 1.3,
    "CAL_MAG_FIELD": 30,
    "CAL_XMAG_FIELD": 31,
    "CAL_XMAG_MOUNT_Y": 2,
    "EST_DECLINATION": -0.3,
    "EST_ORIGIN_LAT": -33,
    "BAT_CELLS": 6,
    "PWM_MIN": 1080,
    "SAFETY_SWITCH": 0,
}
"""Upside down, turned, calibrated and far from the simulator's field."""
OWNERS_RADIO = {
    "RC_KILL_CHANNEL": 12,
    "RC_MAP_T": 1,
    "RC_MAP_R": 2,
    "RC_MAP_P": 3,
    "RC_REVERSED": 1 << 1 | 1 << 3 | 1 << 11,
    "RC_MIN_T": 1100,
    "RC_MAX_T": 1900,
}
_ANSWER_S = 0.003


class ServedBoard(Bench):
    """It keeps real time while it is left alone, and answers a message at once."""

    def __init__(self, parameters, airframe="x500"):
        super().__init__("fmuv6c")
        told = configure(on_the_ground(None, airframe), gains=parameters).parameters
        store_parameters(self, self.link, off_default(told))
        self.widest = 0
        """The widest pulse that has been seen on any motor pin, in us."""
        self.cut_power = False
        self._asked = False

    @contextmanager
    def port(self):
        with served(self._take, self._answer) as path:
            yield path

    def _take(self, data):
        self.serial.write(data)
        self._asked = True

    def _answer(self, seconds):
        if self.cut_power:
            self.power_cycle()
            self.cut_power = False
        self.run(_ANSWER_S if self._asked else min(seconds, 0.05))
        self._asked = False
        self.widest = max(self.widest, *self.io.widths(), *self.aux_widths())
        return self.serial.read(self.serial.in_waiting)
