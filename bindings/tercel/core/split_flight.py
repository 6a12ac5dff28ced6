"""A flight core whose tick is opened up around the attitude law."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.core.table import OUTPUT, RECORDS, Record


class SplitFlight(Flight):
    """An armed core. Each tick is `guide`, then `control` or the caller's law, then `actuate`."""

    def __init__(self, configuration: Configuration, core: Any = lib) -> None:
        super().__init__(configuration.parameters, configuration.own, core)
        self.arm_in_rig_mode()

    def guide(self, record: np.void) -> np.void:
        """Runs the tick up to the attitude law, and returns that law's input record."""
        self.core.tc_flight_guide(
            self.pointer, ffi.from_buffer("tc_flight_input *", record.tobytes())
        )
        return snapshot(self.pointer.attitude_input, RECORDS["attitude_input"])[0]

    def control(self) -> list[int]:
        """Runs the core's own attitude law, and returns its torques in fixed point."""
        torque = ffi.new("int32_t[3]")
        self.core.tc_flight_control(self.pointer, torque)
        return list(torque)

    def actuate(self, torque: list[int]) -> np.void:
        """Runs the rest of the tick with these torques, and returns the output record."""
        output = ffi.new("tc_flight_output *")
        self.core.tc_flight_actuate(self.pointer, torque, output)
        return snapshot(output[0], OUTPUT)[0]


def snapshot(member: Any, record: Record, count: int = 1) -> NDArray[np.void]:
    """A copy of `count` records from a struct or union inside the core."""
    return np.frombuffer(bytes(ffi.buffer(ffi.addressof(member))), record.dtype, count)
