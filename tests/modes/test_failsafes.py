"""Every failsafe, in closed loop, through to the ground."""

import numpy as np
import pytest
from support.operator import CALM, Operator, bits, channels, item

from tercel.core.commands import offboard_setpoint
from tercel.core.native import ffi, lib
from tercel.hil.scenario.hardware import PERFECT

BATTERY = {"BAT_CELLS": 4}


def away(parameters=None, volts=None, **options):
    vehicle = Operator(parameters, **options)
    vehicle.volts = volts
    return vehicle.fly(0.1).take_off().go(12, 0, -5)


def is_home(vehicle):
    return np.hypot(*vehicle.position[:2]) < 0.5


def reacts(vehicle, alarm, mode, after):
    """The mode changes in the given time, no sooner and hardly later, and the output says why."""
    start, before = vehicle.time, vehicle.mode
    vehicle.until(lambda: vehicle.mode != before, after + 1)
    assert vehicle.mode == mode and vehicle.tape.outputs["alarms"][-1] & bits("alarm", alarm)
    assert vehicle.time - start == pytest.approx(after, abs=0.07 + 0.03 * after)
    assert any(event.startswith("Failsafe: ") for event in vehicle.events)


def report(vehicle, hardware, every=1):
    ticks = iter(range(10**9))

    def tamper(record):
        record["hardware"] = bits("hardware", hardware) * (next(ticks) % every == 0)

    vehicle.tamper = tamper


def silent(*sensors, at, lasts=3600):
    faults = [{"sensor": sensor, "at": at, "lasts": lasts} for sensor in sensors]
    return {"estimator": "onboard", "navigation": {"faults": faults}}


@pytest.mark.parametrize("mode", ["stabilized", "altitude", "position"])
def test_lost_radio_returns(mode):
    vehicle = away().take_sticks(mode, 0.55, forward=0.5)
    vehicle.fly(2).receiver = None
    reacts(vehicle, "sticks_lost", "return", 0.5)
    assert is_home(vehicle.lands())


def test_a_pilot_whose_signal_returns_takes_the_vehicle_back_only_by_a_move():
    vehicle = away().take_sticks("position")
    vehicle.fly(1).receiver = None
    vehicle.fly(1).receiver = channels(0.5, switch=2)
    assert vehicle.fly(1).mode == "return" and not vehicle.core.supervisor.alarms
    vehicle.receiver = channels(0.5, switch=1)
    assert vehicle.fly(0.1).mode == "altitude"


def test_a_transmitter_turned_on_in_flight_takes_nothing():
    vehicle = away()
    vehicle.receiver = channels(throttle=0)
    assert vehicle.fly(1).mode == "hold"


def test_a_transmitter_restarted_in_flight_takes_nothing():
    """It comes back as transmitters start: throttle shut, and the switch in its first place."""
    vehicle = away().take_sticks("position")
    vehicle.fly(1).receiver = None
    vehicle.fly(2).receiver = channels(throttle=0, switch=0)
    assert vehicle.fly(1).mode == "return" and vehicle.position[2] < -5


def test_a_move_of_the_switch_is_forgotten_with_its_position():
    """The move is planted, as if failsafes had kept it waiting."""
    vehicle = away()
    vehicle.core.cycle_tick = 0
    switch = vehicle.core.guidance.pilot.transmitter.switches[lib.TC_SWITCH_MODE]
    switch.position, switch.moved = lib.TC_SWITCH_ON, True
    assert vehicle.fly(0.1).mode == "hold"


def test_one_wrong_frame_does_not_move_the_mode_switch():
    vehicle = away()
    vehicle.receiver = channels(throttle=0, switch=2)
    vehicle.fly(0.6).receiver = channels(throttle=0, switch=0)
    vehicle.fly(0.02).receiver = channels(throttle=0, switch=2)
    assert vehicle.fly(0.2).modes == ["takeoff", "hold"]


def test_lost_ground_station_sticks_return():
    vehicle = away()
    vehicle.sticks = {"throttle": 500}
    vehicle.fly(0.1).enter("position")
    vehicle.sticks = None
    reacts(vehicle, "sticks_lost", "return", 0.5)
    assert is_home(vehicle.lands())


