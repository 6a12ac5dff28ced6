"""Tercel's fixed-point core as a controller for RotorPy.

RotorPy's world has z up and its bodies face forward, left and up. Half a turn about x takes both
into our frames. This module does not import RotorPy.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.airframe import MEASURED
from tercel.core.constants import GRAVITY
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError
from tercel.core.fixed import to_fixed
from tercel.core.flight import Flight
from tercel.core.gains import default_gains
from tercel.core.table import ENUMS, INPUT, OUTPUT, PARAMETERS, attitude_law
from tercel.hil.gains import Gains, given_gains
from tercel.hil.plant.vectors import Vector, rotate

_FLIP = np.array([1.0, -1.0, -1.0])
_STEP_TOLERANCE = 0.01  # of the period
_LEAST_IDLE_THRUST = 0.01  # of a rotor's most


class TercelControl:
    """Flies a RotorPy vehicle by `cmd_motor_speeds`, with gains derived from its parameters.

    Pass it to RotorPy's `Environment` as the `controller`.

    Args:
        quad_params: One of RotorPy's vehicles, such as `hummingbird_params.quad_params`.
        law: A built-in law's name.
        rate_hz: The loop rate in Hz, which must be the simulation's.
        gains: Parameters by name, or the path of a gain file. Others follow from the vehicle.

    Attributes:
        parameters: Every parameter, as the firmware holds it.
        saturations: How many results a Q format could not hold in this flight.

    Raises:
        InputError: `quad_params` lacks a key, or the law, the rate or a gain cannot be used.
    """

    def __init__(
        self,
        quad_params: Mapping[str, Any],
        law: str = DEFAULT_LAW,
        rate_hz: int = 500,
        gains: Gains = None,
    ) -> None:
        given = given_gains(gains)
        vehicle = airframe_parameters(quad_params) | {
            "LOOP_RATE": rate_hz,
            "ATT_LAW": attitude_law(law).id,
        }
        self.parameters = Flight(vehicle | default_gains(vehicle | given) | given).parameters
        self.saturations = 0
        self._period = 1 / rate_hz
        self._speed_max = float(quad_params["rotor_speed_max"])
        self._thrust_max = vehicle["AF_THRUST_MAX"]
        rotors = range(1, int(vehicle["AF_ROTORS"]) + 1)
        # The roll, pitch and yaw moments of one newton from each rotor.
        self._moment_arms = np.array(
            [
                [-vehicle[f"AF_ROTOR_Y_{rotor}"] for rotor in rotors],
                [vehicle[f"AF_ROTOR_X_{rotor}"] for rotor in rotors],
                [vehicle[f"AF_ROTOR_YAW_{rotor}"] for rotor in rotors],
            ]
        )
        self._time = np.inf

    def update(
        self, t: float, state: Mapping[str, Any], flat_output: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Ticks the core once. All arguments and results are in RotorPy's frames and SI units.

        Args:
            t: The time in seconds. The same time again gives the same answer with no tick, and an
                earlier one starts a new flight.
            state: The vehicle's `x`, `v`, `q` and `w`. The accelerometer is worked out from the
                change of `v`.
            flat_output: The setpoint `x` with its first three derivatives, `yaw` and `yaw_dot`.

        Returns:
            `cmd_motor_speeds` in rad/s, and the `cmd_motor_thrusts`, `cmd_thrust`, `cmd_moment`
            and `cmd_q` that RotorPy plots.

        Raises:
            InputError: The time step does not match `rate_hz`, or a value is not finite.
        """
        if t != self._time:
            if t < self._time:
                self._flight = Flight(self.parameters)
                self._flight.arm_in_rig_mode()
                self._velocity = _flipped(state["v"])
            elif abs((t - self._time) / self._period - 1) > _STEP_TOLERANCE:
                raise InputError(
                    f"The simulation steps at {1 / (t - self._time):.4g} Hz, but this "
                    f"controller was made for {1 / self._period:g} Hz. Give both the same rate."
                )
            self._time = t
            output = self._flight.tick(self._record(state, flat_output))
            self._control = self._commands(output)
        return self._control

    def _record(self, state: Mapping[str, Any], flat: Mapping[str, Any]) -> NDArray[np.void]:
        """The core's input. It works on plain floats, since a numpy call for each field is slow."""
        x, y, z, w = map(float, state["q"])
        size = math.hypot(x, y, z, w) or math.nan  # A zero quaternion is then refused below.
        velocity = _flipped(state["v"])
        north, east, down = (
            (now - before) / self._period
            for now, before in zip(velocity, self._velocity, strict=True)
        )
        self._velocity = velocity
        to_body = w / size, -x / size, y / size, z / size
        values = {
            "gyro": _flipped(state["w"]),
            "attitude": (w, x, -y, -z),
            "position": _flipped(state["x"]),
            "velocity": velocity,
            "accelerometer": rotate(to_body, (north, east, down - GRAVITY)),
            "setpoint_kind": (ENUMS["setpoint_kind"]["position"],),
            "setpoint_position": _flipped(flat["x"]),
            "setpoint_velocity": _flipped(flat["x_dot"]),
            "setpoint_acceleration": _flipped(flat["x_ddot"]),
            "setpoint_jerk": _flipped(flat["x_dddot"]),
            "setpoint_yaw": ((math.pi - _scalar(flat["yaw"])) % math.tau - math.pi,),
            "setpoint_yaw_rate": (-_scalar(flat["yaw_dot"]),),
        }
        numbers = np.array([number for field in values.values() for number in field])
        if not np.isfinite(numbers).all():
            name = next(name for name, field in values.items() if not np.isfinite(field).all())
            raise InputError(f"At {self._time:g} s the {name.replace('_', ' ')} is not finite.")
        words, scales = _words_of(tuple(values))
        record = np.zeros(1, INPUT.dtype)
        record.view(np.int32)[words] = to_fixed(numbers * scales, 0)
        return record

    def _commands(self, output: np.void) -> dict[str, Any]:
        """The speeds, and what RotorPy's plots expect beside them."""
        self.saturations = int(output["saturations"])
        rotors = self._moment_arms.shape[1]
        commands = OUTPUT.fields["motors"].decode(output["motors"][:rotors])
        thrusts = self._thrust_max * commands**2
        w, x, y, z = OUTPUT.fields["reference"].decode(output["reference"]).tolist()
        return {
            "cmd_motor_speeds": self._speed_max * commands,
            "cmd_motor_thrusts": thrusts,
            "cmd_thrust": thrusts.sum(),
            "cmd_moment": _FLIP * (self._moment_arms @ thrusts),
            "cmd_q": np.array([x, -y, -z, w]),
        }


