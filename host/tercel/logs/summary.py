"""What a log holds, found in one pass and in bounded memory."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from tercel.core.progress import Progress
from tercel.logs.formats.source import Source
from tercel.logs.reader import AnyPath, open_log

_MIN_SPAN_S = 0.1
"""Messages that all come in one burst have no rate."""


@dataclass
class Timing:
    """When one kind of message was logged, in seconds."""

    first: float
    last: float
    longest_pause: float = 0.0


@dataclass
class Summary:
    """How often each message occurs in a log, and when."""

    source: Source
    counts: Counter[str] = field(default_factory=Counter)
    timings: dict[str, Timing] = field(default_factory=dict)

    @property
    def duration(self) -> float | None:
        ends = [timing.last for timing in self.timings.values()]
        if self.source.format == "ulog":
            # A topic that PX4 logs only once can carry a time from an earlier boot.
            ends = [t.last for name, t in self.timings.items() if self.counts[name] > 1] or ends
        if self.source.start is None or not ends:
            return None
        return max(ends) - self.source.start

    def rate_hz(self, name: str) -> float | None:
        timing = self.timings.get(name)
        if timing is None or timing.last - timing.first < _MIN_SPAN_S:
            return None
        return (self.counts[name] - 1) / (timing.last - timing.first)

    def as_dict(self) -> dict[str, Any]:
        source = self.source
        return {
            "file": str(source.path),
            "format": source.format,
            "bytes": source.size,
            "start_s": source.start,
            "duration_s": self.duration,
            "messages": dict(sorted(self.counts.items())),
            "rates_hz": {name: self.rate_hz(name) for name in sorted(self.timings)},
            "longest_pauses_s": {n: t.longest_pause for n, t in sorted(self.timings.items())},
            "damage": asdict(source.damage),
            "texts": [asdict(text) for text in source.texts],
            **source.metadata(),
        }


def summarise(
    path: AnyPath, dialect: AnyPath | None = None, progress: Progress = lambda share: None
) -> Summary:
    """Reads a whole log for `tercel log info`. `path` and `dialect` are as in `open_log`."""
    source = open_log(path, dialect)
    summary = Summary(source)
    for messages in source.chunks():
        for name, rows in messages.items():
            summary.counts[name] += len(rows)
            times = source.seconds(rows)
            if times is not None:
                if source.format == "ulog":
                    # A ULog opens with each topic's last value, which may be far older.
                    times = times.clip(min=source.start or 0)
                timing = summary.timings.setdefault(name, Timing(float(times[0]), float(times[0])))
                pause = float(np.diff(times, prepend=timing.last).max())
                timing.last = float(times[-1])
                timing.longest_pause = max(timing.longest_pause, pause)
        progress(source.position / source.size)
    source.require_messages(summary.counts)
    return summary
