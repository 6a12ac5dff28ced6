"""The radio between the members: MAVLink frames, delayed, lost and sometimes cut off.

Time is counted in rounds, each one step of the law. Node 0 is the leader.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.built import dialect
from tercel.core.members import PACKET, STEP_RATE
from tercel.core.table import RECORDS
from tercel.hil.formation.scenario import Formation
from tercel.hil.kernels import compiled, layout
from tercel.hil.plant.noise import Stream, generator, new_stream, uniform

CHUNK = 50
"""Rounds between two looks at who is near whom."""
NEAREST = 8
"""Besides its links in the graph, a vehicle receives this many of the nearest."""

_STATE = layout(
    losses=Stream, delays=Stream, loss=float, least=int, most=int, air=np.intp, packet_size=int
)


def _arrivals(
    states: Any, sizes: Any, silent: Any, first: Any, audience: Any, found: Any, now: int
) -> int:
    """Writes the receiver and the packet's address of each frame that arrives in this round."""
    state, count = states[0], 0
    ring, nodes = sizes.shape
    for delay in range(min(state.most, now), state.least - 1, -1):
        row = (now - delay) % ring
        for sender in range(nodes):
            if sizes[row, sender] == 0 or silent[row, sender]:
                continue
            for receiver in audience[first[sender] : first[sender + 1]]:
                draw = ((now - delay) * nodes + sender) * nodes + receiver
                takes = int(uniform(state.delays, draw, state.least, state.most + 1))
                if takes == delay and uniform(state.losses, draw, 0.0, 1.0) >= state.loss:
                    found[0, count] = receiver
                    found[1, count] = state.air + (row * nodes + sender) * state.packet_size
                    count += 1
    return count


@cache
def _compiled_arrivals() -> Any:
    states = np.zeros(1, _STATE)
    sizes = np.zeros((2, 2), PACKET)["size"]  # A field of an array is not contiguous.
    silent = np.zeros((2, 2), bool)
    indices = np.zeros(2, np.intp)
    found = np.zeros((2, 2), np.intp)
    return compiled(_arrivals, states, sizes, silent, indices, indices, found, 0)


def packet_of(frame: bytes) -> NDArray[np.void]:
    packet = np.zeros(1, PACKET)
    packet["size"], packet["octets"][0, : len(frame)] = len(frame), list(frame)
    return packet


def frame_of(packet: np.void) -> bytes:
    return bytes(packet["octets"][: packet["size"]])


def slot_order(member: int, offset: Any) -> bytes:
    words = RECORDS["slot"].fields["offset"].encode(offset).tolist()
    mav = dialect.MAVLink(None, 255, dialect.MAV_COMP_ID_MISSIONPLANNER)
    return bytes(mav.tercel_slot_encode(member, words).pack(mav))


def slot_changes(
    formation: Formation,
) -> Iterator[tuple[int, tuple[int, ...], NDArray[np.float64]]]:
    """The round of each swap, who moves, and everyone's slot from then on."""
    slots = np.array(formation.slots)
    for swap in sorted(formation.swaps, key=lambda swap: swap.at):
        rows = np.array(swap.vehicles) - 1
        slots = slots.copy()
        slots[rows] = slots[np.roll(rows, -1)]
        yield round(swap.at * STEP_RATE), swap.vehicles, slots


class Air:
    """Holds the frames of the last rounds. Each node writes its own into `outbox(round)`."""

    def __init__(self, formation: Formation, seed: int) -> None:
        self._radio, self._nodes = formation.radio, formation.count + 1
        random = generator(seed, "radio")
        least = max(round((self._radio.delay - self._radio.jitter) * STEP_RATE), 1)
        most = round((self._radio.delay + self._radio.jitter) * STEP_RATE)
        self._packets = np.zeros((CHUNK * (most // CHUNK + 2), self._nodes), PACKET)
        self._sizes = self._packets["size"]
        self._silent = np.zeros(self._packets.shape, bool)
        self._states = np.zeros(1, _STATE)
        self._states[0] = (
            *(new_stream(random), new_stream(random), self._radio.loss, least, most),
            *(self._packets.ctypes.data, PACKET.itemsize),
        )
        hears = np.zeros((self._nodes, self._nodes), bool)
        hears[1:, 0], hears[1:, 1:] = formation.hears_leader, formation.graph
        self._links = np.flatnonzero(hears | hears.T)  # An echo needs the way back.
        self._orders = self._plan_orders(formation, random)
        self._find = _compiled_arrivals()

    def tune(self, start: int, nearest: NDArray[np.intp]) -> None:
        """Prepares a chunk. Row i of `nearest` has the indices of those nearest to vehicle i."""
        receivers = np.arange(1, self._nodes)[:, None]
        links = np.union1d(self._links, (nearest + 1) * self._nodes + receivers)
        senders, self._audience = np.divmod(links, self._nodes)
        self._first = np.searchsorted(senders, np.arange(self._nodes + 1))
        spread = int(self._states["most"][0] - self._states["least"][0]) + 1
        self._found = np.zeros((2, len(links) * spread + self._nodes), np.intp)
        row = start % len(self._packets)
        self._silent[row : row + CHUNK] = self._outages(np.arange(start, start + CHUNK))

    def outbox(self, now: int) -> NDArray[np.void]:
        return self._packets[now % len(self._packets)]

    def sent(self, start: int, count: int) -> NDArray[np.void]:
        """The packets of the latest chunk, by round and node."""
        return self._packets[start % len(self._packets) :][:count]

    def arrivals(self, now: int) -> NDArray[np.intp]:
        """Two rows: receivers, and the address of the packet that each gets."""
        found = self._found
        count = self._find(
            self._states, self._sizes, self._silent, self._first, self._audience, found, now
        )
        for member, packet in self._orders.get(now, {}).items():
            found[:, count] = member, packet.ctypes.data
            count += 1
        return found[:, :count]

    def _outages(self, rounds: NDArray[np.int64]) -> NDArray[np.bool_]:
        silent, times = np.zeros((len(rounds), self._nodes), bool), rounds / STEP_RATE
        for outage in self._radio.outages:
            who = slice(None) if outage.vehicle is None else outage.vehicle
            silent[(times >= outage.at) & (times < outage.at + outage.lasts), who] = True
        return silent

    def _plan_orders(
        self, formation: Formation, random: np.random.Generator
    ) -> dict[int, dict[int, NDArray[np.void]]]:
        """The leader repeats each order at the radio's rate. Only the first to arrive matters."""
        orders: dict[int, dict[int, NDArray[np.void]]] = {}
        interval, delay = STEP_RATE / self._radio.rate, round(self._radio.delay * STEP_RATE)
        cuts = sorted((o.at, o.at + o.lasts) for o in self._radio.outages if not o.vehicle)
        last: dict[int, int] = {}
        for start, members, slots in slot_changes(formation):
            for member in members:
                sent = start + interval * (random.geometric(1 - self._radio.loss) - 1)
                for begin, end in cuts:
                    sent = end * STEP_RATE if begin <= sent / STEP_RATE < end else sent
                last[member] = arrives = max(round(sent) + delay, last.get(member, 0))
                frame = slot_order(member, slots[member - 1])
                orders.setdefault(arrives, {})[member] = packet_of(frame)
        return orders
