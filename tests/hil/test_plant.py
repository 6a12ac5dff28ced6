import numpy as np
import pytest
from scipy.signal import welch
from scipy.spatial.transform import Rotation
from scipy.stats import kstest
from support.rig import hover, hover_commands, ideal, open_loop, wobbling_commands

from tercel.core.constants import GRAVITY
from tercel.core.table import INPUT, OUTPUT
from tercel.hil.plant import Plant, Tape
from tercel.hil.scenario import load_scenario


def test_an_ideal_vehicle_hovers_and_feels_its_weight():
    tape = hover(ideal(), 2)
    assert tape.truth["position"][-1] == pytest.approx([0, 0, -10], abs=1e-5)
    assert INPUT.decode(tape.inputs, "accelerometer")[-1] == pytest.approx([0, 0, -GRAVITY])


def test_stepping_from_python_is_the_same_as_running():
    scenario = load_scenario("gusty-circle")
    tape = open_loop(Plant(scenario, 3), wobbling_commands(scenario, 50, 0.1))
    plant = Plant(scenario, 3)
    for row in range(50):
        assert plant.sensed == tape.inputs[row]
        plant.step(tape.outputs["motors"][row])
    assert plant.truth == tape.truth[50]


def test_sensing_a_row_again_changes_nothing():
    faults = [{"sensor": "gyro", "kind": "stuck", "at": 0.02}, {"sensor": "gps", "at": 0.03}]
    scenario = load_scenario("slung-load").changed(
        estimator="onboard", navigation={"faults": faults}
    )
    plant = Plant(scenario, 3)
    tape = Tape.blank(2)
    for _ in range(50):
        plant.run(tape, 0, 1)
        before = plant.world.tobytes(), tape.inputs[1].tobytes()
        plant.run(tape, 1, 1)
        assert (plant.world.tobytes(), tape.inputs[1].tobytes()) == before


def test_a_tape_of_other_records_is_refused():
    tape = Tape.blank(2)
    with pytest.raises(TypeError):
        Plant(ideal()).run(tape._replace(inputs=tape.truth), 0, 1)


def test_running_off_the_tape_is_refused():
    with pytest.raises(IndexError):
        Plant(ideal()).run(Tape.blank(10), 0, 10)


