"""Frames and messages over any port."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from tercel.built import dialect
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError
from tercel.core.native import ffi, lib
from tercel.link.errors import LinkError
from tercel.link.frames import Frame, FrameSplitter
from tercel.link.keys import Key
from tercel.link.ports import Port, open_port, split_system
from tercel.link.signing import WANTS_SIGNING, Signer, is_signed, signer_for
from tercel.link.tlog import TlogWriter

POLL_S = 0.01
STALL_S = 0.5
"""After this silence an unfinished frame is given up, and what it hid is read."""
HEARTBEAT_WAIT_S = 5.0
ROLL_CALL_S = 1.2
"""Long enough for every vehicle's 1 Hz heartbeat."""
_NO_VEHICLES = {
    getattr(dialect, f"MAV_TYPE_{kind}")
    for kind in ("GCS", "ONBOARD_CONTROLLER", "GIMBAL", "ADSB", "CAMERA")
}
"""Scripts and payloads often leave `autopilot` at 0, which means a generic one."""


class Connection:
    """A link to one vehicle. Send with `mav`, as in pymavlink: `connection.mav.ping_send(...)`.

    Every time limit is read on `clock`. Give an emulated board's own clock, and no result depends
    on how busy the host is. A `ground_station` sends heartbeats while it reads. The vehicle is the
    first autopilot heard, or the one with the id `system`. With a `signer`, every frame is signed,
    and only those with a right signature are read.
    """

    def __init__(
        self,
        port: Port,
        tlog: TlogWriter | None = None,
        clock: Callable[[], float] = time.monotonic,
        ground_station: bool = True,
        system: int | None = None,
        signer: Signer | None = None,
    ) -> None:
        self.port, self.tlog, self.clock, self.signer = port, tlog, clock, signer
        self.mav = dialect.MAVLink(self, 255, dialect.MAV_COMP_ID_MISSIONPLANNER)
        self._splitter = FrameSplitter()
        self.scanner = self._splitter.scanner
        self.heartbeat: Any = None
        """The vehicle's latest HEARTBEAT."""
        self.target = (0, 0)
        """The vehicle's system and component, once it has been heard."""
        self.texts: deque[str] = deque(maxlen=100)
        """The vehicle's latest status texts."""
        self.listeners: dict[int, Callable[[bytes], None]] = {}
        """By message id: gets each such frame of the vehicle's, whoever is reading."""
        port.timeout = POLL_S
        self._wanted_system = system
        self._systems: set[int] = set()
        self._epoch = time.time() - clock()
        self._frames: deque[Frame] = deque()
        self._heard_at = self._opened_at = clock()
        self._next_beat = clock() if ground_station else math.inf
        self._text_id = 0
        self._vehicle_signs = False
        self._outgoing = ffi.new("tc_octet[]", lib.TC_FRAME_MAX)
        self._sender = ffi.new("tc_sender *")

    def write(self, frame: bytes) -> None:
        self.write_raw(self.signer.sign(frame) if self.signer else frame)
        if self.tlog:
            self.tlog.write(self._epoch + self.clock(), frame)

    def write_raw(self, octets: bytes) -> None:
        """Sends without signing or recording."""
        try:
            self.port.write(octets)
        except OSError as error:
            raise _lost(error) from error

    def send_payload(self, kind: Any, payload: bytes) -> None:
        """Sends a packed payload of the pymavlink message class `kind`, with every bit kept."""
        mav, frame, sender = self.mav, self._outgoing, self._sender
        ffi.memmove(frame + lib.TC_HEADER_V2, payload, len(payload))
        sender.sequence, sender.system, sender.component = mav.seq, mav.srcSystem, mav.srcComponent
        size = lib.tc_frame_seal(frame, len(payload), kind.id << 8 | kind.crc_extra, sender)
        mav.seq = (mav.seq + 1) % 256
        self.write(ffi.buffer(frame, size)[:])

    def frames(self, timeout: float) -> Iterator[Frame]:
        """Yields the vehicle's frames as they arrive, for `timeout` seconds."""
        deadline = self.clock() + timeout
        while True:
            while self._frames:
                yield self._frames.popleft()
            if self.clock() >= deadline:
                return
            self._read()

    def pause(self, seconds: float) -> None:
        """Reads for this long, for `heartbeat`, `texts` and the tlog alone."""
        for _ in self.frames(seconds):
            pass

    def poll(self) -> None:
        """As `pause`, for a single read."""
        self._read()
        self._frames.clear()

    def receive(
        self, name: str, timeout: float = 1.0, accept: Callable[[Any], bool] = lambda _: True
    ) -> Any:
        """The next message with this name that is accepted, or None. Others are dropped."""
        wanted = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
        messages = (frame.decode() for frame in self.frames(timeout) if frame.id == wanted)
        return next(filter(accept, messages), None)

    def wait_for_vehicle(self, timeout: float = HEARTBEAT_WAIT_S) -> Any:
        """Returns the next heartbeat of an autopilot."""
        if self.receive("HEARTBEAT", timeout) is None:
            if self._systems and self.heartbeat is None:
                raise InputError(
                    f"The link has no vehicle {self._wanted_system}, only {sorted(self._systems)}."
                )
            if self.signer and self.signer.complaint:
                raise LinkError(self.signer.complaint)
            heard = f"{self.scanner.junk} octets of noise" if self.scanner.junk else "nothing else"
            raise LinkError(
                f"No heartbeat came from an autopilot in {timeout:g} s, and {heard}. Check the "
                "cable, the port and the baud rate; `tercel doctor` can find the cause."
            )
        return self.heartbeat

    @property
    def wants_signing(self) -> bool:
        """Whether the vehicle's last heartbeat was signed, though we do not sign."""
        return self._vehicle_signs and not self.signer

    @property
    def cure_for_silence(self) -> str:
        """For a vehicle that is heard but does not answer."""
        return WANTS_SIGNING if self.wants_signing else "Check the link."

    def require_only_vehicle(self) -> None:
        """Listens for others, so that chance does not pick which of several is changed."""
        if self._wanted_system is not None:
            return
        self.pause(self._opened_at + ROLL_CALL_S - self.clock())
        if len(self._systems) > 1:
            raise InputError(
                f"The link has the vehicles {sorted(self._systems)}. Choose one by its id after "
                f"the port's name, as in PORT@{min(self._systems)}."
            )

    def _read(self) -> None:
        now = self.clock()
        if now >= self._next_beat:
            self._next_beat = now + 1
            kind, state = dialect.MAV_TYPE_GCS, dialect.MAV_STATE_ACTIVE
            self.mav.heartbeat_send(kind, dialect.MAV_AUTOPILOT_INVALID, 0, 0, state)
        try:
            fresh = self.port.read(1)
            fresh += self.port.read(self.port.in_waiting)
        except OSError as error:
            raise _lost(error) from error
        now = self.clock()
        if fresh:
            self._heard_at = now
        for frame in self._splitter.split(fresh, last=now - self._heard_at >= STALL_S):
            if self.signer and not self.signer.accepts(frame.raw):
                continue
            if self.tlog:
                self.tlog.write(self._epoch + now, frame.raw)
            if frame.known:
                self._accept(frame)

    def _accept(self, frame: Frame) -> None:
        source = (frame.system, frame.component)
        if frame.id == dialect.MAVLINK_MSG_ID_HEARTBEAT:
            heartbeat = frame.decode()
            if (
                heartbeat.autopilot != dialect.MAV_AUTOPILOT_INVALID
                and heartbeat.type not in _NO_VEHICLES
            ):
                self._systems.add(frame.system)
                if self.heartbeat is None and self._wanted_system in (None, frame.system):
                    self.target = source
            if source == self.target:
                self.heartbeat, self._vehicle_signs = heartbeat, is_signed(frame.raw)
        if source != self.target:
            return
        if frame.id == dialect.MAVLINK_MSG_ID_STATUSTEXT:
            self._note(frame.decode())
        if frame.id in self.listeners:
            self.listeners[frame.id](frame.raw)
        self._frames.append(frame)

    def _note(self, message: Any) -> None:
        continues = message.chunk_seq and message.id == self._text_id and self.texts
        self.texts.append((self.texts.pop() if continues else "") + message.text)
        self._text_id = message.id


