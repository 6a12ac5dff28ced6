"""The safety pilot: calibrated channels, switches, the loss of the radio, and taking over."""

import re
from pathlib import Path

import numpy as np
import pytest
from support.operator import Operator, bits
from support.pilot import Vehicle

from tercel.core.commands import offboard_setpoint
from tercel.core.native import lib
from tercel.core.table import PARAMETERS


@pytest.fixture(params=["takeoff", "hold", "mission", "offboard", "return", "land"])
def automatic(request):
    return request.param


def test_any_order_direction_and_travel_give_the_same_sticks():
    """The sticks are on the last channels, and the switches on the first."""
    travel = {"R": (1100, 1520, 1900), "P": (900, 1500, 2100), "Y": (1200, 1400, 1800)}
    calibration = {"RC_MIN_T": 1150, "RC_MAX_T": 1850, "RC_REVERSED": 1 << 15 | 1 << 12 | 1}
    calibration |= {"RC_MAP_R": 16, "RC_MAP_P": 15, "RC_MAP_Y": 14, "RC_MAP_T": 13}
    for stick, pulses in travel.items():
        calibration |= {
            f"RC_{n}_{stick}": x for n, x in zip(("MIN", "TRIM", "MAX"), pulses, strict=True)
        }
    vehicle = Operator(calibration | {"RC_MODE_CHANNEL": 1, "RC_KILL_CHANNEL": 2})
    sticks = vehicle.core.guidance.pilot.sticks
    for pulses, expected in [
        ([1850, 1400, 1500, 1520], (0, 0, 0, 0)),
        ([1150, 1800, 2100, 1100], (1000, 1000, 1000, 1000)),
        ([1675, 1300, 1200, 1710], (250, -500, -500, -500)),
        ([2000, 1000, 850, 2100], (0, -1000, -1000, -1000)),
    ]:
        vehicle.receiver = [1000] * 12 + pulses
        vehicle.fly(0.06)
        assert (sticks.throttle, sticks.turn, sticks.forward, sticks.right) == expected
    assert vehicle.mode == "position"


def test_a_named_kill_switch_must_be_heard_now_and_not_only_once():
    vehicle = Vehicle(heard=False)
    assert vehicle.ask("arm") == "no kill switch: turn the transmitter on"
    vehicle.move().enter("hold")
    assert vehicle.switch_off(0.6).ask("arm") == "no kill switch: turn the transmitter on"
    assert vehicle.move().ask("arm") is None


def test_a_reversed_kill_switch_acts_when_low_but_not_when_its_channel_is_missing():
    vehicle = Vehicle({"RC_REVERSED": 1 << 6}, kill=1).move(arm=1)
    for missing in (0, 880):
        vehicle.receiver[6] = missing
        assert vehicle.fly(0.1).armed
    assert not vehicle.move(kill=-1).armed


@pytest.mark.parametrize(
    ("controls", "reason"),
    [
        ({"right": -0.8}, "centre the roll stick, or calibrate it"),
        ({"forward": 0.4}, "centre the pitch stick, or calibrate it"),
        ({"turn": 1, "throttle": -1}, "centre the yaw stick, or calibrate it"),
        ({"home": 1}, "the return switch is on"),
        ({"land": 1}, "the land switch is on"),
    ],
)
def test_neither_a_station_nor_the_switch_arms_with_a_control_out_of_place(controls, reason):
    vehicle = Vehicle(**controls).move(1)
    assert vehicle.ask("arm") == reason
    assert vehicle.move(arm=1).events[-2:] == ["Cannot arm:", reason]
    assert not vehicle.move(1, **dict.fromkeys(controls, 0)).armed, "the switch must move again"


def test_a_yaw_stick_that_is_hard_over_from_the_start_is_no_gesture():
    vehicle = Vehicle({"RC_ARM_CHANNEL": 0}, throttle=-1, turn=1)
    assert not vehicle.fly(2).armed
    assert vehicle.move(turn=0).move(1.1, turn=1).armed


def test_the_arm_switch_acts_only_on_a_move():
    vehicle = Vehicle(arm=1)
    assert not vehicle.fly(1).armed
    assert not vehicle.move(arm=-1).switch_off(0.6).move(1, arm=1).armed
    assert not vehicle.move(arm=-1).move(0.02, arm=1).move(arm=-1).armed, "one wrong frame"
    assert vehicle.move(arm=1).armed and vehicle.mode == "position"
    assert not vehicle.move(arm=-1).armed and "Disarmed by the switch" in vehicle.events


