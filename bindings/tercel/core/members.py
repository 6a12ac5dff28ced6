"""Members of a formation on the host: the firmware's own law, without the rest of its core."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.flight import Flight, ParameterError, real32_bits
from tercel.core.native import ffi, lib
from tercel.core.table import PARAMETERS, RECORDS

STEP_RATE = 100
"""How often the formation law steps, in Hz."""
MEMBER_INPUT = RECORDS["member_input"]
MEMBER_OUTPUT = RECORDS["member_output"]
MEMBER_SIZE = ffi.sizeof("tc_member")

_PARTS = {
    "input": (MEMBER_INPUT.dtype, ("input",)),
    "output": (MEMBER_OUTPUT.dtype, ("output",)),
    "leader": (RECORDS["leader_news"].dtype, ("network", "leader")),
    "companions": ((RECORDS["companion"].dtype, lib.TC_COMPANIONS), ("network", "companions")),
    "slot": (("<i4", 3), ("network", "slot")),
}
MEMBER = np.dtype(
    {
        "names": list(_PARTS),
        "formats": [kind for kind, _ in _PARTS.values()],
        "offsets": [ffi.offsetof("tc_member", *path) for _, path in _PARTS.values()],
        "itemsize": MEMBER_SIZE,
    }
)
"""The parts of a tc_member that its caller may read. It may write only `input`."""

PACKET = np.dtype([("size", "<u4"), ("bytes", "u1", ffi.sizeof("tc_packet") - 4)])
"""A tc_packet: one MAVLink frame and its length."""


def addresses(rows: NDArray[Any]) -> NDArray[np.intp]:
    return rows.ctypes.data + rows.strides[0] * np.arange(len(rows))


def clock_words(microseconds: Any) -> NDArray[np.int32]:
    """Rounds the times and wraps them to 32 bits, as a member's clock does."""
    return np.rint(microseconds).astype(np.int64).astype(np.int32)


def new_members(parameters: Sequence[Mapping[str, float]], core: Any = lib) -> NDArray[np.void]:
    """One configured member for each set of parameters. Others keep their defaults."""
    members = np.zeros(len(parameters), MEMBER)
    # A member has no parameter store of its own, so a flight core checks and holds them.
    holder = Flight({}, core=core)
    for address, given in zip(addresses(members).tolist(), parameters, strict=True):
        core.tc_flight_init(holder.pointer)
        for name, value in given.items():
            holder.set(name, value)
        setup = ffi.new("tc_setup *", {"misfit": lib.TC_NO_MISFIT})
        setup.parameters = holder.pointer.parameters
        setup.period = core.tc_real_from_real32(real32_bits(1 / STEP_RATE))
        for step in range(lib.TC_MEMBER_SETUP_STEPS):
            core.tc_member_configure(ffi.cast("tc_member *", address), setup, step)
        if setup.misfit != lib.TC_NO_MISFIT:
            name = list(PARAMETERS)[setup.misfit]
            raise ParameterError(
                name, holder.parameters[name], "a value that suits the other gains"
            )
    return members
