"""A flight on the host that writes nothing: the quick way to fly from a script."""

from pathlib import Path

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.hil.gains import Gains, configure, require_gains_to_apply
from tercel.hil.rig.preflight import shared_preflight
from tercel.hil.rig.result import FlightResult
from tercel.hil.rig.run import checked_seed
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.rig.setpoints import Setpoints
from tercel.hil.scenario import (
    Flyable,
    is_formation,
    load_scenario,
    refuse_for_formation,
    require_faults_to_happen,
)
from tercel.hil.targets import HOST, Controller, HostTarget


def simulate(
    scenario: Flyable = "attitude",
    law: str | Path | None = None,
    *,
    airframe: str | Path | None = None,
    commission: bool = False,
    gains: Gains = None,
    seed: int = 0,
    duration: float | None = None,
    setpoints: Setpoints | None = None,
    controller: Controller | None = None,
    record: bool = True,
) -> FlightResult:
    """Flies a scenario or a formation on this computer, and writes nothing.

    Args:
        scenario: A built-in name, the path of a scenario or formation file, or a loaded one.
        law: A built-in law's name, or the path of your own .py or .c file. The default is
            `it2-lag`, or `formation` for a formation.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, in the same way for every law.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        seed: Picks the plant, the setpoints and the noise: 0 to 2**32 - 1.
        duration: Seconds to fly, in place of the scenario's.
        setpoints: Flown in place of the scenario's mission. Not for a formation.
        controller: Any object whose `tick` maps an input record to an output record, to fly in
            place of the firmware. Not for a formation. The error from the reference and the
            activity are None unless it fills in `reference` and `torque`.
        record: Whether to keep every tick, at about 1 kB each. The figures do not need it.

    Returns:
        The figures and the recorded ticks. A flight that diverges or oscillates has a `failure`.

    Raises:
        InputError: A name, file or value cannot be used. The message gives the cause and the cure.
    """
    if is_formation(scenario):
        from tercel.hil.formation.flight import fly_formation  # One vehicle needs no radio.

        refuse_for_formation(setpoints=setpoints, controller=controller, commission=commission)
        return fly_formation(
            scenario,
            law,
            HOST,
            airframe=airframe,
            gains=gains,
            seed=seed,
            duration=duration,
            files=False,
            record=record,
        )
    scenario = load_scenario(scenario, airframe, commission)
    configuration = configure(scenario, law or DEFAULT_LAW, gains, checked_seed(seed))
    preflight = shared_preflight(scenario, seed) if scenario.commission else None
    if preflight:
        configuration = preflight.applied_to(configuration)
    flight = ScoredFlight(scenario, seed, duration, setpoints, record, 0, configuration.parameters)
    flight.before = preflight.info if preflight else {}
    require_faults_to_happen(scenario, flight.duration)
    if controller is None:
        require_gains_to_apply([configuration], gains, flight.tracks_position)
        return fly_on_host(flight, configuration, str(law or DEFAULT_LAW))
    flight.finish(flight.fly(controller))
    info = flight.info | {"law": str(law or type(controller).__name__)}
    if info["attitude_rms_deg"] is None:  # It is no firmware, and has no Q formats.
        info["saturations"] = None
    return FlightResult.of(flight.recording(configuration, info))


def fly_on_host(flight: ScoredFlight, configuration: Configuration, law: str) -> FlightResult:
    flight.finish(flight.fly(HostTarget(configuration)))
    return FlightResult.of(flight.recording(configuration, flight.info | {"law": law}))
