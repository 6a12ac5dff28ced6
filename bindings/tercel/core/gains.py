"""Default gains for any airframe. docs/laws.md explains the rules.

The table's defaults are tuned for the eight-rotor at 1 kHz. Gains are in units of acceleration,
so mass and inertia alone change nothing. Another vehicle gets the same design at the pace that
its dead time and its motors allow.
"""

from collections.abc import Callable, Mapping

import numpy as np

from tercel.core.flight import Flight
from tercel.core.table import ATTITUDE_LAWS, PARAMETERS, POSITION_LAWS, Law, Parameter

_TUNED_AUTHORITY = (75.0, 68.2, 11.1)
_TUNED_LAG = PARAMETERS["AF_MOTOR_LAG"].default
_TUNED_DEAD_TIME = PARAMETERS["AF_DELAY"].default + 1 / PARAMETERS["LOOP_RATE"].default
_FILTER_DELAY = 0.008
_QUICKEST = 1.2
_TIME_POWERS = {"s": -1, "1/s": 1, "Hz": 1, "1/s^2": 2, "1/s^3": 3}
_HINDRANCE_POWERS = {"rad/s": 1, "authority": 0.5}
"""A hindered law gets a wider layer and a larger switching gain. Found by trial on Crazyflies."""
LAG_RULES: dict[str, Callable[[float, float], float]] = {
    "follows": lambda gain, scale: gain * scale,
    "grows": lambda gain, scale: gain * max(scale, 1),
    "damps": lambda gain, scale: (1 + gain) * scale - 1,
}
"""By a parameter's `with_lag`: its gain for a lag that is `scale` times as long."""


def default_gains(parameters: Mapping[str, float]) -> dict[str, float]:
    """Every law's gains for the airframe and loop rate in `parameters`."""
    given = {name: row.default for name, row in PARAMETERS.items()} | dict(parameters)
    lag = given["AF_MOTOR_LAG"]
    dead_time = given["AF_DELAY"] + 1 / given["LOOP_RATE"]
    for notch in ("NOTCH_FRAME", "NOTCH_ROTOR"):
        if given[notch]:  # Well below its centre, a notch is a delay.
            dead_time += given[f"{notch}_BAND"] / (2 * np.pi * given[notch])
    by_delay = (_TUNED_DEAD_TIME + _FILTER_DELAY) / (dead_time + _FILTER_DELAY)
    authority = Flight({name: x for name, x in given.items() if name.startswith("AF_")}).authority

    strength = authority / _TUNED_AUTHORITY
    # Authority over lag is the jerk that the motors can give, and demands grow as pace cubed.
    by_jerk = np.cbrt(strength * _TUNED_LAG / lag)
    pace = np.minimum(by_jerk, min(by_delay, _QUICKEST))

    gains = {
        row.name: row.default * min(x, 1)
        for row, x in zip(_rows("attitude", "REF_POLE"), by_jerk, strict=True)
    }
    for name, law in ATTITUDE_LAWS.items():
        hindrance = 1 if law.lag_aware else max(lag / _TUNED_LAG, 1)
        own = pace if hindrance == 1 else np.minimum(pace, hindrance**-0.25)
        for axis, suffix in enumerate("RPY"):
            rows = [row for row in _rows(law.symbol) if row.name == f"{row.family}_{suffix}"]
            for row in rows:
                gains[row.name] = _paced(row, own[axis])
                if row.unit == "rad/s":  # A boundary layer, across which a share of authority acts.
                    gains[row.name] *= strength[axis] / own[axis]
                gains[row.name] *= hindrance ** _HINDRANCE_POWERS.get(row.unit, 0)
            _fit_to_lag(gains, rows, lag * pace[axis] / _TUNED_LAG)
        if name in POSITION_LAWS:
            tilt_pace = own[:2].min() / hindrance**0.75
            gains |= _position_gains(POSITION_LAWS[name], tilt_pace, lag)
    return {
        name: float(min(max(value, PARAMETERS[name].minimum), PARAMETERS[name].maximum))
        for name, value in gains.items()
    }


def _rows(group: str, family: str = "") -> list[Parameter]:
    return [
        row
        for row in PARAMETERS.values()
        if row.group == group and family in ("", row.family) and not row.whole
    ]


def _paced(row: Parameter, pace: float) -> float:
    return row.default * pace ** _TIME_POWERS.get(row.unit, 0)


def _position_gains(law: Law, tilt_pace: float, lag: float) -> dict[str, float]:
    """Sideways, the vehicle is as quick as its attitude loop; upward, as its motors too."""
    lift_pace = min(tilt_pace, (_TUNED_LAG / lag) ** 0.5)
    gains = {
        row.name: _paced(row, lift_pace if row.name.endswith("_V") else tilt_pace)
        for row in _rows(law.symbol)
    }
    return gains | {law.pole: PARAMETERS[law.pole].default * tilt_pace}


def _fit_to_lag(gains: dict[str, float], rows: list[Parameter], ratio: float) -> None:
    """Keeps one axis's poles as the lag changes, for as long as its damping stays positive."""
    floors = [1 / (1 + gains[row.name]) for row in rows if row.with_lag == "damps"]
    scale = max([ratio, *floors])
    for row in rows:
        if row.with_lag:
            gains[row.name] = LAG_RULES[row.with_lag](gains[row.name], scale)
