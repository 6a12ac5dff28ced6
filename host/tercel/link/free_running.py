"""HIL in real time: the board ticks on its own clock, and the host keeps up as it can."""

from array import array

import numpy as np

from tercel.core.table import OUTPUT
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.hil import OutputReader, send_input

PERIOD_S = 0.001
MAX_UNANSWERED = 2
"""With this many inputs unanswered, new ones are skipped, so that a slow link builds no backlog."""
LOST_AFTER_S = 0.1
SILENCE_S = 2.0


class FreeRunning:
    """Sends inputs at 1 kHz of wall time. The board must already be in HIL."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        connection.port.timeout = PERIOD_S / 5
        self._reader = OutputReader(connection)
        self._output = np.zeros(1, OUTPUT.dtype)[0]
        self._ticks = self._late = 0
        self._began = self._answered_at = 0.0
        self._sent_at: dict[int, float] = {}
        self._latencies = array("f")

    def tick(self, record: np.void) -> np.void:
        """Sends one input, waits out the rest of its period, and returns the newest output."""
        now = self.connection.clock()
        if self._ticks == 0:
            self._began = self._answered_at = now
        if now - self._answered_at > SILENCE_S:
            raise LinkError(f"The board was silent for {SILENCE_S:g} s. Check the cable and power.")
        self._sent_at = {n: at for n, at in self._sent_at.items() if now - at < LOST_AFTER_S}
        if len(self._sent_at) < MAX_UNANSWERED:
            self._sent_at[self._ticks] = now
            send_input(self.connection, self._ticks, record.tobytes())
        self._ticks += 1
        left = self._began + self._ticks * PERIOD_S - self.connection.clock()
        if left < 0:
            self._late += 1
        self._listen(max(left, PERIOD_S / 10))
        return self._output

    def _listen(self, seconds: float) -> None:
        for tick, output in self._reader.outputs(seconds):
            self._output = output
            self._answered_at = self.connection.clock()
            if tick in self._sent_at:
                self._latencies.append(self._answered_at - self._sent_at[tick])
            self._sent_at = {n: at for n, at in self._sent_at.items() if n > tick}

    def figures(self) -> dict[str, float]:
        """Latency runs from sending an input to reading its output; jitter is its deviation."""
        if not self._latencies:
            return {}
        milliseconds = 1000 * np.array(self._latencies, dtype=float)
        return {
            "latency_mean_ms": float(milliseconds.mean()),
            "latency_max_ms": float(milliseconds.max()),
            "jitter_ms": float(milliseconds.std()),
            "answered_pct": 100 * len(milliseconds) / self._ticks,
            "host_late_pct": 100 * self._late / self._ticks,
        }
