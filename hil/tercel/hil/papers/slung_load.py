"""The slung-load paper: backstepping sliding-mode control with an RBF network."""

from collections.abc import Iterator
from math import pi

import numpy as np

from tercel.hil.gains import configure
from tercel.hil.papers import Claim, at_most
from tercel.hil.papers._measures import AS_PUBLISHED, PLANTS, completed, per_axis, settling_time
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.margin_search import delay_margin_ms
from tercel.hil.studies.objective import Limits
from tercel.hil.studies.trials import cases
from tercel.signals import error_degrees

LAW = "backstepping"
_FLIGHTS = 20
_KICK_AT = 5.0  # s
_RECOVERED_DEG = 2.0
_DISTURBANCE = 0.3
_STABLE_DEG = 2.0  # The RMS error under which the printed vehicle counts as stable.


def _loaded_hover(wind: tuple[float, float]) -> Scenario:
    return load_scenario("gusty-circle").changed(
        mission={"amplitude": [0, 0, 0]},
        wind={"speed": wind, "turbulence": 0.1},
        load={"mass_share": 0.2},
    )


def _hover_errors(wind: tuple[float, float]) -> tuple[float, float]:
    """The horizontal and the vertical RMS error, in the median flight.

    A mean would be ruled by the strongest winds. In those the vehicle runs out of tilt or thrust,
    which is no fault of the law. A flight that is blown away counts as the worst.
    """
    squares = []
    for seed in range(_FLIGHTS):
        flight = simulate(_loaded_hover(wind), LAW, gains=AS_PUBLISHED, seed=seed)
        if flight.failure:
            squares.append(np.full(3, np.inf))
            continue
        error = flight.truth["position"] - flight.truth["position_setpoint"]
        scored = flight.time >= flight.info["window_s"][0]
        squares.append(np.mean(error[scored] ** 2, axis=0))
    north, east, down = np.transpose(squares)
    return float(np.median(north + east) ** 0.5), float(np.median(down) ** 0.5)


def _recovery_time(seed: int) -> float:
    """Seconds from a kick until the attitude error is that of the same flight without it."""
    kick = {"at": _KICK_AT, "lasts": 0.1, "torque": [1.2, 0, 0]}
    errors = []
    for kicks in [kick], []:
        scenario = _loaded_hover((2, 2)).changed(duration=12, faults={"kicks": kicks})
        flight = completed(simulate(scenario, LAW, gains=AS_PUBLISHED, seed=seed))
        errors.append(error_degrees(flight.output("reference"), flight.truth["attitude"]))
    return settling_time(flight, errors[0] - errors[1], _RECOVERED_DEG) - _KICK_AT


def _printed_simulation(unit: str) -> Claim:
    """The printed vehicle and gains under 0.3 cos(0.4 t), whose unit the paper does not give."""
    scenario = load_scenario("attitude", "slung-load-quad").undisturbed().nominal()
    limits = scenario.airframe.torque_limits
    authority = limits / scenario.airframe.inertia
    size = _DISTURBANCE / (limits if unit == "N m" else authority)
    torques = {"sine": size[0], "sine_frequency": 0.4 / (2 * pi), "yaw": size[2] / size[0]}
    gains = per_axis(
        BS_ALPHA=(9.5, 14.5, 11.5),
        BS_GAMMA=(15, 25, 20),
        BS_H=(1, 4, 1) / authority,
        BS_PHI=0.001,
        BS_ETA1=9,
        BS_ETA2=2,
    )
    scenario = scenario.changed(torques=torques, mission={"thrust": 1})
    info = simulate(scenario, LAW, gains=gains | AS_PUBLISHED, record=False).info
    claim = f"Attitude error of the printed vehicle and gains, under 0.3 {unit}"
    if info["cut_short"]:
        return Claim(claim, "stable", "diverged", False)
    error = info["attitude_rms_deg"]
    return Claim(claim, "stable", error, error < _STABLE_DEG, "deg")


def claims() -> Iterator[Claim]:
    horizontal, vertical = _hover_errors(wind=(2, 15))
    yield at_most("Horizontal RMS error in hover, in 2 to 15 m/s of wind", 0.021, horizontal, "m")
    yield at_most("Vertical RMS error in hover, in 2 to 15 m/s of wind", 0.082, vertical, "m")
    horizontal, _ = _hover_errors(wind=(2, 2))
    yield at_most("Horizontal RMS error in hover, in 2 m/s", 0.021, horizontal, "m")
    times = [_recovery_time(seed) for seed in range(_FLIGHTS)]
    yield at_most("Recovery from a knock, median flight", 2.0, float(np.median(times)), "s")
    yield at_most("Recovery from a knock, worst flight", 2.0, max(times), "s")
    yield from map(_printed_simulation, ("rad/s^2", "N m"))

    scenario = load_scenario("attitude")
    margin = (
        delay_margin_ms(cases(scenario, PLANTS, 0), configure(scenario, LAW, AS_PUBLISHED)) or 0.0
    )
    yield Claim("Delay margin", "tolerant", margin, margin >= Limits().delay_margin_ms, "ms")
