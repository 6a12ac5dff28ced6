"""One motor's thrust curve, from the CSV file of a thrust stand."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from tercel.core.constants import GRAVITY
from tercel.core.errors import InputError
from tercel.core.table import PARAMETERS
from tercel.files.columns import Column, read_columns
from tercel.hil.identify.estimate import Estimate, Floats, jackknife
from tercel.hil.identify.response import ExcitationError

_GRAM = GRAVITY / 1000
_MICROSECONDS = ("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s")
_COLUMNS = {
    "throttle": Column(0, 1, {"": 1, "%": 0.01, "pct": 0.01}, also=("command",)),
    "thrust": Column(
        -1000,
        1000,
        {"n": 1, "kgf": GRAVITY, "kg": GRAVITY, "gf": _GRAM, "g": _GRAM},
        needs_unit=True,
    ),
    "torque": Column(-100, 100, {"n m": 1, "nm": 1, "n mm": 1e-3, "nmm": 1e-3}),
    "pwm": Column(
        800,
        2300,
        {f"{word}{unit}".strip(): 1 for word in ("", "signal ") for unit in (*_MICROSECONDS, "")},
        also=("esc",),
    ),
}
_LEAST_STEPS = 5
_LEAST_REACH = 0.6
_LEAST_FIT = 0.85
_MOST_AT_REST = 0.02  # of the greatest thrust


@dataclass(frozen=True)
class ThrustCurve:
    """Thrust = thrust_max (curve u^2 + (1 - curve) u), for a command u from 0 to 1."""

    thrust_max: Estimate
    curve: Estimate
    torque_per_thrust: Estimate | None
    fit: float


def fit_thrust_curve(path: Path) -> ThrustCurve:
    columns = read_columns(path, _COLUMNS, "thrust", exported=True)
    if "throttle" in columns:
        command = columns["throttle"]
    elif "pwm" in columns:
        low, high = (PARAMETERS[name].default for name in ("PWM_MIN", "PWM_MAX"))
        command = np.maximum((columns["pwm"] - low) / (high - low), 0)
    else:
        raise InputError(f"{path} has no command. Head a column throttle (%) or pwm (us).")
    # A stand may push or pull, and a propeller turn either way.
    thrust = columns["thrust"] * np.sign(columns["thrust"].sum())
    torque = columns.get("torque", 0 * thrust)
    levels, level = np.unique(command.round(3), return_inverse=True)
    if np.count_nonzero(levels) < _LEAST_STEPS or levels[-1] < _LEAST_REACH or not thrust.any():
        raise ExcitationError(
            f"Too little excitation: {path} needs thrust at {_LEAST_STEPS} or more commands, "
            f"up to at least {_LEAST_REACH:.0%} throttle."
        )
    at_rest = np.median(thrust[level == 0]) if levels[0] == 0 else 0
    if abs(at_rest) > _MOST_AT_REST * thrust.max():
        raise InputError(
            f"{path} has {at_rest:.3g} N of thrust at zero command, which would bend the curve. "
            "Tare the stand, or subtract that from the column."
        )
    powers = np.column_stack([command**2, command])

    def solve(kept: NDArray[np.bool_]) -> Floats:
        rows = kept[level]
        square, linear = nnls(powers[rows], thrust[rows])[0]
        arm = abs(torque[rows] @ thrust[rows]) / max(thrust[rows] @ thrust[rows], 1e-12)
        return np.array([square + linear, square / max(square + linear, 1e-12), arm])

    most, curve, _ = values = solve(np.ones(len(levels), bool))
    misfit = thrust - most * powers @ [curve, 1 - curve]
    if (fit := float(1 - np.linalg.norm(misfit) / np.linalg.norm(thrust))) < _LEAST_FIT:
        raise ExcitationError(
            f"{path}: a thrust curve explains only {fit:.0%} of it. Tare the stand, keep one "
            "motor to a file, and let each step settle."
        )
    thrust_max, curve, arm = jackknife(values, solve, len(levels))
    return ThrustCurve(thrust_max, curve, arm if torque.any() else None, fit)
