"""HIL_SENSOR and HIL_GPS, packed by pymavlink, feed the onboard estimator."""

from math import nan

import numpy as np
import pytest

from tercel.built import dialect
from tercel.core.table import ENUMS, INPUT, OUTPUT
from tercel.hil.gains import configure
from tercel.hil.plant import Plant
from tercel.hil.virtual.vehicle import board_scenario
from tercel.link.commands import arm, run_command
from tercel.link.errors import RefusedError
from tercel.link.hil import enter_hil

FRESH, RATE = ENUMS["fresh"], 250


class Simulator:
    def __init__(self, link, loop_rate=RATE):
        field = board_scenario(None, "x500").changed(
            navigation={"compass": {"hard_iron": [0, 0, 0]}}
        )
        self.link, self.plant = link, Plant(field.changed(loop_rate=RATE), position=(0, 0, 0))
        parameters = configure(field.changed(loop_rate=loop_rate, estimator="external")).parameters
        enter_hil(link, dialect.TERCEL_HIL_STANDARD, parameters, rig=False)

    def run(self, seconds):
        mav, sensed = self.link.mav, self.plant.sensed
        for _ in range(round(seconds * RATE)):
            now, fresh = round(self.plant.time * 1e6), sensed["fresh"]
            force, rates, field, pressure = (
                INPUT.decode(sensed, name)
                for name in ("accelerometer", "gyro", "compass", "pressure")
            )
            if fresh & FRESH["gps"]:
                place = (*sensed["gps_coordinates"], sensed["gps_altitude"])
                mav.hil_gps_send(now, 3, *place, 80, 120, 0, *sensed["gps_velocity"] // 10, 0, 12)
            groups = 0x1C0 * bool(fresh & FRESH["compass"]) | 0x1A00 * bool(
                fresh & FRESH["barometer"]
            )
            mav.hil_sensor_send(
                now, *force, *rates, *field / 100, pressure / 100, 0, 0, 20, 0x3F | groups
            )
            # A pose that is upside down and far away shows if the estimator ever sees it.
            mav.hil_state_quaternion_send(now, [0, 1, 0, 0], *[0] * 14)
            answer = self.link.receive("HIL_ACTUATOR_CONTROLS")
            assert answer.time_usec == now
            self.plant.step(OUTPUT.fields["motors"].encode(answer.controls[:8]))
        return answer


def test_it_takes_off_on_its_own_estimate(board, link):
    simulator = Simulator(link)
    assert not any(simulator.run(5).controls)
    arm(link)
    run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, nan, nan, 4)
    answer = simulator.run(8)
    assert answer.mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED
    assert np.array(simulator.plant.truth["position"]) == pytest.approx([0, 0, -4], abs=1.2)
    assert board.motors is None


def test_a_simulator_at_another_rate_cannot_arm(link):
    Simulator(link, loop_rate=1000).run(0.2)
    with pytest.raises(RefusedError, match="HIL_SENSOR is not at LOOP_RATE"):
        arm(link)


def test_a_sensor_that_is_not_finite_is_named_and_still_answered(link):
    Simulator(link)
    link.mav.hil_sensor_send(1, 0, nan, -9.81, *[0] * 10, 0x3F)
    assert link.receive("HIL_ACTUATOR_CONTROLS")
    assert link.receive("STATUSTEXT").text.startswith("HIL_SENSOR: not finite")


@pytest.mark.parametrize("airframe", ["hummingbird", "eight-rotor", "x500"])
def test_a_slow_simulator_gets_parameters_with_no_notch_beyond_its_reach(airframe):
    field = board_scenario(None, airframe).changed(loop_rate=100, estimator="external")
    parameters = configure(field).parameters
    assert max(parameters["NOTCH_FRAME"], parameters["NOTCH_ROTOR"]) < 45
