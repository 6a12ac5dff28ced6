"""The flights of `tercel bench stock`: what each row is, and how one plant is flown for it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from tercel.core.configuration import Configuration
from tercel.core.constants import GRAVITY
from tercel.files.writing import write_file
from tercel.hil.export.hosts import HOSTS, host_values
from tercel.hil.gains import configure
from tercel.hil.rig.preflight import TUNING_S, shared_preflight
from tercel.hil.rig.result import FlightResult
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.scenario.belief import ROUGH
from tercel.hil.simulation import simulate
from tercel.hil.stock.flight import StockFlight
from tercel.hil.stock.opening import KINDS
from tercel.hil.stock.sandbox import program_in

Scores = dict[str, Any]

AIRFRAMES = ("x500", "racer-5in", "octo-10kg")
SEEDS = range(9_000_000, 9_000_001)
COLUMNS = {
    "hold": "Hold (mm)",
    "eight": "Eight (mm)",
    "calm": "Calm rate (deg/s)",
    "tuning": "Tuning (s)",
}
STORE = Path("runs", "bench-stock")
_VERSION = 1
_ON = "Tercel on"


def _px4_gains(angle: float, p: float, i: float, d: float) -> dict[str, float]:
    gains = {"_P": angle, "RATE_P": p, "RATE_I": i, "RATE_D": d}
    return {f"MC_{axis}{name}": x for axis in ("ROLL", "PITCH") for name, x in gains.items()}


def _arducopter_gains(filter_hz: float, hover: float, share: float = 1.0) -> dict[str, float]:
    gains = {"P": 0.135 * share, "I": 0.135 * share, "D": 0.0036 * share}
    gains |= {"FLTD": filter_hz / 2, "FLTT": filter_hz / 2}
    values = {f"ATC_RAT_{axis}_{name}": x for axis in ("RLL", "PIT") for name, x in gains.items()}
    return values | {"INS_GYRO_FILTER": filter_hz, "PSC_ACCZ_P": hover, "PSC_ACCZ_I": 2 * hover}


PREPARED: dict[tuple[str, str], dict[str, float]] = {
    ("px4", "racer-5in"): _px4_gains(6.5, 0.025, 0.1, 0.0004) | {"MC_YAWRATE_P": 0.05},
    ("ardupilot", "racer-5in"): _arducopter_gains(75, 0.1, 0.2) | {"ATC_RAT_YAW_P": 0.09},
    ("ardupilot", "x500"): _arducopter_gains(42, 0.38),
    ("ardupilot", "octo-10kg"): _arducopter_gains(26, 0.26),
}
"""What an owner sets by hand before an autotune: ArduCopter's filters for the propellers'
size, its height gains for the hover thrust, and lower gains without which the racer shakes."""


_HEIGHT_BY_GPS: dict[str, dict[str, float]] = {"px4": {}, "ardupilot": {"EK3_SRC1_POSZ": 3}}
"""As PX4 does by default. On its barometer, ArduCopter is 0.2 to 0.4 m off, whatever its gains."""
STIFFENED: dict[str, dict[str, float]] = {
    "px4": {"MPC_XY_P": 2, "MPC_XY_VEL_P_ACC": 4, "MPC_XY_VEL_I_ACC": 3},
    "ardupilot": {"PSC_POSXY_P": 2, "PSC_VELXY_P": 4, "PSC_VELXY_I": 2},
}
"""Neither autotune touches the position loop, which is soft as it comes."""


@dataclass(frozen=True)
class Row:
    name: str
    parameters: Mapping[str, float] = field(default_factory=dict)
    autotune: bool = False


@dataclass(frozen=True)
class Outing:
    """Rows that one autopilot flies without landing, each on top of those before it."""

    target: str
    program: Path
    rows: Sequence[Row]
    our_law: bool = False


def outings(airframe: str, seed: int) -> Iterator[Outing]:
    """Of each simulator build that is named in the environment."""
    for target, kind in KINDS.items():
        if program := program_in(kind.VARIABLE):
            rows = [
                Row(f"{kind.NAME}, as it comes", _HEIGHT_BY_GPS[target]),
                Row(f"{kind.NAME}, autotuned", autotune=True),
                Row(f"{kind.NAME}, autotuned and stiffened", STIFFENED[target]),
            ]
            if prepared := PREPARED.get((target, airframe)):
                yield Outing(target, program, rows[:1])
                rows = [Row(f"{kind.NAME}, prepared", _HEIGHT_BY_GPS[target] | prepared), *rows[1:]]
            yield Outing(target, program, rows)
        if program := program_in(f"{kind.VARIABLE}_PACKAGED"):
            yield _with_our_law(target, program, airframe, seed)


def _with_our_law(target: str, program: Path, airframe: str, seed: int) -> Outing:
    """The law has the gains that Tercel's commissioning earned on this plant."""
    calm = scenarios(airframe)["calm"]
    commissioned = shared_preflight(calm, seed).applied_to(configure(calm, seed=seed))
    parameters = _HEIGHT_BY_GPS[target] | PREPARED.get((target, airframe), {})
    parameters |= host_values(target, commissioned) | {f"{HOSTS[target].prefix}ON": 1}
    if target == "ardupilot":  # The law waits for the true hover thrust, which takes it minutes.
        found = commissioned.parameters
        share = found["AF_MASS"] * GRAVITY / (found["AF_ROTORS"] * found["AF_THRUST_MAX"])
        parameters["MOT_THST_HOVER"] = (share - found["AF_THRUST_IDLE"]) / (
            1 - found["AF_THRUST_IDLE"]
        )
    name = f"{KINDS[target].NAME} with Tercel's law"
    rows = [Row(name, parameters), Row(f"{name}, stiffened", STIFFENED[target])]
    return Outing(target, program, rows, our_law=True)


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
    return scores


