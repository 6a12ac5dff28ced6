"""Flight-control firmware with a simulator, an emulator and telemetry tools.

    import tercel

    print(tercel.simulate("gusty-circle", airframe="x500"))

Units are SI and radians, except in names that end in `_deg`, `_ms` or `_pct`. The world is
north-east-down. Each name is imported when it is first used, so `import tercel` is instant.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercel.core.errors import InputError, TercelError, VehicleError
    from tercel.files.plans import MissionItem
    from tercel.hil.acceptance.run import accept
    from tercel.hil.flight import fly
    from tercel.hil.formation.scenario import load_formation
    from tercel.hil.identify import identify
    from tercel.hil.papers import reproduce
    from tercel.hil.parity import parity
    from tercel.hil.replay import replay
    from tercel.hil.rig.result import FlightResult
    from tercel.hil.rig.study import LawVariant
    from tercel.hil.scenario import load_scenario
    from tercel.hil.simulation import simulate
    from tercel.hil.studies.compare import compare
    from tercel.hil.studies.margins import margins
    from tercel.hil.studies.objective import Limits
    from tercel.hil.studies.sweep import sweep
    from tercel.hil.studies.tune import tune
    from tercel.hil.studies.variation import Variation
    from tercel.hil.vehicle import Vehicle
    from tercel.link.connection import connect
    from tercel.logs import read as read_log
    from tercel.params.commissioning import commission

    __version__: str

__all__ = [
    "FlightResult",
    "InputError",
    "LawVariant",
    "Limits",
    "MissionItem",
    "TercelError",
    "Variation",
    "Vehicle",
    "VehicleError",
    "__version__",
    "accept",
    "commission",
    "compare",
    "connect",
    "fly",
    "identify",
    "load_formation",
    "load_scenario",
    "margins",
    "parity",
    "read_log",
    "replay",
    "reproduce",
    "simulate",
    "sweep",
    "tune",
]

_HOMES = {
    "fly": "tercel.hil.flight:fly",
    "simulate": "tercel.hil.simulation:simulate",
    "Vehicle": "tercel.hil.vehicle:Vehicle",
    "accept": "tercel.hil.acceptance.run:accept",
    "MissionItem": "tercel.files.plans:MissionItem",
    "FlightResult": "tercel.hil.rig.result:FlightResult",
    "load_scenario": "tercel.hil.scenario:load_scenario",
    "load_formation": "tercel.hil.formation.scenario:load_formation",
    "compare": "tercel.hil.studies.compare:compare",
    "LawVariant": "tercel.hil.rig.study:LawVariant",
    "Limits": "tercel.hil.studies.objective:Limits",
    "Variation": "tercel.hil.studies.variation:Variation",
    "tune": "tercel.hil.studies.tune:tune",
    "sweep": "tercel.hil.studies.sweep:sweep",
    "margins": "tercel.hil.studies.margins:margins",
    "identify": "tercel.hil.identify:identify",
    "parity": "tercel.hil.parity:parity",
    "reproduce": "tercel.hil.papers:reproduce",
    "replay": "tercel.hil.replay:replay",
    "connect": "tercel.link.connection:connect",
    "commission": "tercel.params.commissioning:commission",
    "TercelError": "tercel.core.errors:TercelError",
    "InputError": "tercel.core.errors:InputError",
    "VehicleError": "tercel.core.errors:VehicleError",
    "read_log": "tercel.logs:read",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name == "__version__":
            from importlib.metadata import version

            return version("tercel")
        if name not in _HOMES:
            raise AttributeError(f"module 'tercel' has no attribute {name!r}")
        return resolve_name(_HOMES[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
