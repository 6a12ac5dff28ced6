"""The estimator's worst tick in instructions, and how well gusty-circle is flown on it."""

from collections.abc import Iterator

import numpy as np

from tercel.bench import Figure
from tercel.core.errors import TercelError
from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.scenario import load_scenario
from tercel.hil.scenario.navigation import SENSOR_NAMES, Estimator
from tercel.hil.simulation import simulate

_LAWS = ("it2-lag", "cascade")
_SEEDS = 8
_FIGURES = {
    "position_rms_m": ("position error", "m"),
    "attitude_rms_deg": ("attitude error", "deg"),
    "activity_pct": ("activity", "%"),
    "estimate_position_rms_m": ("estimated position's error", "m"),
    "estimate_velocity_rms_m_s": ("estimated velocity's error", "m/s"),
    "estimate_tilt_rms_deg": ("estimated tilt's error", "deg"),
    "estimate_heading_rms_deg": ("estimated heading's error", "deg"),
}


def run(quick: bool) -> Iterator[Figure]:
    seeds = range(1 if quick else _SEEDS)
    for cpu in list(CPUS)[: 1 if quick else None]:
        worst = max(worst_tick(cpu, "onboard"), worst_tick(cpu, "mocap"))
        yield Figure(f"worst tick, Cortex-{cpu.upper()}", worst, "instructions")
    for estimator in ("onboard", "mocap", "external"):
        scenario = load_scenario("gusty-circle").changed(estimator=estimator)
        for law in _LAWS:
            flights = [simulate(scenario, law, seed=n, record=False).info for n in seeds]
            for failure in filter(None, (flight.get("failure") for flight in flights)):
                raise TercelError(f"{law} did not fly gusty-circle on {estimator}. {failure}")
            for key, (name, unit) in _FIGURES.items():
                if key in flights[0]:
                    rms = float(np.sqrt(np.mean([flight[key] ** 2 for flight in flights])))
                    yield Figure(f"{estimator}, {law}: {name}", rms, unit)


def worst_tick(cpu: str, estimator: Estimator) -> int:
    """The most instructions in a step, from power-up, with every sensor fresh in every tick.

    Each sensor then jumps, so that the count covers rejecting it and at last resetting to it.
    """
    rate = 100
    unused = ["mocap"] if estimator == "onboard" else ["gps", "compass"]
    sensors = [name for name in SENSOR_NAMES if name not in unused]
    scenario = load_scenario("attitude").changed(
        estimator=estimator,
        loop_rate=rate,
        navigation={
            **{name: {"rate": rate} for name in SENSOR_NAMES},
            "faults": [{"sensor": name, "at": 2, "offset": [9, 9, 9]} for name in sensors],
        },
    )
    recording = simulate(scenario, "cascade", duration=14)
    flight = EmulatedFlight(cpu, recording.configuration)
    flight.library.watch("tc_estimator_step")
    if flight.run(recording.inputs).tobytes() != recording.outputs.tobytes():
        raise TercelError(f"The estimator on a Cortex-{cpu.upper()} differs from the host's.")
    return flight.law_instructions_max