def fly_stock(outing: Outing, airframe: str, seed: int) -> dict[str, Scores]:
    """Each row's scores, from the store if the same build has flown the same flights."""
    flown = scenarios(airframe)
    settings = outing.rows, [each.model_dump(exclude_defaults=True) for each in flown.values()]
    key = sha256(repr(settings).encode() + outing.program.read_bytes()).hexdigest()[:16]
    path = STORE / f"{airframe}-{outing.target}-{seed}-{key}.json"
    with suppress(OSError, ValueError, KeyError):
        if (stored := json.loads(path.read_text()))["version"] == _VERSION:
            return dict(stored["rows"])
    rows = _fly_outing(outing, flown, seed)
    STORE.mkdir(parents=True, exist_ok=True)
    write_file(path, json.dumps({"version": _VERSION, "rows": rows}), replace=True)
    return rows


def _fly_outing(outing: Outing, flown: Mapping[str, Scenario], seed: int) -> dict[str, Scores]:
    """An autotune comes before its row's first flight, and so is flown in the calm."""
    rows: dict[str, Scores] = {row.name: {"failure": "Lost earlier."} for row in outing.rows}
    first = StockFlight(flown["calm"], seed)
    with first.open(outing.target, outing.rows[0].parameters, program=outing.program) as autopilot:
        for row in outing.rows:
            autopilot.set_mode("hold")  # The setpoints have ceased.
            autopilot.set_parameters(row.parameters)
            scores = rows[row.name] = {}
            for key, scenario in flown.items():
                tuning = row.autotune and key == "calm"
                flight = StockFlight(scenario.changed(commission=tuning), seed, record=True)
                flight.finish(flight.fly(autopilot))
                info = flight.info
                scores |= _scores(key, FlightResult.of(flight.recording(Configuration({}), info)))
                if outing.our_law and not _law_flew(info["texts"], scenario.scoring.start):
                    rows[row.name] = {
                        "failure": f"The law did not fly it all: {info['texts'][-3:]}"
                    }
                    return rows
                if info["cut_short"]:
                    return rows
    return rows


def _law_flew(texts: Sequence[tuple[float, str, str]], since: float) -> bool:
    """Whether it took over once, before that time, and has said nothing more."""
    news = [(time < since, text) for time, _, text in texts if text.startswith("Tercel")]
    return news[-1:] == [(True, _ON)] and sum(text == _ON for _, text in news) == 1


def _scores(key: str, flight: FlightResult) -> Scores:
    """A flight that oscillates to its end has its figure, and counts as lost too."""
    scores: Scores = {"failure": flight.failure} if flight.failure else {}
    if "not_commissioned" in flight.info:
        scores["untuned"] = True
    elif "tuning_s" in flight.info:
        scores["tuning"] = flight.info["tuning_s"]
    if flight.info["cut_short"]:
        return scores
    if key != "calm":
        return scores | {key: 1000 * flight.info["position_rms_m"]}
    rates = flight.truth["rate"][flight.time + flight.held_s > flight.info["window_s"][0]]
    return scores | {key: float(np.degrees(np.sqrt((rates**2).sum(axis=1).mean())))}
