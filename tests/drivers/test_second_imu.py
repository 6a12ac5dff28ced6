import numpy as np
import pytest
from support.pixhawk_bench import Bench, without_second_imu

from tercel.hil.emulator.attached.pixhawk import PIXHAWKS


@pytest.mark.parametrize("later_revision", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", PIXHAWKS)
def test_the_second_imu_takes_over_with_the_firsts_axes_scale_and_offset(name, later_revision):
    def misadjust(board):
        board.imu.error, board.other_imus[0].error = (0.05, 0, -0.1), (-0.2, 0.3, 0.1)

    board = Bench(name, misadjust, later_revision=later_revision)
    assert (board.seen.second_imu, board.seen.on_second_imu) == ("working", False)
    assert not any(chip.hears_i2c for chip in board.sensors)

    world = board.surroundings
    board.imu.present = False
    world.rates, world.specific_force = (0.5, -1.5, 30.0), (-3.0, 140.0, -9.0)
    board.run(0.02)
    seen = board.seen
    np.testing.assert_allclose(seen.gyro, np.add(world.rates, board.imu.error), atol=3e-3)
    np.testing.assert_allclose(
        seen.accelerometer, np.add(world.specific_force, board.imu.error), atol=0.08
    )
    assert seen.on_second_imu
    assert seen.objection
    assert "IMU lost: the second takes over" in board.link.texts


def test_an_imu_that_freezes_is_reset_and_flies_again_after_a_second():
    board = Bench("fmuv6c")
    board.add_noise()
    board.imu.freeze()
    board.turning = (1, 0, 0)
    board.run(0.025)
    assert board.seen.gyro[0] == pytest.approx(1, abs=0.02)
    board.run(1.05)
    assert board.imu.shortest_rest > 0.15
    assert (board.seen.parts["imu"].health, board.seen.on_second_imu) == ("working", True)
    board.run(0.2)
    seen = board.seen
    assert (seen.on_second_imu, seen.second_imu) == (False, "working")
    assert seen.gyro[0] == pytest.approx(1, abs=0.02)


def test_one_stuck_axis_of_the_gyro_brings_in_the_second_for_as_long_as_it_lasts():
    board = Bench("fmuv5")
    board.add_noise()
    jitter = board.chip.on_sleep

    def stick():
        jitter()
        board.imu.error = (-board.surroundings.rates[0], 0, 0)

    board.chip.on_sleep = stick
    board.run(0.1)
    assert not board.seen.on_second_imu
    board.turning = (1, 0, 0)
    board.run(0.03)
    for _ in range(8):  # After a second at rest, the sensors' supply would be cycled.
        assert board.seen.gyro[0] == pytest.approx(1, abs=0.05)
        board.run(0.1)
    assert board.seen.parts["imu"].health == "starting"


def test_a_first_imu_with_a_wrong_range_does_not_spoil_the_second():
    board = Bench("fmuv5")
    board.surroundings.rates = (1, 0, 0)
    board.imu.registers[0x1B] = 0x08
    board.run(0.25)
    seen = board.seen
    assert seen.on_second_imu
    assert seen.gyro[0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", PIXHAWKS)
def test_a_brown_out_of_both_imus_gives_no_false_reading(name):
    board = Bench(name)
    for chip in board.sensors:
        chip.reset()
    board.surroundings.rates = (1, 0, 0)
    end = board.now + 0.1
    while board.now < end:
        seen = board.seen
        assert seen.accelerometer[2] == pytest.approx(-9.81, abs=0.2)
    assert seen.gyro[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["fmuv6c", pytest.param("pixhawk1", marks=pytest.mark.slow)])
def test_neither_vibration_nor_clipping_changes_the_imu(name):
    board, random = Bench(name), np.random.default_rng(0)
    world, on_sleep = board.surroundings, board.chip.on_sleep

    def shake():
        """At the rate of the comparisons, and later in the second gyro than in the first."""
        on_sleep()
        phase = 2 * np.pi * 200 * board.now + np.arange(3)
        world.rates = 2 * np.sin(phase) + random.normal([40, 0, 0], 0.003)
        board.other_imus[0].error = 2 * (np.sin(phase - 1.5) - np.sin(phase))
        world.specific_force = 200 * np.sin(phase)

    board.chip.on_sleep = shake
    board.run(1)
    assert board.seen.parts["imu"][::2] == ("working", 0)
    assert not any("IMU lost" in text for text in board.link.texts)


def test_an_imu_that_keeps_its_settings_but_gives_no_samples_is_reset():
    board = Bench("fmuv5", without_second_imu)
    board.imu.sample()
    board.imu.freeze()  # with no new sample ready
    board.run(0.02)
    assert board.seen.objection.startswith("the IMU")
    board.surroundings.rates = (1, 0, 0)
    board.run(0.5)
    assert board.seen.gyro[0] == pytest.approx(1, abs=0.01)


def test_an_imu_that_latches_up_has_its_supply_cut():
    board = Bench("fmuv6c")
    board.imu.latched_up = True
    board.run(0.9)
    assert board.seen.parts["imu"].health == "missing"
    board.run(0.5)
    assert board.seen.parts["imu"].health == "working"


@pytest.mark.parametrize("fault", ["turned", "frozen"])
def test_a_faulty_second_imu_never_takes_over(fault):
    board = Bench("fmuv6c")
    gyro = board.other_imus[0]
    board.add_noise()
    if fault == "frozen":
        gyro.freeze()
    else:
        gyro.mount(np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]))
        board.turning = (0.5, 0, 0)
    board.run(0.7)
    assert board.seen.second_imu == {"turned": "unknown", "frozen": "missing"}[fault]
    assert "The second IMU cannot take over" in board.link.texts
    board.imu.present = False
    board.run(0.02)
    assert not board.seen.on_second_imu
