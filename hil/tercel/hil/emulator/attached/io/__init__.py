"""The IO coprocessor, after the sources of PX4's and ArduPilot's firmware for it."""

from tercel.hil.emulator.attached.io.ardupilot import ArduPilot, OldArduPilot
from tercel.hil.emulator.attached.io.protocol import Io
from tercel.hil.emulator.attached.io.px4 import Px4V19, Px4V112, Px4V113, Px4V114

FIRMWARES: dict[str, type[Io]] = {
    "px4-1.9": Px4V19,
    "px4-1.12": Px4V112,
    "px4-1.13": Px4V113,
    "px4-1.14": Px4V114,
    "ardupilot-old": OldArduPilot,
    "ardupilot": ArduPilot,
}
