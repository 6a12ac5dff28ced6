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

_LEAST_LIFT = 1.05  # weights: a hover at 18 degrees, as in a wind
_BRIDGED = 1.0  # s for which a gap in the gyro must do no harm
_FAR_TURN = 0.5  # rad: unless, in less time, the vehicle is turned this far unseen
_BRIDGED_BLIND = 0.3  # s, likewise with no compass
_ON_THE_MODEL = 10.0  # s, after which the firmware gives up a vehicle with no gyro
_AFTERMATH = 5.0  # s in which an upset ends in a loss, if it does
_OUT = ("silent", "stuck")
_TOUCHDOWNS = (FlightEnd.HARD_TOUCHDOWN, FlightEnd.TIPPED_OVER)


class Cause(NamedTuple):
    name: str
    text: str
    fits: Callable[[Scenario, Outcome], bool]


def _thrust_short(scenario: Scenario, outcome: Outcome) -> bool:
    weakenings = (scenario.faults.rotor_loss, scenario.faults.battery_sag)
    return (
        any(fault and fault.at < outcome.time for fault in weakenings)
        and outcome.end in _TOUCHDOWNS
        and outcome.physics.lift() < _LEAST_LIFT <= outcome.physics.lift(healthy=True)
    )


def _gyro_outages(scenario: Scenario, outcome: Outcome) -> list[SensorFault]:
    """Those that the firmware saw."""
    return [
        fault
        for fault in scenario.navigation.faults
        if outcome.imu_reported
        and fault.at < outcome.time
        and ((fault.sensor == "gyro" and fault.effect in _OUT) or fault.silences_imu)
    ]


def _is_beyond_bridging(fault: SensorFault, outcome: Outcome) -> bool:
    end = min(fault.at + fault.lasts, outcome.time)
    return end - fault.at > _BRIDGED or outcome.physics.unseen_turn(fault.at, end) > _FAR_TURN


def _no_gyro(scenario: Scenario, outcome: Outcome) -> bool:
    return any(
        fault.axis is None
        and _is_beyond_bridging(fault, outcome)
        and outcome.time < fault.at + min(fault.lasts, _ON_THE_MODEL) + _AFTERMATH
        for fault in _gyro_outages(scenario, outcome)
    )


def _no_gyro_or_compass(scenario: Scenario, outcome: Outcome) -> bool:
    """With only the yaw gone the vehicle comes down, but on a tilt that nothing corrects."""
    for gyro in _gyro_outages(scenario, outcome):
        for compass in scenario.navigation.faults:
            start = max(gyro.at, compass.at)
            end = min(gyro.at + gyro.lasts, compass.at + compass.lasts, outcome.time)
            adrift = gyro.axis == "z" and end - start > _BRIDGED and outcome.end in _TOUCHDOWNS
            if (
                (compass.sensor, compass.effect) in (("compass", "silent"), ("compass", "stuck"))
                and end - start > _BRIDGED_BLIND
                and (adrift or outcome.time < start + _BRIDGED + _AFTERMATH)
            ):
                return True
    return False


def _no_accelerometer_or_gps(scenario: Scenario, outcome: Outcome) -> bool:
    """Then nothing measures the velocity, and the barometer alone tells of the ground."""
    outages = [
        [f for f in scenario.navigation.faults if f.sensor == sensor and f.effect in _OUT]
        for sensor in ("accelerometer", "gps")
    ]
    for first, second in product(*outages):
        start = max(first.at, second.at)
        end = min(first.at + first.lasts, second.at + second.lasts, outcome.time)
        if end - start > _BRIDGED and outcome.time < end + _AFTERMATH:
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
    return next((cause for cause in CAUSES if cause.fits(scenario, outcome)), None)
