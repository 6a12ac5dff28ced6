"""What identification needs of a flight, from a Tercel, PX4 or ArduPilot log."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from tercel.airframe import Airframe
from tercel.core.constants import GRAVITY
from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.core.table import ENUMS, PARAMETERS
from tercel.hil.identify.estimate import Floats
from tercel.logs.arrays import Rows
from tercel.logs.flights import FLIGHT_MESSAGES, holds_flight, recorded_flight
from tercel.logs.formats.ulog import UlogSource
from tercel.logs.reader import Log, open_log
from tercel.logs.recording import Call, Recording
from tercel.signals import euler_degrees

AXES = ("roll", "pitch", "yaw")
_LONGEST_GAP = 5  # samples
_LEAST_THROTTLE = 0.05
_MOST_EXCITATION = 0.2  # of the authority
_PX4 = {
    *("vehicle_torque_setpoint", "vehicle_thrust_setpoint", "actuator_controls_0"),
    *("vehicle_angular_velocity", "sensor_combined", "vehicle_land_detected"),
    *("vehicle_attitude", "vehicle_attitude_setpoint"),
    *("vehicle_local_position", "vehicle_local_position_setpoint"),
}
_ARDUPILOT = {"RATE", "IMU", "ATT", "ANG", "SIDD", "SIDS", "CTUN", "PARM", "EV"}
_LANDED, _NOT_LANDED = 18, 28  # ArduPilot's events


@dataclass
class Signals:
    """Evenly sampled. A row of NaN is missing from the log."""

    autopilot: str
    rate_hz: float
    airborne: NDArray[np.bool_]
    commands: Floats
    """Roll, pitch and yaw torque, in the autopilot's own units."""
    gyro: Floats
    cause: Floats
    """For each axis, a signal that moved the vehicle and that no disturbance moved."""
    lift: Floats
    """The specific force along the thrust axis, m/s^2."""
    throttle: Floats
    """The share of its most thrust that the autopilot meant the mean rotor to give."""
    curve: float
    """The thrust curve that the autopilot assumed."""
    levers: Callable[[Airframe], Floats]
    """Torque per unit of each command, over the most thrust of one rotor, in metres."""
    span: tuple[float, float] = (0.0, 1.0)
    """The part of the motors' range that the autopilot used."""
    loops: dict[str, Floats] = field(default_factory=dict)
    """Setpoint and response, as two columns, for any of the AXES and height."""

    def stretches(self, *signals: Floats) -> Iterator[slice]:
        """The runs of samples in the air in which all these are known."""
        usable = self.airborne & np.isfinite(np.column_stack(signals)).all(axis=1)
        edges = np.flatnonzero(np.diff(usable, prepend=False, append=False))
        return (slice(start, stop) for start, stop in edges.reshape(-1, 2))


def read_signals(path: Path) -> tuple[Signals, str | None]:
    """Also the name of the airframe, if the log has it."""
    log = Log(open_log(path), FLIGHT_MESSAGES - {"tercel_truth"} | _PX4 | _ARDUPILOT)
    if holds_flight(log):
        flight = recorded_flight(log)
        return tercel_signals(flight), flight.info.get("airframe")
    try:
        if isinstance(log.source, UlogSource):
            return _px4(log, log.source), None
        if log.source.format == "dataflash":
            return _ardupilot(log), None
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path} lacks what identification needs ({error}). Log a multirotor's flight with "
            "SDLOG_PROFILE 25 on PX4, or with fast attitude in LOG_BITMASK on ArduPilot."
        ) from None
    raise InputError(
        f"{path} is telemetry, which is too slow to identify from. Give the vehicle's own "
        ".ulg or .bin log, or a tlog of `tercel log record`."
    )


