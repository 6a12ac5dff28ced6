"""Stands in for a pyboard's `machine` on MicroPython's unix port.

Time is virtual. Each pin repeats the width and period, in us, that the file $WAVEFORMS gives it.
"""

import json
import os

CALL_US = 17  # between calls, so that a pulse can be joined half-way
clock = [0]


class Pin:
    IN, PULL_DOWN = 0, 2

    def __init__(self, name, mode, pull):
        assert mode == Pin.IN, "the probe must never drive a motor pin"
        self.name = name

    def waveform(self):
        with open(os.getenv("WAVEFORMS")) as file:  # noqa: PTH123
            return json.load(file)[self.name]

    def value(self):
        width, period = self.waveform()
        return int(clock[0] % period < width)


def time_pulse_us(pin, level, timeout_us):
    clock[0] += CALL_US
    width, period = pin.waveform()
    if width in (0, period):
        clock[0] += timeout_us
        return -1 if pin.value() == level else -2
    if pin.value() != level:
        clock[0] += ((0 if level else width) - clock[0]) % period
    length = ((width if level else 0) - clock[0]) % period
    clock[0] += length
    return length
