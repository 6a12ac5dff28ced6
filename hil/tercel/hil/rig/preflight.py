"""The flight that `--commission` adds: the firmware commissions the plant, as it would outdoors."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tercel.airframe import ROUGH_GUESS
from tercel.core import commands
from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.gains import GAINS
from tercel.core.native import lib
from tercel.core.table import INPUT
from tercel.hil.gains import configure, with_default_gains
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.scenario import Faults, Mission, Scenario
from tercel.hil.scenario.model import Scoring, Start
from tercel.hil.targets import HostTarget
from tercel.logs.recording import Call, Recording

SOFT_S = 4.0
"""The hover before the shaking, in which the hover thrust is learned."""
_SHAKEN_S = 14.0
_STORING_TICKS = 4
_SOFT = {f"AF_UNCERTAINTY_{axis}": ROUGH_GUESS for axis in "RPY"}


@dataclass(frozen=True)
class Preflight:
    found: dict[str, float]
    """The parameters that the flight changed, other than gains. There are none if it failed."""
    failure: str | None
    recording: Recording


def fly_preflight(
    scenario: Scenario, seed: int, tight_s: float = 0.0, record: bool = False
) -> Preflight:
    """Hovers the plant in its own weather on the soft gains, commissions it, and disarms."""
    hover = scenario.changed(
        mission=Mission(kind="sines", centre=scenario.mission.centre, amplitude=(0, 0, 0)),
        duration=SOFT_S + _SHAKEN_S + tight_s + 1,
        scoring=Scoring(),
        start=Start(),
        ground=False,
        load=None,
        faults=Faults(),
        navigation={"faults": ()},
    )
    soft = configure(hover, DEFAULT_LAW, _SOFT | {"WATCH_RIG": 1}, seed)
    flight = ScoredFlight(hover, seed, record=record, parameters=soft.parameters)
    flight.hash = None
    flight.plant.world["watch"]["enabled"] = False  # It would take the tones for an oscillation.
    core = HostTarget(soft)
    calls: list[Call] = []
    refusal = None
    for _ in flight.fly(core, pauses=[flight.held_ticks + round(SOFT_S * hover.loop_rate)]):
        if not calls and flight.steps - flight.held_ticks >= SOFT_S * hover.loop_rate:
            kind = lib.TC_TERCEL_TRACE_KIND_COMMAND
            calls.append(Call(flight.steps, kind, 0, commands.COMMISSION.words()))
            refusal = core.send(commands.COMMISSION)
    core.send(commands.DISARM)
    core.run(np.zeros(_STORING_TICKS, INPUT.dtype))
    recording = flight.recording(soft, flight.info | {"law": DEFAULT_LAW})
    recording.calls = calls
    stored = core.parameters
    failure = flight.failure or refusal
    if not failure and not stored["AF_OLD_THRUST"]:
        failure = core.take_events()[-1].text
    found = {name: x for name, x in stored.items() if x != soft.parameters[name] or name in _SOFT}
    found = {name: x for name, x in found.items() if name not in GAINS and not failure}
    return Preflight(found, failure, recording)


@lru_cache(maxsize=1024)
def _outcome(scenario: Scenario, seed: int) -> tuple[dict[str, float], str | None]:
    preflight = fly_preflight(scenario, seed)
    return preflight.found, preflight.failure


def commissioned(
    configuration: Configuration, scenario: Scenario, seed: int
) -> tuple[Configuration, str | None]:
    """The same law and given gains on what commissioning finds of this plant, whatever the law.

    If it finds nothing, they stay on the airframe's file, and the reason comes second.
    """
    found, failure = _outcome(scenario, seed)
    return with_default_gains(configuration, configuration.parameters | found), failure