def test_channels_that_arrive_late_in_a_new_signal_are_no_move():
    vehicle = Vehicle(heard=False).move(0.3)
    assert not vehicle.move(1, arm=1).armed
    vehicle.start("hold").switch_off(1).move(0.3, mode=-1).move(1, mode=1, land=1)
    assert vehicle.modes[-2:] == ["hold", "return"]


@pytest.mark.parametrize(
    "change", [{"RC_REVERSED": 1 << 4}, {"RC_ARM_CHANNEL": 6, "RC_MODE_CHANNEL": 0}]
)
def test_a_change_of_parameters_is_no_move_of_the_arm_switch(change):
    vehicle = Vehicle(throttle=-1)
    for name, value in change.items():
        vehicle.flight.set(name, value)
    while not lib.tc_flight_configure(vehicle.core):
        pass
    assert not vehicle.fly(1).armed
    assert vehicle.move(arm=1, mode=-1).move(arm=-1, mode=1).armed


def test_the_arm_switch_turned_off_in_the_air_waits_for_the_landing():
    vehicle = Vehicle().move(arm=1).move(3, throttle=1).move(1, throttle=0, arm=-1)
    assert vehicle.phase == "airborne" and vehicle.events[-1].startswith("Arm switch off")
    vehicle.move(throttle=-1).until(lambda: not vehicle.armed, 15)
    assert vehicle.position[2] > -0.2 and "Disarmed by the switch" in vehicle.events


@pytest.mark.parametrize(("switch", "mode"), [("home", "return"), ("land", "land")])
def test_the_return_and_land_switches_act_on_a_move_and_give_the_vehicle_back(switch, mode):
    vehicle = Vehicle({"FS_RADIO_EXCEPT": 1}).start("mission")
    assert vehicle.switch_off(1).move(1, **{switch: 1}).mode == "mission"
    assert vehicle.move(**{switch: -1}).mode == "mission"
    assert vehicle.move(**{switch: 1}).mode == mode
    assert vehicle.move(**{switch: -1}).mode == "position"
    vehicle.move(**{switch: 1}).lands()
    assert (np.hypot(*vehicle.position[:2]) < 0.5) == (mode == "return")


def test_a_lost_radio_is_announced_and_acted_on(automatic):
    vehicle = Vehicle().start(automatic)
    assert "Radio lost" not in vehicle.switch_off(0.46).events and vehicle.mode == automatic
    assert "Radio lost" in vehicle.fly(0.08).events
    assert vehicle.mode == ("land" if automatic == "land" else "return")
    acted = bool(vehicle.tape.outputs["alarms"][-1] & bits("alarm", "radio_lost"))
    assert acted == (automatic not in ("return", "land"))
    assert vehicle.move().events[-1] == "Radio regained"


@pytest.mark.parametrize("mode", ["position", "hold"])
def test_an_operator_can_overrule_a_lost_radio_but_a_program_cannot(mode):
    vehicle = Vehicle().start(mode).switch_off(1)
    vehicle.stream = offboard_setpoint(velocity=(1, 0, 0))
    vehicle.enter("hold")
    assert vehicle.fly(1.1).ask_mode("offboard") == "the radio is lost: see FS_RADIO_EXCEPT"
    assert vehicle.fly(1).mode == "hold"


def test_a_mission_that_may_go_on_without_the_radio_returns_at_its_end():
    vehicle = Vehicle({"FS_RADIO_EXCEPT": 1}).start("mission").switch_off(2)
    assert vehicle.mode == "mission" and "Radio lost" in vehicle.events
    assert vehicle.until(lambda: vehicle.mode == "return").position[0] > 58


def test_a_vehicle_that_armed_without_a_transmitter_misses_one_only_after_hearing_it():
    vehicle = Vehicle({"RC_KILL_CHANNEL": -1}).switch_off(1)
    vehicle.enter("hold")
    assert vehicle.start("hold").fly(1).mode == "hold"
    assert vehicle.move().switch_off(0.6).mode == "return"


def test_a_stick_takes_over(automatic):
    vehicle = Vehicle().start(automatic)
    assert vehicle.move(right=0.25).move(0.02, right=1).move(right=0).mode == automatic
    assert vehicle.move(0.06, right=0.5).mode == "position"
    assert "The pilot has taken over" in vehicle.events and vehicle.fly(1.5).velocity[1] > 1


