"""How near `identify` comes to the truth: on the default plant, and on RotorPy's vehicles."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from tercel.bench import Figure
from tercel.bench.hover import AIRFRAMES, hover, shake
from tercel.bench.plant_truth import NAMES, plant_truth
from tercel.core.flight import Flight
from tercel.hil.identify import identify
from tercel.hil.identify.errors import FitError
from tercel.hil.identify.estimate import Estimate
from tercel.hil.identify.response import Response
from tercel.hil.rotorpy import TercelControl
from tercel.hil.simulation import simulate
from tercel.logs.recording import Recording

VEHICLES = {"hummingbird": 10, "crazyflie": 50}
"""RotorPy's vehicles, each with the EXCITE_ACCEL that shakes it."""
_SEEDS = 10
_WRONG_FILE = {"thrust": (0.8, 1.25), "inertia": (0.7, 1.4), "motor_lag": (0.7, 1.4)}
_RATE = 500  # Hz
_SECONDS = 15
# Standard deviations, by RotorPy's names for the rates, the position and the velocity.
_NOISE = {"w": 0.02, "x": 0.002, "v": 0.002}
_ATTITUDE_NOISE = 0.002
# The firmware's airframe is wrong by these factors.
_TOLD_INERTIA = 0.8
_TOLD_LAG = 1.3


class _Recorded(TercelControl):
    """Keeps each input record, from which the flight's log can be made."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.inputs: list[NDArray[np.void]] = []

    def _record(self, state: Mapping[str, Any], flat: Mapping[str, Any]) -> NDArray[np.void]:
        self.inputs.append(super()._record(state, flat))
        return self.inputs[-1]


def run(quick: bool) -> Iterator[Figure]:
    for vehicle in list(VEHICLES)[: 1 if quick else None]:
        found, lead = errors(vehicle)
        for name, error in found.items():
            yield Figure(f"{vehicle}: error in {name}", 100 * error, "%")
        yield Figure(f"{vehicle}: yaw lead, where there is none", 1000 * lead, "ms")
    for airframe in list(AIRFRAMES)[: 1 if quick else None]:
        yield from _plant_figures(airframe, 1 if quick else _SEEDS)


def _plant_figures(airframe: str, seeds: int) -> Iterator[Figure]:
    """RMS errors over the seeds, with every default effect and a wrong file."""
    scenario = hover(airframe).changed(belief=_WRONG_FILE)
    fits = []
    for seed in range(seeds):
        flight = simulate(scenario, gains=shake(airframe), seed=seed)
        with suppress(FitError):
            fits.append((estimates(identify(flight).response), plant_truth(scenario, seed, flight)))
    yield Figure(f"{airframe}: flights identified, of {seeds}", len(fits), "")
    for name in NAMES:
        pairs = [(found[name], true[name]) for found, true in fits if name in found]
        if pairs:
            rms = np.sqrt(np.mean([(found.value / true - 1) ** 2 for found, true in pairs]))
            held = sum(found.low <= true <= found.high for found, true in pairs)
            details = {"Fitted": len(pairs), "Intervals that hold": held}
            yield Figure(f"{airframe}: error in {name}", 100 * rms, "%", details=details)


def estimates(response: Response | None) -> dict[str, Estimate]:
    """Those that were pinned down, by NAMES."""
    assert response
    found = [*response.effectiveness.values(), response.lag_s, response.delay_s]
    named = zip(NAMES, [*found, response.yaw_lead_s], strict=True)
    return {name: estimate for name, estimate in named if estimate}


def errors(vehicle: str) -> tuple[dict[str, float], float]:
    """In RotorPy: the relative errors, that of effectiveness on the worst axis, and the lead."""
    true = import_module(f"rotorpy.vehicles.{vehicle}_params").quad_params
    flight = _fly(true, VEHICLES[vehicle])
    response = identify(flight).response
    assert response and response.yaw_lead_s
    found = np.array([axis.value for axis in response.effectiveness.values() if axis])
    effectiveness = Flight(flight.parameters).authority * _TOLD_INERTIA
    relative = {
        "effectiveness": float(np.abs(found / effectiveness - 1).max()),
        "motor lag": abs(response.lag_s.value / true["tau_m"] - 1),
    }
    return relative, response.yaw_lead_s.value


def _fly(true: Mapping[str, Any], excitation: float) -> Recording:
    from rotorpy.trajectories.hover_traj import HoverTraj
    from rotorpy.vehicles.multirotor import Multirotor

    told = {key: true[key] * _TOLD_INERTIA for key in ("Ixx", "Iyy", "Izz")}
    told = {**true, **told, "tau_m": true["tau_m"] * _TOLD_LAG}
    control = _Recorded(told, "it2-lag", _RATE, {"EXCITE_ACCEL": excitation, "EXCITE_AFTER": 0})
    vehicle = Multirotor(true)
    goal = HoverTraj().update(0)
    random = np.random.default_rng(0)
    hover_speed = np.sqrt(vehicle.mass * vehicle.g / 4 / vehicle.k_eta)
    state = vehicle.initial_state | {"rotor_speeds": np.full(4, hover_speed)}
    for tick in range(_SECONDS * _RATE):
        sensed = {key: state[key] + random.normal(0, size, 3) for key, size in _NOISE.items()}
        error = Rotation.from_rotvec(random.normal(0, _ATTITUDE_NOISE, 3))
        sensed["q"] = (Rotation.from_quat(state["q"]) * error).as_quat()
        state = vehicle.step(state, control.update(tick / _RATE, sensed, goal), 1 / _RATE)
    inputs = np.concatenate(control.inputs)
    core = Flight(control.parameters)
    core.arm_in_rig_mode()
    return Recording(_RATE, control.parameters, inputs, core.run(inputs))
