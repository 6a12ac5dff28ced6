"""Default gains for any airframe. docs/laws.md explains the rules.

The table's defaults are tuned for the eight-rotor at 1 kHz. Gains are in units of acceleration,
so mass and inertia alone change nothing. Another vehicle gets the same design at a slower pace, if
its dead time or its motors ask for that.
"""

from collections.abc import Mapping

from tercel.core.flight import Flight
from tercel.core.table import ATTITUDE_LAWS, PARAMETERS

_TUNED_AUTHORITY = (75.0, 68.2, 11.1)
_TUNED_LAG = PARAMETERS["AF_MOTOR_LAG"].default
_TUNED_DEAD_TIME = PARAMETERS["AF_DELAY"].default + 1 / PARAMETERS["LOOP_RATE"].default
_FILTER_DELAY = 0.008
_TIME_POWERS = {"s": -1, "1/s": 1, "Hz": 1, "1/s^2": 2, "1/s^3": 3}
_LAG_AWARE = ("it2_lag", "cascade", "indi")
"""Laws that feed back acceleration. The others can be no quicker than the motors."""
_LAW_GROUPS = {law.symbol for law in ATTITUDE_LAWS.values()}


def default_gains(parameters: Mapping[str, float]) -> dict[str, float]:
    """Every law's gains for the airframe and loop rate in `parameters`."""
    given = {name: row.default for name, row in PARAMETERS.items()} | dict(parameters)
    lag = given["AF_MOTOR_LAG"]
    dead_time = given["AF_DELAY"] + 1 / given["LOOP_RATE"]
    by_delay = (_TUNED_DEAD_TIME + _FILTER_DELAY) / (dead_time + _FILTER_DELAY)
    authority = Flight({name: x for name, x in given.items() if name.startswith("AF_")}).authority

    gains = {}
    for index, axis in enumerate("RPY"):
        strength = authority[index] / _TUNED_AUTHORITY[index]
        # Authority over lag is the jerk that the motors can give, and demands grow as pace cubed.
        by_jerk = (strength * _TUNED_LAG / lag) ** (1 / 3)
        pace = float(min(by_delay, by_jerk, 1))
        gains[f"REF_POLE_{axis}"] = PARAMETERS[f"REF_POLE_{axis}"].default * min(by_jerk, 1)
        for name, row in PARAMETERS.items():
            if row.group in _LAW_GROUPS and name == f"{row.family}_{axis}":
                own_pace = pace if row.group in _LAG_AWARE else min(pace, _TUNED_LAG / lag)
                gains[name] = row.default * own_pace ** _TIME_POWERS.get(row.unit, 0)
                if row.unit == "rad/s":  # A boundary layer, across which a share of authority acts.
                    gains[name] *= strength / own_pace
        _fit_cascade_to_lag(gains, axis, lag * pace / _TUNED_LAG)
    return {
        name: float(min(max(value, PARAMETERS[name].minimum), PARAMETERS[name].maximum))
        for name, value in gains.items()
    }


def _fit_cascade_to_lag(gains: dict[str, float], axis: str, ratio: float) -> None:
    """Keeps the rate loop's poles as the lag changes, for as long as D stays positive."""
    damping = 1 + gains[f"CAS_D_{axis}"]
    scale = max(ratio, 1 / damping)
    gains[f"CAS_D_{axis}"] = damping * scale - 1
    gains[f"CAS_P_{axis}"] *= scale
    gains[f"CAS_I_{axis}"] *= scale
