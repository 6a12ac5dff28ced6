"""The laws by name, and the parameters that each member flies with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.table import ENUMS, PARAMETERS, POSITION_LAWS
from tercel.hil.formation.design import IDENTIFIED_HEIGHT, refuse_stale_news, refuse_unstable
from tercel.hil.formation.scenario import SPACING_MARGIN, Formation
from tercel.hil.gains import Gains, configure, given_gains
from tercel.hil.scenario import Scenario
from tercel.hil.scenario import Sensors as VehicleSensors
from tercel.reference.wing.paper import paper_table
from tercel.reference.wing.table import WingTable

DEFAULT_LAW = "formation"
ROTOR_LAWS = {
    "formation": "relayed",
    "rbf-consensus": "rbf",
    "sigma-consensus": "sigma",
    "nominal-consensus": "nominal",
}
"""Each law's `formation_law`."""
WING_LAWS = {
    "formation": "gp",
    "gp-consensus": "gp",
    "neural-consensus": "neural",
    "polynomial-consensus": "polynomial",
    "nominal-consensus": "none",
}
"""Each law's model."""

_WING_GAINS = {
    "FORM_KP": 0.8,
    "FORM_KD": 1.4,
    "FORM_OBSERVER": 2.0,
    "FORM_CAUTION": 0.6,
}
_FROM_THE_FILE = ("FORM_LAW", "FORM_MEMBER", "FORM_LEADER", "FORM_HEARS", "FORM_SLOT", "FORM_RATE")


def law_names(formation: Formation) -> list[str]:
    return list(WING_LAWS if formation.plant == "wing" else ROTOR_LAWS)


def vehicle_scenario(formation: Formation) -> Scenario:
    """What each vehicle of the full plant meets."""
    assert formation.airframe is not None
    sensors = formation.sensors
    return Scenario(
        name=formation.name,
        airframe=formation.airframe,
        wind=formation.wind,
        spread=formation.spread,
        torques=formation.torques,
        sensors=VehicleSensors(
            position_noise=sensors.position_noise, velocity_noise=sensors.velocity_noise
        ),
    )


@dataclass(frozen=True)
class Plan:
    """A formation, a law and its gains."""

    formation: Formation
    law: str
    shared: dict[str, float]
    """The parameters that all members have in common."""

    def parameters(self, member: int) -> dict[str, float]:
        """Of one vehicle, from 1, or of the leader."""
        own: dict[str, float] = {"FORM_MEMBER": member}
        if member:
            formation, index = self.formation, member - 1
            heard = np.flatnonzero(formation.graph[index]) + 1
            own["FORM_LEADER"] = formation.hears_leader[index]
            own |= {f"FORM_HEARS_{n}": other for n, other in enumerate(heard.tolist(), 1)}
            own |= {f"FORM_SLOT_{a}": x for a, x in zip("NED", formation.slots[index], strict=True)}
        return self.shared | own

    @cached_property
    def table(self) -> WingTable:
        """The model that a fixed wing flies with."""
        kind, file = WING_LAWS[self.law], self.formation.wing.model
        return WingTable.read(file) if file and kind == "gp" else paper_table(kind)


def plan(formation: Formation, law: str | None = None, gains: Gains = None) -> Plan:
    """Refuses gains that are unstable with the vehicle's lag, and too deep a graph."""
    planned = unchecked_plan(formation, law, gains)
    refuse_unstable(formation, planned.shared)
    refuse_stale_news(formation, planned.shared)
    return planned


def unchecked_plan(formation: Formation, law: str | None = None, gains: Gains = None) -> Plan:
    law, given = law or DEFAULT_LAW, given_gains(gains)
    if law not in law_names(formation):
        raise InputError(
            f"{formation.name} has no law named {law!r}. "
            f"Use one of {', '.join(law_names(formation))}."
        )
    for name in given:
        if name.startswith(_FROM_THE_FILE):
            raise InputError(f"{name} is not a gain. Set it with --law or in the formation's file.")
    kind = ROTOR_LAWS[law] if formation.plant != "wing" or law == DEFAULT_LAW else "wing_consensus"
    wanted = {
        "FORM_LAW": ENUMS["formation_law"][kind],
        "FORM_RATE": formation.radio.rate,
        "FORM_SPACING": SPACING_MARGIN * formation.separation,
    }
    wanted = _vehicle_parameters(formation, given) | wanted | given
    held = Flight({name: x for name, x in wanted.items() if not name.startswith("AF_")}).parameters
    own = {name: x for name, x in held.items() if PARAMETERS[name].group == "formation"}
    return Plan(formation, law, wanted | own)


def _vehicle_parameters(formation: Formation, given: dict[str, float]) -> dict[str, float]:
    if formation.plant == "wing":
        return _WING_GAINS
    if formation.plant == "identified":
        names = ("FORM_Z_DAMPING", "FORM_Z_SPRING", "FORM_Z_GAIN")
        return dict(zip(names, IDENTIFIED_HEIGHT, strict=True)) | {"FORM_LAG_V": 0.0}
    held = configure(vehicle_scenario(formation), gains=given).parameters
    pole = given.get("FORM_POLE", held[POSITION_LAWS["indi"].pole])  # Paced to the airframe.
    pace = min(pole / PARAMETERS["FORM_POLE"].default, 1.0)
    paced = {
        name: PARAMETERS[name].default * pace**power
        for name, power in (("FORM_KP", 2), ("FORM_KD", 1), ("FORM_OBSERVER", 1))
    }
    lags = {"FORM_LAG_H": 3 / pole, "FORM_LAG_V": held["AF_MOTOR_LAG"] + held["AF_DELAY"]}
    return held | paced | lags | {"FORM_POLE": pole}