@pytest.mark.parametrize("stick", ["forward", "turn", "throttle"])
def test_each_stick_takes_over_and_is_obeyed(stick):
    vehicle = Vehicle().start("hold").move(1, **{stick: -0.6})
    moved = {"forward": -vehicle.velocity[0], "turn": -vehicle.angles[2]}
    assert vehicle.mode == "position" and moved.get(stick, vehicle.velocity[2]) > 0.3


def test_a_throttle_that_was_left_closed_neither_takes_over_nor_brings_the_vehicle_down():
    vehicle = Vehicle(throttle=-1).start("hold").move(throttle=-0.6)
    assert vehicle.mode == "hold"
    assert vehicle.move(right=1).move(3, right=0).position[2] == pytest.approx(-3, abs=0.3)
    assert vehicle.mode == "position" and "Centre the throttle to use it" in vehicle.events
    assert vehicle.move(throttle=0).move(1, throttle=-1).velocity[2] > 0.5


def test_sticks_that_were_flying_or_come_back_with_the_signal_take_nothing():
    vehicle = Vehicle().start("position").move(1, forward=1).move(home=1)
    assert vehicle.move(0.5, right=1).move(2, right=0).move(0.5, forward=0).mode == "return"
    assert vehicle.switch_off(0.6).move(1, right=1, throttle=-1).mode == "return"
    assert vehicle.move(right=-1).mode == "position"


def test_only_a_switch_overrules_a_landing_on_an_empty_battery():
    vehicle = Vehicle({"BAT_CELLS": 4})
    vehicle.volts = 16
    vehicle.fly(0.1).start("hold").volts = 10
    vehicle.until(lambda: vehicle.mode == "land")
    assert vehicle.move(right=1).mode == "land"
    assert vehicle.move(mode=0).mode == "altitude"


def test_without_a_position_a_takeover_is_into_altitude():
    no_gps = {"estimator": "onboard", "navigation": {"faults": [{"sensor": "gps", "at": 15}]}}
    vehicle = Vehicle(world=no_gps)
    vehicle.take_off(8).until(lambda: vehicle.mode == "descend")
    assert vehicle.move(forward=1).mode == "altitude"


def test_a_stick_that_is_pulled_while_the_pilot_should_notice_takes_over_if_it_is_held():
    vehicle = Vehicle().start("position")
    vehicle.enter("mission")
    assert vehicle.fly(1).move(0.8, forward=-1).mode == "mission"
    assert vehicle.fly(0.4).mode == "position"


def test_a_return_switch_that_is_turned_off_ignores_a_throttle_that_was_left_closed():
    vehicle = Vehicle(throttle=-1).start("hold").move(home=1).move(3, home=-1)
    assert vehicle.mode == "position" and vehicle.position[2] < -2.7
    assert "Centre the throttle to use it" in vehicle.events


def test_the_mode_switch_takes_the_sticks_from_a_station():
    vehicle = Vehicle().start("hold").switch_off(1)
    vehicle.sticks = centred = {"forward": 0, "right": 0, "throttle": 500, "turn": 0}
    vehicle.fly(0.3).enter("position")
    assert abs(vehicle.move(2, right=1).velocity[1]) < 0.3
    vehicle.sticks = None
    assert vehicle.move(mode=0).ask("sticks", sticks=centred) == "the RC transmitter has the sticks"
    assert vehicle.fly(1).velocity[1] > 1


def test_every_failsafe_that_lands_is_an_emergency():
    flight = Path(__file__).parents[2] / "firmware/flight"
    table = (flight / "supervisor/failsafes.c").read_text("utf-8")
    mask = re.search(r"TC_EMERGENCIES[^(]*\(([^)]*)", (flight / "modes/modes.h").read_text("utf-8"))
    landings = set(re.findall(r"\{(TC_ALARM_\w+), \w+, TC_MODE_LAND", table))
    assert landings == set(re.findall(r"\w+", mask[1]))


def test_a_log_from_before_these_rules_flies_by_the_old_ones():
    """A replay gives each parameter that the log lacks its `before`."""
    added = {n: row.before for n, row in PARAMETERS.items() if row.since > 1}
    old = {n: x for n, x in added.items() if n.startswith(("RC_", "FS_RADIO"))}
    vehicle = Vehicle(old, heard=False).start("hold")
    assert vehicle.move().move(right=1).switch_off(1).modes == ["takeoff", "hold"]
    assert vehicle.move(0.06).move(0.06, mode=0).mode == "altitude"
