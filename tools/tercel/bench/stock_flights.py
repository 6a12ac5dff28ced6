"""The flights of `tercel bench stock`: what each row is, and how one plant is flown for it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from tercel.core.configuration import Configuration
from tercel.files.writing import write_file
from tercel.hil.rig.preflight import TUNING_S
from tercel.hil.rig.result import FlightResult
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.scenario.belief import ROUGH
from tercel.hil.simulation import simulate
from tercel.hil.stock.flight import StockFlight
from tercel.hil.stock.opening import KINDS
from tercel.hil.stock.sandbox import program_in

Scores = dict[str, Any]

AIRFRAMES = ("x500", "racer-5in", "octo-10kg")
SEEDS = range(9_000_000, 9_000_003)
COLUMNS = {
    "hold": "Hold (mm)",
    "eight": "Eight (mm)",
    "calm": "Calm rate (deg/s)",
    "tuning": "Tuning (s)",
}
STORE = Path("runs", "bench-stock")
_VERSION = 1


def _px4_gains(angle: float, p: float, i: float, d: float) -> dict[str, float]:
    gains = {"_P": angle, "RATE_P": p, "RATE_I": i, "RATE_D": d}
    return {f"MC_{axis}{name}": x for axis in ("ROLL", "PITCH") for name, x in gains.items()}


def _arducopter_gains(filter_hz: float, share: float = 1.0) -> dict[str, float]:
    gains = {"P": 0.135 * share, "I": 0.135 * share, "D": 0.0036 * share}
    gains |= {"FLTD": filter_hz / 2, "FLTT": filter_hz / 2}
    values = {f"ATC_RAT_{axis}_{name}": x for axis in ("RLL", "PIT") for name, x in gains.items()}
    return values | {"INS_GYRO_FILTER": filter_hz}


PREPARED: dict[tuple[str, str], dict[str, float]] = {
    ("px4", "racer-5in"): _px4_gains(6.5, 0.025, 0.1, 0.0004)
    | {"MC_YAWRATE_P": 0.05, "IMU_GYRO_CUTOFF": 90, "IMU_DGYRO_CUTOFF": 50},
    ("ardupilot", "racer-5in"): _arducopter_gains(75, 0.2) | {"ATC_RAT_YAW_P": 0.09},
    ("ardupilot", "x500"): _arducopter_gains(42),
    ("ardupilot", "octo-10kg"): _arducopter_gains(26),
}
"""What an owner sets by hand before an autotune: filters for the size of the propellers, and for
the racer lower gains, without which it cannot hover."""


@dataclass(frozen=True)
class Row:
    name: str
    target: str
    parameters: Mapping[str, float] = field(default_factory=dict)
    autotune: bool = False
    ours: bool = False
    """Whether Tercel's law flies inside it."""


def available_rows(airframe: str) -> list[Row]:
    """Those whose simulator build is named in the environment."""
    rows = []
    for target, kind in KINDS.items():
        if program_in(kind.VARIABLE):
            prepared = PREPARED.get((target, airframe), {})
            rows.append(Row(f"{kind.NAME}, as it comes", target))
            rows += [Row(f"{kind.NAME}, prepared", target, prepared)] if prepared else []
            rows.append(Row(f"{kind.NAME}, autotuned", target, prepared, autotune=True))
    return rows


def scenarios(airframe: str) -> dict[str, Scenario]:
    """Nothing drifts, as with an RTK receiver: a plain one's drift would be most of every error.

    The eight is within the default limits of both autopilots, at 2.8 m/s and 2.1 m/s^2.
    """
    hold = load_scenario("gusty-circle", airframe).changed(
        mission={"amplitude": (0, 0, 0)},
        duration=35,
        scoring={"start": 10},
        estimator="onboard",
        navigation={"gps": {"drift": 0}, "barometer": {"drift": 0}},
        belief=ROUGH,
    )
    still = {"steps": 0, "sine": 0, "turbulence": 0}
    eight = {"amplitude": (4, 2, 0), "frequency": (0.08, 0.16, 0), "phase": (0, 0, 0)}
    return {
        "calm": hold.changed(wind={"speed": 0}, torques=still, duration=15, scoring={"start": 5}),
        "hold": hold,
        "eight": hold.changed(mission=eight, duration=22.5),
    }


def fly_tercel(airframe: str, seed: int, commission: bool) -> Scores:
    """It is commissioned in each flight's own weather."""
    scores: Scores = {"tuning": TUNING_S} if commission else {}
    for key, scenario in scenarios(airframe).items():
        flight = simulate(scenario, commission=commission, seed=seed)
        scores |= _scores(key, flight)
        scores |= {"tuned": False} if "not_commissioned" in flight.info else {}
    return scores


def fly_stock(row: Row, airframe: str, seed: int) -> Scores:
    """One autopilot flies all three in turn. It is tuned in the first, which is the calm."""
    flown = scenarios(airframe)
    program = program_in(KINDS[row.target].VARIABLE)
    assert program
    settings = _VERSION, row, [each.model_dump() for each in flown.values()]
    key = sha256(repr(settings).encode() + program.read_bytes()).hexdigest()[:16]
    path = STORE / f"{airframe}-{row.target}-{seed}-{key}.json"
    if not path.exists():
        flown["calm"] = flown["calm"].changed(commission=row.autotune)
        scores = _fly_in_turn(row, flown, seed)
        STORE.mkdir(parents=True, exist_ok=True)
        write_file(path, json.dumps({"version": _VERSION, "row": row.name} | scores))
    return dict(json.loads(path.read_text()))


def _fly_in_turn(row: Row, flown: Mapping[str, Scenario], seed: int) -> Scores:
    flights = {key: StockFlight(each, seed, record=True) for key, each in flown.items()}
    scores: Scores = {}
    with flights["calm"].open(row.target, row.parameters) as autopilot:
        for key, flight in flights.items():
            flight.finish(flight.fly(autopilot))
            info = flight.info
            scores |= _scores(key, FlightResult.of(flight.recording(Configuration({}), info)))
            if "commissioned" in info:
                scores["tuned"] = info["commissioned"]
                scores |= {"tuning": info["tuning_s"]} if info["commissioned"] else {}
            if info["cut_short"]:
                break
    return scores


def _scores(key: str, flight: FlightResult) -> Scores:
    """A flight that oscillates to its end has its figure, and counts as lost too."""
    scores: Scores = {"failure": flight.failure} if flight.failure else {}
    if flight.info["cut_short"]:
        return scores
    if key != "calm":
        return scores | {key: 1000 * flight.info["position_rms_m"]}
    rates = flight.truth["rate"][flight.time + flight.held_s > flight.info["window_s"][0]]
    return scores | {key: float(np.degrees(np.sqrt((rates**2).sum(axis=1).mean())))}