def _lost(error: OSError) -> LinkError:
    return LinkError(f"The port was lost: {error}. Check the cable and the power.")


@contextmanager
def connect(
    name: str,
    baud: int = DEFAULT_BAUD,
    tlog: TlogWriter | None = None,
    timeout: float = HEARTBEAT_WAIT_S,
    system: int | None = None,
    key: Key | None = None,
) -> Iterator[Connection]:
    """Opens a PORT and waits for its only autopilot, or for the one that PORT@ID or `system` names.

    The default `key` is the one in the file that TERCEL_KEY names.
    """
    with _open(name, baud, tlog, system, key) as connection:
        connection.wait_for_vehicle(timeout)
        connection.require_only_vehicle()
        yield connection


@contextmanager
def connect_all(names: Sequence[str], baud: int = DEFAULT_BAUD) -> Iterator[list[Connection]]:
    """As `connect`, but at once, so that no vehicle misses heartbeats while another is awaited."""
    with ExitStack() as stack:
        links = [stack.enter_context(_open(name, baud, None, None, None)) for name in names]
        began = time.monotonic()
        while time.monotonic() - began < (
            ROLL_CALL_S if all(link.heartbeat for link in links) else HEARTBEAT_WAIT_S
        ):
            for link in links:
                link.poll()
        for link in links:
            if link.heartbeat is None:
                link.wait_for_vehicle(ROLL_CALL_S)
            link.require_only_vehicle()
        yield links


@contextmanager
def _open(
    name: str, baud: int, tlog: TlogWriter | None, system: int | None, key: Key | None
) -> Iterator[Connection]:
    name, named = split_system(name)
    signer = signer_for(name, key)
    with closing(open_port(name, baud)) as port:
        yield Connection(port, tlog, system=named if system is None else system, signer=signer)
