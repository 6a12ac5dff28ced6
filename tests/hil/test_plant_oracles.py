"""The plant against RotorPy and MuJoCo, on the same open-loop commands.

Both have z up, so y and z change sign on the way in and out.
"""

from importlib import import_module

import mujoco
import numpy as np
import pytest
from rotorpy.vehicles.multirotor import Multirotor
from support.rig import ideal, open_loop, wobbling_commands

from tercel.core.constants import GRAVITY
from tercel.hil.plant import Plant
from tercel.signals import error_degrees

FLIP = np.array([1, -1, -1])
ROTORPY_VEHICLES = {
    "hummingbird": ("hummingbird", 0.05),
    "crazyflie": ("crazyflie", 0.02),
    "crazyflie-brushless": ("crazyfliebrushless", 0.02),
    "px4-sih-quad": ("px4_sihsim_quadx", 0.1),
}


def as_theirs(airframe="eight-rotor", **changes):
    """Neither has the torque of spinning a rotor up, and both are commanded in rotor speed."""
    bare = ideal(airframe, spread={"rotor_inertia": 0})
    return bare.changed(airframe={"motors": {"curve": 1}}).changed(**changes)


def gaps(truth, positions, attitudes):
    """The largest differences in metres and degrees."""
    distance = np.linalg.norm(truth["position"] - np.array(positions) * FLIP, axis=1)
    turn = error_degrees(truth["attitude"], np.array(attitudes) * [1, *FLIP])
    return distance.max(), np.linalg.norm(turn, axis=1).max()


@pytest.mark.parametrize("airframe", ROTORPY_VEHICLES)
def test_agrees_with_rotorpy_in_wind(airframe):
    module, wobble = ROTORPY_VEHICLES[airframe]
    parameters = import_module(f"rotorpy.vehicles.{module}_params").quad_params
    wind = {"speed": 4, "towards": 0.7, "turbulence": 0}
    scenario = as_theirs(airframe, loop_rate=250, wind=wind, start={"rates": [0.3, -0.2, 1]})
    commands = wobbling_commands(scenario, 500, wobble)
    truth = open_loop(Plant(scenario, position=(0, 0, 0)), commands).truth

    vehicle = Multirotor(parameters, integrator_kwargs={"method": "RK45", "rtol": 1e-8})
    vehicle.weight *= GRAVITY / vehicle.g
    state = {
        "x": np.zeros(3),
        "v": np.zeros(3),
        "q": np.array([0.0, 0, 0, 1]),
        "w": truth["rate"][0] * FLIP,
        "wind": truth["wind"][0] * FLIP,
        "rotor_speeds": truth["rotor_speed"][0, :4],
    }
    states = [state]
    for command in commands * parameters["rotor_speed_max"]:
        states.append(vehicle.step(states[-1], {"cmd_motor_speeds": command}, 1 / 250))

    metres, degrees = gaps(truth, [s["x"] for s in states], [np.roll(s["q"], 1) for s in states])
    assert np.linalg.norm(truth["position"][-1]) > 1
    assert metres < 1e-4
    assert degrees < 0.002


def mujoco_model(scenario, load=""):
    """Thrusters on a free body. MuJoCo's lag would act on thrust, so they are given rotor speed."""
    airframe = scenario.airframe
    sites = thrusters = ""
    for i, (x, y, spin) in enumerate(airframe.geometry):
        sites += f'<site name="rotor{i}" pos="{x} {-y} 0"/>'
        yaw = -spin * airframe.motors.torque_per_thrust
        thrusters += f'<motor site="rotor{i}" gear="0 0 1 0 0 {yaw}"/>'
    inertia = " ".join(map(str, airframe.inertia))
    hook = scenario.load.hook if scenario.load else 0
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco><option timestep="0.0002" integrator="RK4" gravity="0 0 {-GRAVITY}"/>
        <worldbody><body><freejoint/><site name="hook" pos="0 0 {-hook}"/>{sites}
        <inertial pos="0 0 0" mass="{airframe.mass}" diaginertia="{inertia}"/></body></worldbody>
        <actuator>{thrusters}</actuator>{load}</mujoco>""")


def fly_mujoco(model, scenario, commands):
    """Generalised positions before each command and after the last."""
    data, motors = mujoco.MjData(model), scenario.airframe.motors
    data.qvel[3:6] = np.array(scenario.start.rates) * FLIP
    speeds, rows = np.sqrt(scenario.airframe.hover_shares), [data.qpos.copy()]
    half_step = np.exp(-0.0001 / motors.lag)
    for command in commands:
        for _ in range(5):
            speeds = command + (speeds - command) * half_step
            data.ctrl = motors.thrust_max * speeds**2
            mujoco.mj_step(model, data)
            speeds = command + (speeds - command) * half_step
        rows.append(data.qpos.copy())
    return np.array(rows)


@pytest.mark.parametrize("airframe", ["eight-rotor", "x500", "octo-10kg"])
def test_agrees_with_mujoco_while_tumbling(airframe):
    scenario = as_theirs(airframe, spread={"drag": 0}, start={"rates": [4, -3, 5]})
    commands = wobbling_commands(scenario, 2000, 0.2)
    truth = open_loop(Plant(scenario, position=(0, 0, 0)), commands).truth
    theirs = fly_mujoco(mujoco_model(scenario), scenario, commands)
    metres, degrees = gaps(truth, theirs[:, :3], theirs[:, 3:7])
    assert metres < 5e-4
    assert degrees < 0.02


@pytest.mark.parametrize(("swing", "slack", "tolerance"), [(0.7, False, 0.002), (2.0, True, 0.01)])
def test_slung_load_agrees_with_mujoco(swing, slack, tolerance):
    load = {"mass_share": 0.2, "cable": 1, "hook": 0.01, "drag": 0, "swing": swing}
    scenario = as_theirs(spread={"drag": 0}, load=load)
    commands = 1.1 * wobbling_commands(scenario, 2000, 0.02)
    truth = open_loop(Plant(scenario, position=(0, 0, 0)), commands).truth
    pendulum = f"""
        <worldbody><body pos="{np.sin(swing)} 0 {-np.cos(swing) - 0.01}"><freejoint/>
        <inertial pos="0 0 0" mass="0.3" diaginertia="1e-4 1e-4 1e-4"/><site name="load"/>
        </body></worldbody>
        <tendon><spatial range="0 1" solreflimit="0.002 1"><site site="hook"/><site site="load"/>
        </spatial></tendon>"""
    theirs = fly_mujoco(mujoco_model(scenario, pendulum), scenario, commands)

    metres, degrees = gaps(truth, theirs[:, :3], theirs[:, 3:7])
    load_gap = np.linalg.norm(truth["load_position"] - theirs[:, 7:10] * FLIP, axis=1)[1:].max()
    assert (truth["tension"][20:] == 0).any() == slack
    assert max(metres, load_gap) < tolerance
    assert degrees < 10 * tolerance
