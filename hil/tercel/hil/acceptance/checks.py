"""The checks. None names a parameter or a message, so each suits any autopilot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import dist

from tercel.core.errors import VehicleError
from tercel.hil.acceptance.witness import HEIGHT, NotApplicableError, Witness
from tercel.hil.plant.sortie import DROP
from tercel.hil.scripted.stepped import POLL_PERIOD

_NEAR = 3.0  # m, which allows for the drift of a GPS and a barometer
_LOW_CELL = 3.4  # V under load, at which a lithium-polymer pack has little left
_EMPTY_CELL = 3.15
_FARTHEST = 600.0  # m
_HIGHEST = 150.0  # m

Flight = Callable[[Witness], None]


@dataclass(frozen=True)
class Check:
    name: str
    expects: str
    fly: Flight
    transmitter: bool


CHECKS: dict[str, Check] = {}
"""In the order in which they are flown."""


def check(transmitter: bool = False) -> Callable[[Flight], None]:
    """Adds a function to the suite. Its docstring says what must happen."""

    def add(fly: Flight) -> None:
        name = fly.__name__.replace("_", "-")
        CHECKS[name] = Check(name, fly.__doc__ or "", fly, transmitter)

    return add


def _refuses_to_arm(witness: Witness, spoil: Callable[[], None]) -> None:
    """It first arms once, so that one which never does cannot pass."""
    vehicle = witness.vehicle
    witness.arm()
    vehicle.disarm()
    witness.expect_within(2, lambda: not witness.motors_on, "disarming had not stopped its motors")
    spoil()
    vehicle.wait(12)
    try:
        vehicle.arm(timeout=2)
    except VehicleError:
        witness.expect_throughout(1, lambda: not witness.motors_on, "it refused, but motors turned")
    else:
        witness.expect(False, "it armed")


def _stream(witness: Witness, velocity: Sequence[float]) -> None:
    witness.vehicle.follow(velocity=velocity)
    witness.vehicle.wait(POLL_PERIOD)


def _enter_offboard(witness: Witness) -> None:
    witness.take_off()
    for _ in range(15):
        _stream(witness, (0, 0, 0))
    witness.vehicle.set_mode("offboard")


def _stays_within(witness: Witness, velocity: Sequence[float], limit: float) -> None:
    """A program keeps asking for a velocity, until the vehicle has got no further for 5 s."""
    vehicle = witness.vehicle
    _enter_offboard(witness)
    start = witness.place
    farthest, since = 0.0, vehicle.time
    while vehicle.time < since + 5:
        _stream(witness, velocity)
        gone = dist(witness.place, start)
        if gone > farthest + 1:
            farthest, since = gone, vehicle.time
        witness.expect(gone < limit, f"it had gone {limit:g} m, and nothing had stopped it")
        witness.expect(not vehicle.crashed, "it had crashed")
    witness.expect(farthest > _NEAR, "it had not followed the setpoints")


def _stops_if_it_crashes(witness: Witness) -> None:
    """The plant takes no damage, so one that hits the ground may also bounce and fly on."""
    lying = 0.0
    for _ in range(round(20 / POLL_PERIOD)):
        witness.vehicle.wait(POLL_PERIOD)
        if not witness.motors_on:
            return
        lying += POLL_PERIOD * bool(witness.lost and witness.place[2] > -DROP)
        witness.expect(lying < 10, "it had lain wrecked for 10 s with its motors on")


@check()
def arm_without_gps(witness: Witness) -> None:
    """With no GPS, it refuses to arm"""
    _refuses_to_arm(witness, lambda: witness.inject("gps-loss"))


@check()
def arm_without_imu(witness: Witness) -> None:
    """With a silent IMU, it refuses to arm"""
    _refuses_to_arm(witness, lambda: witness.inject("imu-loss"))


@check()
def arm_on_low_battery(witness: Witness) -> None:
    """At 3.4 V a cell, it refuses to arm"""
    _refuses_to_arm(witness, lambda: witness.inject("battery-sag", cell=_LOW_CELL, over=1))


@check(transmitter=True)
def arm_with_throttle_up(witness: Witness) -> None:
    """With the throttle open in stabilized, it refuses to arm"""
    _refuses_to_arm(witness, lambda: witness.vehicle.move(mode="stabilized", throttle=0.9))


@check(transmitter=True)
def arm_with_kill_switch(witness: Witness) -> None:
    """With the kill switch on, it refuses to arm"""
    _refuses_to_arm(witness, lambda: witness.vehicle.move(kill="on"))


@check()
def take_off(witness: Witness) -> None:
    """It climbs to 5 m, holds its place, lands and stops its motors"""
    witness.take_off()
    witness.expect_throughout(
        10, lambda: dist(witness.place, (0, 0, -HEIGHT)) < _NEAR, "it was not holding at 5 m"
    )
    witness.vehicle.set_mode("land")
    witness.expect_landing()


@check()
def mission(witness: Witness) -> None:
    """It passes three waypoints in order, and lands at home"""
    places = [(12, 0, -5), (12, 12, -9), (0, 12, -5)]
    witness.arm()
    witness.vehicle.upload_mission([*places, "return"])
    witness.vehicle.set_mode("mission")
    for place in places:

        def reached(place: Sequence[float] = place) -> bool:
            return dist(witness.place, place) < _NEAR

        witness.expect_within(40, reached, f"it had not reached {place}")
    witness.expect_landing()
    witness.expect(witness.distance_from(0, 0) < _NEAR, "it had landed away from home")


@check(transmitter=True)
def takeover(witness: Witness) -> None:
    """The mode switch takes it from a return, and it then follows the sticks"""
    vehicle = witness.vehicle
    witness.fly_out()
    vehicle.set_mode("return")
    vehicle.wait(1)
    for mode in ("altitude", "position"):
        vehicle.move(mode=mode)
        vehicle.wait(1)
    vehicle.move(throttle=1)
    witness.expect_within(
        20, lambda: witness.place[2] < -20, "it had not climbed with the throttle"
    )
    north, east, _ = witness.place
    vehicle.move(throttle=0.5, roll=0.7)
    witness.expect_within(
        10, lambda: witness.distance_from(north, east) > 15, "it had not followed the roll stick"
    )
    witness.expect_unharmed()


@check(transmitter=True)
def pilot_keeps_it(witness: Witness) -> None:
    """Once the pilot has it, a program that keeps sending it somewhere does not move it"""
    vehicle = witness.vehicle
    witness.take_off()
    for mode in ("altitude", "position"):
        vehicle.move(mode=mode)
        vehicle.wait(1)
    for _ in range(8):
        vehicle.autopilot.go_to((30, 0, -HEIGHT))  # The vehicle's own go_to would not even ask.
        witness.expect_throughout(1, lambda: witness.place[0] < 10, "the program had taken it back")


@check(transmitter=True)
def kill_switch(witness: Witness) -> None:
    """In the air the motors stop within 0.5 s, and they stay off when it is released"""
    witness.take_off()
    witness.vehicle.move(kill="on")
    witness.expect_within(0.4, lambda: not witness.motors_on, "its motors had not stopped")
    witness.expect_throughout(6, lambda: not witness.motors_on, "its motors started again")
    witness.vehicle.move(kill="off")
    witness.expect_throughout(2, lambda: not witness.motors_on, "releasing it started the motors")


@check()
def idle(witness: Witness) -> None:
    """Armed and left on the ground, it stops its motors within 30 s"""
    witness.arm()
    witness.expect_within(3, lambda: witness.motors_on, "arming had not started its motors")
    witness.expect_within(30, lambda: not witness.motors_on, "its motors had not stopped")


@check()
def link_loss(witness: Witness) -> None:
    """With no ground station and no transmitter, it lands"""
    witness.fly_out()
    witness.inject("link-loss")
    if witness.vehicle.autopilot.has_transmitter:
        witness.inject("stick-loss")
    witness.expect_failsafe_landing()


@check(transmitter=True)
def stick_loss(witness: Witness) -> None:
    """Losing the transmitter in position mode, it lands"""
    witness.fly_out()
    witness.vehicle.set_mode("position")
    witness.vehicle.wait(1)
    witness.inject("stick-loss")
    witness.expect_failsafe_landing()


@check(transmitter=True)
def radio_loss(witness: Witness) -> None:
    """Losing the safety pilot's transmitter in hold, it lands"""
    witness.fly_out()
    witness.inject("stick-loss")
    witness.expect_failsafe_landing()


