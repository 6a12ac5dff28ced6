import numpy as np
import pytest
from support.pixhawk_bench import Bench, without_second_imu

from tercel.hil.emulator.attached.ms5611 import COEFFICIENTS, Ms5611
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS
from tercel.hil.emulator.attached.surroundings import Surroundings
from tercel.hil.emulator.stm32.i2c import I2c

SENSORS = ("imu", "barometer", "compass")


def health(board):
    return {name: part.health for name, part in board.seen.parts.items()}


@pytest.mark.parametrize("name", PIXHAWKS)
def test_samples_arrive_in_the_body_frame_and_in_si_units(name):
    board = Bench(name, bootloader="ardupilot")
    world = board.surroundings
    world.rates, world.specific_force = (0.5, -1.5, 30.0), (-3.0, 140.0, -9.0)
    world.magnetic_field, world.pressure = (12.0, -27.0, 41.0), 91_234.0
    board.set_battery(22.2, 31.0)
    board.run(0.05)
    seen = board.seen
    np.testing.assert_allclose(seen.gyro, world.rates, atol=1e-3)
    np.testing.assert_allclose(seen.accelerometer, world.specific_force, atol=5e-3)
    np.testing.assert_allclose(seen.compass, world.magnetic_field, atol=0.16)
    assert seen.pressure == pytest.approx(world.pressure, abs=0.1)
    assert (seen.battery_voltage, seen.battery_current) == pytest.approx((22.2, 31.0), abs=0.02)
    assert [seen.parts[part][::2] for part in SENSORS] == [("working", 0)] * 3


def test_a_compass_that_px4_left_at_16_bits_is_read_right():
    board = Bench("fmuv5")
    board.surroundings.magnetic_field = (12.0, -27.0, 41.0)
    board.compass.registers[0x0D] = 0x70
    board.run(0.05)
    np.testing.assert_allclose(board.seen.compass, (47.5, -106.9, 162.4), atol=0.3)
    board.compass.power = lambda on: None  # A compass outside keeps its supply through a flash.
    board.chip.request_reset("software")
    board.run(2)
    np.testing.assert_allclose(board.seen.compass, (12.0, -27.0, 41.0), atol=0.16)


def test_the_barometer_model_gives_the_datasheets_example():
    model = Ms5611(lambda: 1.0, Surroundings(pressure=100_009.9, temperature_c=20.0798))
    assert model.prom[1:7] == list(COEFFICIENTS)
    assert model._raw(pressure=False) == pytest.approx(8_569_150, abs=10)
    assert model._raw(pressure=True) == pytest.approx(9_085_466, abs=50)


def test_pressure_is_right_in_the_cold_and_the_battery_follows_its_scale():
    board = Bench("fmuv5")
    for celsius in (5.0, -35.0):
        board.surroundings.temperature_c = celsius
        board.run(0.05)
        assert board.seen.pressure == pytest.approx(101_325, abs=1)
    board.set(BAT_VOLT_SCALE=18.182 / 2)
    assert board.seen.battery_voltage == pytest.approx(8.0, abs=0.02)


@pytest.mark.parametrize("name", PIXHAWKS)
def test_missing_parts_stop_nothing_and_are_found_when_they_return(name):
    def unplug(board, present=False):
        for part in (board.imu, board.barometer, board.compass, board.gps, board.io):
            part.present = present

    board = Bench(name, unplug)
    assert [health(board)[part] for part in (*SENSORS, "io")] == ["missing"] * 4
    assert board.seen.objection == "the IMU does not answer"
    unplug(board, present=True)
    board.run(0.8)
    assert [health(board)[part] for part in (*SENSORS, "io")] == ["working"] * 4
    assert not board.resets


