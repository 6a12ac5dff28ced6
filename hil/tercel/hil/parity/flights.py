"""Layers 2 to 4: whole flights, open loop, closed loop and on other processors."""

import numpy as np
from scipy.spatial.transform import Rotation

from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.parity.case import Case, Check, largest_gap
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
    probe, gaps = case.probe(), np.zeros((len(case.recording.inputs), 3))
    saturations = Check("Q-format saturations", case.recording.info["saturations"], 0)
    if case.is_users and probe.reference.axes[0].switches:  # One tipped sign() stays in a state.
        return [saturations]
    for step in probe.steps(case.recording.inputs):
        gaps[step.tick] = step.output - probe.reference.step(step.given)
    return [
        largest_gap(probe.output, gaps, REPLAY_LIMIT, probe.axes),
        saturations,
    ]


def _path_gap(stage: str, ours: Recording, theirs: Recording, axes: tuple[str, ...]) -> Check:
    first, second = (flight.truth[stage][: len(theirs.inputs)] for flight in (ours, theirs))
    if stage == "position":
        return largest_gap("position, mm", 1000 * (first - second), POSITION_LIMIT_MM, axes)
    turn = Rotation.from_quat(first, scalar_first=True).inv() * Rotation.from_quat(
        second, scalar_first=True
    )
    return largest_gap("attitude, deg", turn.as_rotvec(degrees=True), ANGLE_LIMIT_DEG, axes)


def closed_loop(case: Case) -> list[Check]:
    """Each flies its own plant, with the same noise and the rest of the firmware around it."""
    probe = case.probe()
    ours, theirs = case.recording, simulate(case.scenario, seed=case.seed, controller=probe)
    if "failure" in theirs.info:
        return [Check("flights of the reference that failed", 1, 0, theirs.info["failure"])]

    def gap_pct(key: str) -> float:
        return 100 * abs(ours.info[key] / (theirs.info[key] or np.inf) - 1)

    if any(axis.switches for axis in probe.reference.axes):
        return [
            Check("RMS error, %", gap_pct(probe.score), SWITCHING_LIMIT_PCT),
            Check("activity, %", gap_pct("activity_pct"), SWITCHING_LIMIT_PCT),
        ]
    checks = [
        _path_gap(case.law.stage, ours, theirs, probe.axes),
        Check("RMS error, %", gap_pct(probe.score), RMS_LIMIT_PCT),
    ]
    if not case.is_users and (lag := case.law.diagnostics.get("lag")):
        signals = ours.outputs["diagnostics"][-1].reshape(-1, 3)
        learned = lag.decode(signals[list(case.law.diagnostics).index("lag")])
        gaps = learned / [vars(axis)["lag"] for axis in probe.reference.axes] - 1
        checks.append(Check("learned lag, %", 100 * float(np.abs(gaps).max()), LAG_LIMIT_PCT))
    return checks


def same_bits(case: Case) -> list[Check]:
    """The Cortex-M builds, given the recorded inputs, must give the recorded outputs."""
    checks = []
    for cpu in CPUS:
        outputs = EmulatedFlight(cpu, case.recording.configuration).run(case.recording.inputs)
        differing = np.flatnonzero(outputs != case.recording.outputs)
        where = f"first at tick {differing[0]}" if differing.size else ""
        checks.append(
            Check(f"ticks that differ on a Cortex-{cpu.upper()}", differing.size, 0, where)
        )
    return checks
