import json
import re

import numpy as np
import pytest
from hil.foreign_logs import write_ardupilot, write_px4
from scipy.signal import lsim

from tercel.airframe import load_airframe
from tercel.bench.hover import AIRFRAMES, hover, shake
from tercel.bench.plant_truth import plant_truth
from tercel.bench.suites.identify import VEHICLES, errors, estimates
from tercel.core.errors import InputError
from tercel.core.native import lib
from tercel.core.table import PARAMETERS
from tercel.hil.identify import identify, signals_of
from tercel.hil.identify.diagnosis import find_saturation
from tercel.hil.identify.errors import FitError
from tercel.hil.identify.inner_loop import fit_second_order
from tercel.hil.identify.thrust_stand import fit_thrust_curve
from tercel.hil.plant.outputs import MAIN_PATH
from tercel.hil.scenario import load_scenario
from tercel.hil.scenario.hardware import PERFECT
from tercel.hil.simulation import simulate
from tercel.logs.recording import Call, Recording
from tercel.logs.ulog import write_flight

X500 = load_airframe("x500")
OFF = {
    "inertia": 1.2,
    "motor_lag": 1.25,
    "delay": 1.25,
    "thrust": 0.9,
    "mass": 1,
    "rotor_speed": 1,
    "rotor_inertia": 0.8,
}
SHAKE = shake("x500")
# The battery, the ESCs and the imbalance would change the thrust by more than is tested for.
EVEN = {"battery": PERFECT["battery"], "escs": PERFECT["escs"], "build": {"thrust_imbalance": 0}}
STEPS = load_scenario("attitude", "x500").changed(spread=OFF, mission={"thrust": 1 / 0.9}, **EVEN)
HOVER = hover("x500", 30).changed(spread=OFF, **EVEN)
CALM = HOVER.changed(torques={"steps": 0, "sine": 0, "turbulence": 0})


@pytest.fixture(scope="module")
def shaken():
    return simulate(CALM, gains=SHAKE)


def assert_is_the_true_vehicle(airframe, delay_tolerance=0.0005):
    assert airframe.inertia == pytest.approx(1.2 * np.array(X500.inertia), rel=0.08)
    motors = airframe.motors
    assert motors.lag == pytest.approx(1.25 * X500.motors.lag, rel=0.1)
    assert motors.delay == pytest.approx(1.25 * X500.motors.delay, abs=delay_tolerance)
    assert motors.thrust_max == pytest.approx(0.9 * X500.motors.thrust_max, rel=0.04)
    # The errors of the zero and of yaw's effectiveness cancel in the torque of spinning up.
    assert motors.inertia == pytest.approx(1.25 * 0.8 * X500.motors.inertia, rel=0.08)
    assert motors.torque_per_thrust == pytest.approx(X500.motors.torque_per_thrust, rel=0.2)


def test_the_command_writes_the_true_airframe(shaken, tercel, tmp_path):
    write_flight(tmp_path / "flight.ulg", shaken)
    done = tercel("identify", "flight.ulg", "--out", "mine.toml", "--json")
    mine = load_airframe(tmp_path / "mine.toml")
    assert_is_the_true_vehicle(mine)
    lead = json.loads(done.stdout)["response"]["yaw_lead_s"]
    assert lead["low"] < lead["value"] < lead["high"]
    assert mine.parameters["AF_YAW_LEAD"] == pytest.approx(lead["value"], rel=1e-3)
    assert "# Yaw lead: " in (tmp_path / "mine.toml").read_text()
    with pytest.raises(InputError, match="exists"):
        identify(tmp_path / "flight.ulg", out=tmp_path / "mine.toml")


def test_flying_the_identified_file_gives_the_fitted_response(shaken):
    found = identify(shaken)
    scenario = HOVER.changed(airframe=found.airframe).nominal().undisturbed()
    flown = plant_truth(scenario, 0, simulate(scenario, gains=SHAKE, duration=2))
    fitted = {name: estimate.value for name, estimate in estimates(found.response).items()}
    for name in ("motor lag", "delay", "yaw lead"):
        assert flown[name] == pytest.approx(fitted[name], rel=0.02), name
    torques = found.airframe.torque_limits / X500.torque_limits  # The unit of command has changed.
    inertias = np.divide(found.airframe.inertia, X500.inertia)
    assert list(flown.values())[:3] == pytest.approx(X500.authority * torques / inertias, rel=0.02)


def test_a_delay_below_that_of_a_boards_path_is_not_written():
    found = identify(simulate(CALM.changed(spread={"delay": 0.3}), gains=SHAKE, duration=15))
    assert found.response.delay_s.value == pytest.approx(0.3 * X500.motors.delay, abs=0.0005)
    assert found.airframe.motors.delay == pytest.approx(MAIN_PATH)
    assert "has a delay of 4.25 ms" in repr(found)


