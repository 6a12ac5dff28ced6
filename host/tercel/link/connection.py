"""A MAVLink connection to one vehicle, over any port."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from tercel.built import dialect
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError
from tercel.core.native import ffi, lib
from tercel.link.devices import find_port
from tercel.link.errors import LinkError
from tercel.link.frames import Frame, FrameSplitter
from tercel.link.keys import Key, read_key
from tercel.link.ports import Port, open_port, split_system
from tercel.link.signing import WANTS_SIGNING, Signer, is_signed, signer_for
from tercel.link.tlog import TlogWriter

POLL_S = 0.01
STALL_S = 0.5
"""After this much silence an unfinished frame is dropped, so that frames behind it are read."""
HEARTBEAT_WAIT_S = 5.0
DISCOVERY_S = 1.2
"""How long to listen for other vehicles: enough for each one's 1 Hz heartbeat."""
_NON_VEHICLE_TYPES = {
    getattr(dialect, f"MAV_TYPE_{kind}")
    for kind in ("GCS", "ONBOARD_CONTROLLER", "GIMBAL", "ADSB", "CAMERA")
}
"""These often leave `autopilot` at 0, which means a generic one, so their type rules them out."""


class Connection:
    """A link to one vehicle. Send with `mav`, as in pymavlink: `connection.mav.ping_send(...)`.

    Args:
        port: An open port, which the caller closes.
        tlog: Records every frame in both directions.
        clock: Seconds, for every time limit. With an emulated board's own clock, no result depends
            on how busy the host is.
        ground_station: Whether to send a heartbeat each second while reading.
        system: The vehicle's MAVLink id. The default is the first autopilot heard.
        signer: Signs every frame sent, and drops those received without a valid signature.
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
        self.port = port
        self.tlog = tlog
        self.clock = clock
        self.signer = signer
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
        """Callbacks by message id. Each gets the vehicle's raw frames as they are read."""
        port.timeout = POLL_S
        self._wanted_system = system
        self._systems: set[int] = set()
        self._epoch = time.time() - clock()
        self._frames: deque[Frame] = deque()
        self._heard_at = self._opened_at = clock()
        self.ground_station = ground_station
        self._next_heartbeat = clock()
        self._text_id = 0
        self._vehicle_signs = False
        self._outgoing = ffi.new("tc_octet[]", lib.TC_FRAME_MAX)
        self._sender = ffi.new("tc_sender *")

    def __repr__(self) -> str:
        if self.heartbeat is None:
            return "<Connection: no vehicle heard yet>"
        system, component = self.target
        return f"<Connection to system {system}, component {component}>"

    def write(self, frame: bytes) -> None:
        """Signs, sends and records one frame. pymavlink calls it for all that `mav` sends."""
        self.write_raw(self.signer.sign(frame) if self.signer else frame)
        if self.tlog:
            self.tlog.write(self._epoch + self.clock(), frame)

    def write_raw(self, data: bytes) -> None:
        """Sends without signing or recording."""
        try:
            self.port.write(data)
        except OSError as error:
            raise _lost(error) from error

    def send_payload(self, kind: Any, payload: bytes) -> None:
        """Sends a packed payload of the pymavlink message class `kind`, with every bit kept."""
        mav = self.mav
        frame = self._outgoing
        sender = self._sender
        ffi.memmove(frame + lib.TC_HEADER_V2, payload, len(payload))
        sender.sequence = mav.seq
        sender.system = mav.srcSystem
        sender.component = mav.srcComponent
        size = lib.tc_frame_finalize(frame, len(payload), kind.id << 8 | kind.crc_extra, sender)
        mav.seq = (mav.seq + 1) % 256
        self.write(ffi.buffer(frame, size)[:])

    def send_heartbeat(self) -> None:
        """Says that a ground station is there."""
        self.mav.heartbeat_send(
            dialect.MAV_TYPE_GCS, dialect.MAV_AUTOPILOT_INVALID, 0, 0, dialect.MAV_STATE_ACTIVE
        )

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
        """Waits, while reading to keep `heartbeat`, `texts` and the tlog up to date."""
        for _ in self.frames(seconds):
            pass

    def poll(self) -> None:
        """As `pause`, for a single read."""
        self._read()
        self._frames.clear()

    def receive(
        self, name: str, timeout: float = 1.0, accept: Callable[[Any], bool] = lambda _: True
    ) -> Any:
        """The next message of this name that passes `accept`, or None after `timeout` seconds.

        Other messages that arrive meanwhile are dropped.
        """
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
            heard = f"{self.scanner.junk} bytes of noise" if self.scanner.junk else "nothing else"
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
        """What to tell the user when the vehicle is heard but does not answer."""
        return WANTS_SIGNING if self.wants_signing else "Check the link."

    def require_only_vehicle(self) -> None:
        """Raises InputError if the link has several vehicles and none was chosen.

        Otherwise, whichever happened to send the first heartbeat would be the one that is changed.
        """
        if self._wanted_system is not None:
            return
        self.pause(self._opened_at + DISCOVERY_S - self.clock())
        if len(self._systems) > 1:
            raise InputError(
                f"The link has the vehicles {sorted(self._systems)}. Choose one by its id after "
                f"the port's name, as in PORT@{min(self._systems)}."
            )

    def _read(self) -> None:
        now = self.clock()
        if self.ground_station and now >= self._next_heartbeat:
            self._next_heartbeat = now + 1
            self.send_heartbeat()
        try:
            received = self.port.read(1)
            received += self.port.read(self.port.in_waiting)
        except OSError as error:
            raise _lost(error) from error
        now = self.clock()
        if received:
            self._heard_at = now
        for frame in self._splitter.split(received, last=now - self._heard_at >= STALL_S):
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
                and heartbeat.type not in _NON_VEHICLE_TYPES
            ):
                self._systems.add(frame.system)
                if self.heartbeat is None and self._wanted_system in (None, frame.system):
                    self.target = source
            if source == self.target:
                self.heartbeat = heartbeat
                self._vehicle_signs = is_signed(frame.raw)
        if source != self.target:
            return
        if frame.id == dialect.MAVLINK_MSG_ID_STATUSTEXT:
            self._add_text(frame.decode())
        if frame.id in self.listeners:
            self.listeners[frame.id](frame.raw)
        self._frames.append(frame)

    def _add_text(self, message: Any) -> None:
        # A long text comes in chunks that share an id.
        if message.chunk_seq and message.id == self._text_id and self.texts:
            self.texts[-1] += message.text
        else:
            self.texts.append(message.text)
        self._text_id = message.id


