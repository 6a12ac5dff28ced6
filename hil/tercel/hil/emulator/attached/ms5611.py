"""The MS5611 barometer: its datasheet's compensation, run backwards."""

import math
from typing import ClassVar

from tercel.hil.emulator.attached.part import Part
from tercel.hil.emulator.peripheral import Field

_RESET = 0x1E
_ADC_READ = 0x00
_PROM_READS = range(0xA0, 0xB0, 2)
_CONVERT_PRESSURE = range(0x40, 0x4A, 2)
_CONVERT_TEMPERATURE = range(0x50, 0x5A, 2)
_ARGUMENT = Field(1, 3)  # A command's PROM address, or its oversampling ratio.
_CONVERSION_SECONDS = (0.6e-3, 1.17e-3, 2.28e-3, 4.54e-3, 9.04e-3)

COEFFICIENTS = (40127, 36924, 23317, 23282, 33464, 28312)
"""C1 to C6 of the datasheet's example."""


def _with_checksum(words: list[int]) -> list[int]:
    """Application note AN520's CRC-4, as a division by x^4 + x + 1."""
    remainder = int.from_bytes(b"".join(word.to_bytes(2) for word in words)) >> 8 << 4
    for shift in range(remainder.bit_length() - 5, -1, -1):
        if (remainder >> (shift + 4)) & 1:
            remainder ^= 0b10011 << shift
    return [*words[:7], words[7] & 0xFFF0 | remainder]


class Ms5611(Part):
    SPI_HZ: ClassVar[float] = 20e6
    START_SECONDS: ClassVar[float] = 0.003

    prom = _with_checksum([0x0031, *COEFFICIENTS, 0x4500])
    gain = 1
    """2 for an MS5607, whose offset and sensitivity count double."""

    def reset(self) -> None:
        self._loaded = False
        self._result = 0
        self._ready_at = math.inf
        self._reply = b""

    def _raw(self, pressure: bool) -> int:
        c1, c2, c3, c4, c5, c6 = COEFFICIENTS
        centidegrees = self.surroundings.temperature_c * 100
        dt = (centidegrees - 2000) * 2**23 / c6
        if not pressure:
            return round(dt + c5 * 2**8)
        cool = min(centidegrees - 2000, 0) ** 2
        cold = min(centidegrees + 1500, 0) ** 2
        offset = c2 * 2**16 + c4 * dt / 2**7 - 2.5 * cool - 7 * cold
        sensitivity = c1 * 2**15 + c3 * dt / 2**8 - 1.25 * cool - 5.5 * cold
        return round(
            (self.surroundings.pressure / self.gain * 2**15 + offset) * 2**21 / sensitivity
        )

    def command(self, byte: int) -> None:
        self._reply = b""
        if byte == _RESET:
            self.reset()
            self._loaded = True
            self.stay_busy(0.0028)
        elif byte in _PROM_READS:
            word = self.prom[_ARGUMENT.of(byte)] if self._loaded else 0
            self._reply = word.to_bytes(2)
        elif byte in _CONVERT_PRESSURE or byte in _CONVERT_TEMPERATURE:
            self._result = self._raw(pressure=byte in _CONVERT_PRESSURE)
            self._ready_at = self.clock() + _CONVERSION_SECONDS[_ARGUMENT.of(byte)]
        elif byte == _ADC_READ:
            if self.clock() < self._ready_at < math.inf:
                self.refuse("it was read during a conversion, which spoils the result")
            self._reply = self._result.to_bytes(3)
            self._result = 0
        else:
            self.refuse(f"{byte:#04x} is no command")

    def data(self, command: int, index: int, written: int | None) -> int:
        if index >= len(self._reply):
            self.refuse(f"command {command:#04x} has only {len(self._reply)} bytes of reply")
        return self._reply[index]
