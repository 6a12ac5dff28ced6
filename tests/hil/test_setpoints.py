"""Missions, and files to follow."""

import numpy as np
import pytest
from pyulog import ULog
from scipy.spatial.transform import Rotation

from tercel.core.errors import InputError
from tercel.core.table import INPUT
from tercel.hil.flight import fly
from tercel.hil.plant import Tape
from tercel.hil.rig.follow import read_setpoints
from tercel.hil.rig.setpoints import mission_setpoints
from tercel.hil.scenario import load_scenario
from tercel.signals import error_degrees

CSV = "time,roll,pitch,yaw\n0,0,0,0\n1,0.2,-0.1,0.5\n2.5,0.2,0.1,-0.5\n"


def filled(setpoints, times):
    tape = Tape.blank(len(times))
    setpoints.fill(np.asarray(times, float), tape.inputs, tape.truth)
    return tape.inputs


def angles(inputs):
    quaternions = INPUT.decode(inputs, "setpoint_attitude")
    return Rotation.from_quat(quaternions, scalar_first=True).as_euler("xyz")


def follow(tmp_path, text):
    (path := tmp_path / "path.csv").write_bytes(text.encode())
    return read_setpoints(load_scenario("attitude"), path)


def test_steps_keep_to_their_ranges_and_intervals():
    inputs = filled(mission_setpoints(load_scenario("attitude"), 0, 300), np.arange(30_000) / 100)
    signals = [*angles(inputs).T, INPUT.decode(inputs, "setpoint_thrust")]
    ranges = [(-0.3, 0.3, 0.6)] * 3 + [(0.6, 1.4, 0.5)]
    for signal, (low, high, soonest) in zip(signals, ranges, strict=True):
        gaps = np.diff(np.flatnonzero(np.abs(np.diff(signal)) > 1e-6)) / 100
        assert (signal.min(), signal.max()) == pytest.approx((low, high), abs=0.02)
        assert (gaps.min(), gaps.max()) == pytest.approx((soonest, 1.5), abs=0.03)


def test_steps_depend_on_neither_the_duration_nor_the_chunks():
    scenario, times = load_scenario("attitude"), np.arange(5000) / 1000
    short, long = (mission_setpoints(scenario, 7, duration) for duration in (5, 500))
    pieces = [filled(long, piece) for piece in np.array_split(times, 37)]
    assert (filled(short, times) == np.concatenate(pieces)).all()


@pytest.mark.parametrize("name", ["gusty-circle", "slung-load"])
def test_each_derivative_of_a_trajectory_is_the_slope_of_the_last(name):
    times = np.arange(80_000) / 1000
    motion = mission_setpoints(load_scenario(name), 0, 80).curve(times)
    for order in range(4):
        slope = np.gradient(motion[order], times, axis=1, edge_order=2)
        assert np.abs(slope - motion[order + 1]).max() < 0.003 * np.abs(motion[order + 1]).max()


def test_a_tour_rests_at_its_waypoints_and_comes_round_again():
    inputs = filled(mission_setpoints(load_scenario("slung-load"), 0, 80), [1, 10, 18, 26, 46])
    assert INPUT.decode(inputs, "setpoint_position") == pytest.approx(
        np.array([[0, 0, -0.6], [4, 0, -3], [4, 4, -3], [0, 0, -3], [4, 0, -3]]), abs=1e-4
    )
    assert not inputs["setpoint_velocity"].any()


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        CSV.replace(",", "  "),
        CSV.replace(",", ", ").upper(),
        "Bench run, time of day 14:00\n\n" + CSV.replace("\n", "\n,,,\n"),
        "# " + CSV + "# the end\n",
        CSV.replace("\n", ",\n").replace("-", "\N{MINUS SIGN}"),
        CSV.replace("time", "timestamp"),
        "time;roll;pitch;yaw\n0,000;0;0;0\n1,000;0,200;-0,100;0,500\n2,500;0,200;0,100;-0,500\n",
        "t_ms,Yaw (deg),Pitch [°],roll_rad\n7000,0,0,0\n8000,28.648,-5.73,.2\n9500,-28.648,5.73,.2",
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(text, tmp_path):
    scenario, setpoints = follow(tmp_path, text)
    assert scenario.duration == pytest.approx(2.5)
    expected = np.array([[0, 0, 0], [0.2, -0.1, 0.5], [0.2, -0.1, 0.5]])
    assert angles(filled(setpoints, [0, 1, 3.5])) == pytest.approx(expected, abs=1e-4)


def test_a_quaternion_that_flips_its_sign_is_the_same_attitude(tmp_path):
    _, setpoints = follow(tmp_path, "time,qw,qx,qy,qz\n0,0.6,0.8,0,0\n1,-0.6,-0.8,0,0\n")
    halfway = INPUT.decode(filled(setpoints, [0.5]), "setpoint_attitude")[0]
    assert halfway == pytest.approx([0.6, 0.8, 0, 0])


def test_a_wide_turn_is_even_and_a_recorded_heading_wraps(tmp_path):
    _, setpoints = follow(tmp_path, "time,yaw_deg\n0,0\n17,170\n17.1,-170\n")
    yaw = np.degrees(angles(filled(setpoints, [2, 4, 13, 17.025, 17.075]))[:, 2])
    assert yaw == pytest.approx([20, 40, 130, 175, -175], abs=1e-3)


