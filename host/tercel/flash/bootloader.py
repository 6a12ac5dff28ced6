"""The host's side of the serial protocol that PX4's and ArduPilot's bootloaders share.

A request is an opcode, its arguments and END. A reply is any data, IN_SYNC and a status.
"""

import zlib
from dataclasses import dataclass

from tercel.core.errors import TercelError
from tercel.core.progress import Progress
from tercel.link.ports import Port

BAUD = 115_200

_SYNC = 0x21
_DEVICE = 0x22
_ERASE = 0x23
_PROGRAM = 0x27
_CRC = 0x29
_BOOT = 0x30
_END = 0x20
_OK = b"\x12\x10"
_REFUSALS = {
    b"\x12\x11": "its flash did not read back correctly",
    b"\x12\x13": "it rejected the request",
    b"\x12\x14": "its chip has the 1 MB flash erratum",
}
_FLASH_LINE = 32
_BLOCK_SIZE = 7 * _FLASH_LINE
"""Only whole flash lines are sent. ArduPilot's bootloader keeps an unfinished line through an
erase, and would write it into the next upload."""
_PROBE_SECONDS = 0.3
_REPLY_SECONDS = 2.0
_CRC_SECONDS = 10.0
_ERASE_SECONDS = 60.0


class BootloaderError(TercelError):
    """The bootloader fell silent, refused a request or answered out of turn."""


@dataclass(frozen=True)
class Identity:
    """What a bootloader reports: items 1 to 4 of its device request. `capacity` is in bytes."""

    protocol: int
    board_id: int
    board_revision: int
    capacity: int


def flash_crc(image: bytes, capacity: int) -> int:
    """CRC-32 from 0 with no final inversion, over the image and the erased flash after it."""
    return zlib.crc32(image.ljust(capacity, b"\xff"), 0xFFFF_FFFF) ^ 0xFFFF_FFFF


class Bootloader:
    def __init__(self, port: Port) -> None:
        self._port = port

    def probe(self) -> Identity | None:
        """Asks who is there, which also keeps a bootloader from starting its application.

        Both bootloaders insist on this exchange before they erase. An autopilot ignores it.
        """
        self._port.timeout = 0
        self._port.read(2**16)  # Discards stale input.
        try:
            self._request(_SYNC, seconds=_PROBE_SECONDS)
            items = [self._request(_DEVICE, bytes([item]), size=4) for item in (1, 2, 3, 4)]
        except BootloaderError:
            return None
        return Identity(*(int.from_bytes(item, "little") for item in items))

    def reserved_vectors(self) -> bytes:
        """Vectors 7 to 10 of the image in flash. Empty if the bootloader is too old to say."""
        try:
            return self._request(_DEVICE, b"\x05", size=16, seconds=_PROBE_SECONDS)
        except BootloaderError:
            return b""

    def is_mid_upload(self) -> bool:
        """Whether it has erased since its reset. Only then does it accept a harmless write."""
        try:
            self._request(_PROGRAM, b"\x04\xff\xff\xff\xff")
        except BootloaderError:
            return False
        return True

    def erase(self) -> None:
        self._request(_ERASE, seconds=_ERASE_SECONDS)

    def program(self, image: bytes, progress: Progress) -> None:
        image += b"\xff" * (-len(image) % _FLASH_LINE)
        # One block at a time: PX4's receive buffer holds 255 bytes and drops the rest.
        for start in range(0, len(image), _BLOCK_SIZE):
            block = image[start : start + _BLOCK_SIZE]
            self._request(_PROGRAM, bytes([len(block)]) + block)
            progress((start + len(block)) / len(image))

    def crc(self) -> int:
        return int.from_bytes(self._request(_CRC, size=4, seconds=_CRC_SECONDS), "little")

    def boot(self) -> None:
        """Writes the image's held-back start, even if the rest is incomplete, and runs it."""
        self._request(_BOOT)

    def _request(
        self, opcode: int, arguments: bytes = b"", size: int = 0, seconds: float = _REPLY_SECONDS
    ) -> bytes:
        if self._port.timeout != seconds:
            self._port.timeout = seconds
        # One write, because the bootloader waits only 2 ms for END.
        self._port.write(bytes([opcode, *arguments, _END]))
        reply = self._port.read(size + 2)
        if reply[size:] == _OK:
            return reply[:size]
        if not reply:
            raise BootloaderError(f"the bootloader did not answer within {seconds:g} s")
        cause = _REFUSALS.get(reply, f"its answer ({reply.hex(' ')}) made no sense")
        raise BootloaderError(f"the bootloader gave up: {cause}")
