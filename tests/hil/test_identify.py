import json

import numpy as np
import pytest
from hil.foreign_logs import write_ardupilot, write_px4
from scipy.signal import lsim

from tercel.airframe import load_airframe
from tercel.bench.suites.identify import VEHICLES, errors
from tercel.core.errors import InputError
from tercel.core.native import lib
from tercel.core.table import PARAMETERS
from tercel.hil.identify import identify, signals_of
from tercel.hil.identify.inner_loop import fit_second_order
from tercel.hil.identify.response import ExcitationError
from tercel.hil.identify.thrust_stand import fit_thrust_curve
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.recording import Call
from tercel.logs.ulog import write_flight

X500 = load_airframe("x500")
OFF = {"inertia": 1.2, "motor_lag": 1.25, "delay": 1.5, "thrust": 0.9, "mass": 1}
SHAKE = {"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0}
STEPS = load_scenario("attitude", "x500").changed(spread=OFF, mission={"thrust": 1 / 0.9})
HOVER = load_scenario("gusty-circle", "x500").changed(
    spread=OFF, wind={"speed": 1}, mission={"amplitude": (0, 0, 0)}
)


def assert_is_the_true_vehicle(airframe, delay_tolerance=0.0005):
    assert airframe.inertia == pytest.approx(1.2 * np.array(X500.inertia), rel=0.08)
    motors = airframe.motors
    assert motors.lag == pytest.approx(1.25 * X500.motors.lag, rel=0.1)
    assert motors.delay == pytest.approx(1.5 * X500.motors.delay, abs=delay_tolerance)
    assert motors.thrust_max == pytest.approx(0.9 * X500.motors.thrust_max, rel=0.04)
    assert motors.torque_per_thrust == pytest.approx(X500.motors.torque_per_thrust, rel=0.08)


def test_the_command_writes_the_true_airframe(tercel, tmp_path):
    write_flight(tmp_path / "flight.ulg", simulate(HOVER, gains=SHAKE))
    done = tercel("identify", "flight.ulg", "--out", "mine.toml", "--json")
    assert_is_the_true_vehicle(load_airframe(tmp_path / "mine.toml"))
    lag = json.loads(done.stdout)["response"]["lag_s"]
    assert lag["low"] < lag["value"] < lag["high"]
    with pytest.raises(InputError, match="exists"):
        identify(tmp_path / "flight.ulg", out=tmp_path / "mine.toml")


def test_a_board_that_is_mounted_sideways_gives_the_same_vehicle():
    flight = simulate(HOVER.changed(estimator="mocap"), gains=SHAKE)
    flight.parameters["BOARD_MOUNT_Y"] = np.pi / 2  # The board's x is the vehicle's y.
    for sensor in ("gyro", "accelerometer"):
        flight.inputs[sensor] = flight.inputs[sensor][:, [1, 0, 2]] * [1, -1, 1]
    assert_is_the_true_vehicle(identify(flight).airframe)


def test_the_intervals_mostly_hold_the_truth():
    held = []
    for seed in range(12):
        response = identify(simulate(HOVER, gains=SHAKE, seed=seed)).response
        roll = X500.torque_limits[0] / X500.inertia[0] * 0.9 / 1.2
        truths = (
            (response.lag_s, 0.03125),
            (response.delay_s, 0.0045),
            (response.effectiveness["roll"], roll),
        )
        held.append([estimate.low < truth < estimate.high for estimate, truth in truths])
    assert np.mean(held) > 0.9


def test_a_px4_log_gives_the_true_airframe(tmp_path):
    calm = STEPS.undisturbed().changed(sensors=STEPS.sensors, loop_rate=250, duration=60)
    quick = {f"REF_POLE_{axis}": 25 for axis in "RPY"}
    flight = simulate(calm.changed(mission={"angle": (0.05, 0.05, 0.02)}), "cascade", gains=quick)
    write_px4(tmp_path / "px4.ulg", flight)
    assert_is_the_true_vehicle(identify(tmp_path / "px4.ulg", airframe="x500").airframe, 0.003)
    with pytest.raises(InputError, match="--airframe"):
        identify(tmp_path / "px4.ulg", out=tmp_path / "mine.toml")


def test_an_ardupilot_log_gives_the_true_airframe(tmp_path):
    flight = simulate(HOVER.changed(loop_rate=400, duration=90), gains=SHAKE | {"EXCITE_TIME": 90})
    write_ardupilot(tmp_path / "ap.bin", flight)
    assert_is_the_true_vehicle(identify(tmp_path / "ap.bin", airframe="x500").airframe, 0.0015)


@pytest.mark.parametrize(
    ("scenario", "gains"),
    [
        (HOVER, {}),
        (load_scenario("gusty-circle"), {}),
        (HOVER, SHAKE | {"EXCITE_ACCEL": 0.2}),
        (HOVER, SHAKE | {"EXCITE_TIME": 3}),
        (STEPS.changed(mission={"angle": (0.3, 0.3, 0)}), {}),
    ],
)
def test_too_little_excitation_is_refused(scenario, gains, tmp_path):
    with pytest.raises(ExcitationError, match="Too little excitation"):
        identify(simulate(scenario, gains=gains), out=tmp_path / "mine.toml")
    assert not list(tmp_path.iterdir())


def test_parameters_set_after_the_recording_began_are_noticed():
    def setting(name, value):
        bits = int(np.float32(value).view(np.uint32))
        return [Call(0, lib.TC_TERCEL_TRACE_KIND_PARAMETER, bits, [PARAMETERS[name].index])]

    flight = simulate(HOVER, gains=SHAKE, duration=1)
    instrument = signals_of(flight).instrument
    flight.parameters["EXCITE_ACCEL"] = 0
    flight.info["calls"] = setting("EXCITE_ACCEL", 10)
    assert instrument.any() and np.array_equal(signals_of(flight).instrument, instrument)
    flight.info["calls"] = setting("AF_MASS", 3)
    with pytest.raises(InputError, match="AF_MASS changed"):
        signals_of(flight)


def test_position_hold_on_px4_is_not_taken_for_excitation(tmp_path):
    """Its attitude setpoints answer the disturbances."""
    flight = simulate(HOVER.changed(loop_rate=250, duration=120, wind={"speed": 5}), "cascade")
    flight.inputs["setpoint_attitude"] = flight.outputs["reference"]
    write_px4(tmp_path / "px4.ulg", flight)
    with pytest.raises(ExcitationError):
        identify(tmp_path / "px4.ulg")


@pytest.mark.parametrize("name", ["px4_sample.ulg", "px4_small.ulg", "ardupilot_sub.bin"])
def test_real_logs_without_a_manoeuvre_are_refused(name, sample_data):
    with pytest.raises(ExcitationError):
        identify(sample_data(name))


def test_the_firmware_shakes_only_when_and_as_hard_as_asked():
    flight = simulate(
        HOVER, gains={"EXCITE_ACCEL": 8, "EXCITE_AFTER": 1, "EXCITE_TIME": 2}, duration=4
    )
    added = np.abs(flight.output("applied") - flight.output("torque"))
    authority = X500.torque_limits / X500.inertia
    assert np.median(added[1000:3000], axis=0) == pytest.approx([*8 / authority[:2], 0.2], rel=1e-3)
    assert not added[:1000, :2].any() and not added[3000:, :2].any()


@pytest.mark.parametrize(
    "published", [(25.353, 179.523, 177.246), (9.769, 29.289, 29.283), (0.1862, 0.1093, 1.2737)]
)
def test_the_consensus_papers_inner_loops_are_recovered(published):
    a1, a2, a3 = published
    random, times = np.random.default_rng(1), np.arange(6000) / 100
    goal = np.interp(times, np.arange(0, 61, 0.5), random.uniform(-0.3, 0.3, 122))
    response = lsim(([a3], [1, a1, a2]), goal, times, X0=[0.01, 0.001])[1]
    loop = fit_second_order(goal, response + random.normal(0, 0.005, len(times)), 100)
    assert (loop.a1.value, loop.a2.value, loop.a3.value) == pytest.approx(published, rel=0.03)


def test_inner_loops_need_steps_of_their_own():
    flight = simulate(STEPS.changed(mission={"angle": (0.3, 0, 0)}, loop_rate=250))
    loops = identify(flight, inner_loops=True).inner_loops
    assert loops["roll"].a3.value == pytest.approx(loops["roll"].a2.value, rel=0.05)
    assert loops["pitch"] is loops["yaw"] is loops["height"] is None


def stand_file(path, top=1.0):
    command = np.tile(np.linspace(0, top, 11), 3)
    thrust = 9 * (0.7 * command**2 + 0.3 * command) + np.random.default_rng(0).normal(0, 0.03, 33)
    header = "Time (s),ESC signal (µs),Torque (N·m),Thrust (kgf),Motor Electrical Speed (RPM)"
    table = [np.arange(33), 1000 + 1000 * command, -0.018 * thrust, thrust / 9.80665, 0 * thrust]
    np.savetxt(path, np.transpose(table), "%.5f", ",", header=header, comments="", encoding="utf-8")
    return path


def test_a_thrust_stand_gives_the_curve(tmp_path):
    found = identify(thrust_stand=stand_file(tmp_path / "stand.csv"), airframe="x500")
    motors = found.airframe.motors
    fitted = (motors.thrust_max, motors.curve, motors.torque_per_thrust)
    assert fitted == pytest.approx((9, 0.7, 0.018), rel=0.02)
    assert found.thrust_curve.curve.low < 0.7 < found.thrust_curve.curve.high
    with pytest.raises(ExcitationError, match="60%"):
        fit_thrust_curve(stand_file(tmp_path / "low.csv", top=0.3))


@pytest.mark.parametrize(
    ("heading", "offset", "reason"), [("thrust", 0, "no unit"), ("thrust (g)", 60, "Tare")]
)
def test_a_stand_that_would_give_a_wrong_curve_is_refused(heading, offset, reason, tmp_path):
    rows = [f"{step / 10},{8 * step**2 + offset}" for step in range(11)]
    (path := tmp_path / "stand.csv").write_text("\n".join([f"throttle,{heading}", *rows]))
    with pytest.raises(InputError, match=reason):
        fit_thrust_curve(path)


@pytest.mark.slow
@pytest.mark.parametrize("vehicle", VEHICLES)
def test_rotorpys_vehicles_are_recovered(vehicle):
    found = errors(vehicle)
    assert found["effectiveness"] < 0.1 and found["motor lag"] < 0.15


def test_an_airframe_is_written_to_a_path_given_as_text(tmp_path):
    stand = str(stand_file(tmp_path / "stand.csv"))
    found = identify(thrust_stand=stand, airframe="x500", out=str(tmp_path / "mine.toml"))
    assert load_airframe(found.file) == found.airframe
    assert "Most thrust: " in repr(found) and len(repr(found)) < 500


def test_inner_loops_take_only_a_log():
    with pytest.raises(InputError, match="Give only the log"):
        identify("flight.ulg", inner_loops=True, out="mine.toml")