def test_a_csv_of_positions_becomes_a_smooth_trajectory(tmp_path):
    rows = "".join(f"{t},{np.sin(t)},-2\n" for t in np.arange(0, 6.1, 0.2))
    _, setpoints = follow(tmp_path, "time,north,down\n" + rows)
    inputs = filled(setpoints, [2.1, 9])
    assert INPUT.decode(inputs, "setpoint_jerk")[:, 0] == pytest.approx([-np.cos(2.1), 0], abs=1e-3)
    last = INPUT.decode(inputs, "setpoint_position")[1]
    assert last == pytest.approx([np.sin(6), 0, -2], abs=1e-4)


def path_of(tmp_path, times, north):
    rows = "".join(f"{t},{x}\n" for t, x in zip(times, north, strict=True))
    _, setpoints = follow(tmp_path, "time,north\n" + rows)
    return setpoints.curve(times)[:, 0]


@pytest.mark.parametrize("rate", [10, 30, 100])
@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_noise_and_rounding_in_a_recorded_path_are_not_fed_forward(rate, noise, tmp_path):
    random = np.random.default_rng(0)
    times = np.arange(20 * rate) / rate
    times[1:] += random.uniform(-0.2, 0.2, len(times) - 1) / rate
    north = random.normal(2 * np.sin(times), noise).round(2)
    position, _, _, jerk, _ = path_of(tmp_path, times, north)
    assert np.std(position - 2 * np.sin(times)) < 0.003 + noise / 2
    assert np.std(jerk + 2 * np.cos(times)) < 1.5


def test_a_quick_motion_is_kept_and_a_step_is_rounded_off(tmp_path):
    times = np.arange(1000) / 50
    quick = 0.3 * np.sin(6 * times)
    assert path_of(tmp_path, times, quick.round(3))[0] == pytest.approx(quick, abs=0.002)
    position, _, _, jerk, _ = path_of(tmp_path, times, 1.0 * (times > 10))
    assert position[[250, 750]] == pytest.approx([0, 1], abs=0.05) and np.abs(jerk).max() < 10


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CSV.replace("0.2,-", "20,-"), "line 3: roll: '20' is out of range; allowed: -3.14159 to"),
        (CSV.replace("0.2,-", "nan,-"), "line 3: roll: 'nan' is out of range"),
        (CSV.replace("0.2,-", ",-"), "line 3: roll: '' is not a number"),
        (CSV.replace("0.2,-", "0,2,-"), "line 3: there are more values than headings"),
        (CSV.replace("2.5", "#DIV/0!"), "line 4: time: '#DIV/0!' is not a number"),
        (CSV.replace("2.5", "0.5"), "line 4: time: is not after the row above"),
        ("time_ms\troll\n1,000\t0\n12,000\t0.1\n", "line 2: time_ms: '1,000' may have decimals or"),
        ("time_ms;roll\n0;0,5\n12.000;0\n", "line 3: time_ms: '12.000' may have decimals or"),
        ("time,yaw_deg\n0,0\n4,360\n", "yaw: changes by 360 degrees after 0 s"),
        (CSV.replace("roll", "x"), "unknown key 'x'; allowed: time, roll"),
        (CSV.replace("roll", "rol"), "unknown key 'rol'; did you mean roll?"),
        (CSV.replace("roll", "roll (m)"), "roll (m): has the wrong unit; allowed: rad,"),
        (CSV.replace("roll", "yaw_deg"), "second column for yaw"),
        (CSV.replace("roll", "north"), "do not go together"),
        (CSV.replace("2.5", "2500000"), "name it: time_ms or time_us"),
        (CSV.split("\n", 1)[1], "has no header"),
        ("", "has no header"),
        ("time,roll\n0,0\n", "at least two rows"),
        ("time,qw\n0,1\n1,0.5\n", "has length 0.5"),
        ("time,north\n" + "".join(f"{i / 100},{i % 2}\n" for i in range(9)), "Smooth it"),
    ],
)
def test_a_bad_csv_is_refused(text, words, tmp_path):
    with pytest.raises(InputError, match=r"path\.csv") as caught:
        follow(tmp_path, text)
    assert words in str(caught.value)


def test_the_vehicle_follows_a_real_px4_flight(sample_data, tmp_path):
    path = sample_data("px4_sample.ulg")
    result = fly(law="cascade", target="host", follow=path, duration=20, out=tmp_path)
    logged = ULog(str(path), ["vehicle_attitude"]).data_list[0].data
    ticks = (logged["timestamp"] - logged["timestamp"][0]) // 1000
    wanted = np.transpose([logged[f"q[{i}]"] for i in range(4)])[ticks < 20_000]
    sent = result.input("setpoint_attitude")[ticks[ticks < 20_000]]
    assert np.abs(error_degrees(wanted, wanted[:1])).max() > 15
    assert np.abs(error_degrees(wanted, sent)).max() < 0.3
    assert result.info["attitude_rms_deg"] < 1.2
