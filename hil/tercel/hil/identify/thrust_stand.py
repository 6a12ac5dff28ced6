"""One motor's thrust curve, from the CSV file of a thrust stand."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from tercel.core.constants import GRAVITY
from tercel.core.errors import InputError
from tercel.files.columns import Column, read_columns
from tercel.hil.identify.errors import FitError
from tercel.hil.identify.estimate import Estimate, Floats, jackknife
from tercel.hil.scenario.hardware import CALIBRATED_PULSES

_GRAM = GRAVITY / 1000
_MICROSECONDS = ("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s")
_PWM_UNITS = (*_MICROSECONDS, "", *(f"signal {unit}" for unit in _MICROSECONDS), "signal")
_COLUMNS = {
    "throttle": Column(0, 1, {"": 1, "%": 0.01, "pct": 0.01}, also=("command",)),
    "thrust": Column(
        -1000,
        1000,
        {"n": 1, "kgf": GRAVITY, "kg": GRAVITY, "gf": _GRAM, "g": _GRAM},
        needs_unit=True,
    ),
    "torque": Column(-100, 100, {"n m": 1, "nm": 1, "n mm": 1e-3, "nmm": 1e-3}),
    "pwm": Column(800, 2300, dict.fromkeys(_PWM_UNITS, 1), also=("esc",)),
}
_MIN_LEVELS = 5
_MIN_TOP_COMMAND = 0.6
_MIN_FIT = 0.85
_MAX_AT_REST = 0.02  # of the greatest thrust


@dataclass(frozen=True)
class ThrustCurve:
    """Thrust = thrust_max (curve u^2 + (1 - curve) u), for a command u from 0 to 1."""

    thrust_max: Estimate
    curve: Estimate
    torque_per_thrust: Estimate | None
    fit: float
    """The share of the measured thrust that the curve explains."""


def fit_thrust_curve(path: Path) -> ThrustCurve:
    columns = read_columns(path, _COLUMNS, "thrust", exported=True)
    if "throttle" in columns:
        command = columns["throttle"]
    elif "pwm" in columns:
        low, high = CALIBRATED_PULSES
        command = np.maximum((columns["pwm"] - low) / (high - low), 0)
    else:
        raise InputError(f"{path} has no command. Head a column throttle (%) or pwm (us).")
    # A stand may push or pull, and a propeller turn either way.
    thrust = columns["thrust"] * np.sign(columns["thrust"].sum())
    torque = columns.get("torque", np.zeros_like(thrust))
    levels, level_of = np.unique(command.round(3), return_inverse=True)
    if np.count_nonzero(levels) < _MIN_LEVELS or levels[-1] < _MIN_TOP_COMMAND or not thrust.any():
        raise FitError(
            f"Too little excitation: {path} needs thrust at {_MIN_LEVELS} or more commands, "
            f"up to at least {_MIN_TOP_COMMAND:.0%} throttle."
        )
    at_rest = np.median(thrust[level_of == 0]) if levels[0] == 0 else 0
    if abs(at_rest) > _MAX_AT_REST * thrust.max():
        raise InputError(
            f"{path} has {at_rest:.3g} N of thrust at zero command, which would bend the curve. "
            "Tare the stand, or subtract that from the column."
        )
    powers = np.column_stack([command**2, command])

    def solve(kept: NDArray[np.bool_]) -> Floats:
        """The most thrust, the curve and the torque per thrust, from the levels that are kept."""
        rows = kept[level_of]
        square, linear = nnls(powers[rows], thrust[rows])[0]
        ratio = abs(torque[rows] @ thrust[rows]) / max(thrust[rows] @ thrust[rows], 1e-12)
        return np.array([square + linear, square / max(square + linear, 1e-12), ratio])

    values = solve(np.ones(len(levels), bool))
    most, bend, _ = values
    residuals = thrust - most * powers @ [bend, 1 - bend]
    fit = float(1 - np.linalg.norm(residuals) / np.linalg.norm(thrust))
    if fit < _MIN_FIT:
        raise FitError(
            f"{path}: a thrust curve explains only {fit:.0%} of it. Tare the stand, keep one "
            "motor to a file, and let each step settle."
        )
    thrust_max, curve, torque_per_thrust = jackknife(values, solve, len(levels))
    return ThrustCurve(thrust_max, curve, torque_per_thrust if torque.any() else None, fit)
