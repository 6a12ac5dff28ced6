"""A flight core whose tick is opened up around the attitude law."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.core.table import OUTPUT, RECORDS, Record

_STAGE_INPUT = RECORDS["attitude_input"].dtype
_OUTPUT = OUTPUT.dtype


class SplitFlight(Flight):
    """Armed. Each tick is `guide`, then `control` or a law of the caller's, then `actuate`."""

    def __init__(self, parameters: Mapping[str, float], core: Any = lib) -> None:
        super().__init__(parameters, core)
        self.arm()

    def guide(self, record: np.void) -> np.void:
        """Returns the attitude stage's input record."""
        self.core.tc_flight_guide(
            self.pointer, ffi.from_buffer("tc_flight_input *", record.tobytes())
        )
        return _copy(self.pointer.attitude_input, _STAGE_INPUT, 1)[0]

    def control(self) -> list[int]:
        torque = ffi.new("int32_t[3]")
        self.core.tc_flight_control(self.pointer, torque)
        return list(torque)

    def actuate(self, torque: list[int]) -> np.void:
        output = ffi.new("tc_flight_output *")
        self.core.tc_flight_actuate(self.pointer, torque, output)
        return _copy(output[0], _OUTPUT, 1)[0]

    def law_state(self, record: Record) -> NDArray[np.void]:
        """The running law's state on each axis."""
        return _copy(self.pointer.attitude.state.of, record.dtype, 3)


def _copy(member: Any, dtype: np.dtype[np.void], count: int) -> NDArray[np.void]:
    return np.frombuffer(bytes(ffi.buffer(ffi.addressof(member))), dtype, count)
