"""Reads a link without pause: records each frame as it comes, and outlasts an unplug."""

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
_LEAST_SECONDS = 0.004
"""Between reads. On a busy line, waking for every few octets would be most of the work."""
_BACKLOG = 2048
"""Half of what a terminal gives in one read. After so much, more may be waiting."""


class Batch(NamedTuple):
    octets: bytes
    frames: Rows
    times: NDArray[np.float64]
    """When each frame arrived, in seconds since 1970."""


def _cut(octets: bytes, frames: Rows) -> list[bytes]:
    places = zip(frames["offset"].tolist(), frames["size"].tolist(), strict=True)
    return [octets[at : at + size] for at, size in places]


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
        """Why the port is away, while it is."""
        self.reconnections = 0
        self._behind = False
        self._cable, self._baud, self._tlog = cable, baud, tlog
        self._epoch = time.time() - cable.clock()
        self._held = self._early = b""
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
        """What arrives in this time. `last` gives up on a frame that is unfinished by then."""
        octets, found, times = bytearray(), bytearray(), []
        deadline, done = self.now + seconds, False
        while not done:
            early = self.heard_at + _LEAST_SECONDS - self.now
            if early > 0 and not self._behind:
                self._cable.sleep(early)
            fresh = self._read()
            now = self.now
            done, self._behind = now >= deadline, len(fresh) >= _BACKLOG
            if fresh:
                self.heard_at = now
            held = self._held + fresh
            stalled = self.trouble is not None or now - self.heard_at > STALL_S
            frames, used = self.scanner.scan(held, last=stalled or (last and done))
            self._held = held[used:]
            if self.signer:
                frames = frames[[self.signer.accepts(raw) for raw in _cut(held, frames)]]
            if self._tlog and len(frames):
                self._tlog.write(now, *_cut(held, frames))
            frames["offset"] += len(octets)
            octets += held[:used]
            found += frames.tobytes()
            times += [now] * len(frames)
        return Batch(bytes(octets), np.frombuffer(found, FOUND), np.array(times))

    def keep_up(self) -> None:
        """Call it during other work: a driver's buffer holds only some 20 ms at 2 Mbaud."""
        if self.trouble is None:
            with suppress(OSError, TercelError):  # The next read notices, and says why.
                port = self._cable.port(self._baud)
                if waiting := port.in_waiting:
                    self._early += port.read(waiting)

    def _read(self) -> bytes:
        fresh, self._early = self._early, b""
        try:
            port = self._cable.port(self._baud)
            if port.timeout != _POLL_SECONDS:
                port.timeout = _POLL_SECONDS
            fresh = fresh or port.read(1)
            fresh += port.read(port.in_waiting)
        except (OSError, TercelError) as error:
            self.trouble = str(error) if isinstance(error, TercelError) else "The port was lost."
            self._cable.close()
            self._cable.sleep(0.1)
        else:
            self.reconnections += self.trouble is not None
            self.trouble = None
        return fresh
