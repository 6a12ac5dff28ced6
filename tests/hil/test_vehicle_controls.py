import numpy as np
import pytest

import tercel
from tercel.hil.campaign.draw import draw_scenario
from tercel.hil.scenario.fault_check import named_faults
from tercel.logs.ulog import read_flight

FIELD = tercel.load_scenario("gusty-circle", "x500").changed(wind={"speed": 2})


def hovering(**arguments):
    vehicle = tercel.Vehicle(**{"scenario": FIELD} | arguments)
    vehicle.arm()
    vehicle.take_off(4)
    return vehicle


@pytest.mark.parametrize(
    ("name", "keys", "table", "written"),
    [
        ("gps-loss", {"lasts": 1}, "navigation", {"sensor": "gps"}),
        ("gyro-spikes", {"offset": [3, 0, 0]}, "navigation", {"sensor": "gyro", "kind": "spikes"}),
        ("rotor-loss", {"remaining": 0.7}, "rotor_loss", {}),
        ("battery-sag", {"over": 1}, "battery_sag", {"cell": 3.2}),
        ("extra-delay", {"delay": 0.01}, "extra_delay", {}),
    ],
)
def test_an_injected_fault_is_the_scenarios_own(name, keys, table, written):
    injected, sound = hovering(), hovering()
    fault = written | keys | {"at": injected.time}
    injected.inject(name, **keys)
    changes = {table: {"faults": [fault]}} if table == "navigation" else {"faults": {table: fault}}
    planned = hovering(scenario=FIELD.changed(**changes))
    for vehicle in (injected, planned, sound):
        vehicle.wait(2)
    assert np.array_equal(injected.truth["position"], planned.truth["position"])
    assert not np.array_equal(injected.truth["position"], sound.truth["position"])


def test_every_fault_that_the_campaign_draws_can_be_injected():
    faults = {}
    for seed in range(300):
        for key, fault in named_faults(draw_scenario(seed, ("x500",))).items():
            keys = fault.model_dump(exclude={"at", "sensor", "kind"}, exclude_none=True)
            name = key.removeprefix("faults.").replace("_", "-")
            if key.startswith("navigation"):
                name = f"{fault.sensor}-{fault.effect.replace('silent', 'loss')}"
            faults[name] = keys
    assert len(faults) == 20
    for name, keys in faults.items():
        vehicle = tercel.Vehicle(scenario=FIELD, transmitter=True)
        vehicle.inject(name, **keys)
        assert len(named_faults(vehicle.scenario)) == 1


def test_a_sensor_that_sticks_keeps_a_reading_of_its_own(tmp_path):
    with hovering(log=tmp_path / "flight.ulg") as vehicle:
        vehicle.inject("barometer-stuck")
        vehicle.wait(1)
    pressures = read_flight(tmp_path / "flight.ulg").input("pressure")[-1000:]
    (stuck,) = set(pressures[pressures > 0].tolist())
    assert stuck > 90_000


def test_no_command_crosses_a_lost_link_until_it_is_back():
    vehicle = hovering()
    vehicle.inject("link-loss", lasts=7)
    with pytest.raises(tercel.VehicleError, match="link is lost"):
        vehicle.land()
    vehicle.wait(7.1)
    assert vehicle.mode == "return"
    vehicle.set_mode("hold")
    vehicle.inject("link-loss")
    vehicle.wait(6)
    assert vehicle.events.count("Failsafe: link lost") == 2


def test_a_failsafe_is_not_taken_for_the_end_of_a_mission():
    vehicle = hovering()
    vehicle.fly_mission([(4, 0, -4), "land"])
    assert not vehicle.armed
    vehicle.arm()
    vehicle.upload_fence([(-9, -9), (9, -9), (9, 9), (-9, 9)])
    with pytest.raises(tercel.VehicleError, match=r"cut short: .*in hold mode.*fence"):
        vehicle.fly_mission([(30, 0, -4)])
    vehicle.inject("battery-sag", over=1)
    with pytest.raises(tercel.VehicleError, match=r"cut short: .*battery"):
        vehicle.fly_mission([(-8, 0, -4), (0, 8, -4), "land"])


