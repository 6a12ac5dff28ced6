"""Layers 2 to 4: whole flights in open loop, in closed loop, and on other processors."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.parity.case import Case, Check, largest_gap
from tercel.hil.parity.probes import Probe
from tercel.hil.simulation import simulate
from tercel.logs.recording import Recording

REPLAY_LIMIT = 5e-4
ANGLE_LIMIT_DEG = 0.005
POSITION_LIMIT_MM = 0.2
RMS_LIMIT_PCT = 0.5
LAG_LIMIT_PCT = 0.1
SWITCHING_LIMIT_PCT = 2.0


def replay(case: Case) -> list[Check]:
    """The reference keeps its own state over the C's inputs, so any bias in the C adds up."""
    probe = case.probe()
    saturations = Check("Q-format saturations", case.recording.info["saturations"], 0)
    if case.is_user_law and probe.reference.axes[0].switches:
        # Rounding may flip a sign() once, and the two states would then differ for ever.
        return [saturations]
    gaps = np.zeros((len(case.recording.inputs), 3))
    for step in probe.steps(case.recording.inputs):
        gaps[step.tick] = step.output - probe.reference.step(step.given)
    return [largest_gap(probe.output, gaps, REPLAY_LIMIT, probe.axes), saturations]


def closed_loop(case: Case) -> list[Check]:
    """The reference flies its own plant, with the same noise and the same firmware around it."""
    probe = case.probe()
    by_c = case.recording
    by_reference = simulate(case.scenario, seed=case.seed, controller=probe)
    if by_reference.info["cut_short"]:
        return [Check("flights of the reference that failed", 1, 0, by_reference.info["failure"])]

    def gap_pct(key: str) -> float:
        return 100 * abs(by_c.info[key] / (by_reference.info[key] or np.inf) - 1)

    if any(axis.switches for axis in probe.reference.axes):
        # Switching is chaotic, so the two paths part, and only their statistics can agree.
        return [
            Check("RMS error, %", gap_pct(probe.score), SWITCHING_LIMIT_PCT),
            Check("activity, %", gap_pct("activity_pct"), SWITCHING_LIMIT_PCT),
        ]
    checks = [
        _path_gap(case.law.stage, by_c, by_reference, probe.axes),
        Check("RMS error, %", gap_pct(probe.score), RMS_LIMIT_PCT),
    ]
    if not case.is_user_law and "lag" in case.law.diagnostics:
        checks.append(_lag_gap(case, probe))
    return checks


def _path_gap(stage: str, by_c: Recording, by_reference: Recording, axes: tuple[str, ...]) -> Check:
    ticks = len(by_reference.inputs)
    c_path = by_c.truth[stage][:ticks]
    reference_path = by_reference.truth[stage][:ticks]
    if stage == "position":
        return largest_gap(
            "position, mm", 1000 * (c_path - reference_path), POSITION_LIMIT_MM, axes
        )
    c_attitude = Rotation.from_quat(c_path, scalar_first=True)
    reference_attitude = Rotation.from_quat(reference_path, scalar_first=True)
    gaps = (c_attitude.inv() * reference_attitude).as_rotvec(degrees=True)
    return largest_gap("attitude, deg", gaps, ANGLE_LIMIT_DEG, axes)


def _lag_gap(case: Case, probe: Probe) -> Check:
    """Between the motor lags that the two have learned by the end of the flight."""
    diagnostics = case.law.diagnostics
    last = case.recording.outputs["diagnostics"][-1].reshape(-1, 3)
    learned = diagnostics["lag"].decode(last[list(diagnostics).index("lag")])
    gaps = learned / [vars(axis)["lag"] for axis in probe.reference.axes] - 1
    return Check("learned lag, %", 100 * float(np.abs(gaps).max()), LAG_LIMIT_PCT)


def same_bits(case: Case) -> list[Check]:
    return recorded_bits(case.recording)


def recorded_bits(recording: Recording, cpus: Iterable[str] = CPUS) -> list[Check]:
    """The Cortex-M builds, given the recorded inputs, must give the recorded outputs."""
    checks = []
    for cpu in cpus:
        outputs = EmulatedFlight(cpu, recording.configuration).run(recording.inputs)
        differing = np.flatnonzero(outputs != recording.outputs)
        where = f"first at tick {differing[0]}" if differing.size else ""
        checks.append(
            Check(f"ticks that differ on a Cortex-{cpu.upper()}", differing.size, 0, where)
        )
    return checks