def _lost(error: OSError) -> LinkError:
    return LinkError(f"The port was lost: {error}. Check the cable and the power.")


@contextmanager
def connect(
    name: str | PathLike[str] | None = None,
    baud: int = DEFAULT_BAUD,
    tlog: TlogWriter | str | PathLike[str] | None = None,
    timeout: float = HEARTBEAT_WAIT_S,
    system: int | None = None,
    key: Key | str | PathLike[str] | None = None,
) -> Iterator[Connection]:
    """Opens a MAVLink link to Tercel, PX4 or ArduPilot, and waits for its heartbeat.

    Use it as `with connect("/dev/ttyACM0") as vehicle:`. The port closes when the block ends.

    Args:
        name: A serial device, DEVICE,BAUD, or an address such as udpin:127.0.0.1:14550 (also
            udp, udpout, tcp and tcpin). Add @ID to choose among several vehicles. The default is
            the only autopilot on USB.
        baud: Bits per second on a serial device. USB and networks ignore it.
        tlog: A new file, or an open `TlogWriter`, that records every frame.
        timeout: Seconds to wait for a heartbeat.
        system: The vehicle's MAVLink id, which overrides @ID.
        key: A signing key, or its file. The default is the file that TERCEL_KEY names, if any.

    Yields:
        The connection, for the functions of `tercel.link` and `tercel.params.vehicle`.

    Raises:
        InputError: The port cannot be opened, the key or tlog file cannot be used, or the link
            has several vehicles and none was chosen.
        LinkError: No heartbeat came in time, or the port was lost.
        TercelError: No port was named, and no autopilot is on USB.
    """
    port = find_port() if name is None else fspath(name)
    if Path(port).is_file():
        raise InputError(f"{port} is a file. Give the vehicle's port first.")
    if isinstance(key, str | PathLike):
        key = read_key(Path(key))
    with ExitStack() as stack:
        connection = stack.enter_context(_open(port, baud, system, key))
        # The file is made only now, so that a wrong port does not leave an empty log behind.
        if isinstance(tlog, str | PathLike):
            tlog = stack.enter_context(TlogWriter(Path(tlog)))
        connection.tlog = tlog
        connection.wait_for_vehicle(timeout)
        connection.require_only_vehicle()
        yield connection


@contextmanager
def connect_all(names: Sequence[str], baud: int = DEFAULT_BAUD) -> Iterator[list[Connection]]:
    """As `connect`, for several ports at once, so that no vehicle misses our heartbeats."""
    with ExitStack() as stack:
        links = [stack.enter_context(_open(name, baud, None, None)) for name in names]
        began = time.monotonic()
        while True:
            all_heard = all(link.heartbeat for link in links)
            if time.monotonic() - began >= (DISCOVERY_S if all_heard else HEARTBEAT_WAIT_S):
                break
            for link in links:
                link.poll()
        for link in links:
            if link.heartbeat is None:
                link.wait_for_vehicle(DISCOVERY_S)
            link.require_only_vehicle()
        yield links


@contextmanager
def _open(name: str, baud: int, system: int | None, key: Key | None) -> Iterator[Connection]:
    name, named = split_system(name)
    signer = signer_for(name, key)
    with closing(open_port(name, baud)) as port:
        yield Connection(port, system=named if system is None else system, signer=signer)
