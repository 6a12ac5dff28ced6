"""Worst-case instructions of the laws, on an emulated Cortex-M3 and M4.

The peers' counts were taken apart from this run, in the same emulator and by the same method:
arm-none-eabi-gcc 12.2 at -O2, with hard float on the M4F and soft float on the M3.
"""

from collections.abc import Iterator

from tercel.bench import Figure
from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate

PX4_MEAN = {"m3": 19_863, "m4": 916}
"""AttitudeControl and RateControl at ce64263, with no gyro filter."""


def law_instructions(law: str, cpu: str, duration: float = 10.0) -> int:
    """Over the attitude scenario, with an overload of every axis."""
    kick = {"at": 0.6 * duration, "torque": [1.2, -1.2, 1.2]}
    scenario = load_scenario("attitude").changed(faults={"kicks": [kick]})
    recording = simulate(scenario, law, duration=duration)
    flight = EmulatedFlight(cpu, recording.configuration)
    flight.run(recording.inputs)
    return flight.law_instructions_max


def run(quick: bool) -> Iterator[Figure]:
    for cpu in CPUS:
        where = f"Cortex-{cpu.upper()}"
        for law in ATTITUDE_LAWS:
            count = law_instructions(law, cpu, 0.2) if quick else law_instructions(law, cpu)
            yield Figure(
                f"{law}, {where}", count, "instructions", "PX4's PID (recorded mean)", PX4_MEAN[cpu]
            )
