"""The MAVLink side of a stock autopilot, whose time passes only while its plant is stepped."""

import time
from collections.abc import Callable
from typing import Any, Protocol

from tercel.built import dialect
from tercel.core.commands import Event
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.frames import Frame, FrameSplitter
from tercel.link.ports import Port
from tercel.link.tlog import TlogWriter
from tercel.logs.formats.source import SEVERITIES

STREAMS = {
    "HEARTBEAT": 10,
    "LOCAL_POSITION_NED": 10,
    "ATTITUDE_QUATERNION": 10,
    "EXTENDED_SYS_STATE": 10,
    "GPS_GLOBAL_ORIGIN": 1,
}
"""The messages that the state is read from, with their rates in Hz."""
_UNASKED = ("MISSION_ITEM_REACHED", "HIL_ACTUATOR_CONTROLS")
_IDS = {getattr(dialect, f"MAVLINK_MSG_ID_{name}"): name for name in (*STREAMS, *_UNASKED)}
_BACKLOG = 65_536


class Clocks(Protocol):
    @property
    def time(self) -> float: ...

    @property
    def uptime(self) -> float: ...


class Station:
    """Keeps the latest telemetry, and is the port of a `link` that flies on while it waits.

    `fly_on` must step the plant a little, and the stepping must call `listen` now and then.
    """

    def __init__(
        self,
        port: Port,
        autopilot: Clocks,
        fly_on: Callable[[], None],
        tlog: TlogWriter | None,
        system: int | None,
    ) -> None:
        self.timeout: Any = None
        self.events: list[Event] = []
        """Those that nobody has taken yet."""
        self.texts: list[tuple[float, str, str]] = []
        """All of them as a log holds them. Those from before the plant's time 0 have that time."""
        self._port = port
        self._autopilot = autopilot
        self._fly_on = fly_on
        self._tlog = tlog
        self._epoch = time.time()
        self._splitter = FrameSplitter()
        self.frames: dict[str, Frame] = {}
        self._unread = bytearray()
        self.link = Connection(
            self, clock=lambda: autopilot.uptime, ground_station=False, system=system
        )

    def latest(self, name: str) -> Any:
        """The last message of one of the `STREAMS` or the `_UNASKED`, or None."""
        frame = self.frames.get(name)
        return frame and frame.decode()

    def listen(self) -> None:
        """Takes what has arrived, without waiting."""
        try:
            received = self._port.read(self._port.in_waiting)
        except OSError as error:
            raise LinkError(f"The autopilot's link was lost: {error}. Start it again.") from error
        for frame in self._splitter.split(received):
            self._record(frame.raw)
            if not frame.known:
                continue
            if (frame.system, frame.component) == self.link.target:
                self._note(frame)
            if len(self._unread) < _BACKLOG:
                self._unread += frame.raw

    def forget(self, name: str) -> None:
        self.frames.pop(name, None)

    def drop_unread(self) -> None:
        """Drops what the link has not read, so that no old message is taken for an answer."""
        self._unread.clear()

    def _note(self, frame: Frame) -> None:
        if frame.id in _IDS:
            self.frames[_IDS[frame.id]] = frame
        elif frame.id == dialect.MAVLINK_MSG_ID_STATUSTEXT:
            message = frame.decode()
            text = message.text
            if message.chunk_seq and self.events:
                text = self.events.pop().text + text
                self.texts.pop()
            event = Event(min(message.severity, len(SEVERITIES) - 1), text.rstrip("\t\n"))
            self.events.append(event)
            self.texts.append(
                (max(self._autopilot.time, 0), SEVERITIES[event.severity], event.text)
            )

    def _record(self, frame: bytes) -> None:
        if self._tlog:
            self._tlog.write(self._epoch + self.link.clock(), frame)

    @property
    def in_waiting(self) -> int:
        return len(self._unread)

    def read(self, size: int, /) -> bytes:
        if size and not self._unread:
            self._fly_on()
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def write(self, data: bytes, /) -> int | None:
        self._record(data)
        return self._port.write(data)

    def close(self) -> None:
        self._port.close()