@pytest.mark.parametrize("rate", [250, 1000, 2000])
def test_a_rotor_waits_for_its_delay_and_then_lags(rate):
    scenario = ideal(loop_rate=rate, spread={"delay": 2.5}, faults={"extra_delay": {"delay": 0.01}})
    speeds = open_loop(Plant(scenario), np.ones((rate // 10, 8))).truth["rotor_speed"][:, 0]
    # Of the airframe's 6 ms, the gyro's filter has one.
    time = np.maximum(np.arange(len(speeds)) / rate - (2.5 * 0.005 + 0.01), 0)
    expected = 894.4 + (speeds[0] - 894.4) * np.exp(-time / 0.03)
    assert speeds == pytest.approx(expected, abs=0.1)


def test_the_thrust_curve_is_the_one_that_the_firmware_is_told():
    airframe = ideal().airframe.changed(motors={"curve": 0.3})
    scenario = ideal(spread={"drag": 0}).changed(airframe=airframe)
    force = open_loop(Plant(scenario), np.full((500, 8), 0.5)).truth["specific_force"][-1]
    assert -force[2] * 1.5 == pytest.approx(8 * 4.6 * (0.7 * 0.5 + 0.3 * 0.25), rel=1e-5)


def test_rotors_with_inertia_conserve_angular_momentum():
    motors = {"inertia": 5e-5, "torque_per_thrust": 1e-4}
    airframe = ideal().airframe.changed(motors=motors)
    scenario = ideal(spread={"drag": 0}, start={"rates": [2, 1, 0]}).changed(airframe=airframe)
    truth = open_loop(Plant(scenario), np.tile([0.3, 0.9], (500, 4))).truth
    own = -5e-5 * truth["rotor_speed"] @ airframe.geometry[:, 2]
    in_body = truth["rate"] * airframe.inertia + np.outer(own, [0, 0, 1])
    momentum = Rotation.from_quat(truth["attitude"], scalar_first=True).apply(in_body)
    assert abs(own[-1]) > 0.1
    assert momentum[-1] == pytest.approx(momentum[0], abs=1e-3)


def test_the_benchmark_draws_plants_over_its_stated_ranges():
    worlds = [Plant(load_scenario("attitude"), seed).world for seed in range(150)]

    def span(part, field):
        values = np.array([world[part][field] for world in worlds])
        return np.array([values.min(axis=0), values.max(axis=0)])

    inertia = span("body", "inertia") / (0.02, 0.022, 0.036)
    assert pytest.approx(np.tile([0.7, 1.3], (3, 1)), abs=0.03) == inertia.T
    assert span("rotors", "lag") == pytest.approx([0.02, 0.04], abs=0.001)
    assert span("outputs", "delay") == pytest.approx([10 / 3, 20 / 3], abs=0.1)
    hover_hz = span("rotors", "speed_max") * np.sqrt(0.4) / (2 * np.pi)
    assert hover_hz == pytest.approx([80, 100], abs=1)
    assert span("torques", "imbalance")[1, :2] == pytest.approx([0.015, 0.015], rel=0.05)
    assert span("torques", "imbalance")[1, 2] == pytest.approx(0.00225 + 0.0068, rel=0.1)
    assert span("torques", "flapping")[:, 0] * 14.71 == pytest.approx([0.01, 0.03], abs=0.001)


@pytest.mark.parametrize(
    ("torques", "rms"),
    [({"steps": 0.1}, 0.15 / 3**0.5), ({"sine": 0.1}, 0.15 / 2**0.5), ({"turbulence": 0.1}, 0.15)],
)
def test_torques_have_their_stated_size(torques, rms):
    scenario = ideal(torques=torques, spread={"rate_damping": 10})
    disturbance = np.concatenate([hover(scenario, 60, s).truth["disturbance"] for s in range(5)])
    assert np.sqrt((disturbance**2).mean(axis=0)) == pytest.approx(
        rms * np.array([1, 1, 0.15]), rel=0.12
    )


def test_flapping_tilts_the_vehicle_away_from_its_motion():
    scenario = ideal(torques={"flapping": 0.01})
    plant = Plant(scenario, velocity=(2, 1, 0))
    torque = open_loop(plant, hover_commands(scenario, 1)).truth["disturbance"][1]
    assert torque == pytest.approx([-0.015, 0.03, 0], rel=1e-3)


def test_a_kick_comes_again_when_the_scenario_repeats():
    kick = {"at": 1.5, "lasts": 0.1, "torque": [0, 0.1, 0]}
    pitch = hover(ideal(duration=2, faults={"kicks": [kick]}), 4).truth["disturbance"][1:, 1]
    assert np.flatnonzero(np.diff(pitch)) == pytest.approx([1500, 1600, 3500, 3600], abs=2)
    assert pitch.max() == pytest.approx(0.15, rel=1e-3)


def test_gyro_noise_is_white_normal_and_averaged_over_a_slow_tick():
    fast, slow = (
        INPUT.decode(hover(ideal(loop_rate=r, sensors={"gyro_noise": 0.005}), 40).inputs, "gyro")[
            1:
        ]
        for r in (1000, 250)
    )
    assert kstest(fast.ravel() / 0.005, "norm").pvalue > 0.01
    together = np.corrcoef(np.hstack([fast[1:], fast[:-1]]).T)
    assert together == pytest.approx(np.eye(6), abs=0.02)
    assert slow == pytest.approx(fast.reshape(-1, 4, 3).mean(axis=1), abs=1e-7)


@pytest.mark.parametrize(
    ("airframe", "centres"),
    [("eight-rotor", (90, 180, 270, 360)), ("racer-5in", (149, 299, 448, 1000 - 597))],
)
def test_vibration_has_four_harmonics_and_those_past_nyquist_are_aliased(airframe, centres):
    scenario = ideal(airframe, sensors={"gyro_vibration": 0.02})
    scenario = scenario.changed(airframe={"motors": {"curve": 1}})  # The commands are speeds.
    gyro = INPUT.decode(hover(scenario, 30).inputs, "gyro")
    hertz, density = welch(gyro[:, 0], 1000, nperseg=4000)
    nearest = np.abs(hertz[:, None] - centres).argmin(axis=1)
    powers = np.bincount(nearest, density) * hertz[1]
    assert np.sqrt(powers / powers[0]) == pytest.approx([1, 0.3, 0.47, 0.11], abs=0.04)
    assert gyro[:, 0].std() == pytest.approx(0.02 * 2.5**0.5, rel=0.05)


def test_the_frame_mode_rings_in_the_gyro_alone():
    scenario = ideal("eight-rotor-flexible", spread={"drag": 0})
    commands = hover_commands(scenario, 1000)
    commands[0, :2] = 1
    tape = open_loop(Plant(scenario), commands)
    ringing = (INPUT.decode(tape.inputs, "gyro") - tape.truth["rate"])[:, 1]
    assert np.abs(np.fft.rfft(ringing[:1000])).argmax() == 40
    decay = np.abs(ringing[500:550]).max() / np.abs(ringing[300:350]).max()
    assert decay == pytest.approx(np.exp(-0.03 * 2 * np.pi * 40 * 0.2), rel=0.05)


def test_turbulence_has_the_dryden_spectrum():
    speed, height = 15, 3
    wind = {"speed": speed, "towards": np.pi / 2, "height": height}
    plant, tape, samples = Plant(ideal(loop_rate=100, wind=wind)), Tape.blank(20_001), []
    for _ in range(15):
        plant.run(tape, 0, 20_000)
        samples.append(tape.truth["wind"][1:, [1, 0, 2]])
    gusts = np.concatenate(samples)
    assert gusts.mean(axis=0) == pytest.approx([speed, 0, 0], abs=0.25)

    # MIL-F-8785C, section 3.7: one-sided spectra over spatial frequency, with heights in feet.
    feet = height / 0.3048
    lengths = 0.3048 * np.array([feet / (0.177 + 0.000823 * feet) ** 1.2] * 2 + [feet])
    sigmas = 0.1 * speed / np.array([(0.177 + 0.000823 * feet) ** 0.4] * 2 + [1])
    hertz, measured = welch(gusts - [speed, 0, 0], 100, nperseg=8192, detrend=False, axis=0)
    x = (lengths * 2 * np.pi * hertz[:, None] / speed) ** 2
    shape = np.where([True, False, False], 2 / (1 + x), (1 + 3 * x) / (1 + x) ** 2)
    expected = sigmas**2 * lengths / np.pi * shape * 2 * np.pi / speed
    assert gusts.std(axis=0) == pytest.approx(sigmas, rel=0.05)
    for low, high in (0.02, 0.1), (0.1, 0.3), (0.3, 1), (1, 3), (3, 10):
        band = (low <= hertz) & (hertz < high)
        assert (measured / expected)[band].mean(axis=0) == pytest.approx([1, 1, 1], abs=0.15)


def test_a_lost_rotor_stops_and_the_others_do_not():
    truth = hover(ideal(faults={"rotor_loss": {"at": 0.5, "rotor": 3}}), 1).truth
    assert truth["rotor_speed"][500] == pytest.approx(truth["rotor_speed"][0])
    assert list(truth["rotor_speed"][-1] < 0.01) == [False] * 2 + [True] + [False] * 5
    assert truth["rate"][600, 0] > 0, "it was on the right, so the vehicle rolls right"


@pytest.mark.parametrize("airframe", ["crazyflie", "eight-rotor", "octo-10kg"])
def test_a_vehicle_stands_takes_off_and_lands(airframe):
    scenario = ideal(airframe, ground=True, start={"on_ground": True})
    plant, level = Plant(scenario), hover_commands(scenario, 1000)
    standing = open_loop(plant, 0 * level).truth[-1]
    assert standing["position"] == pytest.approx([0, 0, 0], abs=0.005)
    assert standing["specific_force"] == pytest.approx([0, 0, -GRAVITY], abs=1e-4)
    assert open_loop(plant, 1.05 * level).truth["position"][-1, 2] < -0.1
    landed = open_loop(plant, np.tile(0.9 * level, (4, 1))).truth[-1]
    assert landed["velocity"] == pytest.approx([0, 0, 0], abs=1e-4)
    assert plant.world["ground"]["touching"]
    assert not plant.world["ground"]["crashed"]


def test_a_fall_is_a_crash():
    plant = Plant(ideal(ground=True), position=(0, 0, -3))
    for _ in range(1500):
        plant.step(np.zeros(OUTPUT.fields["motors"].count))
    assert plant.world["ground"]["crashed"]


def test_a_load_lies_slack_is_lifted_and_falls_when_dropped():
    load = {"mass_share": 0.2, "drag": 0, "drop": 3}
    scenario = ideal(ground=True, load=load, spread={"drag": 0})
    commands = hover_commands(scenario, 4500) * np.sqrt(1.2)
    truth = open_loop(Plant(scenario, position=(0, 0, -0.5)), commands).truth
    height = -truth["load_position"][:, 2]
    assert truth["tension"][:600].max() == 0
    assert height[600] == pytest.approx(0, abs=0.005)
    assert truth["tension"][2900] == pytest.approx(0.3 * GRAVITY, rel=1e-3)
    assert -truth["position"][2900, 2] - height[2900] == pytest.approx(1, abs=0.001)
    assert truth["tension"][3001:].max() == 0
    assert height[-1] < 0.01 < 1 < height[3000]
