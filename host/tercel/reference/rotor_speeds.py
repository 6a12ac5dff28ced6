"""The float64 references of firmware/flight/rotors.c and speed_notches.c, in flight."""

from collections.abc import Mapping
from math import tau

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

REPORTS_PER_TICK = 2
_NOTCHES, _HARMONICS = 16, 3
_LEARNING_RATE = _FADING_RATE = 4.0  # 1/s
_MAX_GAIN = 4.0
_MAX_CORRECTION = 0.1
_SILENCE_S, _MIN_SILENT_TICKS = 0.05, 20


class SpeedLoop:
    """Makes each rotor's speed follow a delay and a lag on the root of its load."""

    def __init__(self, parameters: Mapping[str, float]) -> None:
        self._period = period = 1 / parameters["LOOP_RATE"]
        self._curve = curve = parameters["AF_THRUST_CURVE"]
        self._delay_share = period / (period + parameters["AF_DELAY"])
        self._lag_share = period / (period + parameters["AF_MOTOR_LAG"])
        self._gain = min(parameters["ESC_LOOP"] * parameters["AF_MOTOR_LAG"], _MAX_GAIN)
        self._idle = np.roots([curve, 1 - curve, -parameters["AF_THRUST_IDLE"]]).max()
        self._open_ticks = max(int(_SILENCE_S / period), _MIN_SILENT_TICKS)
        self._ticks = 0
        self._fade = 0.0
        count = round(parameters["AF_ROTORS"])
        self.scale = np.zeros(count)
        """The share of the top speed in each rad/s."""
        self._delayed = self._model = self._correction = np.zeros(count)

    def step(self, commands: Floats, speeds: Floats, fresh: NDArray[np.bool_]) -> Floats:
        """The corrected commands. `speeds` are each rotor's last report, which may be `fresh`."""
        asked = np.sqrt((1 - self._curve) * commands + self._curve * commands**2)
        if not self._ticks:
            self._delayed = self._model = asked
        if self._ticks <= self._open_ticks:
            scale = self._model / np.maximum(speeds, 1)
        else:
            self._fade = min(self._fade + _FADING_RATE * self._period, 1)
            error = np.clip(self._model - np.minimum(speeds * self.scale, 1.5), -0.25, 0.25)
            between_reports = self._period * len(speeds) / REPORTS_PER_TICK
            scale = self.scale * (1 + _LEARNING_RATE * between_reports * error)
            correction = np.clip(self._fade * self._gain * error, -_MAX_CORRECTION, _MAX_CORRECTION)
            self._correction = np.where(fresh, correction, self._correction)
        self.scale = np.where(fresh, scale, self.scale)
        self._delayed = self._delayed + self._delay_share * (asked - self._delayed)
        self._model = self._model + self._lag_share * (self._delayed - self._model)
        self._ticks += 1
        return np.clip(commands + self._correction, np.minimum(commands, self._idle), 1)


class SpeedNotches:
    """A chain of notches of one width, on the first harmonics of each rotor."""

    def __init__(self, parameters: Mapping[str, float], first_rates: Floats) -> None:
        self._period = 1 / parameters["LOOP_RATE"]
        count = round(parameters["AF_ROTORS"])
        hover = tau * parameters["NOTCH_ROTOR"] * self._period
        self._damping = np.tan(hover * parameters["NOTCH_SPEED_BAND"] / count / 2)
        self._highest_cosine = np.cos(min(0.6 * hover, 0.6))
        self._orders = 1 + np.arange(min(_NOTCHES // count, _HARMONICS))
        # The last two inputs of each notch, and then the last one's outputs.
        self._past = np.tile(first_rates, (count * len(self._orders) + 1, 2, 1))

    def step(self, rates: Floats, speeds: Floats) -> Floats:
        angles = np.outer(speeds * self._period, self._orders).ravel()
        cosines = np.clip(np.cos(angles), -0.98, self._highest_cosine)
        damping = self._damping
        now = [rates]
        for cosine, x, y in zip(cosines, self._past, self._past[1:], strict=False):
            total = now[-1] + x[1] + 2 * cosine * (y[0] - x[0]) - (1 - damping) * y[1]
            now.append(total / (1 + damping))
        self._past = np.stack([now, self._past[:, 0]], axis=1)
        return now[-1]
