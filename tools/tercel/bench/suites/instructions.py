"""Worst-case instructions of the attitude laws, on an emulated Cortex-M3 and M4."""

from collections.abc import Iterator

from tercel.bench import Figure
from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate

_PX4_RECORDED_MEAN = {"m3": 19_863, "m4": 916}
_PX4_METHOD = (
    "PX4's counts are recorded, and no command of Tercel's measures them. They are the mean over "
    "200 random states of AttitudeControl and RateControl at ce64263, with no gyro filter or "
    "mixer. They were built by arm-none-eabi-gcc 12.2 at -O2, with soft float on the M3 and hard "
    "float on the M4F, and counted by basic block in Unicorn 2.1.4, as Tercel's are."
)


def law_instructions(law: str, cpu: str, duration: float = 10.0) -> int:
    """The most in one step, over the attitude scenario with an overload of every axis."""
    kick = {"at": 0.6 * duration, "torque": [1.2, -1.2, 1.2]}
    scenario = load_scenario("attitude").changed(faults={"kicks": [kick]})
    recording = simulate(scenario, law, duration=duration)
    flight = EmulatedFlight(cpu, recording.configuration)
    flight.run(recording.inputs)
    return flight.law_instructions_max


def run(quick: bool) -> Iterator[Figure]:
    for cpu in CPUS:
        for law in ATTITUDE_LAWS:
            count = law_instructions(law, cpu, 0.2) if quick else law_instructions(law, cpu)
            yield Figure(
                f"{law}, Cortex-{cpu.upper()}",
                count,
                "instructions",
                peer="PX4's PID (recorded mean)",
                peer_value=_PX4_RECORDED_MEAN[cpu],
                peer_recorded=_PX4_METHOD,
            )
