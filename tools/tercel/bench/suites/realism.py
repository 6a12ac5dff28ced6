"""The default plant beside public flights, all measured by `tercel.bench.realism`."""

from collections.abc import Iterator

import numpy as np

from tercel.bench import Figure
from tercel.bench.hover import AIRFRAMES, hover, shake
from tercel.bench.realism import UNITS, Readings, hover_figures, readings_of, yaw_figures
from tercel.hil.identify import signals_of
from tercel.hil.identify.estimate import Floats
from tercel.hil.simulation import simulate

PUBLIC = {
    # ilya-epifanov/fc-blackbox de08350b2bd9, src/test-data. The gyro is that before its filters.
    "LOG00037.BFL": {
        "yaw gain, 20 Hz over 2 Hz": 2.52,
        "yaw phase at 2 Hz": 39.7,
        "yaw phase at 20 Hz": -1.2,
        "yaw lead": 106,
        "gyro vibration": 0.0414,
        "hover command": 0.388,
        "imbalance": 12.5,
        "battery sag": 3.73,
    },
    # The same. The gyro is filtered, and yaw hardly moves on command.
    "btfl_002.bbl": {
        "gyro vibration": 0.0251,
        "hover command": 0.317,
        "imbalance": 8.99,
        "battery sag": 3.08,
    },
    # mw3rdelement/AuriolNXP fef339ef3f26, Doc/008Logbuch/008Logs/2024_09_04.
    "auriol_log_1.ulg": {
        "gyro vibration": 0.0675,
        "accelerometer vibration": 1.14,
        "hover command": 0.477,
        "imbalance": 6.16,
        "battery sag": 3.27,
    },
    # Auterion/px4-ulog-rs dcd0c58b15e0, tests/fixtures/quadrotor_local.ulg.
    "px4_quad_flight.ulg": {
        "gyro vibration": 0.00619,
        "accelerometer vibration": 0.577,
        "hover command": 0.648,
        "imbalance": 25.8,
        "battery sag": 3.42,
    },
    # PX4/flight-review-rs 0b1d5ee209e3, crates/converter/tests/fixtures/battery_brownout.ulg.
    "px4_disturbed_compass.ulg": {
        "gyro vibration": 0.141,
        "accelerometer vibration": 3.27,
        "hover command": 0.514,
        "imbalance": 23.7,
    },
}
"""The figures of each log. The logs themselves are not part of this project."""

_RECORDED = (
    "Tercel's figure is the median over the seeds. The public ones are recorded, from the logs "
    "that docs/evidence/plant.md names. For your own: python -m tercel.bench.realism LOG"
)
_SEEDS = 10
_PX4_RATE_HZ = 200
_AS_PX4 = ", as PX4 logs it"


def run(quick: bool) -> Iterator[Figure]:
    for airframe in list(AIRFRAMES)[: 1 if quick else None]:
        flights = [plant_figures(airframe, seed) for seed in range(1 if quick else _SEEDS)]
        for name, unit in UNITS.items():
            public = [log[name] for log in PUBLIC.values() if name in log]
            for shown in (name, name + _AS_PX4):
                values = [flight[shown] for flight in flights if shown in flight]
                if not values:
                    continue
                details = {
                    "Least": min(values),
                    "Most": max(values),
                    "Public, least": min(public),
                    "Public, most": max(public),
                }
                median = float(np.median(values))
                title = f"{airframe}: {shown}"
                yield Figure(title, median, unit, details=details, peer_recorded=_RECORDED)


def plant_figures(airframe: str, seed: int) -> dict[str, float]:
    """The yaw response is from a shaken hover, and the rest from a quiet one."""
    scenario = hover(airframe)
    shaken = simulate(scenario, gains=shake(airframe), seed=seed)
    readings = readings_of(simulate(scenario, seed=seed))
    averaged = hover_figures(_as_px4_logs(readings))
    vibration = {name + _AS_PX4: value for name, value in averaged.items() if "vibration" in name}
    return yaw_figures(signals_of(shaken)) | hover_figures(readings) | vibration


def _as_px4_logs(readings: Readings) -> Readings:
    """PX4 logs the IMU's mean over each 5 ms, which hides some of its vibration."""
    count = round(readings.rate_hz / _PX4_RATE_HZ)
    rows = len(readings.airborne) // count

    def means(table: Floats) -> Floats:
        return table[: rows * count].reshape(rows, count, -1).mean(axis=1)

    return Readings(
        rate_hz=readings.rate_hz / count,
        airborne=readings.airborne[::count][:rows],
        gyro=means(readings.gyro),
        accelerometer=means(readings.accelerometer),
        motors=means(readings.motors),
        volts=readings.volts[::count][:rows],
    )
