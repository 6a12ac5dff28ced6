"""A pseudo-terminal that other programs open as if it were a serial device."""

import os
from contextlib import suppress
from pathlib import Path

from tercel.link.errors import PortError


class PtyPort:
    """Links `path` to a new terminal until closed. What nobody reads is lost, as on a wire."""

    def __init__(self, path: Path) -> None:
        if not hasattr(os, "openpty"):
            raise PortError("This system has no pseudo-terminals. Use UDP instead.")
        import tty

        self._path = path
        # Holding the slave end open keeps the terminal raw, and alive between its users.
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        try:
            path.symlink_to(os.ttyname(self._slave))
        except OSError as error:
            self._close_ends()
            raise PortError(f"Cannot make {path}: {error.strerror}. Give a new path.") from error

    def read_waiting(self) -> bytes:
        try:
            return os.read(self._master, 4096)
        except BlockingIOError:
            return b""

    def write(self, data: bytes, /) -> int:
        with suppress(BlockingIOError):
            os.write(self._master, data)
        return len(data)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._close_ends()

    def _close_ends(self) -> None:
        os.close(self._master)
        os.close(self._slave)
