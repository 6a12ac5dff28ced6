"""Our law inside ArduCopter and PX4, against their own controllers with their default filters.

TERCEL_ARDUCOPTER and TERCEL_PX4 name simulator builds that hold `tercel package --for`, with the
default law. Each plant is drawn around the X500's file, which is all that either controller knows.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tercel.bench import Figure
from tercel.built import dialect
from tercel.core.errors import TercelError
from tercel.core.table import PARAMETERS
from tercel.hil.export.hosts import HOSTS, host_values
from tercel.hil.gains import configure
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.stock.autopilot import StockAutopilot
from tercel.hil.stock.flight import StockFlight
from tercel.hil.stock.joined import RATE
from tercel.hil.stock.opening import KINDS
from tercel.hil.stock.sandbox import program_in
from tercel.link.commands import send_command
from tercel.logs.reader import read
from tercel.signals import Floats, error_degrees

SEEDS = range(101, 105)
ON, OFF = "Tercel on", "Tercel off: by the switch"
FAULTS = {"far too high": "maximum", "far too low": "minimum"}
"""The end of its range to which each of the law's main gains in roll and pitch is set."""

_PHASE_S = 1.5
_STREAM_HZ = 50
_AUX_FUNCTION, _CUSTOM_CONTROLLER, _HIGH = 218, 109, 2


@dataclass(frozen=True)
class Trial:
    failure: str | None
    position_rms: float
    errors: Floats
    """Degrees about each axis, from the autopilot's estimate to its own attitude target."""
    news: list[tuple[float, str]]
    """What the package said, with the flight's time."""

    @property
    def tilt(self) -> Floats:
        return np.array(np.hypot(self.errors[:, 0], self.errors[:, 1]))

    @property
    def peak_tilt(self) -> float:
        return float(self.tilt.max())

    def count(self, text: str) -> int:
        return sum(said == text for _, said in self.news)


def available_targets() -> list[str]:
    """Those whose variable names a build with the package in it."""
    programs = {name: program_in(KINDS[name].VARIABLE) for name in HOSTS}
    return [name for name, path in programs.items() if path and ON.encode() in path.read_bytes()]


def scenario_for(duration: float, airframe: str = "x500") -> Scenario:
    """A figure of eight in gusts. The sensors do not drift, which would hide the controllers."""
    return load_scenario("gusty-circle", airframe).changed(
        duration=duration,
        mission={"amplitude": (4, 2, 0), "frequency": (0.08, 0.16, 0), "phase": (0, 0, 0)},
        navigation={"gps": {"drift": 0}, "barometer": {"drift": 0}},
    )


def fly(
    target: str, scenario: Scenario, seed: int, gains: Mapping[str, float], flips: list[float]
) -> Trial:
    """Begins with the switch off, and flips it at each of these times."""
    flight = StockFlight(scenario, seed)
    ticks = [flight.held_ticks + round(time * RATE) for time in flips]
    news = []
    with TemporaryDirectory() as folder:
        tlog = Path(folder, "flight.tlog")
        with flight.open(target, gains, tlog) as autopilot:
            for name in ("ATTITUDE_TARGET", "ATTITUDE_QUATERNION"):
                message = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
                autopilot.command(dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message, 1e6 / _STREAM_HZ)
            for _ in flight.fly(autopilot, ticks):
                if flight.steps in ticks:
                    _switch(autopilot, target, ticks.index(flight.steps) % 2 == 0)
                texts = (event.text for event in autopilot.take_events())
                news += [(flight.time, text) for text in texts if text.startswith("Tercel")]
            start = autopilot.uptime - flight.time + scenario.window(flight.duration)[0]
        errors = _attitude_errors(tlog, start)
    return Trial(flight.failure, flight.info["position_rms_m"], errors, news)


