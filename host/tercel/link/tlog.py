"""Writes telemetry logs: each frame after its time, in big-endian microseconds since 1970."""

from pathlib import Path

from tercel.files.writing import LogFile
from tercel.link.signing import strip_secrets

_BUFFER_SIZE = 8192


class TlogWriter(LogFile):
    """Writes a new tlog. Unless `buffered`, each frame reaches the file at once.

    As the protocol advises, keys and signatures are left out.
    """

    def __init__(self, path: str | Path, buffered: bool = False) -> None:
        super().__init__(Path(path))
        self._pending = bytearray()
        self._flush_above = _BUFFER_SIZE if buffered else 0

    def write(self, seconds: float, *frames: bytes) -> None:
        # pymavlink reads the two lowest bits as a link number.
        stamp = (int(seconds * 1e6) & ~3).to_bytes(8, "big")
        loggable = filter(None, map(strip_secrets, frames))
        self._pending += b"".join([stamp + frame for frame in loggable])
        if len(self._pending) > self._flush_above:
            self._flush()

    def close(self) -> None:
        self._flush()
        super().close()

    def _flush(self) -> None:
        waiting = self._pending
        self._pending = bytearray()
        self.put(memoryview(waiting))