@pytest.mark.slow
@pytest.mark.parametrize("airframe", AIRFRAMES)
def test_the_default_plant_is_identified_from_a_wrong_file(airframe):
    scenario = hover(airframe, 120).changed(
        belief={"thrust": 1.2, "inertia": 0.8, "motor_lag": 1.3}
    )
    flight = simulate(scenario, "cascade", gains=shake(airframe))
    found = estimates(identify(flight).response)
    for name, true in plant_truth(scenario, 0, flight).items():
        assert found[name].value == pytest.approx(true, rel=0.2 if "yaw" in name else 0.08), name


def test_a_log_from_before_the_yaw_filter_of_a_vehicle_with_no_zero():
    scenario = CALM.changed(spread={"rotor_inertia": 0})
    flight = simulate(scenario, gains=SHAKE | {"AF_YAW_LEAD": 0})
    del flight.parameters["AF_YAW_LEAD"]
    found = identify(flight)
    assert found.response.yaw_lead_s.high < 0.005
    assert found.airframe.yaw_lead < 0.002  # and not the default of an unknown inertia
    torque_per_thrust = found.airframe.motors.torque_per_thrust
    assert torque_per_thrust == pytest.approx(X500.motors.torque_per_thrust, rel=0.08)


def test_a_zero_that_is_not_pinned_down_is_not_written():
    kicks = [{"at": 2 + 3.3 * i, "lasts": 0.6, "torque": (0, 0, 0.7 * (-1) ** i)} for i in range(8)]
    found = identify(simulate(CALM.changed(faults={"kicks": kicks}), "cascade", gains=SHAKE))
    assert found.response.yaw_lead_s is found.response.effectiveness["yaw"] is None
    motors = found.airframe.motors
    assert motors.inertia == X500.motors.inertia
    assert motors.torque_per_thrust == X500.motors.torque_per_thrust
    assert motors.lag == pytest.approx(1.25 * X500.motors.lag, rel=0.1)
    assert "Yaw lead: not pinned down" in repr(found)
    assert "roll and pitch, but not the yaw zero" in found.summary()["notes"][0]


def test_a_board_that_is_mounted_sideways_gives_the_same_vehicle():
    flight = simulate(CALM.changed(estimator="mocap"), gains=SHAKE)
    flight.parameters["BOARD_MOUNT_Y"] = np.pi / 2  # The board's x is the vehicle's y.
    for sensor in ("gyro", "accelerometer"):
        flight.inputs[sensor] = flight.inputs[sensor][:, [1, 0, 2]] * [1, -1, 1]
    assert_is_the_true_vehicle(identify(flight).airframe)


@pytest.mark.slow
@pytest.mark.parametrize("airframe", ["eight-rotor", "racer-5in"])
def test_the_intervals_mostly_hold_the_truth(airframe):
    scenario = hover(airframe)
    held = []
    for seed in range(12):
        flight = simulate(scenario, gains=shake(airframe), seed=seed)
        true = plant_truth(scenario, seed, flight)
        found = estimates(identify(flight).response)
        held += [estimate.low < true[name] < estimate.high for name, estimate in found.items()]
    assert len(held) > 60 and np.mean(held) > 0.9


def test_a_px4_log_gives_the_true_airframe(tmp_path):
    calm = STEPS.undisturbed().changed(sensors=STEPS.sensors, loop_rate=250, duration=60)
    quick = {f"REF_POLE_{axis}": 25 for axis in "RPY"}
    flight = simulate(calm.changed(mission={"angle": (0.05, 0.05, 0.02)}), "cascade", gains=quick)
    write_px4(tmp_path / "px4.ulg", flight)
    found = identify(tmp_path / "px4.ulg", airframe="x500")
    assert_is_the_true_vehicle(found.airframe, 0.003)
    assert found.response.yaw_lead_s
    with pytest.raises(InputError, match="--airframe"):
        identify(tmp_path / "px4.ulg", out=tmp_path / "mine.toml")


def test_an_ardupilot_log_gives_the_true_airframe(tmp_path):
    flight = simulate(CALM.changed(loop_rate=400, duration=90), "cascade", gains=SHAKE)
    write_ardupilot(tmp_path / "ap.bin", flight)
    found = identify(tmp_path / "ap.bin", airframe="x500")
    assert_is_the_true_vehicle(found.airframe, 0.0015)
    assert found.response.yaw_lead_s


def refusal(log, **options):
    with pytest.raises(FitError) as caught:
        identify(log, **options)
    return caught.value


def hertz_in(error):
    return float(re.search(r"at ([\d.]+) Hz", str(error))[1])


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
    error = refusal(simulate(scenario, gains=gains), out=tmp_path / "mine.toml")
    assert str(error).startswith("Too little excitation")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("excitation", [SHAKE, {}])
