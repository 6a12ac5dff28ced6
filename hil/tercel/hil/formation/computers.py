"""Where the members' laws run: on the host, or on emulated processors."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tercel.core.members import (
    MEMBER_INPUT,
    MEMBER_OUTPUT,
    PACKET,
    addresses,
)
from tercel.core.native import ffi, function_address, lib
from tercel.hil.kernels import call_c, compiled
from tercel.reference.wing.table import WingTable


def _call_each(function: int, members: Any, who: Any, arguments: Any, offset: int) -> None:
    """Calls the C `function(member, argument + offset)` for each of `who` that is on the host."""
    for index in range(len(who)):
        member = members[who[index]]
        if member != 0:
            call_c(function, member, arguments[index] + offset)


@cache
def _compiled_call_each() -> Any:
    words = np.zeros(2, np.intp)
    return compiled(_call_each, 0, words, words, words, 0)


class HostMembers:
    """The members on the host, each at an address. A node that is elsewhere has the address 0."""

    def __init__(self, members: Sequence[int] | NDArray[np.intp], core: Any = lib) -> None:
        self._members = np.array(members, np.intp)
        self._nodes = np.arange(len(members))
        self._places = self._nodes * PACKET.itemsize
        self._core, self._call_each = core, _compiled_call_each()
        self._read = function_address("tc_member_read", core)
        self._write = function_address("tc_member_write", core)

    def hear(self, arrivals: NDArray[np.intp]) -> None:
        if arrivals.size:
            self._call_each(self._read, self._members, arrivals[0], arrivals[1], 0)

    def speak(self, outbox: NDArray[np.void]) -> None:
        start = outbox.__array_interface__["data"][0]
        self._call_each(self._write, self._members, self._nodes, self._places, start)

    def step(self, function: int, argument: int) -> None:
        self._call_each(function, self._members, self._nodes, self._nodes * 0, argument)


def deliveries(arrivals: NDArray[np.intp]) -> Iterator[tuple[int, np.void]]:
    """Each vehicle's index, from 0, with a packet for it."""
    for receiver, address in arrivals.T.tolist():
        if receiver:
            octets = ffi.buffer(ffi.cast("char *", address), PACKET.itemsize)
            yield receiver - 1, np.frombuffer(octets, PACKET)[0]


class Computers(Protocol):
    """Runs bare members, whose inputs and outputs are rows of an array."""

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None: ...

    def figures(self) -> dict[str, int]: ...


def _step_name(table: WingTable | None) -> str:
    return "tc_member_fly_wing" if table else "tc_member_fly_rotor"


class HostComputers:
    def __init__(self, members: NDArray[np.void], table: WingTable | None, core: Any = lib) -> None:
        self._host = HostMembers([0, *addresses(members)], core)
        self._model = np.frombuffer(table.packed() if table else b"\0", np.uint8)
        self._step = function_address(_step_name(table), core), self._model.ctypes.data

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None:
        self._host.hear(arrivals)
        self._host.step(*self._step)
        self._host.speak(outbox)

    def figures(self) -> dict[str, int]:
        return {}


class EmulatedComputers:
    """The same members on a Cortex-M (`cpu` is m3 or m4), without a board around it."""

    def __init__(self, members: NDArray[np.void], table: WingTable | None, cpu: str) -> None:
        from tercel.hil.emulator.library import EmulatedLibrary  # The host needs no emulator.

        self._members, self._name = members, _step_name(table)
        self._chip = chip = EmulatedLibrary(cpu)
        self._places = [
            chip.put(bytes(row)) for row in members.view(np.uint8).reshape(len(members), -1)
        ]
        self._model, self._packet = (
            chip.put(table.packed() if table else 4),
            chip.put(PACKET.itemsize),
        )
        self._most = {"law_instructions_max": 0, "beacon_instructions_max": 0}

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None:
        chip = self._chip
        for place, record in zip(self._places, self._members["input"], strict=True):
            chip.write(place, record.tobytes())
        for index, packet in deliveries(arrivals):
            chip.write(self._packet, packet.tobytes())
            self._call(
                "beacon_instructions_max", "tc_member_read", self._places[index], self._packet
            )
        for index, place in enumerate(self._places):
            self._call("law_instructions_max", self._name, place, self._model)
            said = chip.read(place + MEMBER_INPUT.dtype.itemsize, MEMBER_OUTPUT.dtype.itemsize + 4)
            self._members["output"][index] = np.frombuffer(said, MEMBER_OUTPUT.dtype, 1)[0]
            outbox["size"][index + 1] = 0
            if any(said[-4:]):  # beacon_is_due
                chip.call("tc_member_write", place, self._packet)
                outbox[index + 1] = np.frombuffer(chip.read(self._packet, PACKET.itemsize), PACKET)[
                    0
                ]

    def _call(self, figure: str, function: str, *words: int) -> None:
        self._most[figure] = max(self._most[figure], self._chip.call(function, *words).instructions)

    def figures(self) -> dict[str, int]:
        return self._most
