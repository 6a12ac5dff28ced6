"""All that has been heard on a link so far."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from tercel.logs.arrays import Rows, groups
from tercel.logs.formats.source import SEVERITIES
from tercel.logs.mavlink.dialect import Dialect
from tercel.logs.mavlink.payloads import decode
from tercel.logs.mavlink.senders import Senders
from tercel.monitor.receiver import Batch
from tercel.monitor.stream import Stream

MAX_STREAMS = 1000
MAX_TEXTS = 200
_MAX_TEXT_LENGTH = 1000


@dataclass(frozen=True)
class StatusText:
    time: float
    sender: str
    severity: str
    text: str


class Telemetry:
    def __init__(self, dialect: Dialect) -> None:
        self.senders = Senders()
        self.streams: dict[tuple[int, str], Stream] = {}
        """By sender and message. An id outside the dialect is named like "#50000"."""
        self.texts: deque[StatusText] = deque(maxlen=MAX_TEXTS)
        self._dialect = dialect
        self._text_id = (0, 0)

    def add(self, batch: Batch) -> list[tuple[int, str, Rows]]:
        """Returns what was decoded, by sender and message."""
        data, frames, times = batch
        lost_so_far = np.zeros(len(frames), np.int64)
        self.senders.count(frames, lost_so_far)
        messages = decode(data, frames, self._dialect, ("_time", times))
        if "HEARTBEAT" in messages:
            self.senders.describe(messages["HEARTBEAT"])
        keys = frames["system"] << 8 | frames["component"]
        decoded = []
        for message_id, of_id in groups(frames["id"]):
            message = self._dialect.by_id.get(message_id)
            name = message.name if message else f"#{message_id}"
            rows = messages[name] if message else times[of_id].view([("_time", "f8")])
            for key, chosen in groups(keys[of_id]):
                stream = self._stream(key, name) if key in self.senders else None
                if stream:
                    indices = of_id[chosen]
                    stream.add(
                        rows[chosen], int(frames["size"][indices].sum()), lost_so_far[indices]
                    )
                    decoded.append((key, name, rows[chosen]))
        for key, name, rows in decoded:
            if name == "STATUSTEXT":
                for row in rows:
                    self._add_text(key, row)
        return decoded

    def _stream(self, key: int, name: str) -> Stream | None:
        """The stream, made if it is new. None beyond the limit, so that memory stays bounded."""
        if len(self.streams) < MAX_STREAMS:
            return self.streams.setdefault((key, name), Stream())
        return self.streams.get((key, name))

    def _add_text(self, key: int, row: np.void) -> None:
        fields: dict[str, Any] = dict(zip(row.dtype.names or (), row.item(), strict=True))
        text = fields["text"]
        text_id = (key, fields.get("id", 0))
        if fields.get("chunk_seq") and text_id == self._text_id and self.texts:
            text = (self.texts.pop().text + text)[:_MAX_TEXT_LENGTH]
        self._text_id = text_id
        severity = SEVERITIES[min(fields["severity"], len(SEVERITIES) - 1)]
        self.texts.append(StatusText(fields["_time"], str(self.senders[key]), severity, text))

    def latest(self, key: int, name: str) -> np.void | None:
        stream = self.streams.get((key, name))
        return stream.latest if stream else None
