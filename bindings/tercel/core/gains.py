"""Default gains for any airframe. docs/reference/laws.md explains the rules.

The table's defaults are tuned for the eight-rotor at 1 kHz. Gains are in units of acceleration,
so mass and inertia alone change nothing. Another vehicle gets the same design at the pace that
its dead time and its motors allow. A pace of 0.5 halves every bandwidth.
"""

from collections.abc import Mapping

import numpy as np

from tercel.core.flight import Flight
from tercel.core.table import ATTITUDE_LAWS, PARAMETERS, POSITION_LAWS, Law, Parameter

_TUNED_AUTHORITY = (75.0, 68.2, 11.1)  # rad/s^2 about roll, pitch and yaw
_TUNED_LAG = PARAMETERS["AF_MOTOR_LAG"].default
_TUNED_ROTOR_HZ = 90.0
_FILTER_DELAY = 0.008
"""The delay in seconds that the laws' own filters add to any vehicle's dead time."""
_TICKS_OF_DELAY = 1.2
"""The output is held for a tick, and the laws' filters are a little later at a low rate."""
_MOST_PER_TICK = {"Hz": 0.4, "1/s": 0.8, "1/s^2": 0.4}
"""By a gain's unit, with time in ticks. Beyond these, a discrete filter or observer rings."""
_MAX_PACE = 1.2
_MAX_SPARE_PACE = 1.8
_QUICK_LAG = 0.02
"""That of the quickest motors to which the rules were fitted."""
_SHORTEST_LAG = 0.012
"""With a shorter lag it is the dead time that counts, and the gains change no further."""
_TIME_POWERS = {"s": -1, "1/s": 1, "Hz": 1, "1/s^2": 2, "1/s^3": 3}
"""The power of the pace by which a gain scales, by the gain's unit."""
_EXCESS_LAG_POWERS = {"rad/s": 1, "authority": 0.5}
"""With slower motors, a law that ignores their lag needs a wider boundary layer and a larger
switching gain. The powers were found by trial on simulated Crazyflies."""
_UNMODELLED_LAG = 0.01
"""Seconds of the dead time that act as more motor lag would. It matters with quick motors."""


def default_gains(parameters: Mapping[str, float]) -> dict[str, float]:
    """Every law's gains for the airframe and loop rate in `parameters`."""
    defaults = {name: row.default for name, row in PARAMETERS.items()}
    given = defaults | dict(parameters)
    lag = given["AF_MOTOR_LAG"]
    pace_by_delay = _dead_time(defaults | {"NOTCH_ROTOR": _TUNED_ROTOR_HZ}) / _dead_time(given)
    authority = Flight({name: x for name, x in given.items() if name.startswith("AF_")}).authority

    # Yaw's gains are soft, as its zero is seldom known well. A strong yaw with none is like roll.
    yaw_like_roll = given["AF_YAW_LEAD"] < lag and authority[2] > _TUNED_AUTHORITY[0]
    models = [0, 1, 0 if yaw_like_roll else 2]
    strength = authority / np.take(_TUNED_AUTHORITY, models)
    # Authority over lag is the jerk that the motors can give, and demands grow as pace cubed.
    pace_by_jerk = np.cbrt(strength * _TUNED_LAG / lag)
    pace = np.minimum(pace_by_jerk, min(pace_by_delay, _MAX_PACE))

    # Noise is a smaller share of strong motors' authority, so their filters may open up and the
    # loop then has less delay. That is no use if the dead time is long, or longer than the lag.
    usable = min(pace_by_delay, 1) ** 4 * min(lag / _QUICK_LAG, 1) ** 2
    spare_pace = pace_by_jerk.clip(1, _MAX_SPARE_PACE) ** usable
    spare_pace[2] = spare_pace[2] if yaw_like_roll else 1

    lag_ratio = (max(lag, _SHORTEST_LAG) + _UNMODELLED_LAG) / (_TUNED_LAG + _UNMODELLED_LAG)

    gains = {
        row.name: row.default * min(axis_pace, 1)
        for row, axis_pace in zip(_rows("attitude", "REF_POLE"), pace_by_jerk, strict=True)
    }
    for name, law in ATTITUDE_LAWS.items():
        # No law makes up for all of a lag that is longer than tuned, so each slows down further.
        slowness = max(lag / _TUNED_LAG, 1)
        law_pace = np.minimum(pace, slowness**-law.slows_with_lag) if slowness > 1 else pace
        excess_lag = 1 if law.lag_aware else slowness
        for axis, suffix in enumerate("RPY"):
            rows = [row for row in _rows(law.symbol) if row.name == f"{row.family}_{suffix}"]
            for row in rows:
                model = PARAMETERS[f"{row.family}_{'RPY'[models[axis]]}"]
                gains[row.name] = _paced(model, law_pace[axis])
                if row.unit == "rad/s":  # A boundary layer, across which a share of authority acts.
                    gains[row.name] *= strength[axis] / law_pace[axis]
                gains[row.name] *= (lag_ratio * law_pace[axis]) ** row.with_lag
                gains[row.name] *= spare_pace[axis] ** row.with_jerk
                gains[row.name] *= excess_lag ** _EXCESS_LAG_POWERS.get(row.unit, 0)
                if most := _MOST_PER_TICK.get(row.unit):
                    most *= given["LOOP_RATE"] ** _TIME_POWERS[row.unit]
                    gains[row.name] = min(gains[row.name], most)
        if name in POSITION_LAWS:
            tilt_pace = law_pace[:2].min() / excess_lag**0.75
            gains |= _position_gains(POSITION_LAWS[name], tilt_pace, lag)
    return {
        name: float(min(max(value, PARAMETERS[name].minimum), PARAMETERS[name].maximum))
        for name, value in gains.items()
    }


def _dead_time(parameters: Mapping[str, float]) -> float:
    """Of the whole attitude loop, in seconds."""
    dead_time = parameters["AF_DELAY"] + _TICKS_OF_DELAY / parameters["LOOP_RATE"] + _FILTER_DELAY
    for notch in ("NOTCH_FRAME", "NOTCH_ROTOR"):
        if parameters[notch]:  # Well below its centre, a notch is a delay.
            dead_time += parameters[f"{notch}_BAND"] / (2 * np.pi * parameters[notch])
    return dead_time


def _rows(group: str, family: str = "") -> list[Parameter]:
    """The parameters of a group, or of one family in it, that can be scaled."""
    return [
        row
        for row in PARAMETERS.values()
        if row.group == group and family in ("", row.family) and not row.whole
    ]


def _paced(row: Parameter, pace: float) -> float:
    return row.default * pace ** _TIME_POWERS.get(row.unit, 0)


def _position_gains(law: Law, tilt_pace: float, lag: float) -> dict[str, float]:
    """The attitude loop limits the pace sideways. Vertically, the motors' lag limits it too."""
    lift_pace = min(tilt_pace, (_TUNED_LAG / lag) ** 0.5)
    gains = {
        row.name: _paced(row, lift_pace if row.name.endswith("_V") else tilt_pace)
        for row in _rows(law.symbol)
    }
    return gains | {law.pole: PARAMETERS[law.pole].default * tilt_pace}
