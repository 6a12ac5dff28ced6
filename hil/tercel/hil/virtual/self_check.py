"""Names what a simulator has wrong: the sign of gravity, a unit, or the order of the motors."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.airframe import Airframe, command_for
from tercel.core.constants import GRAVITY

Step = Callable[[list[float]], Any]
"""Gives the simulator motor commands for one step, and returns a HIL_SENSOR."""

_LIFT_OFF_S = 0.5
_TEST_ACCELERATION = 6.0
"""The angular acceleration in roll or pitch that each motor is asked for, in rad/s^2."""
# Thrusts are shares of a rotor's most.
_CLIMB_OVER_HOVER = 1.3
_MAX_CLIMB_THRUST = 0.85
_MAX_PULSE = 0.15
_SHORTEST_PULSE_S = 0.05

# Bits of HIL_SENSOR's fields_updated.
_COMPASS_BITS = 0x1C0
_PRESSURE_BIT = 0x200
_GRAVITY_UNITS = {"g": 1, "cm/s^2": 100 * GRAVITY, "mg or mm/s^2": 3000, "ft/s^2": 32.17}
"""What gravity reads in each wrong unit. 3000 lies between the readings in mg and in mm/s^2."""
_LEAST_GRAVITY = 0.3  # in any of those units
_GRAVITY_TOLERANCE = 0.2
_LEAST_RESPONSE = 0.1  # of what the airframe predicts
_MOST_RESPONSE = 15


def faults_at_rest(samples: Sequence[Any]) -> list[str]:
    """Judges the HIL_SENSOR messages of a vehicle that stands upright and still."""
    return [*_gravity_faults(samples), *_compass_faults(samples), *_pressure_faults(samples)]


def _gravity_faults(samples: Sequence[Any]) -> Iterator[str]:
    force = np.median([(s.xacc, s.yacc, s.zacc) for s in samples], axis=0)
    size = float(np.linalg.norm(force))
    if not size > _LEAST_GRAVITY:  # NaN fails too.
        yield (
            f"The accelerometer reads {size:.2g} at rest: gravity is missing, or the vehicle is "
            "falling. Stand it on the ground and send specific force, which is -9.81 in z there."
        )
        return
    if abs(size / GRAVITY - 1) > _GRAVITY_TOLERANCE:
        unit = min(_GRAVITY_UNITS, key=lambda name: abs(np.log(size / _GRAVITY_UNITS[name])))
        yield f"The accelerometer reads {size:.4g} at rest, so its unit may be {unit}. Send m/s^2."
    if force[2] > 0:
        yield (
            f"Gravity has the wrong sign: zacc is {force[2]:+.3g} at rest. The body frame is "
            "forward-right-down, so send -9.81."
        )


def _compass_faults(samples: Sequence[Any]) -> Iterator[str]:
    fields = [(s.xmag, s.ymag, s.zmag) for s in samples if s.fields_updated & _COMPASS_BITS]
    if not fields:
        return
    size = float(np.linalg.norm(fields[-1]))
    if 0.15 < size < 1:  # The Earth's field is 0.25 to 0.65 gauss.
        return
    upper_limits = {"T": 0.15, "uT": 100, "mG": 1000}
    unit = next((name for name, limit in upper_limits.items() if size < limit), "nT")
    yield f"The compass reads {size:.3g}, so its unit may be {unit}. Send gauss."


def _pressure_faults(samples: Sequence[Any]) -> Iterator[str]:
    pressures = [s.abs_pressure for s in samples if s.fields_updated & _PRESSURE_BIT]
    if not pressures:
        return
    pressure = pressures[-1]
    if 300 < pressure < 1200:  # hPa, from the highest mountains to below sea level
        return
    if pressure >= 1200:
        unit = "Pa"
    elif pressure > 2:
        unit = "kPa"
    else:
        unit = "bar"
    yield f"The barometer reads {pressure:.6g}, so its unit may be {unit}. Send hPa."


def motor_faults(step: Step, airframe: Airframe, rate: int) -> list[str]:
    """Lifts the simulated vehicle off, rocks it with each motor in turn and watches the gyro."""
    motors = airframe.motors
    expected = (airframe.effectiveness[1:].T * motors.thrust_max) / airframe.inertia
    climb = np.minimum(_CLIMB_OVER_HOVER * airframe.hover_shares, _MAX_CLIMB_THRUST)
    strongest = np.linalg.norm(expected[:, :2], axis=1).max()
    pulse = min(_TEST_ACCELERATION / strongest, _MAX_PULSE, 0.8 * climb.min())

    def fly(shares: NDArray[np.float64]) -> tuple[float, float, float]:
        sample = step([command_for(share, motors.curve) for share in shares])
        return sample.xgyro, sample.ygyro, sample.zgyro

    for _ in range(round(_LIFT_OFF_S * rate)):
        fly(climb)
    # Up, down for twice as long, and up again leaves neither a rate nor an angle behind.
    quarter = max(round(max(_SHORTEST_PULSE_S, motors.lag) * rate), 1)
    wave = np.repeat([1.0, -1, -1, 1, 0], quarter)
    # The gyro is fitted as the wave's response, plus a straight line for whatever else turns it.
    lag_share = 1 - np.exp(-1 / (rate * motors.lag))
    response = np.cumsum(_lagged(wave, lag_share)) * pulse / rate
    basis = np.column_stack([response, np.vander(np.linspace(-1, 1, len(wave)), 2)])
    measured = []
    for motor in np.eye(len(climb)):
        gyro = [fly(climb + pulse * sign * motor) for sign in wave]
        coefficients = np.linalg.lstsq(basis, gyro)[0]
        measured.append(coefficients[0])
    return list(_compare(np.array(measured), expected))


def _lagged(wave: NDArray[np.float64], share: float) -> NDArray[np.float64]:
    from scipy.signal import lfilter

    return lfilter([0, share], [1, share - 1], wave)


def _compare(measured: NDArray[np.float64], expected: NDArray[np.float64]) -> Iterator[str]:
    """Rows are motors, and columns the angular acceleration of full thrust about each axis."""
    gain = float(np.linalg.norm(measured[:, :2]) / np.linalg.norm(expected[:, :2]))
    if not gain > _LEAST_RESPONSE:
        yield "No motor turned the vehicle. Check that it can lift off, with controls from 0 to 1."
        return
    if gain > _MOST_RESPONSE:
        yield f"The gyro reads {gain:.0f} times too much, so its unit may be deg/s. Send rad/s."
    scale = np.abs(expected).max(axis=0)
    # How far each output's effect is from each rotor's: about all axes, and in roll and pitch.
    distances = np.linalg.norm(measured[:, None] / gain / scale - expected / scale, axis=2)
    tilt_differences = (measured[:, None] / gain - expected)[..., :2] / scale[:2]
    for output, tilt_distances in enumerate(np.linalg.norm(tilt_differences, axis=2)):
        # Coaxial rotors tilt the vehicle alike, and then the way that they turn tells them apart.
        candidates = tilt_distances < tilt_distances.min() + 1e-6
        rotor = int(np.where(candidates, distances[output], np.inf).argmin())
        if rotor != output:
            yield (
                f"The motor order is wrong: output {output + 1} acts as the airframe's rotor "
                f"{rotor + 1}. List the rotors in the simulator's order, and check the gyro's axes."
            )
        elif measured[output, 2] * expected[output, 2] < 0:
            yield (
                f"Rotor {output + 1} turns the other way from the airframe's. Swap its `turns`, "
                "and check that zgyro is positive clockwise from above."
            )
