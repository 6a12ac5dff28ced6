"""Writes telemetry logs: each frame after its time, in big-endian microseconds since 1970."""

from pathlib import Path

from tercel.core.errors import InputError
from tercel.link.signing import fit_to_log


class TlogWriter:
    """Never overwrites. Unless `buffered`, each frame reaches the file at once.

    As the protocol advises, keys and signatures are left out.
    """

    def __init__(self, path: Path, buffered: bool = False) -> None:
        try:
            self._file = path.open("xb", buffering=-1 if buffered else 0)
        except FileExistsError as error:
            raise InputError(f"{path} exists already. Choose another name.") from error

    def write(self, seconds: float, *frames: bytes) -> None:
        # pymavlink reads the two lowest bits as a link number.
        stamp = (int(seconds * 1e6) & ~3).to_bytes(8, "big")
        self._file.write(stamp.join((b"", *filter(None, map(fit_to_log, frames)))))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> "TlogWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
