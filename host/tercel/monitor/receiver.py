"""Reads a link continuously, records each frame as it comes, and reconnects after an unplug."""

import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import TercelError
from tercel.core.frames import FOUND, Scanner
from tercel.link.cable import Cable
from tercel.link.connection import STALL_S
from tercel.link.signing import Signer
from tercel.link.tlog import TlogWriter
from tercel.logs.arrays import Rows
from tercel.logs.mavlink.dialect import Dialect

_POLL_SECONDS = 0.02
_MIN_READ_INTERVAL_S = 0.004
"""On a busy line, waking for every few bytes would be most of the work."""
_BACKLOG = 2048
"""A terminal gives at most 4096 bytes in one read. After half of that, more may be waiting."""


class Batch(NamedTuple):
    data: bytes
    frames: Rows
    times: NDArray[np.float64]
    """When each frame arrived, in seconds since 1970."""


def _raw_frames(data: bytes, frames: Rows) -> list[bytes]:
    places = zip(frames["offset"].tolist(), frames["size"].tolist(), strict=True)
    return [data[at : at + size] for at, size in places]


class Receiver:
    def __init__(
        self,
        cable: Cable,
        baud: int,
        dialect: Dialect,
        tlog: TlogWriter | None,
        signer: Signer | None = None,
    ) -> None:
        self.signer = signer
        self.scanner = Scanner(dialect.crc_extras)
        self.trouble: str | None = None
        """Why the port cannot be read. None while it can."""
        self.reconnections = 0
        self._behind = False
        self._cable = cable
        self._baud = baud
        self._tlog = tlog
        self._epoch = time.time() - cable.clock()
        self._unscanned = b""
        self._prefetched = b""
        self.heard_at = self.now

    @property
    def now(self) -> float:
        return self._epoch + self._cable.clock()

    def send(self, frame: bytes) -> None:
        with suppress(OSError, TercelError):  # The next read notices, and says why.
            self._cable.port(self._baud).write(self.signer.sign(frame) if self.signer else frame)
            if self._tlog:
                self._tlog.write(self.now, frame)

    def collect(self, seconds: float, last: bool = False) -> Batch:
        """The frames that arrive in this time. `last` gives up on one left unfinished."""
        data = bytearray()
        found = bytearray()
        times = []
        deadline = self.now + seconds
        done = False
        while not done:
            wait = self.heard_at + _MIN_READ_INTERVAL_S - self.now
            if wait > 0 and not self._behind:
                self._cable.sleep(wait)
            received = self._read()
            now = self.now
            done = now >= deadline
            self._behind = len(received) >= _BACKLOG
            if received:
                self.heard_at = now
            buffer = self._unscanned + received
            stalled = self.trouble is not None or now - self.heard_at > STALL_S
            frames, used = self.scanner.scan(buffer, last=stalled or (last and done))
            self._unscanned = buffer[used:]
            if self.signer:
                frames = frames[[self.signer.accepts(raw) for raw in _raw_frames(buffer, frames)]]
            if self._tlog and len(frames):
                self._tlog.write(now, *_raw_frames(buffer, frames))
            frames["offset"] += len(data)
            data += buffer[:used]
            found += frames.tobytes()
            times += [now] * len(frames)
        return Batch(bytes(data), np.frombuffer(found, FOUND), np.array(times))

    def prefetch(self) -> None:
        """Empties the driver's buffer, which holds only 20 ms at 2 Mbaud. Call it in long work."""
        if self.trouble is None:
            with suppress(OSError, TercelError):  # The next read notices, and says why.
                port = self._cable.port(self._baud)
                if waiting := port.in_waiting:
                    self._prefetched += port.read(waiting)

    def _read(self) -> bytes:
        received = self._prefetched
        self._prefetched = b""
        try:
            port = self._cable.port(self._baud)
            if port.timeout != _POLL_SECONDS:
                port.timeout = _POLL_SECONDS
            received = received or port.read(1)
            received += port.read(port.in_waiting)
        except (OSError, TercelError) as error:
            self.trouble = str(error) if isinstance(error, TercelError) else "The port was lost."
            self._cable.close()
            self._cable.sleep(0.1)
        else:
            if self.trouble is not None:
                self.reconnections += 1
            self.trouble = None
        return received
