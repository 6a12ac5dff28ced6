"""Why a vehicle was lost. Each rule is a limit of the hardware, and needs its evidence.

A rule sees the faults, what the firmware reported and the plant's own numbers. A loss that fits
none is unexplained, and so a fault of the firmware.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from tercel.hil.campaign.sortie import Outcome
from tercel.hil.plant.sortie import FlightEnd
from tercel.hil.scenario import Scenario
from tercel.hil.scenario.navigation import SensorFault

_LEAST_LIFT = 1.05
"""The thrust, in weights, that a hover needs when it leans 18 degrees into a wind."""
_SURVIVABLE_GAP_S = 1.0
"""The firmware must ride out a sensor that is out for this long."""
_SURVIVABLE_TURN = 0.5
"""A shorter gap in the gyro excuses a loss too, if the vehicle turned this many radians unseen."""
_SURVIVABLE_GAP_WITHOUT_COMPASS_S = 0.3
_GYRO_GIVE_UP_S = 10.0
"""With no gyro the firmware flies on its model of the vehicle, and gives up after this long."""
_AFTERMATH_S = 5.0
"""A loss is put down to a fault only if it follows within this time."""
_OUTAGES = ("silent", "stuck")
_TOUCHDOWNS = (FlightEnd.HARD_TOUCHDOWN, FlightEnd.TIPPED_OVER)


class Cause(NamedTuple):
    """A limit of the hardware, with the rule that tells whether it explains a loss."""

    name: str
    text: str
    fits: Callable[[Scenario, Outcome], bool]


def _thrust_short(scenario: Scenario, outcome: Outcome) -> bool:
    """A rotor or the battery weakened, and only then could the rotors not hold the vehicle up."""
    weakenings = (scenario.faults.rotor_loss, scenario.faults.battery_sag)
    return (
        any(fault and fault.at < outcome.time for fault in weakenings)
        and outcome.end in _TOUCHDOWNS
        and outcome.physics.lift() < _LEAST_LIFT <= outcome.physics.lift(healthy=True)
    )


def _outages(scenario: Scenario, sensor: str) -> list[SensorFault]:
    faults = scenario.navigation.faults
    return [fault for fault in faults if fault.sensor == sensor and fault.effect in _OUTAGES]


def _gyro_outages(scenario: Scenario, outcome: Outcome) -> list[SensorFault]:
    """The outages of the gyro that began before the loss, if the firmware reported its IMU."""
    if not outcome.imu_reported:
        return []
    return [
        fault
        for fault in scenario.navigation.faults
        if fault.at < outcome.time
        and ((fault.sensor == "gyro" and fault.effect in _OUTAGES) or fault.silences_imu)
    ]


def _overlap(first: SensorFault, second: SensorFault, outcome: Outcome) -> tuple[float, float]:
    """The start and end of the time before the loss in which both faults were present."""
    start = max(first.at, second.at)
    end = min(first.at + first.lasts, second.at + second.lasts, outcome.time)
    return start, end


def _is_unsurvivable(fault: SensorFault, outcome: Outcome) -> bool:
    end = min(fault.at + fault.lasts, outcome.time)
    if end - fault.at > _SURVIVABLE_GAP_S:
        return True
    return outcome.physics.unseen_turn(fault.at, end) > _SURVIVABLE_TURN


def _no_gyro(scenario: Scenario, outcome: Outcome) -> bool:
    return any(
        fault.axis is None
        and _is_unsurvivable(fault, outcome)
        and outcome.time < fault.at + min(fault.lasts, _GYRO_GIVE_UP_S) + _AFTERMATH_S
        for fault in _gyro_outages(scenario, outcome)
    )


def _no_gyro_or_compass(scenario: Scenario, outcome: Outcome) -> bool:
    for gyro, compass in product(_gyro_outages(scenario, outcome), _outages(scenario, "compass")):
        start, end = _overlap(gyro, compass, outcome)
        lost_soon = outcome.time < start + _SURVIVABLE_GAP_S + _AFTERMATH_S
        # With only the yaw gone the vehicle comes down, but on a tilt that nothing corrects.
        landed_adrift = (
            gyro.axis == "z" and end - start > _SURVIVABLE_GAP_S and outcome.end in _TOUCHDOWNS
        )
        if end - start > _SURVIVABLE_GAP_WITHOUT_COMPASS_S and (lost_soon or landed_adrift):
            return True
    return False


def _no_accelerometer_or_gps(scenario: Scenario, outcome: Outcome) -> bool:
    """With both out nothing measures the velocity, and only the barometer senses the ground."""
    pairs = product(_outages(scenario, "accelerometer"), _outages(scenario, "gps"))
    for accelerometer, gps in pairs:
        start, end = _overlap(accelerometer, gps, outcome)
        if end - start > _SURVIVABLE_GAP_S and outcome.time < end + _AFTERMATH_S:
            return outcome.imu_reported and outcome.end in _TOUCHDOWNS
    return False


CAUSES = (
    Cause("thrust short", "The rotors could not give 1.05 of the weight.", _thrust_short),
    Cause(
        "no gyro",
        "The only gyro was out on all three axes, for over 1 s or an unseen half radian.",
        _no_gyro,
    ),
    Cause(
        "no gyro or compass",
        "An axis of the gyro was out, and so was the compass that stands in for it.",
        _no_gyro_or_compass,
    ),
    Cause(
        "no accelerometer or GPS",
        "Both were out together for over 1 s, so nothing measured the velocity.",
        _no_accelerometer_or_gps,
    ),
)


def explain(scenario: Scenario, outcome: Outcome) -> Cause | None:
    """The first cause that fits a loss, or None if it is unexplained."""
    return next((cause for cause in CAUSES if cause.fits(scenario, outcome)), None)
