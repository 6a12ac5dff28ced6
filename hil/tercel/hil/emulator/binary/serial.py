"""The UART on TELEM1, served by polling, by its interrupt or by DMA."""

from functools import partial

from tercel.hil.emulator.binary.exceptions import Exceptions
from tercel.hil.emulator.binary.memory import Registers
from tercel.hil.emulator.peripheral import bits, field
from tercel.hil.emulator.processor import Processor
from tercel.hil.emulator.timeline import Timeline

_INTERRUPTS = {"USART2": 38, "UART7": 82}
_STREAM_INTERRUPTS = {"DMA1": (*range(11, 18), 47), "DMA2": (*range(56, 61), 68, 69, 70)}
# A flag has the same bit as its interrupt's enable in CR1.
_IDLE, _RECEIVED, _SENT = bits(4), bits(5), bits(6, 7)
_ACKNOWLEDGED = bits(21, 22)
# A DMA stream's registers, and its flags. The enable of each in its CR is one bit lower.
_NDTR, _PAR, _M0AR = 4, 8, 12
_HALF, _COMPLETE = bits(4), bits(5)
_FLAG_SHIFTS = (0, 6, 16, 22)

_BURST = 16
_BURST_SECONDS = 200e-6
"""Far faster than the real line. A burst waits until the one before it has been read."""


class Serial:
    def __init__(
        self,
        processor: Processor,
        registers: Registers,
        exceptions: Exceptions,
        timeline: Timeline,
        bases: dict[str, int],
        uart: str,
        is_f4: bool,
    ) -> None:
        self.output = bytearray()
        self._processor = processor
        self._registers = registers
        self._exceptions = exceptions
        self._timeline = timeline
        self._on_the_line = bytearray()
        self._arrived = bytearray()
        self._idle = False
        self._receiving: tuple[int, int, int, int] | None = None
        """The receiving stream's address, its flags' register and shift, and its length."""
        offsets = (0x0C, 0x00, 0x04, 0x04) if is_f4 else (0x00, 0x1C, 0x24, 0x28)
        self._control, status, self._rx, self._tx = (bases[uart] + offset for offset in offsets)
        registers.readers[status] = self._status
        registers.readers[self._rx] = lambda: self._arrived.pop(0) if self._arrived else 0
        registers.writers[self._tx] = lambda value: self.output.append(value & 0xFF)
        registers.writers[self._control] = self._write_control
        if not is_f4:
            registers.writers[bases[uart] + 0x20] = self._clear_flags
        exceptions.requests[_INTERRUPTS[uart]] = lambda: (
            self._status() & registers[self._control] & (_IDLE | _RECEIVED | _SENT)
        )
        for name, interrupts in _STREAM_INTERRUPTS.items():
            for number, interrupt in enumerate(interrupts):
                stream = bases[name] + 0x10 + 0x18 * number
                flags, shift = bases[name] + 4 * (number // 4), _FLAG_SHIFTS[number % 4]
                registers.writers[stream] = partial(self._write_stream, stream, flags, shift)
                registers.readers[stream + _NDTR] = partial(self._remaining, stream, flags, shift)
                registers.writers[flags + 8] = partial(self._clear_stream_flags, flags)
                exceptions.requests[interrupt] = partial(self._stream_asks, stream, flags, shift)

    def write(self, data: bytes) -> None:
        if data and not self._on_the_line:
            self._timeline.at(self._timeline.now + _BURST_SECONDS, self._arrive)
        self._on_the_line += data

    def _arrive(self) -> None:
        unread = self._arrived or (self._receiving and self._stream_asks(*self._receiving[:3]))
        burst = b"" if unread else bytes(self._on_the_line[:_BURST])
        del self._on_the_line[: len(burst)]
        if self._on_the_line:
            self._timeline.at(self._timeline.now + _BURST_SECONDS, self._arrive)
        if self._receiving:
            self._store(burst, *self._receiving)
            self._idle = not self._on_the_line
        elif field(self._registers[self._control], 2):  # The receiver is on.
            self._arrived += burst

    def _status(self) -> int:
        return _SENT | _ACKNOWLEDGED | _RECEIVED * bool(self._arrived) | _IDLE * self._idle

    def _write_control(self, value: int) -> None:
        self._registers[self._control] = value
        self._exceptions.look_again()

    def _clear_flags(self, value: int) -> None:
        self._idle &= not value & _IDLE

    def _write_stream(self, stream: int, flags: int, shift: int, value: int) -> None:
        """Any transfer but the UART's reception is over at once."""
        registers = self._registers
        registers[stream] = value
        count = registers[stream + _NDTR]
        if registers[stream + _PAR] == self._rx:
            self._receiving = (stream, flags, shift, count) if value & 1 and count else None
        elif value & 1:
            if registers[stream + _PAR] == self._tx:
                self.output += self._processor.engine.mem_read(registers[stream + _M0AR], count)
            registers[stream] = value & ~1
            registers[flags] |= (_HALF | _COMPLETE) << shift
            self._exceptions.look_again()

    def _store(self, burst: bytes, stream: int, flags: int, shift: int, length: int) -> None:
        registers = self._registers
        for byte in burst:
            left = registers[stream + _NDTR]
            address = registers[stream + _M0AR] + length - left
            self._processor.engine.mem_write(address, bytes([byte]))
            registers[stream + _NDTR] = left - 1 or length
            registers[flags] |= {1: _COMPLETE, length // 2 + 1: _HALF}.get(left, 0) << shift

    def _remaining(self, stream: int, flags: int, shift: int) -> int:
        """NuttX would send a transfer again if it saw the count at 0 before the interrupt."""
        registers = self._registers
        is_busy = registers[stream] & 1 or registers[flags] >> shift & _COMPLETE
        return registers[stream + _NDTR] if is_busy else 0

    def _clear_stream_flags(self, flags: int, value: int) -> None:
        self._registers[flags] &= ~value

    def _stream_asks(self, stream: int, flags: int, shift: int) -> int:
        registers = self._registers
        return registers[flags] >> shift & registers[stream] << 1 & (_HALF | _COMPLETE)
