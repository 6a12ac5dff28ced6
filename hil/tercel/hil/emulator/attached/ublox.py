"""A u-blox receiver's UART, after the message layouts in PX4's GPS drivers."""

import struct
from itertools import accumulate
from typing import Literal

from tercel.hil.emulator.attached.part import Clock
from tercel.hil.emulator.attached.surroundings import Surroundings
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.line import Line

Generation = Literal["M8", "M9", "M10"]

_SYNC = b"\xb5\x62"
_PRT, _MSG, _RATE, _NAV5, _VALSET = 0x00, 0x01, 0x08, 0x24, 0x8A
_BAUD, _UBX_OUT, _NMEA_OUT = 0x40520001, 0x10740001, 0x10740002
_PERIOD_MS, _CYCLES, _MODEL, _PVT_RATE = 0x30210001, 0x30210002, 0x20110021, 0x20910007
_NMEA = b"$GNGGA,,,,,,0,00,99.99,,,,,,*56\r\n"


def _frame(kind: int, number: int, payload: bytes) -> bytes:
    body = struct.pack("<BBH", kind, number, len(payload)) + payload
    return _SYNC + body + bytes([sum(body) % 256, sum(accumulate(body)) % 256])


class Ublox:
    """An M8 takes only the old messages, an M10 only keys, and an M9 both."""

    def __init__(self, line: Line, clock: Clock, surroundings: Surroundings) -> None:
        self._line, self._clock, self._surroundings = line, clock, surroundings
        self.generation: Generation = "M8"
        self.stored_baud = 115_200
        self.present = True
        self.keeps_time = True
        """False: it leaves the timing of `send_solution` to the caller."""
        self.power(False)
        line.on_receive = self._receive

    def power(self, on: bool) -> None:
        self._powered, self._heard = on, b""
        self.settings = {_BAUD: self.stored_baud, _UBX_OUT: 1, _NMEA_OUT: 1}
        self.settings |= {_PERIOD_MS: 1000, _CYCLES: 1, _MODEL: 0, _PVT_RATE: 0}
        self._line.baudrate = self.stored_baud
        self._next_at = self._clock() + 1.0

    @property
    def dynamic_model(self) -> int:
        return self.settings[_MODEL]

    def _receive(self, octets: bytes) -> None:
        if not (self._powered and self.present):
            return
        self._heard += octets
        while len(self._heard) >= 8:
            kind, number, length = struct.unpack_from("<BBH", self._heard, 2)
            frame, self._heard = self._heard[: 8 + length], self._heard[8 + length :]
            if kind != 0x06 or frame != _frame(kind, number, frame[6:-2]):
                raise ChipError("u-blox: it was sent something that is no whole CFG message")
            accepted = self._configure(number, frame[6:-2])
            self._line.baudrate = self.settings[_BAUD]
            self._line.write(_frame(0x05, accepted, bytes([kind, number])))

    def _configure(self, number: int, payload: bytes) -> bool:
        if number == _VALSET:
            return self.generation != "M8" and self._set_keys(payload)
        if self.generation == "M10":
            return False
        if number == _PRT:
            port, mode, baud, _, output = struct.unpack("<B3xIIHH4x", payload)
            if (port, mode) != (1, 0x08D0):
                raise ChipError("u-blox: only UART1 in 8N1 is wired")
            self.settings |= {_BAUD: baud, _UBX_OUT: output & 1, _NMEA_OUT: output >> 1 & 1}
        elif number == _RATE:
            self.settings[_PERIOD_MS], self.settings[_CYCLES] = struct.unpack("<HH2x", payload)
        elif number == _NAV5:
            mask, model = struct.unpack("<HB33x", payload)
            self.settings |= {_MODEL: model} if mask & 1 else {}
        elif number == _MSG and payload[:2] == b"\x01\x07":
            (self.settings[_PVT_RATE],) = struct.unpack("2xB", payload)
        else:
            raise ChipError(f"u-blox: CFG message {number:#04x} is not modelled")
        return True

    def _set_keys(self, payload: bytes) -> bool:
        if payload[:2] != b"\0\1":
            raise ChipError("u-blox: the firmware would overwrite the owner's stored settings")
        values, at = {}, 4
        while at < len(payload):
            key = int.from_bytes(payload[at : at + 4], "little")
            size = (0, 1, 1, 2, 4, 8)[key >> 28]
            values[key] = int.from_bytes(payload[at + 4 : at + 4 + size], "little")
            at += 4 + size
        if accepted := at == len(payload) and values.keys() <= self.settings.keys():
            self.settings |= values
        return accepted

    def poll(self) -> None:
        """Sends a solution when one is due."""
        if self.keeps_time and self._clock() >= self._next_at:
            self._next_at = self._clock() + self.settings[_PERIOD_MS] * self.settings[_CYCLES] / 1e3
            self.send_solution()

    def send_solution(self) -> None:
        if self._powered and self.present:
            if self.settings[_NMEA_OUT]:
                self._line.write(_NMEA)
            if self.settings[_UBX_OUT] and self.settings[_PVT_RATE]:
                self._line.write(_frame(0x01, 0x07, self._pvt()))

    def _pvt(self) -> bytes:
        fix = self._surroundings.fix
        horizontal, vertical, speed = (round(1e3 * x) for x in fix.accuracy)
        return struct.pack(
            "<I16xBBxBiiiiII3i8xI20x",
            round(1e3 * self._clock()),
            3 * fix.valid,
            fix.valid,
            fix.satellites,
            round(fix.longitude_deg * 1e7),
            round(fix.latitude_deg * 1e7),
            round((fix.altitude + 47.0) * 1e3),  # above the ellipsoid
            round(fix.altitude * 1e3),
            horizontal,
            vertical,
            *(round(1e3 * x) for x in fix.velocity),
            speed,
        )
