"""The flight core alone on an emulated Cortex-M: no board and no link."""

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.core.errors import TercelError
from tercel.core.flight import real32_bits
from tercel.core.native import ffi, lib
from tercel.core.table import INPUT, OUTPUT
from tercel.hil.emulator.library import EmulatedLibrary

CPUS = ("m3", "m4")


class EmulatedFlight:
    """An armed flight core that counts the instructions of each tick and of its attitude stage."""

    def __init__(self, cpu: str, configuration: Configuration) -> None:
        library = EmulatedLibrary(cpu, configuration.image(f"core-{cpu}"))
        self.library = library
        known = configuration.declared
        self.law_instructions_max = 0
        self.tick_instructions_max = 0
        self._flight = library.put(ffi.sizeof("tc_flight"))  # The host's size is no smaller.
        self._input = library.put(INPUT.dtype.itemsize)
        self._output = library.put(OUTPUT.dtype.itemsize)
        library.call("tc_flight_init", self._flight)
        for name, value in configuration.parameters.items():
            library.call(
                "tc_flight_set_parameter", self._flight, known[name].index, real32_bits(value)
            )
        while not library.call("tc_flight_configure", self._flight).result:
            pass
        library.call("tc_flight_enter_rig", self._flight)
        if library.call("tc_flight_arm", self._flight).result != lib.TC_VERDICT_OK:
            raise TercelError(f"The core for the Cortex-{cpu.upper()} refused to arm.")
        library.watch("tc_attitude_step")

    def commission(self) -> None:
        if self.library.call("tc_commission_command", self._flight, lib.TC_COMMISSION_START).result:
            raise TercelError("The emulated core refused to start commissioning.")

    def run(self, inputs: NDArray[np.void]) -> NDArray[np.void]:
        """Ticks once per input record, open loop."""
        library = self.library
        outputs = bytearray()
        for record in inputs:
            library.write(self._input, record.tobytes())
            call = library.call("tc_flight_tick", self._flight, self._input, self._output)
            outputs += library.read(self._output, OUTPUT.dtype.itemsize)
            self.law_instructions_max = max(self.law_instructions_max, call.watched)
            self.tick_instructions_max = max(self.tick_instructions_max, call.instructions)
        return np.frombuffer(outputs, OUTPUT.dtype)