def _flipped(vector: Any) -> Vector:
    x, y, z = np.asarray(vector).tolist()
    return x, -y, -z


def _scalar(value: Any) -> float:
    return np.asarray(value).item()


@cache
def _words_of(names: tuple[str, ...]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The index of each of these fields' words in an input record, and each word's Q scale."""
    indices = np.arange(INPUT.dtype.itemsize // 4, dtype=np.int32).view(INPUT.dtype)
    fields = [INPUT.fields[name] for name in names]
    words = np.concatenate([indices[name].ravel() for name in names]).astype(np.intp)
    scales = np.repeat([2.0**field.q for field in fields], [field.count for field in fields])
    return words, scales


def airframe_parameters(quad_params: Mapping[str, Any]) -> dict[str, float]:
    """The firmware's airframe for a RotorPy vehicle: no dead time, spin-up torque or tilt limit."""
    try:
        thrust_per_speed = quad_params["k_eta"]
        speed_max = quad_params["rotor_speed_max"]
        parameters = {
            **{f"AF_UNCERTAINTY_{axis}": MEASURED for axis in "RPY"},
            "AF_ROTORS": quad_params["num_rotors"],
            "AF_MASS": quad_params["mass"],
            **{f"AF_INERTIA_{axis.upper()}": quad_params[f"I{axis}{axis}"] for axis in "xyz"},
            "AF_THRUST_MAX": thrust_per_speed * speed_max**2,
            "AF_THRUST_IDLE": max(
                (quad_params["rotor_speed_min"] / speed_max) ** 2, _LEAST_IDLE_THRUST
            ),
            "AF_MOTOR_LAG": quad_params["tau_m"],
            "AF_DELAY": 0.0,
            "AF_YAW_LEAD": 0.0,
            "POS_TILT_MAX": PARAMETERS["POS_TILT_MAX"].maximum,
        }
        rotors = zip(
            quad_params["rotor_pos"].values(), quad_params["rotor_directions"], strict=True
        )
        for number, (position, direction) in enumerate(rotors, start=1):
            parameters[f"AF_ROTOR_X_{number}"] = position[0]
            parameters[f"AF_ROTOR_Y_{number}"] = -position[1]
            parameters[f"AF_ROTOR_YAW_{number}"] = (
                -direction * quad_params["k_m"] / thrust_per_speed
            )
    except KeyError as error:
        raise InputError(f"quad_params has no {error}. Give one of RotorPy's vehicles.") from error
    return {name: float(value) for name, value in parameters.items()}
