"""A formation flight's figures, from its chunks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.members import PACKET, STEP_RATE
from tercel.core.native import lib
from tercel.core.table import RECORDS
from tercel.hil.rig import scores

Floats = NDArray[np.float64]

LABELS = {
    "position_rms_m": ("Distance from the slot, RMS", "{:.4f} m"),
    "horizontal_rms_m": ("  horizontally", "{:.4f} m"),
    "height_rms_m": ("  in height", "{:.4f} m"),
    "position_peak_m": ("Distance from the slot, peak", "{:.3f} m"),
    "itae": ("ITAE, mean of the vehicles", "{:.4g} m s^2"),
    "itse": ("ITSE, mean of the vehicles", "{:.4g} m^2 s^2"),
    "closest_approach_m": ("Closest approach", "{:.2f} m"),
    "clock_error_max_ms": ("Clock error, most", "{:.2f} ms"),
    "leader_lost_s": ("Longest time without a leader", "{:.1f} s"),
} | {
    key: scores.LABELS[key]
    for key in (
        "attitude_rms_deg",
        "activity_pct",
        "law_instructions_max",
        "tick_instructions_max",
        "output_digest",
    )
}

_BEACON = RECORDS["beacon"].dtype
_PAYLOAD = 4 + lib.TC_HEADER_V2
_HEARD = np.dtype(
    {
        "names": ["size", "beacon"],
        "formats": ["<u4", _BEACON],
        "offsets": [0, _PAYLOAD],
        "itemsize": PACKET.itemsize,
    }
)
# MAVLink drops trailing zeros, so in a shorter frame these fields hold its checksum.
_LEAST_LED_SIZE = lib.TC_FRAME_OVERHEAD + _BEACON.fields["leader_clock"][1]  # type: ignore[index]


@dataclass(frozen=True)
class Chunk:
    """A run of rounds. Arrays go by round, then by vehicle."""

    rounds: NDArray[np.int64]
    leader: Floats
    positions: Floats
    errors: Floats
    closest: Floats
    """By round: the least horizontal distance between two vehicles."""
    packets: NDArray[np.void]
    """What each node sent, the leader first."""

    @property
    def times(self) -> Floats:
        return self.rounds / STEP_RATE


class Scores:
    """ITAE, ITSE and the closest approach cover the whole flight; the rest its window."""

    def __init__(self, count: int, window: tuple[float, float]) -> None:
        self._window = window
        self._rounds = 0
        self._squares = np.zeros((count, 3))
        self._itae, self._itse = np.zeros(count), np.zeros(count)
        self._peak = self._clock_error = 0.0
        self._closest = np.inf
        self._led, self._unled = np.zeros(count, bool), np.zeros(count)

    def add(self, chunk: Chunk, leader_clock: NDArray[np.int32]) -> None:
        times, squares = chunk.times, chunk.errors**2
        distances = squares.sum(axis=2)
        self._itse += times @ distances / STEP_RATE
        self._itae += times @ np.sqrt(distances) / STEP_RATE
        self._closest = min(self._closest, chunk.closest.min())
        scored = (times >= self._window[0]) & (times < self._window[1])
        self._rounds += scored.sum()
        self._squares += squares[scored].sum(axis=0)
        self._peak = max(self._peak, distances[scored].max(initial=0) ** 0.5)

        heard = chunk.packets.view(_HEARD)[:, 1:]
        led = (heard["size"] >= _LEAST_LED_SIZE) & (heard["beacon"]["has_leader"] == 1)
        late = (heard["beacon"]["clock"] - leader_clock[:, None])[led & scored[:, None]]
        self._clock_error = max(self._clock_error, np.abs(late.astype(float)).max(initial=0))
        self._unled += ((heard["size"] > 0) & ~led).sum(axis=0) * self._led
        self._led |= led.any(axis=0)

    def warnings(self, separation: float) -> Iterator[str]:
        if self._closest < separation:
            yield f"Two vehicles came within {self._closest:.2f} m; {separation:g} m is required."
        for what, who in ("never heard of", ~self._led), ("lost", self._unled > 0):
            if numbers := [str(index + 1) for index in np.flatnonzero(who)]:
                named = ", ".join(numbers[:10]) + " and more" * (len(numbers) > 10)
                yield f"Vehicle {named} {what} the leader, and flew the failsafe."

    def figures(self, radio_rate: float) -> dict[str, Any]:
        def rms(squares: Any) -> Any:
            return np.sqrt(squares / self._rounds).tolist() if self._rounds else None

        together = self._squares.mean(axis=0)
        return {
            "position_rms_m": rms(together.sum()),
            "horizontal_rms_m": rms(together[:2].sum()),
            "height_rms_m": rms(together[2]),
            "position_peak_m": float(self._peak) if self._rounds else None,
            "position_rms_by_vehicle_m": rms(self._squares.sum(axis=1)),
            "itae": float(self._itae.mean()),
            "itse": float(self._itse.mean()),
            "itae_by_vehicle": self._itae.tolist(),
            "itse_by_vehicle": self._itse.tolist(),
            "closest_approach_m": float(self._closest) if np.isfinite(self._closest) else None,
            "clock_error_max_ms": float(self._clock_error) / 1000,
            "leader_lost_s": float(self._unled.max()) / radio_rate,
        }
