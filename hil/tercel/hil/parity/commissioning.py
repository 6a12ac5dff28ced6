"""Checks the firmware's commissioning against its reference, on one shaken hover."""

from pathlib import Path
from typing import Any

import numpy as np

from tercel.core import commands
from tercel.core.errors import TercelError
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.core.table import OUTPUT
from tercel.hil.parity.case import Check
from tercel.hil.rig.preflight import fly_preflight
from tercel.hil.scenario import load_scenario
from tercel.reference import commissioning as reference

NAME = "commissioning"
_UNKNOWNS = ("roll", "pitch", "yaw", "lag", "delay", "yaw lead")
_LOG_LSB = 2.0**-lib.TC_Q_LOG
_RESPONSE_LIMIT = 0.002
_FIT_LIMIT = 0.005  # An interval is never narrower than ten times this.


def commissioning_parity(
    core: Any, airframe: str | Path | None, seed: int
) -> dict[str, list[Check]]:
    """Replays the hover through `core` up to the end of its fit."""
    preflight = fly_preflight(load_scenario("gusty-circle", airframe), seed, record=True)
    if preflight.failure:
        raise TercelError(f"There is no commissioning to check: {preflight.failure}")
    recording = preflight.recording
    rate = round(recording.rate_hz)
    flight = Flight(recording.parameters, core=core)
    flight.arm_in_rig_mode()
    (call,) = recording.info["calls"]
    flight.run(recording.inputs[: call.tick])
    flight.send(commands.COMMISSION)
    tuning = flight.pointer.tuning
    probe = tuning.work.measurement.probe
    measured_ticks = range(reference.BLOCKS * reference.BLOCK_SECONDS * rate + 1)
    gyro = []
    torque = []
    for record in recording.inputs[call.tick :]:
        flight.tick(record)
        if tuning.stage == lib.TC_TUNING_SHAKING and probe.tick in measured_ticks:
            gyro.append(list(probe.gyro))
            torque.append(list(probe.torque))
        if tuning.stage == lib.TC_TUNING_FITTING and tuning.next:
            break
    responses, variance = reference.responses(
        np.array(gyro) * 2.0**-lib.TC_Q_RATE,
        OUTPUT.fields["torque"].decode(torque[:-1]),
        rate,
        flight.authority,
    )
    estimate, errors = reference.fit(responses, variance, recording.parameters)

    fit = tuning.work.measurement.fit
    found = np.array([[x.gain + 1j * x.phase for x in axis] for axis in fit.responses]) * _LOG_LSB
    apart = float(np.abs(np.exp(found) / responses - 1).max())
    checks = [Check("frequency response", apart, _RESPONSE_LIMIT)]
    for index, name in enumerate(_UNKNOWNS):
        value = fit.estimate[index] * _LOG_LSB
        error = core.tc_fit_error([fit], index) * _LOG_LSB
        checks.append(Check(name, float(abs(value - estimate[index])), _FIT_LIMIT))
        checks.append(Check(f"{name}: interval", float(abs(error - errors[index])), _FIT_LIMIT))
    return {"fit, replay": checks}