def tercel_signals(flight: Recording) -> Signals:
    if flight.flaws:
        raise InputError(f"The log cannot be trusted. {min(flight.flaws).text}")
    if flight.info.get("feed") == "pins":
        raise InputError("That flight was fed by the pins, so its log is not what the core saw.")
    parameters, modes = flight.parameters, flight.outputs["mode"]
    for name in parameters:
        if name.startswith("AF_") and len(_values(flight, name)) > 1:
            raise InputError(f"{name} changed during that log. Set the airframe, and then record.")
    authority = Flight({k: x for k, x in parameters.items() if k.startswith("AF_")}).authority
    inertia = np.array([parameters[f"AF_INERTIA_{axis}"] for axis in "XYZ"])
    most = parameters["AF_THRUST_MAX"]
    rig = modes == ENUMS["mode"]["rig"]
    in_air = flight.outputs["phase"] == ENUMS["phase"]["airborne"]
    kind = flight.inputs["setpoint_kind"]
    stepped = rig & (kind == ENUMS["setpoint_kind"]["attitude"])
    applied, thrust = flight.output("applied"), flight.output("thrust")

    goal = np.where(stepped[:, None], flight.input("setpoint_attitude"), flight.output("reference"))
    goal, angles = _angles(goal), _angles(flight.attitude)
    if accelerations := [x for x in _values(flight, "EXCITE_ACCEL") if x > 0]:
        added = applied - flight.output("torque")
        sizes = (np.minimum(x / authority, _MOST_EXCITATION) for x in accelerations)
        shaken = np.any([np.isclose(np.abs(added), size, rtol=1e-3) for size in sizes], axis=0)
        cause = np.where(shaken, added, 0)
    else:  # Under position control the reference answers disturbances, and is no cause.
        piloted = (
            stepped | (modes == ENUMS["mode"]["stabilized"]) | (modes == ENUMS["mode"]["altitude"])
        )
        cause = np.where(piloted[:, None], _changes(goal), 0)
    heights = -np.column_stack([flight.input(n)[:, 2] for n in ("setpoint_position", "position")])
    onboard = flight.outputs["estimate_attitude"].any()  # Its sensors are in the board's frame.
    mount = [parameters[f"BOARD_MOUNT_{axis}"] * onboard for axis in "RPY"]
    to_body = Rotation.from_euler("xyz", mount).as_matrix().T
    return Signals(
        "Tercel",
        flight.rate_hz,
        (rig | in_air) & (thrust > 0),
        applied,
        flight.input("gyro") @ to_body,
        cause,
        -flight.input("accelerometer") @ to_body[:, 2],
        thrust * parameters["AF_MASS"] * GRAVITY / (parameters["AF_ROTORS"] * most),
        parameters["AF_THRUST_CURVE"],
        lambda _airframe: authority * inertia / most,
        loops=_loops(goal, angles, np.where((rig & ~stepped)[:, None], heights, np.nan)),
    )


def _values(flight: Recording, name: str) -> set[float]:
    """A parameter's value as the log began, and each that it was given later."""
    setting = (lib.TC_TERCEL_TRACE_KIND_PARAMETER, [PARAMETERS[name].index])
    calls = map(Call._make, flight.info.get("calls", ()))
    later = np.array([c.value for c in calls if (c.kind, c.words) == setting], np.uint32)
    return {float(np.float32(flight.parameters.get(name, 0))), *later.view(np.float32).tolist()}


class _Grid(NamedTuple):
    """Even times at the rate of one message, onto which the others are interpolated."""

    log: Log
    times: Floats

    @classmethod
    def of(cls, log: Log, name: str) -> "_Grid":
        times = _seconds(log[name])
        steps = np.diff(times)
        if len(times) < 100 or (step := np.median(steps)) <= 0:
            raise ValueError(f"too few of {name}")
        # Long gaps are cut short, so that a wild time stamp costs no memory.
        counts = np.clip(np.round(steps / step), 0, 4 * _LONGEST_GAP)
        index = np.append(0, counts.cumsum())
        return cls(log, np.interp(np.arange(index[-1]), index, times))

    @property
    def rate_hz(self) -> float:
        steps = np.diff(self.times)
        return float(1 / steps[np.abs(steps / np.median(steps) - 1) < 0.5].mean())

    def take(
        self, rows: Rows | None, *names: str, convert: Callable[[Floats], Floats] = np.asarray
    ) -> Floats:
        """Columns, with NaN where the log has a gap or lacks the message."""
        if rows is None or len(rows) < 2:
            return convert(np.full((len(self.times), len(names)), np.nan))
        times = _seconds(rows)
        table = convert(np.column_stack([rows[name] for name in names]).astype(float))
        gaps = np.diff(times, prepend=-np.inf, append=np.inf)[np.searchsorted(times, self.times)]
        values = np.column_stack([np.interp(self.times, times, column) for column in table.T])
        values[gaps > _LONGEST_GAP * np.median(np.diff(times))] = np.nan
        return values

    def latest(self, rows: Rows, values: NDArray[Any], before: int) -> NDArray[Any]:
        return np.append(before, values)[np.searchsorted(_seconds(rows), self.times)]


def _seconds(rows: Rows) -> Floats:
    """When the sensors were sampled, if the message says so. Never going back."""
    names = rows.dtype.names or ()
    sampled = "timestamp_sample" in names and rows["timestamp_sample"].all()
    clock = "timestamp_sample" if sampled else "timestamp" if "timestamp" in names else "TimeUS"
    return np.maximum.accumulate(rows[clock] * 1e-6)


def _array(name: str, count: int = 3) -> list[str]:
    return [f"{name}[{index}]" for index in range(count)]


