"""Layers 2 to 4: whole flights, open loop, closed loop and on other processors."""

import numpy as np
from scipy.spatial.transform import Rotation

from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.parity.case import TORQUE, Case, Check, largest_gap
from tercel.hil.simulation import simulate
from tercel.reference.stage import axis_inputs

REPLAY_LIMIT = 5e-4
ANGLE_LIMIT_DEG = 0.005
RMS_LIMIT_PCT = 0.5
LAG_LIMIT_PCT = 0.1


def replay(case: Case) -> list[Check]:
    """The reference keeps its own state over the C's inputs, so any bias in the C adds up."""
    flight, reference = case.start()
    gaps = []
    for record in case.recording.inputs:
        wanted = reference.step(axis_inputs(flight.guide(record), reference.authority))
        torque = flight.control()
        flight.actuate(torque)
        gaps.append(TORQUE.decode(torque) - wanted)
    return [
        largest_gap("torque, of authority", np.array(gaps), REPLAY_LIMIT),
        Check("Q-format saturations", case.recording.info["saturations"], 0),
    ]


class _ReferenceController:
    """The reference law between the firmware's own reference filter and mixer."""

    def __init__(self, case: Case) -> None:
        self.flight, self.stage = case.start()

    def tick(self, record: np.void) -> np.void:
        torque = self.stage.step(axis_inputs(self.flight.guide(record), self.stage.authority))
        return self.flight.actuate(TORQUE.encode(torque).tolist())


def closed_loop(case: Case) -> list[Check]:
    """Each flies its own plant, with the same noise."""
    controller = _ReferenceController(case)
    ours, theirs = case.recording, simulate(case.scenario, seed=case.seed, controller=controller)
    flown = len(theirs.inputs)
    first, second = (
        Rotation.from_quat(flight.truth["attitude"][:flown], scalar_first=True)
        for flight in (ours, theirs)
    )
    errors = [flight.info["attitude_rms_deg"] or np.inf for flight in (theirs, ours)]
    checks = [
        largest_gap(
            "attitude, deg", (first.inv() * second).as_rotvec(degrees=True), ANGLE_LIMIT_DEG
        ),
        Check("RMS error, %", 100 * abs(errors[1] / errors[0] - 1), RMS_LIMIT_PCT),
    ]
    if lag := case.law.diagnostics.get("lag"):
        signals = ours.outputs["diagnostics"][-1].reshape(-1, 3)
        learned = lag.decode(signals[list(case.law.diagnostics).index("lag")])
        gaps = learned / [vars(axis)["lag"] for axis in controller.stage.axes] - 1
        checks.append(Check("learned lag, %", 100 * float(np.abs(gaps).max()), LAG_LIMIT_PCT))
    return checks


def same_bits(case: Case) -> list[Check]:
    """The Cortex-M builds, given the recorded inputs, must give the recorded outputs."""
    checks = []
    for cpu in CPUS:
        outputs = EmulatedFlight(cpu, case.recording.parameters).run(case.recording.inputs)
        differing = np.flatnonzero(outputs != case.recording.outputs)
        where = f"first at tick {differing[0]}" if differing.size else ""
        checks.append(
            Check(f"ticks that differ on a Cortex-{cpu.upper()}", differing.size, 0, where)
        )
    return checks