def test_lost_link_returns():
    vehicle = away()
    vehicle.order("heartbeat")
    vehicle.heartbeats = False
    reacts(vehicle, "link_lost", "return", 5)
    assert is_home(vehicle.lands())


def test_a_lost_link_is_no_alarm_while_the_radio_is_there():
    vehicle = Operator({"FS_RADIO_EXCEPT": 2}).take_off()
    vehicle.receiver, vehicle.heartbeats = channels(0.5), False
    assert vehicle.fly(8).mode == "hold"
    vehicle.receiver = None
    reacts(vehicle, "link_lost", "return", 5)


def test_lost_setpoints_hold_and_then_the_lost_link_returns():
    vehicle = Operator().take_off()
    vehicle.stream = offboard_setpoint(velocity=(3, 0, 0))
    vehicle.fly(0.1).enter("offboard")
    vehicle.fly(3).stream, vehicle.heartbeats = None, False
    reacts(vehicle, "setpoints_lost", "hold", 1)
    assert np.linalg.norm(vehicle.fly(3.5).velocity) < 0.3
    assert is_home(vehicle.lands())


def test_a_script_that_sends_no_heartbeat_has_the_link_failsafe_too():
    vehicle = Operator(heartbeats=False, **CALM)
    vehicle.order("arm")
    vehicle.order("item", item=item("takeoff", height=20))
    vehicle.fly(0.02)
    reacts(vehicle, "link_lost", "return", 5)


def test_lost_gps_descends_against_the_wind():
    vehicle = away(**silent("gps", at=22), wind={"speed": 7})
    vehicle.until(lambda: vehicle.mode == "descend", 20)
    assert 22 < vehicle.time < 28 and "Failsafe: position lost" in vehicle.events
    assert np.hypot(*vehicle.fly(4).velocity[:2]) < 2.5
    vehicle.lands(15)


def test_gps_that_comes_back_turns_the_descent_into_a_landing():
    vehicle = Operator(**silent("gps", at=20, lasts=7)).take_off(15).lands()
    assert vehicle.modes == ["takeoff", "hold", "descend", "land"]


def test_lost_gps_leaves_a_pilot_with_altitude():
    vehicle = Operator(**silent("gps", at=15)).take_off().take_sticks("position")
    vehicle.until(lambda: vehicle.mode == "altitude", 15).fly(3)
    assert vehicle.position[2] == pytest.approx(-5, abs=1.5)
    assert "GPS" in vehicle.ask_mode("return")
    vehicle.receiver = None
    assert vehicle.lands().modes[-3:] == ["position", "altitude", "descend"]


@pytest.mark.parametrize("seed", range(3))
def test_with_no_height_at_all_it_still_comes_down_and_stops(seed):
    vehicle = Operator(seed=seed, **silent("gps", "barometer", at=20), **CALM).take_off(15).lands()
    assert vehicle.modes[-1] == "descend"
    assert not vehicle.tape.outputs["estimate_valid"][-1] & bits("valid", "height")
    assert vehicle.tape.truth["velocity"][:, 2].max() < 2.5


def test_lost_height_leaves_a_pilot_with_stabilized():
    vehicle = Operator(**silent("gps", "barometer", at=15)).take_off(10)
    vehicle.take_sticks("altitude").until(lambda: vehicle.mode == "stabilized", 15)
    assert "Failsafe: height lost" in vehicle.events and vehicle.fly(1).tilt[-1] < 0.06


def test_a_gap_in_the_imu_is_flown_through_and_then_it_lands():
    vehicle = Operator(**silent("gyro", at=14, lasts=0.5)).take_off()
    vehicle.fly(14 - vehicle.time)
    reacts(vehicle, "imu_faulty", "land", 0.1)
    assert vehicle.lands().tilt.max() < 0.7


def test_with_no_imu_and_no_compass_the_motors_stop_after_a_second():
    vehicle = Operator(**silent("gyro", "compass", at=22)).take_off(20)
    assert vehicle.fly(22.96 - vehicle.time).armed
    assert not vehicle.fly(0.08).armed and not vehicle.motors.any()
    assert "IMU" in vehicle.ask("arm")


