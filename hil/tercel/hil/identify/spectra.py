"""A flight's signals by frequency, in overlapping windows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tercel.hil.identify.estimate import Floats
from tercel.hil.identify.signals import AXES, Sampled, Signals

Spectra = NDArray[np.complexfloating]

WINDOW_SECONDS = 2.0
"""Windows overlap by half."""
VIBRATION_HZ = 30.0
"""What an IMU feels above this is vibration, and not the vehicle's motion."""
_MIN_COHERENCE = 0.3


class Windows(NamedTuple):
    """Spectra of the windows in which the instrument moves, shaped (window, axis, frequency)."""

    hertz: Floats
    instrument: Spectra
    command: Spectra
    command_at_edges: Spectra
    """The command under the taper's slope, which says how much leaks between frequencies."""
    rate: Spectra
    acceleration: Spectra

    def cross(self, spectra: Spectra) -> Spectra:
        """The cross-spectrum of the instrument with these, by axis and frequency."""
        return (self.instrument.conj() * spectra).sum(axis=0)

    def coherent(self) -> NDArray[np.bool_]:
        """By axis and frequency, whether the instrument explains enough of the command."""
        power = self.cross(self.instrument).real * (np.abs(self.command) ** 2).sum(axis=0)
        return np.abs(self.cross(self.command)) ** 2 > _MIN_COHERENCE * power


def excited_windows(signals: Signals, band_hz: float) -> Windows:
    length = round(WINDOW_SECONDS * signals.rate_hz)
    hertz = np.fft.rfftfreq(length, 1 / signals.rate_hz)
    band = (hertz > 0) & (hertz <= min(band_hz, signals.rate_hz / 5))
    # A forward difference is the mean acceleration while that row's command was held.
    acceleration = np.diff(signals.gyro, axis=0, append=np.nan) * signals.rate_hz
    rate = signals.gyro + acceleration / (2 * signals.rate_hz)
    table = np.hstack([signals.instrument, signals.commands, signals.commands, rate, acceleration])
    taper = np.hanning(length)
    slope = np.gradient(taper) * signals.rate_hz
    tapers = np.repeat([taper, taper, slope, taper, taper], len(AXES), axis=0)
    spectra = [
        np.fft.rfft(window * tapers)[:, band]
        for window in _centred_windows(signals, table, length)
        if np.ptp(window[: len(AXES)], axis=1).any()
    ]
    by_signal = np.reshape(spectra, (-1, 5, len(AXES), band.sum())).swapaxes(0, 1)
    return Windows(hertz[band], *by_signal)


def power_in_flight(signals: Sampled, table: Floats) -> tuple[Floats, Floats]:
    """Frequencies, and the variance of each column at each of them. It is 0 without any data."""
    length = round(WINDOW_SECONDS * signals.rate_hz)
    hertz = np.fft.rfftfreq(length, 1 / signals.rate_hz)
    taper = np.hanning(length)
    total = np.zeros((table.shape[1], len(hertz)))
    count = 0
    for window in _centred_windows(signals, table, length):
        total += np.abs(np.fft.rfft(window * taper)) ** 2
        count += 1
    return hertz, 2 * total / (max(count, 1) * length * (taper**2).sum())


def vibration_rms(signals: Sampled, table: Floats) -> Floats:
    """Of each column, in the air."""
    hertz, power = power_in_flight(signals, table)
    return np.sqrt(power[:, hertz >= VIBRATION_HZ].sum(axis=1))


def _centred_windows(signals: Sampled, table: Floats, length: int) -> Iterator[Floats]:
    """Those in the air, shaped (column, sample), less the mean of their stretch of flight."""
    for stretch in signals.stretches(table):
        rows = table[stretch]
        if len(rows) >= length:
            yield from sliding_window_view(rows - rows.mean(axis=0), length, axis=0)[:: length // 2]
