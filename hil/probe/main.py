"""Tercel's bench probe: MicroPython for a pyboard that measures the pulses on the motor pins.

Copy this file to the pyboard's drive. Wire Y1 to Y8 to the signals of motor outputs 1 to 8, and
GND to their ground. Each line that arrives over USB is answered with one line of JSON.
"""

import json
import sys

from machine import Pin, time_pulse_us

VERSION = 1
PINS = ("Y1", "Y2", "Y3", "Y4", "Y5", "Y6", "Y7", "Y8")  # all tolerate 5 V
TIMEOUT_US = 25_000  # longer than a period at 50 Hz
STUCK_HIGH = -1


def median_pulse(pin: Pin, level: int) -> int:
    """How long the pin stays at `level`, in us, or 0 if it does not change."""
    if time_pulse_us(pin, level, TIMEOUT_US) < 0:  # this one may have begun before it was watched
        return 0
    # The middle of three, because an interrupt can stretch one.
    return max(0, sorted(time_pulse_us(pin, level, TIMEOUT_US) for _ in range(3))[1])


def measure(pin: Pin) -> "tuple[int, int]":
    """The width and the period, in us."""
    width = median_pulse(pin, 1)
    if width == 0:
        return (STUCK_HIGH if pin.value() else 0), 0
    return width, width + median_pulse(pin, 0)


def main() -> None:
    pins = [Pin(name, Pin.IN, Pin.PULL_DOWN) for name in PINS]
    while sys.stdin.readline():
        print(json.dumps({"tercel_probe": VERSION, "pulses": [measure(pin) for pin in pins]}))


main()
