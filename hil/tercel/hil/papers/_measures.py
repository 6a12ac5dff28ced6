"""What the single-vehicle experiments have in common."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel.core.errors import TercelError
from tercel.hil.scenario import Scenario
from tercel.hil.studies.compare import Entrant, compare
from tercel.logs.recording import Recording

PLANTS = 16


def per_axis(**families: ArrayLike) -> dict[str, float]:
    """Gains for roll, pitch and yaw, from one value or three for each family."""
    return {
        f"{family}_{axis}": float(value)
        for family, values in families.items()
        for axis, value in zip("RPY", np.broadcast_to(values, 3), strict=True)
    }


def completed(flight: Recording) -> Recording:
    if "failure" in flight.info:
        raise TercelError(f"An experiment on {flight.info['law']} failed. {flight.info['failure']}")
    return flight


def settling_time(flight: Recording, error: NDArray[np.floating], band: float) -> float:
    """When the error, (n, 3), was last outside the band."""
    outside = np.flatnonzero(np.linalg.norm(error, axis=1) > band)
    return float(outside[-1] + 1) / flight.rate_hz if outside.size else 0.0


def mean_errors(scenario: Scenario | str, field: Mapping[str, Entrant]) -> dict[str, float]:
    """Each entrant's error over the same plants."""
    comparison = compare(scenario, field, plants=PLANTS, margins=False)
    for name, standing in comparison.standings.items():
        if standing.diverged:
            raise TercelError(f"An experiment on {name} failed: {standing.diverged} diverged.")
    return {
        name: float(standing.values(comparison.error_key).mean())
        for name, standing in comparison.standings.items()
    }
