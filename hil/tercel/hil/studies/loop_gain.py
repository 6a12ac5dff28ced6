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
PROBE_SIZE = 0.004
"""The probe's RMS, as a share of each axis's authority."""

_SETTLING_SECONDS = 6
_PERIOD_SECONDS = 16
_LINES_PER_AXIS = 300  # at most
_HIGHEST_FREQUENCY = 0.25  # of the loop rate
# Spectral lines go to each axis in turn. Every fifth gets no probe, and so measures the noise.
_LINE_STRIDE = len(AXES) + 1
_MAX_UNPROBED_MOTION = 0.3  # of the probe's RMS; with more, the loop rings or chatters
_MIN_SIGNAL_TO_NOISE = 10
_FULL_THRUST = 2.0 ** OUTPUT.fields["motors"].q
_DEG_PER_MS_AT_1_HZ = 0.36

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
        crossover = np.abs(np.log(np.abs(self.values))).argmin()
        turns = np.ceil(phase[crossover] / (2 * np.pi))
        return np.degrees(phase) - 360 * turns

    def margins(self) -> dict[str, Any]:
        """A margin is None if the measured frequencies set no limit to it."""
        octaves = np.log2(self.hertz)
        gain = CubicSpline(octaves, 20 * np.log10(np.abs(self.values)))
        phase = CubicSpline(octaves, self.degrees)
        crossovers = gain.roots(extrapolate=False)
        crossover_hz = 2**crossovers
        # At each gain crossover, the further lag that would bring L to -1.
        lags_deg = (phase(crossovers) + 180) % 360
        phase_margins = np.minimum(lags_deg, 360 - lags_deg)
        delay_margins = lags_deg / _DEG_PER_MS_AT_1_HZ / crossover_hz
        # At each phase crossover, the change of gain that would.
        gain_changes: list[float] = []
        for turn in np.arange(self.degrees.min() // 360, self.degrees.max() // 360 + 1):
            phase_crossovers = phase.solve(180 + 360 * turn, extrapolate=False)
            gain_changes += (-gain(phase_crossovers)).tolist()
        return {
            "crossover_hz": min(crossover_hz.tolist(), default=None),
            "phase_margin_deg": min(phase_margins.tolist(), default=None),
            "delay_margin_ms": min(delay_margins.tolist(), default=None),
            "gain_margin_db": min((db for db in gain_changes if db > 0), default=None),
            "low_gain_margin_db": max((db for db in gain_changes if db < 0), default=None),
            "peak_sensitivity_db": float(-20 * np.log10(np.abs(1 + self.values).min())),
        }


class _Probed:
    """A controller with the probe added to its motor commands, a row of `additions` each tick."""

    def __init__(self, controller: Controller, additions: NDArray[np.int32]) -> None:
        self._tick = controller.tick
        self._additions = iter(additions)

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
    probes = np.transpose([_multisine(axis_lines, period) for axis_lines in lines])
    directions = _directions(scenario.airframe)[: len(axes)] * _FULL_THRUST
    motors = _fly_probed(Case(scenario, plant.seed), configuration, probes, directions)
    if motors is None:
        return None

    probe = np.fft.rfft(probes, axis=0)
    # What reached the plant, by axis: the probe plus the law's answer to it.
    applied = np.fft.rfft((motors - motors.mean(axis=0)) @ np.linalg.pinv(directions), axis=0)
    unprobed = np.delete(applied, np.concatenate(lines), axis=0)
    allowed = _MAX_UNPROBED_MOTION * np.linalg.norm(probe, axis=0)
    if (np.linalg.norm(unprobed, axis=0) > allowed).any():
        return None
    gains = {}
    for index, axis_lines in enumerate(lines):
        nearest_empty = np.maximum(axis_lines // _LINE_STRIDE, 1) * _LINE_STRIDE
        noise = np.abs(applied[nearest_empty, index])
        clear = axis_lines[np.abs(applied[axis_lines, index]) > _MIN_SIGNAL_TO_NOISE * noise]
        # The law answers with -L applied, so applied = probe - L applied.
        returned = probe[clear, index] - applied[clear, index]
        if len(clear) < len(axis_lines) / 2 or not returned.all():
            return None
        gains[axes[index]] = LoopGain(clear / _PERIOD_SECONDS, returned / applied[clear, index])
    return gains


def _fly_probed(
    hover: Case, configuration: Configuration, probes: Floats, directions: Floats
) -> NDArray[np.int32] | None:
    """The motor commands over the last period of the probes. None if the flight diverges."""
    flight = ScoredFlight(hover.scenario, hover.seed, record=True)
    rate = hover.scenario.loop_rate
    period = len(probes)
    ticks = np.arange(flight.length)
    fade_in = np.clip(ticks - flight.held_ticks, 0, rate) / rate  # over one second
    repeated = probes[(ticks - flight.length) % period]  # The last period ends with the flight.
    additions = (repeated * fade_in[:, None]) @ directions
    host = HostTarget(configuration)
    probed = _Probed(host, additions.round().astype(np.int32))
    host.guarded(lambda: flight.finish(flight.fly(probed)))
    if flight.failure:
        return None
    return flight.recording(configuration, {}).outputs["motors"][-period:]


def _hover(scenario: Scenario) -> Scenario:
    """The scenario's vehicle at rest in still air, with the same stages of control closed."""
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
    """An axis's frequencies in cycles per period, evenly spread on a logarithmic scale."""
    highest = _HIGHEST_FREQUENCY * period / _LINE_STRIDE
    groups = np.geomspace(1, highest, _LINES_PER_AXIS).astype(np.int64) - 1
    return np.unique(groups) * _LINE_STRIDE + axis + 1


def _multisine(lines: NDArray[np.int64], period: int) -> Floats:
    """Equal sines at these lines. Their phases are random, which keeps the peaks low."""
    phases = np.random.default_rng(lines[0]).uniform(size=len(lines))  # in turns
    spectrum = np.zeros(period // 2 + 1, complex)
    spectrum[lines] = np.exp(2j * np.pi * phases)
    wave = np.fft.irfft(spectrum, period)
    return PROBE_SIZE * wave / wave.std()


def _directions(airframe: Airframe) -> Floats:
    """For each of AXES, how every rotor's share of thrust moves at full authority."""
    # The effectiveness matrix has thrust first, and AXES has it last.
    per_unit = np.roll(np.linalg.pinv(airframe.effectiveness).T, -1, axis=0)
    shares = per_unit * np.append(airframe.torque_limits, airframe.weight)[:, None]
    slots = OUTPUT.fields["motors"].count
    return np.pad(shares / airframe.motors.thrust_max, ((0, 0), (0, slots - shares.shape[1])))
