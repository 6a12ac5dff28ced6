"""RotorPy's controller and vehicle, hovering at 1 kHz with no sensors, wind or recording.

As a script it takes the seconds to fly, and loads nothing of Tercel's.
"""

import sys

import numpy as np

_RATE = 1000


def hover(seconds: float) -> None:
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.trajectories.hover_traj import HoverTraj
    from rotorpy.vehicles.hummingbird_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor

    vehicle = Multirotor(quad_params)
    controller = SE3Control(quad_params)
    hover_speed = np.sqrt(vehicle.mass * vehicle.g / 4 / vehicle.k_eta)
    state = vehicle.initial_state | {"rotor_speeds": np.full(4, hover_speed)}
    goal = HoverTraj().update(0)
    for tick in range(round(seconds * _RATE)):
        state = vehicle.step(state, controller.update(tick / _RATE, state, goal), 1 / _RATE)


if __name__ == "__main__":
    hover(float(sys.argv[1]))
