"""No program takes the vehicle back from the pilot, or undoes a grave failsafe."""

import pytest
from support.operator import item
from support.pilot import Vehicle

from tercel.core.commands import offboard_setpoint

LOCKED_OUT = "locked out: choose hold, and wait for it"
FAR = item("reposition", (200, 0, -3))


def go_as_mavsdk_does(vehicle):
    """Its goto_location asks for hold if it must, and gives up if that is refused."""
    refusal = None if vehicle.mode == "hold" else vehicle.ask_mode("hold")
    return refusal or vehicle.fly(0.03).ask("item", item=FAR)


def empty_the_battery(vehicle):
    vehicle.volts = 10
    vehicle.until(lambda: vehicle.mode == "land")


@pytest.mark.parametrize("period", [0.1, 1, 3])
@pytest.mark.parametrize(
    ("act", "mode"),
    [
        (lambda vehicle: vehicle.move(right=0.5), "position"),
        (lambda vehicle: vehicle.move(right=0.5).move(right=0), "position"),
        (lambda vehicle: vehicle.move(mode=0), "altitude"),
        (lambda vehicle: vehicle.move(home=1), "return"),
        (lambda vehicle: vehicle.move(land=1), "land"),
        (lambda vehicle: vehicle.switch_off(0.6), "return"),
        (empty_the_battery, "land"),
    ],
    ids=["steering", "nudge", "mode", "return", "land", "radio", "battery"],
)
def test_a_script_in_a_loop_does_not_get_the_vehicle_back(act, mode, period):
    vehicle = Vehicle({"BAT_CELLS": 4})
    vehicle.volts = 16
    vehicle.take_off(12).go(10, 0, -12)
    act(vehicle)
    modes = vehicle.fly(0.1).modes
    for _ in range(round(6 / period)):
        assert go_as_mavsdk_does(vehicle) is not None
        assert vehicle.fly(period).mode == mode
    assert vehicle.position[0] < 14 and vehicle.modes == modes


@pytest.mark.parametrize("move", [{"right": 1}, {"mode": 0}, {"home": 1}])
@pytest.mark.parametrize("mode", ["hold", "mission", "offboard"])
def test_only_a_hold_that_nothing_follows_gives_the_vehicle_back_to_a_program(mode, move):
    vehicle = Vehicle().start(mode).move(**move).move(right=0)
    vehicle.stream = offboard_setpoint(velocity=(1, 0, 0))
    assert vehicle.fly(1).ask_mode("offboard") == vehicle.ask_mode("mission") == LOCKED_OUT
    vehicle.enter("hold")
    assert vehicle.fly(0.9).ask_mode("offboard") == LOCKED_OUT
    assert vehicle.fly(2).mode != "hold"
    vehicle.enter("hold")
    assert vehicle.fly(1.1).mode == "hold"
    vehicle.enter("offboard")


@pytest.mark.parametrize("move", [{"forward": 1}, {"mode": 0}])
def test_the_pilot_cancels_a_hold_that_waits(move):
    vehicle = Vehicle().start("mission").move(right=1).move(right=0)
    vehicle.enter("hold")
    assert vehicle.fly(0.5).move(**move).move(2, forward=0).ask_mode("mission") == LOCKED_OUT
    assert vehicle.mode != "hold"


def test_offboard_stays_refused_on_an_empty_battery_once_the_lockout_has_ended():
    vehicle = Vehicle({"BAT_CELLS": 4})
    vehicle.volts = 16
    empty_the_battery(vehicle.take_off(5))
    vehicle.stream = offboard_setpoint(velocity=(1, 0, 0))
    vehicle.enter("hold")
    assert vehicle.fly(1.1).ask_mode("offboard") == "the battery is empty"


@pytest.mark.parametrize("mode", ["return", "land"])
def test_a_station_can_always_bring_the_vehicle_back_or_down(mode):
    vehicle = Vehicle().start("mission").move(right=1)
    assert vehicle.ask_mode("hold") == "the pilot is steering"
    vehicle.enter(mode)


def test_the_return_switch_locks_out_even_if_the_vehicle_was_returning():
    assert Vehicle().start("return").move(home=1).ask("item", item=FAR) == LOCKED_OUT


def test_a_pilot_who_took_off_has_locked_nobody_out_and_a_disarm_ends_a_lockout():
    vehicle = Vehicle().move(arm=1).move(3, throttle=1).move(1, throttle=0, mode=0)
    assert vehicle.ask("item", item=FAR) is None
    vehicle.move(land=1).lands().move(land=-1, mode=1).take_off(2)
    assert vehicle.ask("item", item=FAR) is None
