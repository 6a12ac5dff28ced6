"""Worst-case instructions of the laws and the fuzzy network, on an emulated Cortex-M3 and M4.

The peers' counts were taken apart from this run, in the same emulator and by the same method:
arm-none-eabi-gcc 12.2 at -O2, with hard float on the M4F and soft float on the M3.
"""

from collections.abc import Iterator

import numpy as np

from tercel.bench import Figure
from tercel.core.fixed import to_fixed
from tercel.core.native import ffi
from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.emulator.library import EmulatedLibrary
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate

PX4_MEAN = {"m3": 19_863, "m4": 916}
"""AttitudeControl and RateControl at ce64263, with no gyro filter."""
FLOAT_NETWORK_MEAN = {
    "Nie-Tan": {"m3": 29_867, "m4": 2_097},
    "Karnik-Mendel": {"m3": 70_537, "m4": 6_449},
}
"""The same network in float32 with newlib's expf."""


def law_instructions(law: str, cpu: str, duration: float = 10.0) -> int:
    """Over the attitude scenario, with an overload of every axis."""
    kick = {"at": 0.6 * duration, "torque": [1.2, -1.2, 1.2]}
    scenario = load_scenario("attitude").changed(faults={"kicks": [kick]})
    recording = simulate(scenario, law, duration=duration)
    flight = EmulatedFlight(cpu, recording.configuration)
    flight.run(recording.inputs)
    return flight.law_instructions_max


def network_instructions(cpu: str, exact: bool, steps: int = 2000) -> int:
    """Three inputs, nine rules, three outputs and a learning step, on random inputs and targets."""
    library, random = EmulatedLibrary(cpu), np.random.default_rng(0)
    start = ffi.new("tc_it2_network *", {"learning_rate": 2**29, "exact": exact})
    network = library.put(bytes(ffi.buffer(start)))
    inputs, targets, outputs = (library.put(12) for _ in range(3))
    worst = 0
    for _ in range(steps):
        library.write(inputs, to_fixed(random.uniform(-1.3, 1.3, 3), 27).tobytes())
        library.write(targets, to_fixed(random.uniform(-1, 1, 3), 26).tobytes())
        worst = max(
            worst,
            library.call("tc_it2_network_step", network, inputs, targets, outputs).instructions,
        )
    return worst


def run(quick: bool) -> Iterator[Figure]:
    for cpu in CPUS:
        where = f"Cortex-{cpu.upper()}"
        for law in ATTITUDE_LAWS:
            count = law_instructions(law, cpu, 0.2) if quick else law_instructions(law, cpu)
            yield Figure(
                f"{law}, {where}", count, "instructions", "PX4's PID (recorded mean)", PX4_MEAN[cpu]
            )
        for name, peers in FLOAT_NETWORK_MEAN.items():
            count = network_instructions(cpu, exact=name != "Nie-Tan", steps=20 if quick else 2000)
            yield Figure(
                f"{name} network, {where}",
                count,
                "instructions",
                "in float (recorded mean)",
                peers[cpu],
            )
