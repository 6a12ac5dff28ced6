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
_PAYLOAD_OFFSET = PACKET["size"].itemsize + lib.TC_HEADER_V2
# A packet, seen as the beacon that its MAVLink frame carries.
_BEACON_PACKET = np.dtype(
    {
        "names": ["size", "beacon"],
        "formats": ["<u4", _BEACON],
        "offsets": [0, _PAYLOAD_OFFSET],
        "itemsize": PACKET.itemsize,
    }
)
_LEADER_STATE_OFFSET = _BEACON.fields["leader_clock"][1]  # type: ignore[index]
_LEAST_SIZE_WITH_LEADER = lib.TC_FRAME_OVERHEAD + _LEADER_STATE_OFFSET
"""MAVLink drops trailing zeros, so in a shorter frame `has_leader` may hold the checksum."""
_MOST_NAMED = 10


@dataclass(frozen=True)
class Chunk:
    """Consecutive rounds of a flight. Arrays go by round, then by vehicle."""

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
    """Sums up a flight. ITAE, ITSE and the closest approach cover all of it; the rest its window.

    ITAE is the integral of time times the error's size, and ITSE that of time times its square.
    """

    def __init__(self, count: int, window: tuple[float, float]) -> None:
        self._window = window
        self._rounds = 0
        self._squares = np.zeros((count, 3))
        self._itae = np.zeros(count)
        self._itse = np.zeros(count)
        self._peak = 0.0
        self._clock_error = 0.0  # microseconds
        self._closest = np.inf
        self._found_leader = np.zeros(count, bool)
        self._beacons_without_leader = np.zeros(count)

    def add(self, chunk: Chunk, leader_clock: NDArray[np.int32]) -> None:
        times = chunk.times
        squares = chunk.errors**2
        squared_distances = squares.sum(axis=2)
        self._itse += times @ squared_distances / STEP_RATE
        self._itae += times @ np.sqrt(squared_distances) / STEP_RATE
        self._closest = min(self._closest, chunk.closest.min())
        scored = (times >= self._window[0]) & (times < self._window[1])
        self._rounds += scored.sum()
        self._squares += squares[scored].sum(axis=0)
        self._peak = max(self._peak, squared_distances[scored].max(initial=0) ** 0.5)
        self._add_beacons(chunk, leader_clock, scored)

    def _add_beacons(
        self, chunk: Chunk, leader_clock: NDArray[np.int32], scored: NDArray[np.bool_]
    ) -> None:
        """A vehicle's beacon tells whether it has the leader's state, and what its clock reads."""
        packets = chunk.packets.view(_BEACON_PACKET)[:, 1:]
        beacons = packets["beacon"]
        has_leader = (packets["size"] >= _LEAST_SIZE_WITH_LEADER) & (beacons["has_leader"] == 1)
        offsets = (beacons["clock"] - leader_clock[:, None])[has_leader & scored[:, None]]
        self._clock_error = max(self._clock_error, np.abs(offsets.astype(float)).max(initial=0))
        # A vehicle can lose the leader only after it has found it.
        without_leader = ((packets["size"] > 0) & ~has_leader).sum(axis=0)
        self._beacons_without_leader += np.where(self._found_leader, without_leader, 0)
        self._found_leader |= has_leader.any(axis=0)

    def warnings(self, separation: float) -> Iterator[str]:
        if self._closest < separation:
            yield f"Two vehicles came within {self._closest:.2f} m; {separation:g} m is required."
        affected = {"never heard of": ~self._found_leader, "lost": self._beacons_without_leader > 0}
        for what, vehicles in affected.items():
            numbers = [str(index + 1) for index in np.flatnonzero(vehicles)]
            named = ", ".join(numbers[:_MOST_NAMED])
            if len(numbers) > _MOST_NAMED:
                named += " and more"
            if numbers:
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
            "leader_lost_s": float(self._beacons_without_leader.max()) / radio_rate,
        }
