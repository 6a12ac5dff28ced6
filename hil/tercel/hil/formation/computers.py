"""Runs the formation's members, on the host or on emulated processors.

A member is the firmware's `tc_member`: one vehicle's formation law and its end of the radio.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tercel.core.members import MEMBER_INPUT, MEMBER_OUTPUT, PACKET, addresses
from tercel.core.native import ffi, function_address, lib
from tercel.hil.kernels import call_c, compiled
from tercel.reference.wing.table import WingTable

_WORD_SIZE = 4


def _call_each(function: int, members: Any, nodes: Any, arguments: Any, offset: int) -> None:
    """Calls a C function on the member of each of `nodes`. In Python this loop would dominate."""
    for index in range(len(nodes)):
        member = members[nodes[index]]
        if member != 0:
            call_c(function, member, arguments[index] + offset)


@cache
def _compiled_call_each() -> Any:
    integers = np.zeros(2, np.intp)
    return compiled(_call_each, 0, integers, integers, integers, 0)


class HostMembers:
    """Members in this process, by their addresses. A node that runs elsewhere has the address 0."""

    def __init__(self, members: Sequence[int] | NDArray[np.intp], core: Any = lib) -> None:
        self._members = np.array(members, np.intp)
        self._nodes = np.arange(len(members))
        self._outbox_offsets = self._nodes * PACKET.itemsize
        self._no_offsets = np.zeros_like(self._nodes)
        self._core = core  # The addresses below are valid only while it stays loaded.
        self._call_each = _compiled_call_each()
        self._read = function_address("tc_member_read", core)
        self._write = function_address("tc_member_write", core)

    def receive(self, arrivals: NDArray[np.intp]) -> None:
        if arrivals.size:
            self._call_each(self._read, self._members, arrivals[0], arrivals[1], 0)

    def transmit(self, outbox: NDArray[np.void]) -> None:
        start = outbox.__array_interface__["data"][0]
        self._call_each(self._write, self._members, self._nodes, self._outbox_offsets, start)

    def step(self, function: int, argument: int) -> None:
        """Calls the C function at that address on every member, with the same argument."""
        self._call_each(function, self._members, self._nodes, self._no_offsets, argument)


def deliveries(arrivals: NDArray[np.intp]) -> Iterator[tuple[int, np.void]]:
    """Each packet that arrives at a vehicle, after that vehicle's index from 0."""
    for receiver, address in arrivals.T.tolist():
        if receiver:
            memory = ffi.buffer(ffi.cast("char *", address), PACKET.itemsize)
            yield receiver - 1, np.frombuffer(memory, PACKET)[0]


class Computers(Protocol):
    """Runs members without a flight core around them. Their inputs and outputs are array rows."""

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None: ...

    def figures(self) -> dict[str, int]: ...


def _step_name(table: WingTable | None) -> str:
    return "tc_member_fly_wing" if table else "tc_member_fly_rotor"


class HostComputers:
    """Runs the members in this process. Given a `table`, they fly fixed wings with that model."""

    def __init__(self, members: NDArray[np.void], table: WingTable | None, core: Any = lib) -> None:
        self._host = HostMembers([0, *addresses(members)], core)
        self._model = np.frombuffer(table.packed() if table else b"\0", np.uint8)
        self._model_address = self._model.ctypes.data
        self._step_address = function_address(_step_name(table), core)

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None:
        self._host.receive(arrivals)
        self._host.step(self._step_address, self._model_address)
        self._host.transmit(outbox)

    def figures(self) -> dict[str, int]:
        return {}


class EmulatedComputers:
    """Runs the same members on a Cortex-M (`cpu` is m3 or m4), without a board around it."""

    def __init__(self, members: NDArray[np.void], table: WingTable | None, cpu: str) -> None:
        from tercel.hil.emulator.library import EmulatedLibrary  # The host needs no emulator.

        self._members = members
        self._step_name = _step_name(table)
        self._chip = EmulatedLibrary(cpu)
        rows = members.view(np.uint8).reshape(len(members), -1)
        self._addresses = [self._chip.put(bytes(row)) for row in rows]
        self._model = self._chip.put(table.packed() if table else _WORD_SIZE)
        self._packet = self._chip.put(PACKET.itemsize)
        self._figures = {"law_instructions_max": 0, "beacon_instructions_max": 0}

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None:
        for address, record in zip(self._addresses, self._members["input"], strict=True):
            self._chip.write(address, record.tobytes())
        for index, packet in deliveries(arrivals):
            self._chip.write(self._packet, packet.tobytes())
            address = self._addresses[index]
            self._call_counted("beacon_instructions_max", "tc_member_read", address, self._packet)
        for index, address in enumerate(self._addresses):
            self._call_counted("law_instructions_max", self._step_name, address, self._model)
            self._collect(index, outbox)

    def figures(self) -> dict[str, int]:
        return self._figures

    def _collect(self, index: int, outbox: NDArray[np.void]) -> None:
        """Copies a member's output from the chip, and its beacon if one is due."""
        address = self._addresses[index]
        # A tc_member begins with its input, its output and the word `beacon_is_due`.
        output_address = address + MEMBER_INPUT.dtype.itemsize
        memory = self._chip.read(output_address, MEMBER_OUTPUT.dtype.itemsize + _WORD_SIZE)
        self._members["output"][index] = np.frombuffer(memory, MEMBER_OUTPUT.dtype, 1)[0]
        beacon_is_due = any(memory[-_WORD_SIZE:])
        node = index + 1
        outbox["size"][node] = 0
        if beacon_is_due:
            self._chip.call("tc_member_write", address, self._packet)
            packet = self._chip.read(self._packet, PACKET.itemsize)
            outbox[node] = np.frombuffer(packet, PACKET)[0]

    def _call_counted(self, figure: str, function: str, *arguments: int) -> None:
        instructions = self._chip.call(function, *arguments).instructions
        self._figures[figure] = max(self._figures[figure], instructions)