def every_control(vehicle):
    vehicle.set_parameters({"NAV_SPEED": 3, "EST_BARO_NOISE": 0.6})
    vehicle.upload_fence([(-20, -20), (20, -20), (20, 20), (-20, 20)])
    with pytest.raises(
        tercel.VehicleError, match=r"refused to take the mission: item 2, command 177: "
    ):
        vehicle.upload_mission([(1, 0, -2), tercel.MissionItem(command=177, frame=2)])
    vehicle.arm()
    vehicle.fly_mission([(2, 0, -2)])
    for step in range(10):
        vehicle.follow((2, 1.1, -2), (0.1, 0, 0))
        if step == 2:
            vehicle.set_mode("offboard")
        vehicle.wait(0.1)
    vehicle.set_parameters({"ATT_LAW": 1})
    vehicle.inject("takeover")
    vehicle.wait(0.5)
    assert vehicle.mode == "position"
    vehicle.move({"return": "on"})
    assert vehicle.mode == "return"
    vehicle.move(kill="on")
    assert not vehicle.armed


@pytest.mark.parametrize("board", ["fmuv5", pytest.param("dsp", marks=pytest.mark.slow)])
def test_every_control_gives_a_board_the_hosts_bits_and_replays(board, tmp_path):
    flown = {}
    for target in ("host", board):
        with tercel.Vehicle(target, scenario=FIELD, transmitter=True, log=tmp_path / target) as v:
            every_control(v)
        flown[target] = read_flight(tmp_path / target).outputs.tobytes(), v.timeline
    assert flown["host"][1] == flown[board][1]
    assert flown["host"][0] == flown[board][0]
    assert tercel.replay(tmp_path / board).failure is None


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda v: v.inject("gps_loss"), "did you mean gps-loss"),
        (lambda v: v.inject("gps-loss", last=2), "did you mean lasts"),
        (lambda v: v.inject("gps-loss", at=2), "begins now"),
        (lambda v: v.inject("mocap-loss"), "has no mocap"),
        (lambda v: v.inject("rotor-loss", rotor=5), "no rotor 5"),
        (lambda v: [v.inject("rotor-loss", rotor=n) for n in (1, 2)], "already has"),
        (lambda v: v.inject("stick-loss"), "no transmitter"),
        (lambda v: v.move(kill="on"), "no transmitter"),
        (lambda v: v.move(throttle=2), "The throttle"),
        (lambda v: v.set_mode("acro"), "Use hold, "),
        (lambda v: v.set_parameters({"NAV_SPEED": 3, "NAV_CLIMB": 99}), "NAV_CLIMB = 99"),
        (lambda v: v.set_parameters({"LOOP_RATE": 500}), "loop_rate"),
        (lambda v: (v.arm(), v.set_parameters({"NAV_SPEED": 3})), "it is armed"),
        (lambda v: v.upload_mission([]), "empty"),
        (lambda v: v.upload_mission([(1, 2)]), "Item 1 of the mission"),
        (lambda v: v.upload_mission([(1, 2, 5)]), "Item 1 .*under the ground"),
        (lambda v: v.upload_mission([(1, 2, -5), "home"]), "Item 2 of the mission"),
        (lambda v: v.upload_mission(101 * [(1, 2, -5)]), "at most 100 items"),
        (lambda v: v.upload_mission("no.plan"), "cannot be read"),
        (lambda v: v.upload_fence([(1, 2), (3, 4)]), "three or more"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(call, words):
    with tercel.Vehicle(scenario=FIELD) as vehicle:
        with pytest.raises(tercel.TercelError, match=words):
            call(vehicle)
        assert vehicle.parameters["NAV_SPEED"] == 5
