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
"""The rounds that are flown before it is worked out again who is in range of whom."""
NEAREST = 8
"""Besides its links in the graph, a vehicle receives this many of the nearest."""

_GROUND_STATION_ID = 255
_STATE = layout(
    losses=Stream,
    delays=Stream,
    loss=float,
    min_delay=int,  # rounds
    max_delay=int,
    packets_address=np.intp,
    packet_size=int,
)


def _arrivals(
    states: Any, sizes: Any, silent: Any, first: Any, receivers: Any, found: Any, now: int
) -> int:
    """Writes the receiver and the packet's address of each frame that arrives in this round.

    A sender reaches `receivers[first[sender] : first[sender + 1]]`. Each frame's delay and loss
    are drawn by its number, so they come out the same in every round that looks at it.
    """
    state = states[0]
    count = 0
    ring, nodes = sizes.shape
    for delay in range(min(state.max_delay, now), state.min_delay - 1, -1):
        row = (now - delay) % ring
        for sender in range(nodes):
            if sizes[row, sender] == 0 or silent[row, sender]:
                continue
            for receiver in receivers[first[sender] : first[sender + 1]]:
                draw = ((now - delay) * nodes + sender) * nodes + receiver
                takes = int(uniform(state.delays, draw, state.min_delay, state.max_delay + 1))
                if takes == delay and uniform(state.losses, draw, 0.0, 1.0) >= state.loss:
                    offset = (row * nodes + sender) * state.packet_size
                    found[0, count] = receiver
                    found[1, count] = state.packets_address + offset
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
    packet["size"] = len(frame)
    packet["bytes"][0, : len(frame)] = list(frame)
    return packet


def frame_of(packet: np.void) -> bytes:
    return bytes(packet["bytes"][: packet["size"]])


def slot_command(member: int, offset: Any) -> bytes:
    """The TERCEL_SLOT frame that sends a member to a new offset from the leader."""
    words = RECORDS["slot"].fields["offset"].encode(offset).tolist()
    mav = dialect.MAVLink(None, _GROUND_STATION_ID, dialect.MAV_COMP_ID_MISSIONPLANNER)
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


class RadioChannel:
    """Holds the last rounds' frames in a ring. Each node writes its own into `outbox(round)`."""

    def __init__(self, formation: Formation, seed: int) -> None:
        radio = formation.radio
        random = generator(seed, "radio")
        self._radio = radio
        self._nodes = formation.count + 1
        min_delay = max(round((radio.delay - radio.jitter) * STEP_RATE), 1)
        max_delay = round((radio.delay + radio.jitter) * STEP_RATE)
        self._delay_choices = max_delay - min_delay + 1
        # The ring holds whole chunks, so that no chunk wraps round its end.
        self._packets = np.zeros((CHUNK * (max_delay // CHUNK + 2), self._nodes), PACKET)
        self._sizes = self._packets["size"]
        self._silent = np.zeros(self._packets.shape, bool)
        self._states = np.zeros(1, _STATE)
        self._states[0] = (
            new_stream(random),
            new_stream(random),
            radio.loss,
            min_delay,
            max_delay,
            self._packets.ctypes.data,
            PACKET.itemsize,
        )
        hears = np.zeros((self._nodes, self._nodes), bool)
        hears[1:, 0] = formation.hears_leader
        hears[1:, 1:] = formation.graph
        # A link is numbered sender * nodes + receiver. Each goes both ways, because the members
        # set their clocks by round trips.
        self._links = np.flatnonzero(hears | hears.T)
        self._slot_commands = self._schedule_slot_commands(formation, random)
        self._find_arrivals = _compiled_arrivals()

    def begin_chunk(self, start: int, nearest: NDArray[np.intp]) -> None:
        """Sets the chunk's links and outages. Row i of `nearest` has those nearest to vehicle i."""
        vehicles = np.arange(1, self._nodes)[:, None]
        links = np.union1d(self._links, (nearest + 1) * self._nodes + vehicles)
        senders, self._receivers = np.divmod(links, self._nodes)
        self._first = np.searchsorted(senders, np.arange(self._nodes + 1))
        self._found = np.zeros((2, len(links) * self._delay_choices + self._nodes), np.intp)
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
        count = self._find_arrivals(
            self._states, self._sizes, self._silent, self._first, self._receivers, found, now
        )
        for member, packet in self._slot_commands.get(now, {}).items():
            found[:, count] = member, packet.ctypes.data
            count += 1
        return found[:, :count]

    def _outages(self, rounds: NDArray[np.int64]) -> NDArray[np.bool_]:
        silent = np.zeros((len(rounds), self._nodes), bool)
        times = rounds / STEP_RATE
        for outage in self._radio.outages:
            who = slice(None) if outage.vehicle is None else outage.vehicle
            silent[(times >= outage.at) & (times < outage.at + outage.lasts), who] = True
        return silent

    def _schedule_slot_commands(
        self, formation: Formation, random: np.random.Generator
    ) -> dict[int, dict[int, NDArray[np.void]]]:
        """The packets that change slots, by the round in which they arrive and by member.

        The leader repeats each command at the radio's rate. Only the first to arrive matters.
        """
        radio = self._radio
        interval = STEP_RATE / radio.rate
        delay = round(radio.delay * STEP_RATE)
        leader_outages = sorted(
            (outage.at, outage.at + outage.lasts) for outage in radio.outages if not outage.vehicle
        )
        schedule: dict[int, dict[int, NDArray[np.void]]] = {}
        last_arrival: dict[int, int] = {}
        for start, members, slots in slot_changes(formation):
            for member in members:
                lost_copies = random.geometric(1 - radio.loss) - 1
                sent = start + interval * lost_copies
                for begin, end in leader_outages:
                    if begin <= sent / STEP_RATE < end:
                        sent = end * STEP_RATE
                # A command must not overtake an earlier one to the same member.
                arrival = max(round(sent) + delay, last_arrival.get(member, 0))
                last_arrival[member] = arrival
                frame = slot_command(member, slots[member - 1])
                schedule.setdefault(arrival, {})[member] = packet_of(frame)
        return schedule
