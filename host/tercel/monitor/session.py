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
from tercel.monitor.picture import MessageRow, Picture, SenderRow
from tercel.monitor.plotjuggler import PlotJuggler
from tercel.monitor.receiver import Receiver
from tercel.monitor.requests import Requests
from tercel.monitor.signals import find_fields, signals
from tercel.monitor.state import state
from tercel.monitor.telemetry import Telemetry

_BATCH_SECONDS = 0.1
_PICTURE_SECONDS = 0.25
_SPEAK_SECONDS = 1.5
_FED_AT_ONCE = 50
_PATIENCE_SECONDS = 3.0


def monitor(
    port: str | Cable | None = None,
    baud: int = DEFAULT_BAUD,
    *,
    tlog: Path | None = None,
    fields: Sequence[str] = (),
    rates: Mapping[str, float] | None = None,
    dialect: str | Path | None = None,
    plotjuggler: str | None = None,
    passive: bool = False,
    duration: float | None = None,
    show: Callable[[Picture], None] | None = None,
    stop: Event | None = None,
) -> Picture:
    """Watches until `duration` is over or `stop` is set, and returns the last picture.

    `show` gets a few pictures a second. It must return at once, since reading waits for it.
    If the disk fills up, the pictures go on and say so, and the error is raised at the end.
    """
    if passive and rates:
        raise InputError("A passive monitor sends nothing, so it cannot ask for a rate.")
    if isinstance(port, str):
        if Path(port).is_file():
            raise InputError(f"{port} is a file. Look at it with `tercel log info` or `doctor`.")
        port, baud = split_baud(port, baud)
    cable = HostCable(port, adapters=True) if port is None or isinstance(port, str) else port
    definitions = load_dialect(dialect)
    watched, requests = find_fields(definitions, fields), Requests(definitions, rates or {})
    with closing(cable), ExitStack() as stack:
        feed = stack.enter_context(closing(PlotJuggler(plotjuggler))) if plotjuggler else None
        cable.port(baud)
        signer = signer_for(cable.name)
        writer = stack.enter_context(TlogWriter(tlog)) if tlog else None
        receiver = Receiver(cable, baud, definitions, writer, signer)
        watch = _Watch(
            cable, baud, writer, receiver, Telemetry(definitions), requests, watched, feed
        )
        stack.callback(watch.withdraw_requests)
        watch.run(math.inf if duration is None else duration, stop or Event(), passive, show)
        return watch.picture()


@dataclass
class _Watch:
    cable: Cable
    baud: int
    tlog: TlogWriter | None
    receiver: Receiver
    telemetry: Telemetry
    requests: Requests
    fields: list[tuple[str, str]]
    feed: PlotJuggler | None

    def run(
        self, seconds: float, stop: Event, passive: bool, show: Callable[[Picture], None] | None
    ) -> None:
        receiver, last = self.receiver, False
        self._start = next_picture = receiver.now
        next_word = receiver.now + 3 * _BATCH_SECONDS
        while not last:
            last = stop.is_set() or not receiver.now + _BATCH_SECONDS < self._start + seconds
            self._listen(last)
            if not passive and receiver.now >= next_word:
                next_word = receiver.now + _SPEAK_SECONDS
                self._speak()
            if show and receiver.now >= next_picture:
                next_picture = receiver.now + _PICTURE_SECONDS
                show(self.picture())

    def withdraw_requests(self) -> None:
        for frame in self.requests.withdrawals():
            self.receiver.send(frame)

    def _listen(self, last: bool) -> None:
        decoded = self.telemetry.add(self.receiver.collect(_BATCH_SECONDS, last))
        if self.receiver.trouble:
            # The next sequence numbers may be those of a restarted vehicle.
            self.telemetry.senders.sequences.clear()
        self.receiver.keep_up()
        for key, name, rows in decoded:
            if self.feed:
                for start in range(0, len(rows), _FED_AT_ONCE):
                    self.feed.send(self.telemetry.senders[key], name, rows[start:][:_FED_AT_ONCE])
                    self.receiver.keep_up()

    def _speak(self) -> None:
        now = self.receiver.now
        silent = not self.telemetry.senders or now - self.receiver.heard_at > _SPEAK_SECONDS
        if silent or self.receiver.signer:  # A vehicle learns the signing time from what it hears.
            self.receiver.send(WAKE_UP)
        if not silent:
            for frame in self.requests.due(self.telemetry, now):
                self.receiver.send(frame)

    def _trouble(self, now: float) -> str | None:
        if self.receiver.trouble:
            return f"Reconnecting. {self.receiver.trouble}"
        if now - self.receiver.heard_at > _PATIENCE_SECONDS:
            return "Nothing arrives. `tercel doctor` can find out why."
        if not self.telemetry.senders and now - self._start > _PATIENCE_SECONDS:
            if self.receiver.signer and self.receiver.signer.complaint:
                return self.receiver.signer.complaint
            return "Bytes arrive, but no MAVLink. `tercel doctor` finds the baud rate."
        if self.tlog and self.tlog.failure:
            return f"Recording has stopped. {self.tlog.failure}"
        return None

    def picture(self) -> Picture:
        now, telemetry = self.receiver.now, self.telemetry
        timings = {key: stream.timing(now) for key, stream in telemetry.streams.items()}
        traffic = sum(timing.bytes_per_second for timing in timings.values())
        messages = []
        for (key, name), stream in sorted(telemetry.streams.items()):
            timing, names = timings[key, name], stream.latest.dtype.names or ()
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
        return Picture(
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
