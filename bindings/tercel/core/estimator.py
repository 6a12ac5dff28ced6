"""The firmware's estimator on its own, open loop over recorded or simulated sensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.core.table import ENUMS, OUTPUT


def invalid_reason(output: np.void, *needs: str) -> str | None:
    """The firmware's reason why an output record's estimate lacks one of these `valid` bits."""
    health = {name: int(output[f"estimate_{name}"]) for name in ("valid", "faults")}
    needed = sum(ENUMS["valid"][need] for need in needs)
    text = lib.tc_estimate_invalid_reason(ffi.new("tc_estimate *", health), needed)
    return ffi.string(text).decode() if text else None


class Estimator:
    """The onboard estimator, which needs no airframe. Other parameters keep their defaults."""

    def __init__(self, parameters: Mapping[str, float]) -> None:
        self._flight = Flight(parameters)
        self.state: Any = ffi.addressof(self._flight.pointer, "estimator")
        self.estimate: Any = ffi.addressof(self._flight.pointer, "estimate")

    def run(self, inputs: NDArray[np.void], armed: ArrayLike = False) -> NDArray[np.void]:
        """Ticks once per input record. Only the outputs' `estimate_` fields are filled."""
        outputs = np.zeros(len(inputs), OUTPUT.dtype)
        sources = ffi.from_buffer("tc_flight_input[]", np.ascontiguousarray(inputs))
        targets = ffi.from_buffer("tc_flight_output[]", outputs)
        for index, is_armed in enumerate(np.broadcast_to(armed, len(inputs)).tolist()):
            lib.tc_estimator_step(self.state, self.estimate, sources + index, is_armed)
            lib.tc_estimator_report(self.state, self.estimate, targets + index)
        return outputs