def _px4(log: Log, source: UlogSource) -> Signals:
    if "vehicle_torque_setpoint" in log:
        grid = _Grid.of(log, "vehicle_torque_setpoint")
        commands = grid.take(log["vehicle_torque_setpoint"], *_array("xyz"))
        throttle = -grid.take(log["vehicle_thrust_setpoint"], "xyz[2]")[:, 0]
    else:
        grid = _Grid.of(log, "actuator_controls_0")
        controls = grid.take(log["actuator_controls_0"], *_array("control", 4))
        commands, throttle = controls[:, :3], controls[:, 3]
    airborne = throttle > _LEAST_THROTTLE
    if (landed := log.get("vehicle_land_detected")) is not None:
        airborne &= grid.latest(landed, landed["landed"] == 0, not landed["landed"][0])
    goal = grid.take(log["vehicle_attitude_setpoint"], *_array("q_d", 4), convert=_angles)
    angles = grid.take(log.get("vehicle_attitude"), *_array("q", 4), convert=_angles)
    downs = [grid.take(log.get(f"vehicle_local_position{end}"), "z") for end in ("_setpoint", "")]
    return Signals(
        "PX4",
        grid.rate_hz,
        airborne,
        commands,
        grid.take(log["vehicle_angular_velocity"], *_array("xyz"))
        if "vehicle_angular_velocity" in log
        else grid.take(log["sensor_combined"], *_array("gyro_rad")),
        _changes(goal),
        -grid.take(log["sensor_combined"], "accelerometer_m_s2[2]")[:, 0],
        throttle,
        float(source.ulog.initial_parameters.get("THR_MDL_FAC", 0)),
        _px4_levers,
        loops=_loops(goal, angles, -np.hstack(downs)),
    )


def _ardupilot(log: Log) -> Signals:
    grid, rates, imu = _Grid.of(log, "RATE"), log["RATE"], log["IMU"]
    parameters = dict(zip(log["PARM"]["Name"].tolist(), log["PARM"]["Value"].tolist(), strict=True))
    throttle = grid.take(rates, "AOut")[:, 0]
    airborne = throttle > _LEAST_THROTTLE
    if "EV" in log:
        events = log["EV"][np.isin(log["EV"]["Id"], (_LANDED, _NOT_LANDED))]
        flying = events["Id"] == _NOT_LANDED
        airborne &= grid.latest(events, flying, not flying[:1].any())
    take = partial(grid.take, log["ANG" if "ANG" in log else "ATT"], convert=_from_degrees)
    goal, angles = take("DesRoll", "DesPitch", "DesYaw"), take("Roll", "Pitch", "Yaw")
    cause = _changes(goal)
    if "SIDS" in log:  # SID_AXIS 1 to 12 are roll, pitch and yaw in turn, at four places.
        place = grid.latest(log["SIDS"], log["SIDS"]["Ax"].astype(int), 0)[:, None]
        chirped = (place >= 1) & (place <= 12) & ((place - 1) % 3 == np.arange(3))
        cause = chirped * np.nan_to_num(grid.take(log["SIDD"], "Targ"))
    first_imu = imu[imu["I"] == 0] if "I" in (imu.dtype.names or ()) else imu
    return Signals(
        "ArduPilot",
        grid.rate_hz,
        airborne,
        grid.take(rates, "ROut", "POut", "YOut"),
        np.radians(grid.take(rates, "R", "P", "Y")),
        cause,
        -grid.take(first_imu, "AccZ")[:, 0],
        throttle,
        parameters["MOT_THST_EXPO"],
        lambda airframe: 0.5 / np.abs(_mix(airframe)).max(axis=0),
        (parameters["MOT_SPIN_MIN"], parameters["MOT_SPIN_MAX"]),
        _loops(goal, angles, grid.take(log.get("CTUN"), "DAlt", "Alt")),
    )


def _mix(airframe: Airframe) -> Floats:
    """Each rotor's thrust per unit of each torque. ArduPilot scales each column to reach 0.5."""
    return np.linalg.pinv(airframe.effectiveness)[:, 1:]


def _px4_levers(airframe: Airframe) -> Floats:
    """How ControlAllocationPseudoInverse scales the same columns."""
    mix = _mix(airframe)
    tilt = np.sqrt(2 * (mix**2).sum(axis=0) / (np.abs(mix) > 1e-3).sum(axis=0))[:2].max()
    return 1 / np.array([tilt, tilt, mix[:, 2].max()])


def _unwrapped(angles: Floats) -> Floats:
    known = np.isfinite(angles).all(axis=1)
    angles[known] = np.unwrap(angles[known], axis=0)
    return angles


def _from_degrees(degrees: Floats) -> Floats:
    return _unwrapped(np.radians(degrees))


def _angles(quaternions: Floats) -> Floats:
    return _from_degrees(euler_degrees(quaternions))


def _changes(signal: Floats) -> Floats:
    return np.nan_to_num(np.diff(signal, axis=0, prepend=signal[:1]))


def _loops(goal: Floats, angles: Floats, heights: Floats) -> dict[str, Floats]:
    # Each was unwrapped from its own start, so the two headings may be whole turns apart.
    angles = angles + 2 * np.pi * np.round((goal - angles) / (2 * np.pi))
    pairs = np.stack([goal, angles], axis=-1)
    return {axis: pairs[:, index] for index, axis in enumerate(AXES)} | {"height": heights}