@pytest.mark.parametrize(
    ("name", "part", "attribute", "value", "objection"),
    [
        ("pixhawk1", "imu", "identity", 0x71, "the IMU is an unknown chip"),
        ("pixhawk1", "compass", "present", False, "no LSM303D: is this a Cube or a Mini?"),
        ("pixhawk1", "barometer", "gain", 2, "the barometer is not an MS5611"),
        ("fmuv5", "compass", "identity", 0x08, "the compass is an unknown chip"),
        ("fmuv6c", "barometer", "prom", [1, *COEFFICIENTS, 0], "the barometer is not an MS5611"),
    ],
)
def test_an_unknown_chip_or_variant_prevents_arming(name, part, attribute, value, objection):
    board = Bench(name, lambda board: setattr(getattr(board, part), attribute, value))
    assert board.seen.objection == objection


@pytest.mark.parametrize("name", PIXHAWKS)
def test_an_imu_that_browns_out_is_back_within_90_ms(name):
    board = Bench(name, without_second_imu)
    board.imu.reset()
    board.surroundings.rates = (1.0, 0.0, 0.0)
    board.run(0.09)
    seen = board.seen
    assert seen.gyro[0] == pytest.approx(1.0, abs=1e-3)
    assert seen.parts["imu"].errors > 0


def test_a_range_that_changes_by_itself_is_put_back():
    board = Bench("fmuv5", without_second_imu)
    board.surroundings.rates = (1.0, 0.0, 0.0)
    board.imu.registers[0x1B] = 0x08
    board.run(0.25)
    assert board.seen.gyro[0] == pytest.approx(1.0, abs=1e-3)


def test_a_jammed_i2c_bus_costs_its_chips_but_no_tick():
    board = Bench("fmuv6c")
    board.chip.find("I2C4", I2c).jammed = True
    passes, on_sleep = [], board.chip.on_sleep
    board.chip.on_sleep = lambda: (on_sleep(), passes.append(board.now))
    board.run(0.4)
    assert len(passes) == pytest.approx(400, abs=1)
    assert [health(board)[part] for part in SENSORS] == ["working", "missing", "missing"]
    board.chip.find("I2C4", I2c).jammed = False
    board.run(0.7)
    assert [health(board)[part] for part in SENSORS] == ["working"] * 3


def test_a_compass_that_keeps_its_settings_but_gives_no_samples_is_reset():
    board = Bench("fmuv6c")
    board.compass.sample()
    board.compass.freeze()  # with no new sample ready
    board.surroundings.magnetic_field = (12.0, -27.0, 41.0)
    board.run(0.7)
    seen = board.seen
    assert seen.parts["compass"].errors > 0
    np.testing.assert_allclose(seen.compass, (12.0, -27.0, 41.0), atol=0.16)


def test_a_chip_that_is_stranded_in_an_acknowledgement_is_freed():
    board = Bench("fmuv6c")
    board.chip.find("I2C4", I2c).strand_a_chip()
    board.surroundings.pressure = 90_000
    board.run(0.1)
    assert board.seen.pressure == pytest.approx(90_000, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "generation", "baud", "seconds"),
    [("pixhawk1", "M8", 9600, 3.2), ("fmuv5", "M9", 230_400, 5.2), ("fmuv6c", "M10", 38_400, 2.1)],
)
def test_a_gps_is_found_at_its_own_rate_and_set_up_for_flight(name, generation, baud, seconds):
    def fit(board):
        board.gps.generation, board.gps.stored_baud = generation, baud

    board = Bench(name, fit, settle=seconds)
    seen = board.seen
    assert (seen.parts["gps"].health, seen.gps_fix, seen.gps_satellites) == ("working", 3, 14)
    assert board.gps.dynamic_model == 8
    board.surroundings.fix.valid = False
    board.run(0.25)
    assert board.seen.gps_fix == 1


def test_a_gps_that_restarts_is_set_up_again():
    board = Bench("fmuv5", settle=1.1)
    board.gps.power(True)
    board.surroundings.fix.satellites = 9
    board.run(2.2)
    assert board.seen.gps_satellites == 9
    assert board.seen.parts["gps"] == ("working", 0, 1)