def test_a_low_battery_returns_and_an_empty_one_lands_on_the_way():
    vehicle = away(BATTERY, volts=15.2).go(60, 0, -15)
    vehicle.volts = 12
    vehicle.fly(0.6).volts = 15.2
    assert vehicle.fly(10).mode == "hold", "a short sag is no alarm"
    vehicle.volts = 13.6
    reacts(vehicle, "battery_low", "return", 2 * np.log(1.6 / 0.4))
    vehicle.volts = 12.4
    reacts(vehicle, "battery_empty", "land", 2 * np.log(1.6 / 0.8))
    assert vehicle.lands().position[0] > 40
    assert vehicle.ask("arm") == "the battery is low"


def test_an_operator_can_overrule_a_low_battery_but_not_hide_an_empty_one():
    vehicle = away(BATTERY, volts=15.2)
    vehicle.volts = 13.6
    vehicle.until(lambda: vehicle.mode == "return").enter("hold")
    assert vehicle.fly(5).mode == "hold"
    vehicle.volts = 12
    assert vehicle.lands().modes[-1] == "land"


@pytest.mark.parametrize("velocity", [(4, 3, 0), (0, 0, -2)])
def test_the_fence_turns_the_vehicle_back_before_it_is_crossed(velocity):
    vehicle = Operator({"FENCE_RADIUS": 30, "FENCE_HEIGHT": 12}).take_off()
    vehicle.stream = offboard_setpoint(velocity=velocity)
    vehicle.fly(0.1).enter("offboard")
    assert is_home(vehicle.lands()) and "Failsafe: outside the fence" in vehicle.events
    position = vehicle.tape.truth["position"]
    beyond = max(np.hypot(*position[:, :2].T).max() - 30, -position[:, 2].min() - 12)
    assert -3 < beyond < 0


@pytest.mark.parametrize(("volts", "speed", "reason"), [(15.2, 4, "fence"), (12, 0, "locked")])
def test_a_program_that_keeps_asking_for_offboard_undoes_no_failsafe(volts, speed, reason):
    vehicle = away(BATTERY | {"FENCE_RADIUS": 20}, volts=15.2)
    vehicle.stream, vehicle.volts, refusals = offboard_setpoint(velocity=(speed, 0, 0)), volts, []
    while vehicle.armed and vehicle.time < 40:
        refusals.append(vehicle.fly(0.2).ask_mode("offboard") or "")
    assert any(reason in refusal for refusal in refusals)
    assert vehicle.armed == (reason == "fence")
    assert vehicle.tape.truth["position"][:, 0].max() < 26


def test_a_return_on_motion_capture_keeps_its_height():
    vehicle = Operator(estimator="mocap", **CALM).take_off(1.5).go(6, 0, -1.5)
    vehicle.enter("return")
    assert is_home(vehicle.lands()) and vehicle.tape.truth["position"][:, 2].min() > -1.9


def test_a_loop_that_keeps_overrunning_lands():
    vehicle = away()
    report(vehicle, "loop_overrun", every=200)
    assert vehicle.fly(2).mode == "hold"
    report(vehicle, "loop_overrun", every=20)
    reacts(vehicle, "loop_overrun", "land", 0.25)
    vehicle.tamper = None
    assert vehicle.lands().position[0] == pytest.approx(12, abs=0.6)


def test_a_hardware_fault_lands():
    vehicle = away()
    report(vehicle, "fault")
    reacts(vehicle, "hardware", "land", 0)
    vehicle.tamper = None
    vehicle.lands()


def test_the_kill_switch_stops_the_motors_in_its_second_frame():
    vehicle = Operator({"RC_KILL_CHANNEL": 6})
    vehicle.receiver = channels(0.5, switch=2)
    vehicle.fly(0.1).take_off().go(12, 0, -5)
    vehicle.receiver = channels(kill=True)
    vehicle.fly(0.02).receiver = channels()
    vehicle.fly(0.1).receiver = channels(kill=True)
    motors = vehicle.fly(0.04).tape.outputs["motors"]
    assert motors[-21].all() and not motors[-20:].any()
    vehicle.receiver = channels()
    assert not vehicle.fly(0.3).armed and vehicle.ask("arm") == "the vehicle is moving"


def test_in_the_air_only_a_kill_disarms():
    vehicle = away()
    assert "in flight" in vehicle.ask("disarm") and vehicle.fly(0.02).motors.all()
    vehicle.order("kill")
    assert not vehicle.fly(0.02).tape.outputs["motors"][-20:].any()


