"""The OTG_FS controller as a full-speed device whose FIFOs the processor serves."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from tercel.hil.emulator.peripheral import Field, Peripheral, Register, bits

_ENDPOINTS = range(3)
_FIFO_WORDS = 320

# An endpoint's control register.
_MPSIZ = Field(0, 11)
_TXFNUM = Field(22, 4)
_ACTIVE = 1 << 15
_NAKING = 1 << 17
_STALL = 1 << 21
_CNAK = 1 << 26
_SNAK = 1 << 27
_DATA0 = 1 << 28
_DISABLE = 1 << 30
_ENABLE = 1 << 31
_CONTROL_BITS = bits(range(11), 15, 17, 18, 19, range(21, 29), 30, 31)

# An endpoint's transfer size register.
_XFRSIZ = Field(0, 19)
_PKTCNT = Field(19, 10)
_STUPCNT = Field(29, 2)

_GOTGCTL_B_SESSION_VALID = bits(6, 7)
_GUSBCFG_FDMOD = bits(30)
_GRSTCTL_TXFFLSH = bits(5)
_GRSTCTL_TXFNUM = Field(6, 5)
_GINTSTS_RXFLVL = bits(4)
_GINTSTS_RESET_AND_ENUMERATED = bits(12, 13)
_GCCFG_PWRDWN = bits(16)
_GCCFG_VBUS = bits(21)
_DCFG_DSPD = Field(0, 2)
_DCFG_DAD = Field(4, 7)
_DCTL_SDIS = bits(1)
_FULL_SPEED = 3
_FIFO_START = Field(0, 16)
_FIFO_DEPTH = Field(16, 16)

# The kinds of entry in the receive FIFO.
_OUT_PACKET = 2
_OUT_DONE = 3
_SETUP_DONE = 4
_SETUP_PACKET = 6

_MODE_CHANGE_SECONDS = 0.025


class Stall(Exception):
    """The device refused a request."""


class Otg(Peripheral):
    REGISTERS: ClassVar = {
        "GOTGCTL": Register(0x000, 0, bits(6, 7)),
        "GUSBCFG": Register(0x00C, 0x1440, bits(6, range(10, 14), 30)),
        "GRSTCTL": Register(0x010, 1 << 31, bits(0, range(5, 11))),
        "GINTSTS": Register(0x014, 0, bits(12, 13)),
        "GRXSTSP": Register(0x020, 0, 0),
        "GRXFSIZ": Register(0x024, 0x200),
        "GCCFG": Register(0x038, 0, bits(16, 21)),
        "DCFG": Register(0x800, 0, bits(0, 1, range(4, 11))),
        "DCTL": Register(0x804, 2, bits(1, 8)),
        **{
            f"{name}{n}": register
            for n in _ENDPOINTS
            for name, register in {
                "DIEPTXF": Register(0x100 + 4 * n if n else 0x028),
                "DIEPCTL": Register(0x900 + 0x20 * n, 0 if n else _ACTIVE, _CONTROL_BITS),
                "DIEPTSIZ": Register(0x910 + 0x20 * n, 0, 0x1FFF_FFFF if n else 0x18_007F),
                "DOEPCTL": Register(0xB00 + 0x20 * n, 0 if n else _ACTIVE, _CONTROL_BITS),
                "DOEPINT": Register(0xB08 + 0x20 * n),
                "DOEPTSIZ": Register(0xB10 + 0x20 * n, 0, 0x1FFF_FFFF if n else 0x6008_007F),
                "FIFO": Register(0x1000 + 0x1000 * n),
            }.items()
        },
    }

    dead = False
    """Its reset never ends, as when its clock is missing."""
    reset_count = 0
    on_activity: Callable[[], None] | None = None
    """Lets the host act. It is called whenever the firmware polls the controller."""

    def reset(self) -> None:
        super().reset()
        self.reset_count += 1
        self._received: deque[int] = deque()
        self._sending = [bytearray() for _ in _ENDPOINTS]
        self._device_from = math.inf

    def writer(self, name: str) -> Callable[[int], None]:
        if name.startswith("FIFO"):
            return partial(self._push, int(name[-1]))
        if name[1:-1] in ("IEPCTL", "OEPCTL"):
            return partial(self._control, name)
        if name.startswith("DOEPINT") or name == "GINTSTS":
            return partial(self._clear, name)
        return super().writer(name)

    def _clear(self, name: str, value: int) -> None:
        self.registers[name] &= ~value

    def _control(self, name: str, value: int) -> None:
        old = self.registers[name]
        naking = (old & _NAKING or value & _SNAK) and not value & _CNAK
        enabled = (old | value) & _ENABLE and not value & _DISABLE
        kept = value & ~(_CNAK | _SNAK | _DATA0 | _DISABLE | _ENABLE | _NAKING)
        if naking:
            kept |= _NAKING
        if enabled:
            kept |= _ENABLE
        self.registers[name] = kept

    def write_gusbcfg(self, value: int) -> None:
        self.registers["GUSBCFG"] = value
        if value & _GUSBCFG_FDMOD:
            self._device_from = self.chip.timeline.now + _MODE_CHANGE_SECONDS

    def write_dcfg(self, value: int) -> None:
        self.require(self.chip.timeline.now >= self._device_from, "it is not a device yet")
        self.registers["DCFG"] = value

    def write_grstctl(self, value: int) -> None:
        if self.dead:
            self.registers["GRSTCTL"] |= value
        elif value & _GRSTCTL_TXFFLSH:
            self._sending[_GRSTCTL_TXFNUM.of(value)].clear()

    def read_gintsts(self) -> int:
        if self.on_activity:
            self.on_activity()
        return self.registers["GINTSTS"] | (_GINTSTS_RXFLVL if self._received else 0)

    def read_grxstsp(self) -> int:
        self.require(self._received, "the receive FIFO was read while empty")
        return self._received.popleft()

    read_fifo0 = read_grxstsp

    def _push(self, endpoint: int, word: int) -> None:
        fifo = self._sending[endpoint]
        fifo += word.to_bytes(4, "little")
        if len(fifo) > 4 * _FIFO_DEPTH.of(self.registers[f"DIEPTXF{endpoint}"]):
            self.refuse(f"endpoint {endpoint}'s FIFO overflowed")

    @property
    def connected(self) -> bool:
        registers = self.registers
        return bool(registers["GCCFG"] & _GCCFG_PWRDWN) and not registers["DCTL"] & _DCTL_SDIS

    @property
    def address(self) -> int:
        return _DCFG_DAD.of(self.registers["DCFG"])

    def reset_bus(self) -> None:
        registers = self.registers
        chip = self.chip
        hz = chip.clocks.kernel_hz(self)
        self.require(abs(hz / 48e6 - 1) <= 0.0025, f"its clock is {hz / 1e6:g} MHz, not 48")
        chip.pins.carrier("OTG_FS_DM")
        chip.pins.carrier("OTG_FS_DP")
        self.require(_DCFG_DSPD.of(registers["DCFG"]) == _FULL_SPEED, "it is not set to full speed")
        # The same bit turns VBUS sensing off on the F4, and on in its successors.
        sensing_off = bool(registers["GCCFG"] & _GCCFG_VBUS) == (chip.family == "f4")
        session = chip.family == "f4" or registers["GOTGCTL"] == _GOTGCTL_B_SESSION_VALID
        self.require(sensing_off and session, "VBUS sensing is not modelled")
        end = registers["GRXFSIZ"]
        fifos = [registers[f"DIEPTXF{n}"] for n in _ENDPOINTS]
        for start, size in sorted((_FIFO_START.of(fifo), _FIFO_DEPTH.of(fifo)) for fifo in fifos):
            self.require(start >= end and size >= 16, "its FIFOs overlap or are too small")
            end = start + size
        self.require(end <= _FIFO_WORDS, "its FIFOs do not fit its RAM")
        registers["GINTSTS"] |= _GINTSTS_RESET_AND_ENUMERATED

    def _queue(self, endpoint: int, kind: int, data: bytes = b"") -> None:
        self._received.append(endpoint | len(data) << 4 | kind << 17)
        self._received += (
            int.from_bytes(data[i : i + 4], "little") for i in range(0, len(data), 4)
        )

    def setup(self, packet: bytes) -> None:
        self.require(_STUPCNT.of(self.registers["DOEPTSIZ0"]), "it has no room for a SETUP packet")
        for name in ("DIEPCTL0", "DOEPCTL0"):
            self.registers[name] = self.registers[name] & ~_STALL | _NAKING
        self._queue(0, _SETUP_PACKET, packet)
        self._queue(0, _SETUP_DONE)

    def _ready(self, name: str) -> bool:
        control = self.registers[name]
        if control & _STALL:
            raise Stall
        return control & (_ENABLE | _NAKING | _ACTIVE) == _ENABLE | _ACTIVE

    def packet_size(self, control: str) -> int:
        size = _MPSIZ.of(self.registers[control])
        return 64 >> size if control.endswith("0") else size

    def offer(self, endpoint: int, packet: bytes) -> bool:
        """An OUT transaction. False is a NAK."""
        control = f"DOEPCTL{endpoint}"
        size = f"DOEPTSIZ{endpoint}"
        room = self.registers["GRXFSIZ"] - len(self._received)
        if not self._ready(control) or room < len(packet) // 4 + 3:
            return False
        self.require(_PKTCNT.of(self.registers[size]), "an endpoint is enabled for no packets")
        self.registers[size] -= 1 << _PKTCNT.shift
        self._queue(endpoint, _OUT_PACKET, packet)
        if len(packet) < self.packet_size(control) or not _PKTCNT.of(self.registers[size]):
            self.registers[control] = self.registers[control] & ~_ENABLE | _NAKING
            self._queue(endpoint, _OUT_DONE)
        return True

    def collect(self, endpoint: int) -> bytes | None:
        """All the IN transactions of one transfer. None is a NAK."""
        control = f"DIEPCTL{endpoint}"
        fifo = self._sending[endpoint]
        size = self.registers[f"DIEPTSIZ{endpoint}"]
        count = _XFRSIZ.of(size)
        if not self._ready(control) or len(fifo) < count:
            return None
        self.require(_TXFNUM.of(self.registers[control]) == endpoint, "the FIFO number is wrong")
        self.require(len(fifo) - count < 4, "the FIFO holds more than the transfer")
        packets = max(math.ceil(count / self.packet_size(control)), 1)
        self.require(_PKTCNT.of(size) == packets, "PKTCNT is wrong")
        data = bytes(fifo[:count])
        fifo.clear()
        self.registers[control] &= ~_ENABLE
        return data
