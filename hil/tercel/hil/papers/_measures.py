"""What the single-vehicle experiments have in common."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel.core.errors import TercelError
from tercel.hil.rig.result import FlightResult
from tercel.hil.rig.study import Laws, law_variants
from tercel.hil.scenario import load_scenario
from tercel.hil.studies.compare import compare_vehicle
from tercel.logs.recording import Recording

PLANTS = 16


AS_PUBLISHED = {"POS_HOVER_TIME": 0.0}
"""The papers' position laws adapt to a wrong weight themselves, so nothing learns it for them."""


def per_axis(**families: ArrayLike) -> dict[str, float]:
    """Gains for roll, pitch and yaw, from one value or three for each family."""
    return {
        f"{family}_{axis}": float(value)
        for family, values in families.items()
        for axis, value in zip("RPY", np.broadcast_to(values, 3), strict=True)
    }


def completed(flight: FlightResult) -> FlightResult:
    """Raises if the flight diverged, as its figures would then mean nothing."""
    if flight.failure:
        raise TercelError(f"An experiment on {flight.info['law']} failed. {flight.failure}")
    return flight


def settling_time(flight: Recording, error: NDArray[np.floating], band: float) -> float:
    """When the error, which has a row of three for each tick, was last outside the band."""
    outside = np.flatnonzero(np.linalg.norm(error, axis=1) > band)
    return float(outside[-1] + 1) / flight.rate_hz if outside.size else 0.0


def mean_errors(scenario: str, laws: Laws) -> dict[str, float]:
    """Each law's mean error over the same plants."""
    comparison = compare_vehicle(load_scenario(scenario), law_variants(laws), plants=PLANTS)
    errors = {}
    for label, result in comparison.results.items():
        if result.diverged:
            raise TercelError(f"An experiment on {label} failed: {result.diverged} diverged.")
        errors[label] = float(result.values(comparison.error_key).mean())
    return errors
