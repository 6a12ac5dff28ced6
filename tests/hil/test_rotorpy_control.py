"""TercelControl inside RotorPy."""

import numpy as np
import pytest
from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.environments import Environment
from rotorpy.trajectories.hover_traj import HoverTraj
from rotorpy.vehicles.multirotor import Multirotor

from tercel.bench.suites.rotorpy import VEHICLES, cases, position_error, vehicle_parameters
from tercel.core.errors import InputError
from tercel.hil.rotorpy import TercelControl

CRAZYFLIE = vehicle_parameters("crazyflie")
AT_REST = {"x": np.zeros(3), "v": np.zeros(3), "q": np.array([0.0, 0, 0, 1]), "w": np.zeros(3)}
ORIGIN = HoverTraj().update(0)


@pytest.mark.slow
def test_it_flies_to_a_distant_point_and_heading_in_rotorpys_own_environment():
    class Goal(HoverTraj):
        def update(self, t):
            return super().update(t) | {"yaw": 2.0}

    controller = TercelControl(CRAZYFLIE, rate_hz=200)
    world = Environment(
        Multirotor(CRAZYFLIE), controller, Goal(np.array([1.5, -1, 1])), sim_rate=200
    )
    state = world.run(t_final=9, terminate=False)["state"]
    assert state["x"][-1] == pytest.approx([1.5, -1, 1], abs=0.02)
    assert state["q"][-1] == pytest.approx([0, 0, np.sin(1), np.cos(1)], abs=0.02)
    assert controller.saturations == 0


def test_it_needs_neither_wind_nor_rotor_speeds_and_restarts_with_the_clock():
    controller = TercelControl(CRAZYFLIE)
    first, *_, again = (
        controller.update(t, AT_REST, ORIGIN)["cmd_motor_speeds"] for t in (0, 0.002, 0.004, 0)
    )
    assert np.array_equal(first, again)
    assert CRAZYFLIE["k_eta"] * np.sum(first**2) == pytest.approx(
        CRAZYFLIE["mass"] * 9.81, rel=0.05
    )


def test_a_wrong_simulation_rate_is_named():
    controller = TercelControl(CRAZYFLIE)
    controller.update(0, AT_REST, ORIGIN)
    with pytest.raises(InputError, match=r"100 Hz.*500 Hz"):
        controller.update(0.01, AT_REST, ORIGIN)


@pytest.mark.slow
@pytest.mark.parametrize("vehicle", VEHICLES)
def test_the_error_in_gusts_stands_to_se3s_as_the_manual_says(vehicle):
    """The default gains keep their margins, and so lose on the brushless Crazyflie."""
    most = 1.4 if vehicle == "crazyfliebrushless" else 1
    parameters, (path, wind) = vehicle_parameters(vehicle), cases()["figure of eight, gusts"]
    ours = position_error(parameters, TercelControl(parameters), path, wind)
    assert ours < most * position_error(parameters, SE3Control(parameters), path, wind)
