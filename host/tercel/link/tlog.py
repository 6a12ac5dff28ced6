"""Writes telemetry logs: each frame after its time, in big-endian microseconds since 1970."""

from pathlib import Path

from tercel.files.writing import LogFile
from tercel.link.signing import fit_to_log

_BUFFER = 8192


class TlogWriter(LogFile):
    """Unless `buffered`, each frame reaches the file at once.

    As the protocol advises, keys and signatures are left out.
    """

    def __init__(self, path: Path, buffered: bool = False) -> None:
        super().__init__(path)
        self._waiting, self._most = bytearray(), _BUFFER * buffered

    def write(self, seconds: float, *frames: bytes) -> None:
        # pymavlink reads the two lowest bits as a link number.
        stamp = (int(seconds * 1e6) & ~3).to_bytes(8, "big")
        self._waiting += stamp.join((b"", *filter(None, map(fit_to_log, frames))))
        if len(self._waiting) > self._most:
            self._flush()

    def close(self) -> None:
        self._flush()
        super().close()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, bytearray()
        self.put(memoryview(waiting))
