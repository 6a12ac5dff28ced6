"""The flight that `--commission` adds: the firmware commissions the plant, as it would outdoors."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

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

SOFT_S = 5.0
"""The hover before the shaking, in which the hover thrust is learned."""
_SHAKEN_S = 13.0
_TIGHT_S = 5.0
"""The hover on the new gains. If they fail in it, they are not stored."""
TUNING_S = _SHAKEN_S + _TIGHT_S
_STORING_TICKS = 4
_SOFT = {f"AF_UNCERTAINTY_{axis}": ROUGH_GUESS for axis in "RPY"}


@dataclass(frozen=True)
class Preflight:
    found: dict[str, float]
    """The parameters that the flight changed, other than gains. There are none if it failed."""
    failure: str | None
    """Why the vehicle was not commissioned."""
    lost: bool
    recording: Recording
    """It has ticks only if they were asked for."""

    def applied_to(self, configuration: Configuration) -> Configuration:
        """The same law and given gains on what was found, or else still on the airframe's file."""
        return with_default_gains(configuration, configuration.parameters | self.found)

    @property
    def info(self) -> dict[str, Any]:
        """What a later flight's figures say of it."""
        info: dict[str, Any] = {"commissioned": not self.failure}
        if self.failure:
            info["not_commissioned"] = self.failure
        if self.lost:
            info["failure"] = f"The vehicle was lost while it was commissioned. {self.failure}"
        return info


def fly_preflight(scenario: Scenario, seed: int, record: bool = False) -> Preflight:
    """Hovers the plant in its own weather on the soft gains, commissions it, and disarms."""
    hover = scenario.changed(
        mission=Mission(kind="sines", centre=scenario.mission.centre, amplitude=(0, 0, 0)),
        duration=SOFT_S + _SHAKEN_S + _TIGHT_S,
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
    recording = flight.recording(soft, flight.info | {"law": DEFAULT_LAW, "calls": calls})
    stored = core.parameters
    failure = flight.failure or refusal
    if not failure and not stored["AF_OLD_THRUST"]:
        events = core.take_events()
        failure = " ".join(event.text for event in events if event.severity < lib.TC_EVENT_INFO)
    found = {name: x for name, x in stored.items() if x != soft.parameters[name] or name in _SOFT}
    found = {name: x for name, x in found.items() if name not in GAINS and not failure}
    return Preflight(found, failure and failure.rstrip("."), bool(flight.failure), recording)


@lru_cache(maxsize=1024)
def shared_preflight(scenario: Scenario, seed: int) -> Preflight:
    """Flown once for all the laws and flights of a study."""
    return fly_preflight(scenario, seed)
