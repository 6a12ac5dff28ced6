"""Runs the monitor."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError
from tercel.link.cable import Cable, HostCable
from tercel.link.observer import WAKE_UP
from tercel.link.ports import split_baud
from tercel.link.signing import signer_for
from tercel.link.tlog import TlogWriter
from tercel.logs.mavlink.dialect import load_dialect
from tercel.monitor.plotjuggler import PlotJuggler
from tercel.monitor.receiver import Receiver
from tercel.monitor.requests import Requests
from tercel.monitor.signals import find_fields, signals
from tercel.monitor.snapshot import MessageRow, SenderRow, Snapshot
from tercel.monitor.state import state
from tercel.monitor.telemetry import Telemetry

_BATCH_SECONDS = 0.1
_SNAPSHOT_SECONDS = 0.25
_SEND_SECONDS = 1.5
_FEED_BATCH_ROWS = 50
_SILENCE_SECONDS = 3.0


def monitor(
    port: str | Path | Cable | None = None,
    baud: int = DEFAULT_BAUD,
    *,
    tlog: str | Path | None = None,
    fields: Sequence[str] = (),
    rates: Mapping[str, float] | None = None,
    dialect: str | Path | None = None,
    plotjuggler: str | None = None,
    passive: bool = False,
    duration: float | None = None,
    show: Callable[[Snapshot], None] | None = None,
    stop: Event | None = None,
) -> Snapshot:
    """Watches a live link, measures its rates and losses, and may record it.

    It reconnects after an unplug, and never passes for a ground station.

    Args:
        port: A serial device, an address or an emulated board. The default is the only autopilot or
            serial adapter on USB.
        baud: Bits per second on a serial device.
        tlog: A new file that records every frame.
        fields: MESSAGE or MESSAGE.field patterns, whose last 10 s each snapshot holds.
        rates: Rates in Hz by message name, to ask for while this runs.
        dialect: A MAVLink XML file with the vehicle's own messages.
        plotjuggler: The [HOST:]PORT of a PlotJuggler UDP server to feed.
        passive: Whether to send nothing at all.
        duration: Seconds to watch. The default is until `stop` is set.
        show: Called with a snapshot four times a second. Reading waits for it, so it must be quick.
        stop: Ends the session.

    Returns:
        The last snapshot.

    Raises:
        InputError: The port cannot be opened, `tlog` exists, or a message, field or rate is not
            valid.
        WriteError: The disk filled up. Watching goes on, and this is raised at the end.
    """
    if passive and rates:
        raise InputError("A passive monitor sends nothing, so it cannot ask for a rate.")
    if isinstance(port, str | Path):
        if Path(port).is_file():
            raise InputError(f"{port} is a file. Look at it with `tercel log info` or `doctor`.")
        port, baud = split_baud(str(port), baud)
    cable = HostCable(port, adapters=True) if port is None or isinstance(port, str) else port
    definitions = load_dialect(dialect)
    watched = find_fields(definitions, fields)
    requests = Requests(definitions, rates or {})
    with closing(cable), ExitStack() as stack:
        feed = stack.enter_context(closing(PlotJuggler(plotjuggler))) if plotjuggler else None
        cable.port(baud)  # A bad port must fail before the tlog is made.
        signer = signer_for(cable.name)
        writer = stack.enter_context(TlogWriter(tlog)) if tlog else None
        receiver = Receiver(cable, baud, definitions, writer, signer)
        session = _Monitor(
            cable, baud, writer, receiver, Telemetry(definitions), requests, watched, feed
        )
        stack.callback(session.withdraw_requests)
        session.run(math.inf if duration is None else duration, stop or Event(), passive, show)
        return session.snapshot()


@dataclass
class _Monitor:
    cable: Cable
    baud: int
    tlog: TlogWriter | None
    receiver: Receiver
    telemetry: Telemetry
    requests: Requests
    fields: list[tuple[str, str]]
    feed: PlotJuggler | None

    def run(
        self, seconds: float, stop: Event, passive: bool, show: Callable[[Snapshot], None] | None
    ) -> None:
        receiver = self.receiver
        self._start = receiver.now
        next_snapshot = self._start
        # Listen first: a vehicle that is already talking needs no wake-up.
        next_send = receiver.now + 3 * _BATCH_SECONDS
        last = False
        while not last:
            last = stop.is_set() or not receiver.now + _BATCH_SECONDS < self._start + seconds
            self._receive(last)
            if not passive and receiver.now >= next_send:
                next_send = receiver.now + _SEND_SECONDS
                self._send()
            if show and receiver.now >= next_snapshot:
                next_snapshot = receiver.now + _SNAPSHOT_SECONDS
                show(self.snapshot())

    def withdraw_requests(self) -> None:
        for frame in self.requests.withdrawals():
            self.receiver.send(frame)

    def _receive(self, last: bool) -> None:
        decoded = self.telemetry.add(self.receiver.collect(_BATCH_SECONDS, last))
        if self.receiver.trouble:
            # The next sequence numbers may be those of a restarted vehicle.
            self.telemetry.senders.sequences.clear()
        self.receiver.prefetch()
        if not self.feed:
            return
        for key, name, rows in decoded:
            sender = self.telemetry.senders[key]
            for start in range(0, len(rows), _FEED_BATCH_ROWS):
                self.feed.send(sender, name, rows[start : start + _FEED_BATCH_ROWS])
                self.receiver.prefetch()

    def _send(self) -> None:
        now = self.receiver.now
        silent = not self.telemetry.senders or now - self.receiver.heard_at > _SEND_SECONDS
        if silent or self.receiver.signer:  # A vehicle learns the signing time from what it hears.
            self.receiver.send(WAKE_UP)
        if not silent:
            for frame in self.requests.due(self.telemetry, now):
                self.receiver.send(frame)

    def _trouble(self, now: float) -> str | None:
        if self.receiver.trouble:
            return f"Reconnecting. {self.receiver.trouble}"
        if now - self.receiver.heard_at > _SILENCE_SECONDS:
            return "Nothing arrives. `tercel doctor` can find out why."
        if not self.telemetry.senders and now - self._start > _SILENCE_SECONDS:
            if self.receiver.signer and self.receiver.signer.complaint:
                return self.receiver.signer.complaint
            return "Bytes arrive, but no MAVLink. `tercel doctor` finds the baud rate."
        if self.tlog and self.tlog.failure:
            return f"Recording has stopped. {self.tlog.failure}"
        return None

    def snapshot(self) -> Snapshot:
        now = self.receiver.now
        telemetry = self.telemetry
        timings = {key: stream.timing(now) for key, stream in telemetry.streams.items()}
        traffic = sum(timing.bytes_per_second for timing in timings.values())
        messages = []
        for (key, name), stream in sorted(telemetry.streams.items()):
            timing = timings[key, name]
            names = stream.latest.dtype.names or ()
            row = MessageRow(
                sender=str(telemetry.senders[key]),
                name=name,
                count=stream.count,
                rate_hz=timing.rate_hz,
                asked_hz=self.requests.asked.get((key, name)),
                jitter_ms=timing.jitter_ms,
                lost=stream.lost,
                share=timing.bytes_per_second / traffic if traffic else 0.0,
                fields={n: stream.latest[n].tolist() for n in names if not n.startswith("_")},
            )
            messages.append(row)
        senders = [
            SenderRow(str(s), s.kind, list(state(telemetry, key, now)), s.frames, s.lost)
            for key, s in sorted(telemetry.senders.items())
        ]
        return Snapshot(
            port=self.cable.name,
            baud=self.baud if self.cable.has_baud else None,
            time=now,
            trouble=self._trouble(now),
            reconnections=self.receiver.reconnections,
            tlog=self.tlog.path if self.tlog and not self.tlog.failure else None,
            bytes_per_second=traffic,
            frames=sum(sender.frames for sender in senders),
            lost=sum(sender.lost for sender in senders),
            skipped_bytes=self.receiver.scanner.junk,
            senders=senders,
            messages=messages,
            texts=list(telemetry.texts),
            signals=list(signals(telemetry, self.fields, now)),
        )