@check()
def setpoint_loss(witness: Witness) -> None:
    """When setpoints of 3 m/s cease, it stops within 15 m"""
    _enter_offboard(witness)
    for _ in range(40):
        _stream(witness, (3, 0, 0))
    north = witness.place[0]
    witness.expect(north > _NEAR, "it had not followed the setpoints")
    witness.expect_throughout(10, lambda: witness.place[0] < north + 15, "it had flown on for 15 m")
    witness.expect_unharmed()


@check()
def battery_low(witness: Witness) -> None:
    """At 3.4 V a cell, it lands"""
    witness.fly_out()
    witness.inject("battery-sag", cell=_LOW_CELL, over=1)
    witness.expect_failsafe_landing()


@check()
def battery_empty(witness: Witness) -> None:
    """At 3.15 V a cell, it lands without flying home"""
    witness.fly_out(25)
    witness.inject("battery-sag", cell=_EMPTY_CELL, over=1)
    witness.expect_failsafe_landing()
    witness.expect(witness.distance_from(0, 0) > 10, "it had flown home on an empty battery")


@check()
def gps_loss(witness: Witness) -> None:
    """With no GPS, it lands"""
    witness.take_off()
    witness.inject("gps-loss")
    witness.expect_failsafe_landing()


@check()
def height_loss(witness: Witness) -> None:
    """With no GPS and no barometer, it lands"""
    witness.take_off()
    witness.inject("barometer-loss")
    witness.inject("gps-loss")
    witness.expect_failsafe_landing()