def test_a_vehicle_that_tips_over_at_take_off_stops_its_motors():
    vehicle = Operator(faults={"kicks": [{"at": 0.62, "lasts": 0.3, "torque": [4, 0, 0]}]}, **CALM)
    vehicle.order("arm")
    vehicle.enter("takeoff")
    vehicle.until(lambda: not vehicle.armed, 1)
    assert "Failsafe: crashed, motors stopped" in vehicle.events and 0.78 < vehicle.tilt[-1] < 1.2


def test_a_vehicle_that_comes_to_lie_on_its_back_stops_its_motors():
    vehicle = Operator(**CALM).take_off(0.5)
    vehicle.plant.world["body"]["attitude"] = 0, 1, 0, 0
    vehicle.plant.world["body"]["position"] = 0, 0, 0
    start = vehicle.time
    assert 1 <= vehicle.until(lambda: not vehicle.armed, 4).time - start < 2
    assert "Failsafe: crashed, motors stopped" in vehicle.events


def test_a_fall_with_the_throttle_shut_is_no_crash_and_no_landing():
    """With no thrust there is no torque, so the vehicle stays far from the sticks' attitude."""
    torques = ("steps", "sine", "turbulence", "imbalance", "flapping", "twist")
    still = {"torques": dict.fromkeys(torques, 0), **PERFECT}
    vehicle = Operator({"RC_TILT": 1}, **CALM, **still).take_off(60)
    vehicle.take_sticks("stabilized").fly(0.04).receiver = channels(0, right=1)
    assert vehicle.fly(2.5).phase == "airborne" and vehicle.tilt[-1] < 0.2
    vehicle.receiver = channels(1)
    assert vehicle.until(lambda: vehicle.velocity[2] < 0, 4).position[2] < -5


def test_a_vehicle_too_heavy_to_climb_gives_up():
    vehicle = Operator(spread={"mass": 3}, **CALM)
    vehicle.order("arm")
    vehicle.enter("takeoff")
    assert vehicle.lands(12).modes == ["takeoff", "land"]
    assert "Failsafe: the vehicle does not climb" in vehicle.events


def test_a_slow_climb_is_no_failure_to_climb():
    vehicle = Operator(**CALM)
    vehicle.order("item", item=item("speed", arguments=(1, 0.08, 0, 0)))
    vehicle.order("arm")
    vehicle.order("item", item=item("takeoff", height=1.5))
    assert vehicle.fly(25).modes == ["takeoff", "hold"]


def test_a_vehicle_left_armed_on_the_ground_idles_and_then_disarms():
    vehicle = Operator()
    vehicle.order("arm")
    assert vehicle.fly(9.9).motors == pytest.approx([np.sqrt(0.02)] * 8)
    assert not vehicle.fly(0.2).armed


def test_a_failsafe_on_the_ground_disarms_and_never_takes_off():
    vehicle = Operator()
    vehicle.receiver = channels()
    vehicle.fly(0.1).order("arm")
    vehicle.receiver = None
    assert not vehicle.fly(0.6).armed and vehicle.modes == ["stabilized"]


def test_a_law_that_overruns_is_replaced_within_the_same_tick():
    vehicle = away()

    @ffi.callback("tc_guard")
    def abandon(step, flight):
        step(flight)
        ffi.buffer(ffi.addressof(flight.attitude.state, "of"))[:64] = b"\x7f" * 64
        flight.torque = [2**31 - 1] * 3
        return False

    vehicle.core.guard = abandon
    outputs = vehicle.fly(0.02).tape.outputs
    assert outputs["law"][-21:-19].tolist() == [lib.TC_LAW_IT2_LAG, lib.TC_LAW_CASCADE]
    assert np.array_equal(outputs["torque"][-20], outputs["applied"][-21])
    assert "The law overran: cascade takes over" in vehicle.events

    replayed = away()
    report(replayed, "law_overrun")
    assert replayed.fly(0.02).tape.outputs.tobytes() == outputs.tobytes()
    vehicle.order("item", item=item("land"))
    assert vehicle.lands().core.law == lib.TC_LAW_IT2_LAG
