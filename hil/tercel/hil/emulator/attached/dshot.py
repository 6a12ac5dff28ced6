"""Speed controllers that take DShot300, on a Pixhawk's AUX pins.

The limits of a frame, the arming and the reply follow Bluejay (bird-sanctuary/bluejay: Isrs.asm,
DShot.asm and Bluejay.asm), which is BLHeli_S with bidirectional DShot added.
"""

from math import inf, tau

import numpy as np
from numpy.typing import NDArray

from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.stm32.gpio import INPUT

_COUNT_S = 1 / 24.5e6  # of the timer that measures the pulses
_ZERO_FROM_S, _ONE_FROM_S, _ONE_UNTIL_S = (counts * _COUNT_S for counts in (16, 32, 64))
_FRAME_S = 39e-6, 78e-6
_LEAST_THROTTLE, _FULL_THROTTLE = 48, 2047
_DETECTION_S = 0.1
_RESTART_S = 0.75
"""It waits this long after it has lost a signal."""
_ARMING_S = 0.32
_GLITCH_S = 0.1
"""Before it starts its motor it waits this long, and makes no reply."""
_SIGNAL_TIMEOUT_S = 0.32
_BOOTLOADER_S = 0.15
"""After its signal is lost, a line that stays high for this long starts the ESC's bootloader."""
_HOLD_S = 3e-6
"""Betaflight drives the line for a bit after the frame, because a pin can dip as it is let go."""
_REPLY_BIT_S = 1 / 375_000
_REPLY_BITS = 21
_GCR = (25, 27, 18, 19, 29, 21, 22, 23, 26, 9, 10, 11, 30, 13, 14, 15)
_AT_REST = 0xFFF

Levels = NDArray[np.bool_]


def reply_levels(period_us: float) -> list[bool]:
    """The line in each bit of a reply, for this time of an electrical turn."""
    value = _AT_REST
    if period_us < 0xFFFF:
        exponent = max(round(period_us).bit_length() - 9, 0)
        value = exponent << 9 | round(period_us) >> exponent
    nibbles = [value >> 8, value >> 4 & 15, value & 15]
    levels = [False]
    for nibble in (*nibbles, nibbles[0] ^ nibbles[1] ^ nibbles[2] ^ 15):
        for shift in range(4, -1, -1):
            levels.append(levels[-1] ^ bool(_GCR[nibble] >> shift & 1))
    return levels


class DshotEsc:
    """It is plugged into `pin`. With `answers` false it is a stock BLHeli_S, which knows only
    frames that rest low."""

    def __init__(self, board: EmulatedBoard, pin: str, poles: int = 14) -> None:
        self.poles = poles
        self.answers = True
        self.speed: float | None = 0.0
        """What it reports, in rad/s. With None it skips its reply, as it does when it is busy."""
        self.reply_delay = 30e-6  # s
        self.clock = 1.0
        """Its clock's rate, over the nominal one."""
        self.frames = 0
        """How many it has accepted."""
        self.heard_at = -inf
        """When the last of them ended."""
        self.in_bootloader = False
        self._chip = board.chip
        self._pin = pin
        self._value = 0
        self._inverted = False
        self._armed = False
        self._stopped_since = self._high_since = self._started_at = -inf
        self._reply: tuple[float, Levels] = -inf, np.ones(_REPLY_BITS + 2, bool)
        board.chip.pins.devices[pin] = self

    @property
    def throttle(self) -> float:
        """From 0 to 1. It keeps the last one until its signal has timed out."""
        if not self._armed or self._chip.timeline.now - self.heard_at > _SIGNAL_TIMEOUT_S:
            return 0.0
        return max(self._value - _LEAST_THROTTLE, 0) / (_FULL_THROTTLE - _LEAST_THROTTLE)

    def on_pin_change(self) -> None:
        pins, now = self._chip.pins, self._chip.timeline.now
        start = self._reply[0]
        if start <= now < start + _REPLY_BITS * _REPLY_BIT_S and pins.mode(self._pin) != INPUT:
            raise ChipError(f"{self._pin} was driven while its ESC was answering")
        if now - self.heard_at < _HOLD_S and pins.mode(self._pin) == INPUT:
            raise ChipError(f"{self._pin} was let go before its ESC had taken the last bit")
        if now - max(self._high_since, self.heard_at + _SIGNAL_TIMEOUT_S) > _BOOTLOADER_S:
            self.in_bootloader |= self.frames > 0
        self._high_since = min(self._high_since, now) if pins.sensed(self._pin) else inf

    def receive(self, levels: list[bool], first: float, period: float) -> None:
        rest = levels[0]
        edges = [index for index in range(1, len(levels)) if levels[index] != levels[index - 1]]
        if len(edges) != 32 or (rest and not self.answers) or self.in_bootloader:
            return
        frame = 0
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            width = (end - start) * period * self.clock
            if not _ZERO_FROM_S <= width < _ONE_UNTIL_S:
                return
            frame = frame << 1 | (width >= _ONE_FROM_S)
        checksum = (frame ^ frame >> 4 ^ frame >> 8 ^ frame >> 12) & 15
        if checksum == 15 * rest and _FRAME_S[0] < (edges[-1] - edges[0]) * period < _FRAME_S[1]:
            self._obey(frame >> 5, rest, first + edges[-1] * period)

    def _obey(self, value: int, inverted: bool, now: float) -> None:
        if now - self.heard_at > _SIGNAL_TIMEOUT_S:
            self._inverted, self._armed = inverted, False
            restarted_at = self.heard_at + _SIGNAL_TIMEOUT_S + _RESTART_S
            self._stopped_since = max(now, restarted_at) + _DETECTION_S
        if inverted != self._inverted:
            return
        if 0 < value < _LEAST_THROTTLE:
            raise ChipError(f"The ESC on {self._pin} was sent the command {value}")
        if value and not self._value:
            self._started_at = now
        self.heard_at, self._value = now, value
        self.frames += 1
        if value:
            self._stopped_since = max(self._stopped_since, now)
        self._armed |= now - self._stopped_since > _ARMING_S
        replies = inverted and self._armed and now - self._started_at > _GLITCH_S
        if replies and self.speed is not None:
            period_us = 1e6 * tau / (self.speed * self.poles / 2) if self.speed else inf
            self._reply = now + self.reply_delay, np.array([True, *reply_levels(period_us), True])

    def levels(self, times: NDArray[np.float64]) -> Levels:
        start, levels = self._reply
        if times[0] > start > times[0] - _REPLY_BITS * _REPLY_BIT_S:
            raise ChipError(f"The ESC on {self._pin} was answering before its pin was sampled")
        bits = (times - start) * (self.clock / _REPLY_BIT_S) + 1
        return levels[bits.clip(0, _REPLY_BITS + 1).astype(np.intp)]


def fit_dshot_escs(board: EmulatedBoard, count: int = 4, poles: int = 14) -> list[DshotEsc]:
    """One on each of the first AUX pins."""
    return [DshotEsc(board, pin, poles) for pin in board.aux_pins[:count]]
