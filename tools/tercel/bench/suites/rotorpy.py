"""Position error in RotorPy, beside its own SE3Control. It needs the `peers` extra."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from tercel.bench import Figure
from tercel.hil.rotorpy import TercelControl

VEHICLES = ("hummingbird", "crazyflie", "crazyfliebrushless", "px4_sihsim_quadx")
RATE_HZ = 500
DURATION = 10.0
SETTLING = 3.0
"""The first seconds of a flight, which are not scored."""


def vehicle_parameters(name: str) -> dict[str, Any]:
    return dict(import_module(f"rotorpy.vehicles.{name}_params").quad_params)


def cases() -> dict[str, tuple[Any, Any]]:
    """Paths and winds. No gain was tuned on any of them, or in RotorPy at all."""
    from rotorpy.trajectories.circular_traj import ThreeDCircularTraj
    from rotorpy.trajectories.lissajous_traj import TwoDLissajous
    from rotorpy.wind.default_winds import ConstantWind, NoWind, SinusoidWind

    loop = ThreeDCircularTraj(radius=np.array([1.5, 1.5, 0.5]), freq=np.array([0.22, 0.22, 0.11]))
    eight = TwoDLissajous(A=2, B=1, a=0.9, b=1.8, delta=0, yaw_bool=False)
    gusts = SinusoidWind(np.array([3.1, 2.7, 0.9]), np.array([0.52, 0.36, 0.43]))
    return {
        "figure of eight, calm": (eight, NoWind()),
        "figure of eight, gusts": (eight, gusts),
        "tilted loop, 5 m/s wind": (loop, ConstantWind(-3, 4, 0)),
    }


def position_error(
    parameters: dict[str, Any], controller: Any, path: Any, wind: Any, duration: float = DURATION
) -> float:
    """RMS, in metres, from a hover on the path's first point."""
    from rotorpy.vehicles.multirotor import Multirotor

    hover = np.sqrt(parameters["mass"] * 9.81 / parameters["num_rotors"] / parameters["k_eta"])
    start = path.update(0)
    state = {
        "x": start["x"].astype(float),
        "v": start["x_dot"].astype(float),
        "q": np.array([0.0, 0, 0, 1]),
        "w": np.zeros(3),
        "wind": np.zeros(3),
        "rotor_speeds": np.full(parameters["num_rotors"], hover),
    }
    vehicle = Multirotor(parameters, initial_state=state)
    errors = []
    for t in np.arange(round(duration * RATE_HZ)) / RATE_HZ:
        flat = path.update(t)
        state["wind"] = wind.update(t, state["x"])
        errors.append(state["x"] - flat["x"])
        state = vehicle.step(state, controller.update(t, state, flat), 1 / RATE_HZ)
    return float(np.sqrt(np.square(errors[round(SETTLING * RATE_HZ) :]).sum(axis=1).mean()))


def run(quick: bool) -> Iterator[Figure]:
    from rotorpy.controllers.quadrotor_control import SE3Control

    duration = SETTLING + 0.1 if quick else DURATION
    for vehicle in VEHICLES[: 1 if quick else None]:
        parameters = vehicle_parameters(vehicle)
        for name, (path, wind) in list(cases().items())[: 1 if quick else None]:
            tercel = TercelControl(parameters, rate_hz=RATE_HZ)
            ours = position_error(parameters, tercel, path, wind, duration)
            theirs = position_error(parameters, SE3Control(parameters), path, wind, duration)
            yield Figure(f"{vehicle}: {name}", 1000 * ours, "mm", "SE3Control", 1000 * theirs)
