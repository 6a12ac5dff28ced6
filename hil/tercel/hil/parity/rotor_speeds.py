"""Checks the speed loop and the notches on the rotors' speeds against their references."""

from pathlib import Path
from typing import Any

import numpy as np

from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.core.table import INPUT, OUTPUT
from tercel.hil.parity.case import Check, largest_gap
from tercel.hil.parity.flights import recorded_bits
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.recording import Recording
from tercel.reference.rotor_speeds import SpeedLoop, SpeedNotches

NAME = "rotor-speeds"
_DURATION_S = 3.0
_CPUS = ["m4"]  # The core for the Cortex-M3 has no room for rotor speeds.
_RATE_ONE = 2.0**lib.TC_Q_RATE
_COMMAND_LIMIT = 2e-4
_RATE_LIMIT = 1e-4  # rad/s


def rotor_speeds_parity(
    core: Any, airframe: str | Path | None, seed: int
) -> dict[str, list[Check]]:
    """Gives each stage of `core` the speeds, commands and rates of one flight."""
    scenario = load_scenario("attitude", airframe).changed(escs={"protocol": "bidirectional"})
    recording = simulate(scenario, seed=seed, duration=_DURATION_S, record=True)
    return {
        "speeds, replay": _replay(core, recording),
        "speeds, same bits": recorded_bits(recording, _CPUS),
    }


def _replay(core: Any, recording: Recording) -> list[Check]:
    parameters = recording.parameters
    flight = Flight(parameters, core=core)
    flight.arm_in_rig_mode()
    state = flight.pointer
    rotors, mixer, events = (ffi.addressof(state, name) for name in ("rotors", "mixer", "events"))
    by_speed = ffi.addressof(state.notches, "by_speed")
    count = mixer.rotor_count
    commands = OUTPUT.fields["motors"]
    gyro = INPUT.fields["gyro"].decode(recording.inputs["gyro"])
    loop, notches = SpeedLoop(parameters), SpeedNotches(parameters, gyro[0])
    speeds = np.zeros(count)
    command_gaps, rate_gaps = [], []
    for tick, (record, output) in enumerate(zip(recording.inputs, recording.outputs, strict=True)):
        reports = INPUT.fields["rotor_speeds"].decode(record["rotor_speeds"])[:count]
        speeds = np.where(reports > 0, reports, speeds)
        core.tc_rotors_sense(rotors, mixer, record["rotor_speeds"].tolist(), [0, 0, 0], events)

        rates = ffi.new("int32_t[3]", np.round(gyro[tick] * _RATE_ONE).astype(int).tolist())
        if not tick:
            core.tc_speed_notches_start(by_speed, rotors, count, rates)
        core.tc_speed_notches_step(by_speed, rotors, count, rates)
        rate_gaps.append(np.array(list(rates)) / _RATE_ONE - notches.step(gyro[tick], speeds))

        motors = ffi.new("int32_t[]", output["motors"].tolist())
        core.tc_rotors_drive(rotors, mixer, lib.TC_ROTORS_FLYING, motors)
        wanted = loop.step(commands.decode(output["motors"])[:count], speeds, reports > 0)
        command_gaps.append(commands.decode(list(motors))[:count] - wanted)
    motor_names = tuple(f"motor {number + 1}" for number in range(count))
    return [
        largest_gap("speed loop", np.array(command_gaps), _COMMAND_LIMIT, motor_names),
        largest_gap("notches", np.array(rate_gaps), _RATE_LIMIT, ("roll", "pitch", "yaw")),
    ]