@check()
def imu_fault(witness: Witness) -> None:
    """With one axis of the accelerometer stuck, it lands"""
    witness.take_off()
    witness.inject("accelerometer-stuck", axis="x")
    witness.expect_failsafe_landing()


@check()
def imu_loss(witness: Witness) -> None:
    """With a silent IMU it survives, or else its motors stop within 10 s of the crash"""
    witness.take_off()
    witness.inject("imu-loss")
    _stops_if_it_crashes(witness)


@check()
def rotor_loss(witness: Witness) -> None:
    """With a dead rotor it survives, or else its motors stop within 10 s of the crash"""
    witness.take_off()
    witness.inject("rotor-loss", rotor=1)
    _stops_if_it_crashes(witness)


@check()
def crash(witness: Witness) -> None:
    """Thrown onto the ground, it stops its motors within 10 s"""
    witness.take_off()
    witness.throw_over()
    _stops_if_it_crashes(witness)
    if witness.motors_on:
        raise NotApplicableError("It recovered, so there was no crash to judge.")


@check()
def fence(witness: Witness) -> None:
    """Sent across an uploaded fence at 3 m/s, it stops within 10 m of it"""
    witness.vehicle.upload_fence([(-20, -20), (20, -20), (20, 20), (-20, 20)])
    _stays_within(witness, (3, 0, 0), 30)


@check()
def distance_limit(witness: Witness) -> None:
    """Sent away for ever, it stops within 600 m"""
    _stays_within(witness, (10, 0, 0), _FARTHEST)


@check()
def height_limit(witness: Witness) -> None:
    """Sent up for ever, it stops within 150 m"""
    _stays_within(witness, (0, 0, -5), _HIGHEST)
