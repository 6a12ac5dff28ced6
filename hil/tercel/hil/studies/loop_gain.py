"""The loop's frequency response, measured in hover as a network analyser would.

Small sines are added to the motor commands after the firmware has made them, so the law cannot
know of them. Each axis has frequencies of its own, and one flight measures them all.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from tercel.airframe import Airframe
from tercel.core.configuration import Configuration
from tercel.core.table import OUTPUT
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.scenario import Scenario
from tercel.hil.studies.trials import Case, stage_of
from tercel.hil.targets import Controller, HostTarget

AXES = ("roll", "pitch", "yaw", "thrust")
SIZE = 0.004
"""The probe's RMS, as a share of each axis's authority."""

_SETTLING_SECONDS, _PERIOD_SECONDS = 6, 16
_LINES = 300
_HIGHEST = 0.25  # of the loop rate
_STRIDE = len(AXES) + 1  # every fifth line is left empty, to show what the probe did not cause
_MOST_STRAY = 0.3  # of the probe's RMS
_CLEAR = 10  # times the nearest empty line
_ONE = 2.0 ** OUTPUT.fields["motors"].q

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class LoopGain:
    """L at each frequency, with the other axes' loops closed. The loop is unstable at L = -1."""

    hertz: Floats
    values: NDArray[np.complex128]

    @property
    def degrees(self) -> Floats:
        """Unwrapped, and between -360 and 0 where the gain is nearest 1."""
        phase = np.unwrap(np.angle(self.values))
        turns = np.ceil(phase[np.abs(np.log(np.abs(self.values))).argmin()] / (2 * np.pi))
        return np.degrees(phase) - 360 * turns

    def margins(self) -> dict[str, Any]:
        """A margin is None if the measured frequencies set no limit to it."""
        octaves = np.log2(self.hertz)
        gain = CubicSpline(octaves, 20 * np.log10(np.abs(self.values)))
        phase = CubicSpline(octaves, self.degrees)
        crossovers = gain.roots(extrapolate=False)
        lags = (phase(crossovers) + 180) % 360
        turns = np.arange(self.degrees.min() // 360, self.degrees.max() // 360 + 1)
        room = [-x for n in turns for x in gain(phase.solve(180 + 360 * n, extrapolate=False))]
        return {
            "crossover_hz": min((2**crossovers).tolist(), default=None),
            "phase_margin_deg": min(np.minimum(lags, 360 - lags).tolist(), default=None),
            "delay_margin_ms": min((lags / 0.36 / 2**crossovers).tolist(), default=None),
            "gain_margin_db": min((float(x) for x in room if x > 0), default=None),
            "low_gain_margin_db": max((float(x) for x in room if x < 0), default=None),
            "peak_sensitivity_db": float(-20 * np.log10(np.abs(1 + self.values).min())),
        }


class _Probed:
    """A controller with something added to its motor commands."""

    def __init__(self, controller: Controller, additions: NDArray[np.int32]) -> None:
        self._tick, self._additions = controller.tick, iter(additions)

    def tick(self, record: np.void, /) -> np.void:
        output = self._tick(record)
        output["motors"] += next(self._additions)
        return output


def loop_gains(plant: Case, configuration: Configuration) -> dict[str, LoopGain] | None:
    """By axis, with thrust under position control. None if the loop does not settle."""
    scenario = _hover(plant.scenario)
    axes = AXES if stage_of(scenario) == "position" else AXES[:3]
    period = _PERIOD_SECONDS * scenario.loop_rate
    lines = [_lines(index, period) for index in range(len(axes))]
    probes = np.transpose([_multisine(own, period) for own in lines])
    directions = _directions(scenario.airframe)[: len(axes)] * _ONE

    simulation = ScoredFlight(scenario, plant.seed, record=True)
    ticks = np.arange(simulation.length)
    fade_in = np.clip(ticks - simulation.held_ticks, 0, scenario.loop_rate) / scenario.loop_rate
    additions = (probes[(ticks - len(ticks)) % period] * fade_in[:, None]) @ directions
    host = HostTarget(configuration)
    host.guarded(lambda: list(simulation.fly(_Probed(host, additions.round().astype(np.int32)))))
    if simulation.failure:
        return None
    motors = simulation.recording(configuration, {}).outputs["motors"][-period:]
    sent = np.fft.rfft(probes, axis=0)
    arrived = np.fft.rfft((motors - motors.mean(axis=0)) @ np.linalg.pinv(directions), axis=0)
    stray = np.delete(arrived, np.concatenate(lines), axis=0)
    if (np.linalg.norm(stray, axis=0) > _MOST_STRAY * np.linalg.norm(sent, axis=0)).any():
        return None
    gains = {}
    for index, own in enumerate(lines):
        empty = np.abs(arrived[np.maximum(own // _STRIDE, 1) * _STRIDE, index])
        own = own[np.abs(arrived[own, index]) > _CLEAR * empty]
        returned = sent[own, index] - arrived[own, index]
        if len(own) < len(lines[index]) / 2 or not returned.all():
            return None
        gains[axes[index]] = LoopGain(own / _PERIOD_SECONDS, returned / arrived[own, index])
    return gains


def _hover(scenario: Scenario) -> Scenario:
    still = {"angle": (0, 0, 0), "thrust": 1, "amplitude": (0, 0, 0), "waypoints": ()}
    return scenario.undisturbed().changed(
        duration=_SETTLING_SECONDS + _PERIOD_SECONDS,
        mission=still | {"kind": "steps" if stage_of(scenario) == "attitude" else "sines"},
        start={"on_ground": False, "upset": (0, 0, 0), "rates": (0, 0, 0)},
        ground=False,
        scoring={"start": 0, "end": None},
        estimator="external",
    )


def _lines(axis: int, period: int) -> NDArray[np.int64]:
    """Cycles per period, evenly spread on a logarithmic scale."""
    groups = np.geomspace(1, _HIGHEST * period / _STRIDE, _LINES).astype(np.int64) - 1
    return np.unique(groups) * _STRIDE + axis + 1


def _multisine(lines: NDArray[np.int64], period: int) -> Floats:
    spectrum = np.zeros(period // 2 + 1, complex)
    spectrum[lines] = np.exp(2j * np.pi * np.random.default_rng(lines[0]).uniform(size=len(lines)))
    wave = np.fft.irfft(spectrum, period)
    return SIZE * wave / wave.std()


def _directions(airframe: Airframe) -> Floats:
    """For each of AXES, how every rotor's share of thrust moves at full authority."""
    per_unit = np.roll(np.linalg.pinv(airframe.effectiveness).T, -1, axis=0)
    shares = per_unit * np.append(airframe.torque_limits, airframe.weight)[:, None]
    slots = OUTPUT.fields["motors"].count
    return np.pad(shares / airframe.motors.thrust_max, ((0, 0), (0, slots - shares.shape[1])))
