"""Default gains for any airframe.

The table's defaults are tuned for the eight-rotor: 30 ms of motor lag and 3 ms of dead time, at
1 kHz. Gains are in units of acceleration, so mass and inertia change nothing. Dead time does: it
caps the bandwidth, so a slower loop stretches every gain's time scale.
"""

from collections.abc import Mapping

from tercel.core.table import PARAMETERS

_TUNED_LAG = PARAMETERS["AF_MOTOR_LAG"].default
_TUNED_DEAD_TIME = 0.012
"""Includes what the gyro filters add."""
_FILTER_DELAY = _TUNED_DEAD_TIME - PARAMETERS["AF_DELAY"].default - 0.001
_TIME_POWERS = {"1/s": 1, "Hz": 1, "1/s^2": 2, "1/s^3": 3}


def default_gains(parameters: Mapping[str, float]) -> dict[str, float]:
    """Every law's gains for the airframe and loop rate in `parameters`."""
    given = {name: row.default for name, row in PARAMETERS.items()} | dict(parameters)
    dead_time = _FILTER_DELAY + given["AF_DELAY"] + 1 / given["LOOP_RATE"]
    pace = min(_TUNED_DEAD_TIME / dead_time, 1.0)
    gains = {
        name: row.default * pace ** _TIME_POWERS.get(row.unit, 0)
        for name, row in PARAMETERS.items()
        if row.group in ("it2_lag", "cascade", "it2_smc")
    }
    for axis in "RPY":
        _fit_cascade_to_lag(gains, axis, given["AF_MOTOR_LAG"] * pace / _TUNED_LAG)
    return {
        name: min(max(value, PARAMETERS[name].minimum), PARAMETERS[name].maximum)
        for name, value in gains.items()
    }


def _fit_cascade_to_lag(gains: dict[str, float], axis: str, ratio: float) -> None:
    """Keeps the rate loop's poles as the lag changes, for as long as D stays positive."""
    damping = 1 + gains[f"CAS_D_{axis}"]
    scale = max(ratio, 1 / damping)
    gains[f"CAS_D_{axis}"] = damping * scale - 1
    gains[f"CAS_P_{axis}"] *= scale
    gains[f"CAS_I_{axis}"] *= scale