def test_a_yaw_loop_that_spin_up_torque_makes_ring_is_named(excitation):
    scenario = hover("x500").changed(airframe=X500.changed(motors={"inertia": 4.5e-5}))
    gains = excitation | {"AF_YAW_LEAD": 0, "CAS_P_Y": 150}
    flight = simulate(scenario, "cascade", gains=gains, duration=15)
    error = refusal(flight)
    assert str(error).startswith("The yaw loop rings") and "AF_YAW_LEAD" in str(error)
    crossings = np.count_nonzero(np.diff(flight.output("applied")[:, 2] > 0))
    assert hertz_in(error) == pytest.approx(crossings / 2 / 15, rel=0.2)


def test_saturated_motors_are_named(tmp_path):
    heavy = HOVER.changed(spread={"mass": 2.1}, loop_rate=400)
    flight = simulate(heavy, gains=SHAKE, duration=15)
    assert refusal(flight).cause == "saturation"
    write_px4(tmp_path / "px4.ulg", flight)
    write_ardupilot(tmp_path / "ap.bin", flight)
    for name in ("px4.ulg", "ap.bin"):
        assert find_saturation(signals_of(tmp_path / name)), name


def test_vibration_is_named():
    rough = HOVER.changed(sensors={"gyro_vibration": 1, "accelerometer_vibration": 10})
    assert refusal(simulate(rough, gains=SHAKE, duration=15)).cause == "vibration"


def test_a_bending_mode_is_named_with_a_band_that_avoids_it():
    bending = CALM.changed(
        build={"frame_frequency": 22, "frame_gain": 0.1}, spread={"frame_mode": 1}
    )
    flight = simulate(bending, gains=SHAKE)
    error = refusal(flight)
    assert error.cause == "bending" and hertz_in(error) == pytest.approx(22, abs=1)
    band = float(re.search(r"--band (\d+)", str(error))[1])
    lag = identify(flight, band_hz=band).response.lag_s
    assert lag.value == pytest.approx(1.25 * X500.motors.lag, rel=0.1)


def test_a_manoeuvre_that_was_cut_short_is_not_told_to_be_stronger():
    error = refusal(simulate(hover("racer-5in"), gains=SHAKE | {"EXCITE_ACCEL": 40}))
    assert "the flight diverged" in str(error) and "lower EXCITE_ACCEL" in str(error)
    alarmed = simulate(HOVER, gains=SHAKE | {"EXCITE_TIME": 3}, duration=12)
    alarmed.outputs["alarms"][3000:] = 1
    assert "ended the excitation at 3.0 s" in str(refusal(alarmed))


def test_a_short_log_and_a_slow_one_are_named(shaken):
    assert refusal(simulate(HOVER, gains=SHAKE, duration=8)).cause == "short"
    slow = Recording(50, shaken.parameters, shaken.inputs[::20], shaken.outputs[::20])
    assert refusal(slow).cause == "slow"


@pytest.mark.parametrize(
    ("spoil", "evidence"),
    [
        (lambda gyro: gyro * [1, -1, 1], "pitch moved against the command"),
        (lambda gyro: np.roll(gyro, -15, axis=0), "before the command"),
        (lambda gyro: gyro + np.roll(gyro, 150, axis=0) * [0.4, 0, 0], "of roll's response"),
    ],
)
def test_a_model_that_does_not_fit_is_named(shaken, spoil, evidence):
    inputs = shaken.inputs.copy()
    inputs["gyro"] = spoil(inputs["gyro"])
    error = refusal(Recording(shaken.rate_hz, shaken.parameters, inputs, shaken.outputs))
    assert error.cause == "model" and evidence in str(error)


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
    with pytest.raises(FitError):
        identify(tmp_path / "px4.ulg")


@pytest.mark.parametrize("name", ["px4_sample.ulg", "px4_small.ulg", "ardupilot_sub.bin"])
def test_real_logs_without_a_manoeuvre_are_refused(name, sample_data):
    with pytest.raises(FitError):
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
    flight = simulate(STEPS.undisturbed().changed(mission={"angle": (0.3, 0, 0)}, loop_rate=250))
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
    with pytest.raises(FitError, match="60%"):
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
    found, yaw_lead = errors(vehicle)
    assert found["effectiveness"] < 0.1 and found["motor lag"] < 0.15 and yaw_lead < 0.005


def test_an_airframe_is_written_to_a_path_given_as_text(tmp_path):
    stand = str(stand_file(tmp_path / "stand.csv"))
    found = identify(thrust_stand=stand, airframe="x500", out=str(tmp_path / "mine.toml"))
    assert load_airframe(found.file) == found.airframe
    assert "Most thrust: " in repr(found) and len(repr(found)) < 500


def test_inner_loops_take_only_a_log():
    with pytest.raises(InputError, match="Give only the log"):
        identify("flight.ulg", inner_loops=True, out="mine.toml")