def _switch(autopilot: StockAutopilot, target: str, on: bool) -> None:
    """Waits for no answer, as the scored flight alone may step the plant."""
    link = autopilot.link
    if target == "ardupilot":
        send_command(link, _AUX_FUNCTION, (_CUSTOM_CONTROLLER, _HIGH * on), attempt=0)
    else:
        bits = np.int32(on).view(np.float32)
        link.mav.param_set_send(*link.target, b"TC_ON", bits, dialect.MAV_PARAM_TYPE_INT32)


def _attitude_errors(tlog: Path, start: float) -> Floats:
    log = read(tlog)
    targets, estimates = log["ATTITUDE_TARGET"], log["ATTITUDE_QUATERNION"]
    targets = targets[targets["time_boot_ms"] >= 1000 * start]
    nearest = np.searchsorted(estimates["time_boot_ms"], targets["time_boot_ms"] - 500 / _STREAM_HZ)
    estimates = estimates[np.minimum(nearest, len(estimates) - 1)]
    return error_degrees(targets["q"], np.transpose([estimates[f"q{i}"] for i in range(1, 5)]))


def _rms(values: object) -> float:
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))


def _require(trial: Trial, on: int) -> Trial:
    """A flight that the law did not fly to the end must not count as the law's."""
    if trial.failure or trial.count(ON) != on or len(trial.news) != on + trial.count(OFF):
        raise TercelError(f"A flight went wrong: {trial.failure or trial.news[-3:]}")
    return trial


def _tracking(target: str, seeds: range, duration: float) -> Iterator[Figure]:
    scenario = scenario_for(duration)
    gains = host_values(target, configure(scenario))
    stock = [_require(fly(target, scenario, seed, gains, []), 0) for seed in seeds]
    ours = [_require(fly(target, scenario, seed, gains, [0]), 1) for seed in seeds]
    for name, unit, measure in (
        ("tilt", "deg", lambda trial: _rms(trial.tilt)),
        ("heading", "deg", lambda trial: _rms(trial.errors[:, 2])),
        ("position", "m", lambda trial: trial.position_rms),
    ):
        mine, theirs = (np.array([measure(each) for each in side]) for side in (ours, stock))
        worst = {"worst plant, ours over stock": float(max(mine / theirs))}
        yield Figure(
            f"{target}: {name} error", _rms(mine), unit, "stock", _rms(theirs), details=worst
        )


def _switching(target: str, cycles: int) -> Figure:
    scenario = scenario_for((2 * cycles + 4) * _PHASE_S)
    gains = host_values(target, configure(scenario))
    flips = [(3 + flip) * _PHASE_S for flip in range(2 * cycles)]
    stock = _require(fly(target, scenario, SEEDS[0], gains, []), 0)
    ours = _require(fly(target, scenario, SEEDS[0], gains, flips), cycles)
    name = f"{target}: peak tilt error, switched on and off"
    counts = {"on": ours.count(ON), "off": ours.count(OFF)}
    return Figure(name, ours.peak_tilt, "deg", "stock", stock.peak_tilt, details=counts)


def _hand_back(target: str, fault: str) -> Figure:
    scenario, start = scenario_for(15), 6.0
    gains = host_values(target, configure(scenario))
    for name in (f"LAG_{gain}_{axis}" for gain in ("K", "C", "LAMBDA") for axis in "RP"):
        gains[HOSTS[target].prefix + name] = getattr(PARAMETERS[name], FAULTS[fault])
    trial = fly(target, scenario, SEEDS[0], gains, [start])
    failures = [time for time, text in trial.news if text.startswith("Tercel off: the law")]
    if trial.failure or not failures:
        raise TercelError(f"With gains {fault}: {trial.failure or 'there was no hand-back'}.")
    peak = {"peak tilt error, deg": trial.peak_tilt}
    return Figure(f"{target}: hand-back, gains {fault}", failures[0] - start, "s", details=peak)


def run(quick: bool) -> Iterator[Figure]:
    for target in available_targets():
        yield from _tracking(target, SEEDS[:1] if quick else SEEDS, 8 if quick else 30)
        yield _switching(target, 2 if quick else 100)
        yield from (_hand_back(target, fault) for fault in FAULTS)
