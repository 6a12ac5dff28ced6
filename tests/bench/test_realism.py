"""The measures by which the plant is held against public flights."""

import json

import numpy as np
import pytest
from hil.foreign_logs import write_ardupilot, write_px4

from tercel.bench.hover import hover, shake
from tercel.bench.realism import UNITS, Readings, hover_figures, main, measure, spooled_up
from tercel.bench.suites import realism
from tercel.core.errors import InputError
from tercel.hil.simulation import simulate
from tercel.logs.ulog import write_flight


def test_known_signals_give_their_figures():
    times = np.arange(10_000) / 500
    flying = times > 2
    wave = np.sin(2 * np.pi * 90 * times) + 5 * np.sin(2 * np.pi * 3 * times)
    imu = np.outer(wave * flying, np.ones(3))
    motors = np.outer(flying, [0.45, 0.5, 0.5, 0.55])
    volts = np.where(flying, 15.2, 16.0)
    figures = hover_figures(Readings(500, spooled_up(motors), 0.1 * imu, 2 * imu, motors, volts))
    expected = {
        "gyro vibration": 0.1 / np.sqrt(2),
        "accelerometer vibration": 2 / np.sqrt(2),
        "hover command": 0.5,
        "imbalance": 20,
        "battery sag": 5,
    }
    assert figures == pytest.approx(expected, rel=0.01)


@pytest.mark.slow
def test_one_flight_gives_the_same_figures_in_each_format(tmp_path, capsys):
    scenario = hover("x500").changed(loop_rate=400, duration=15)
    flight = simulate(scenario, gains=shake("x500"))
    expected = measure(flight)
    assert expected.keys() >= UNITS.keys() - {"yaw lead"}
    paths = [str(tmp_path / name) for name in ("tercel.ulg", "px4.ulg", "ardupilot.bin")]
    write_flight(paths[0], flight)
    write_px4(tmp_path / "px4.ulg", flight, imu_every=1)
    write_ardupilot(tmp_path / "ardupilot.bin", flight, imu_every=1)
    main(paths)
    for figures in json.loads(capsys.readouterr().out).values():
        for name in ("gyro vibration", "accelerometer vibration", "hover command", "imbalance"):
            assert figures[name] == pytest.approx(expected[name], rel=0.05), name


@pytest.mark.parametrize("name", ["px4_quad_flight.ulg", "px4_disturbed_compass.ulg"])
def test_the_recorded_figures_are_those_of_the_public_logs(name, sample_data):
    assert measure(sample_data(name)) == pytest.approx(realism.PUBLIC[name], rel=0.005)


def test_a_log_with_no_flight_is_refused(sample_data):
    with pytest.raises(InputError, match="no motor runs"):
        measure(sample_data("px4_small.ulg"))


@pytest.mark.slow
def test_the_racers_yaw_has_the_shape_of_the_public_racers():
    plant = realism.plant_figures("racer-5in", seed=0)
    public = realism.PUBLIC["LOG00037.BFL"]
    gain = "yaw gain, 20 Hz over 2 Hz"
    assert plant[gain] == pytest.approx(public[gain], rel=0.35)
    assert plant["yaw phase at 2 Hz"] == pytest.approx(public["yaw phase at 2 Hz"], abs=15)
