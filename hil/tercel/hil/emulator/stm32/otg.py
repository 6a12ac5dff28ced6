"""The OTG_FS controller as a full-speed device whose FIFOs the processor serves."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from tercel.hil.emulator.peripheral import Peripheral, Register, bits, field

_ENDPOINTS = range(3)
_FIFO_WORDS = 320
_ACTIVE, _NAKING, _STALL = 1 << 15, 1 << 17, 1 << 21
_CNAK, _SNAK, _DATA0, _DISABLE, _ENABLE = 1 << 26, 1 << 27, 1 << 28, 1 << 30, 1 << 31
_CONTROL_BITS = bits(range(11), 15, 17, 18, 19, range(21, 29), 30, 31)
_OUT_PACKET, _OUT_DONE, _SETUP_DONE, _SETUP_PACKET = 2, 3, 4, 6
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
    on_activity: Callable[[], None] | None = None
    """The host's turn on the bus."""

    def reset(self) -> None:
        super().reset()
        self._received: deque[int] = deque()
        self._sending = [bytearray() for _ in _ENDPOINTS]
        self._device_from = float("inf")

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
        self.registers[name] = kept | _NAKING * bool(naking) | _ENABLE * bool(enabled)

    def write_gusbcfg(self, value: int) -> None:
        self.registers["GUSBCFG"] = value
        if field(value, 30):
            self._device_from = self.chip.timeline.now + _MODE_CHANGE_SECONDS

    def write_dcfg(self, value: int) -> None:
        self.require(self.chip.timeline.now >= self._device_from, "it is not a device yet")
        self.registers["DCFG"] = value

    def write_grstctl(self, value: int) -> None:
        if self.dead:
            self.registers["GRSTCTL"] |= value
        elif field(value, 5):
            self._sending[field(value, 6, 5)].clear()

    def read_gintsts(self) -> int:
        if self.on_activity:
            self.on_activity()
        return self.registers["GINTSTS"] | bool(self._received) << 4

    def read_grxstsp(self) -> int:
        self.require(self._received, "the receive FIFO was read while empty")
        return self._received.popleft()

    read_fifo0 = read_grxstsp

    def _push(self, endpoint: int, word: int) -> None:
        fifo = self._sending[endpoint]
        fifo += word.to_bytes(4, "little")
        if len(fifo) > 4 * (self.registers[f"DIEPTXF{endpoint}"] >> 16):
            self.refuse(f"endpoint {endpoint}'s FIFO overflowed")

    @property
    def connected(self) -> bool:
        registers = self.registers
        return bool(field(registers["GCCFG"], 16)) and not field(registers["DCTL"], 1)

    @property
    def address(self) -> int:
        return field(self.registers["DCFG"], 4, 7)

    def reset_bus(self) -> None:
        registers, chip = self.registers, self.chip
        hz = chip.clocks.kernel_hz(self)
        self.require(abs(hz / 48e6 - 1) <= 0.0025, f"its clock is {hz / 1e6:g} MHz, not 48")
        chip.pins.carrier("OTG_FS_DM")
        chip.pins.carrier("OTG_FS_DP")
        self.require(field(registers["DCFG"], 0, 2) == 3, "it is not set to full speed")
        # Bit 21 turns VBUS sensing off on the F4, and on in its successors.
        sensing_off = field(registers["GCCFG"], 21) == (chip.family == "f4")
        session = chip.family == "f4" or registers["GOTGCTL"] == bits(6, 7)
        self.require(sensing_off and session, "VBUS sensing is not modelled")
        end = registers["GRXFSIZ"]
        for start, size in sorted(
            divmod(registers[f"DIEPTXF{n}"], 1 << 16)[::-1] for n in _ENDPOINTS
        ):
            self.require(start >= end and size >= 16, "its FIFOs overlap or are too small")
            end = start + size
        self.require(end <= _FIFO_WORDS, "its FIFOs do not fit its RAM")
        registers["GINTSTS"] |= bits(12, 13)

    def _queue(self, endpoint: int, kind: int, data: bytes = b"") -> None:
        self._received.append(endpoint | len(data) << 4 | kind << 17)
        self._received += (
            int.from_bytes(data[i : i + 4], "little") for i in range(0, len(data), 4)
        )

    def setup(self, packet: bytes) -> None:
        self.require(field(self.registers["DOEPTSIZ0"], 29, 2), "it has no room for a SETUP packet")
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
        size = field(self.registers[control], 0, 11)
        return 64 >> size if control.endswith("0") else size

    def offer(self, endpoint: int, packet: bytes) -> bool:
        """An OUT transaction. False is a NAK."""
        control, size = f"DOEPCTL{endpoint}", f"DOEPTSIZ{endpoint}"
        room = self.registers["GRXFSIZ"] - len(self._received)
        if not self._ready(control) or room < len(packet) // 4 + 3:
            return False
        self.require(field(self.registers[size], 19, 10), "an endpoint is enabled for no packets")
        self.registers[size] -= 1 << 19
        self._queue(endpoint, _OUT_PACKET, packet)
        if len(packet) < self.packet_size(control) or not field(self.registers[size], 19, 10):
            self.registers[control] = self.registers[control] & ~_ENABLE | _NAKING
            self._queue(endpoint, _OUT_DONE)
        return True

    def collect(self, endpoint: int) -> bytes | None:
        """All the IN transactions of one transfer. None is a NAK."""
        control, fifo = f"DIEPCTL{endpoint}", self._sending[endpoint]
        packets, count = divmod(self.registers[f"DIEPTSIZ{endpoint}"], 1 << 19)
        if not self._ready(control) or len(fifo) < count:
            return None
        self.require(field(self.registers[control], 22, 4) == endpoint, "the FIFO number is wrong")
        self.require(len(fifo) - count < 4, "the FIFO holds more than the transfer")
        self.require(packets == max(-(-count // self.packet_size(control)), 1), "PKTCNT is wrong")
        data = bytes(fifo[:count])
        fifo.clear()
        self.registers[control] &= ~_ENABLE
        return data
