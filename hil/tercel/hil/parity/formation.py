"""Checks the formation laws' fixed-point C against their float64 references."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tercel.core.members import MEMBER_OUTPUT, STEP_RATE
from tercel.core.table import ENUMS, RECORDS
from tercel.hil.formation.computers import EmulatedComputers, HostComputers
from tercel.hil.formation.fleets import Build, PaperFleet
from tercel.hil.formation.laws import ROTOR_LAWS, WING_LAWS, Plan, plan
from tercel.hil.formation.scenario import load_formation
from tercel.hil.formation.scored import ScoredFormation
from tercel.hil.parity.case import Check
from tercel.reference.formation.rbf_consensus import Form, RbfConsensus
from tercel.reference.formation.relayed import RotorLaw
from tercel.reference.formation.view import Heard, Vector, View
from tercel.reference.formation.wing import WingConsensus, WingLaw

FORMATION_LAWS = list(ROTOR_LAWS | WING_LAWS)

_MEMBER = 1
"""The vehicle that is checked. It has two neighbours, and in the ring the leader too."""
_DURATION = 12.0
_EMULATED_DURATION = 3.0
_COMMAND_LIMIT = 5e-3  # m/s^2 or rad
_ITAE_LIMIT = 5e-3  # as a share
_FORMS: dict[str, Form] = {"rbf": "rank-one", "sigma": "sigma", "nominal": "nominal"}
_HAS_LEADER = (ENUMS["contact"]["fresh"], ENUMS["contact"]["coasting"])


class _Reference(Protocol):
    def step(self, view: View) -> Vector: ...


def _view(member: np.void, neighbours: int, relayed: bool, timeout: float) -> View:
    """What the member's C knows, in SI units, so that the reference starts from the same."""

    def values(record: str, row: np.void) -> dict[str, Any]:
        fields = RECORDS[record].values(row)
        return {name: np.array(x) if len(x) > 1 else x[0] for name, x in fields.items()}

    def heard(other: dict[str, Any]) -> Heard:
        return Heard(*(other[n] for n in ("age", "position", "velocity", "state", "state_rate")))

    own = values("member_input", member["input"])
    leader = values("leader_news", member["leader"])
    others = [values("companion", row) for row in member["companions"]]
    usable = "agrees" if relayed else "heard"
    return View(
        **{name: own[name] for name in ("position", "velocity", "airspeed", "heading")},
        slot=RECORDS["slot"].fields["offset"].decode(member["slot"]),
        leader=np.array([leader[name] for name in ("position", "velocity", "acceleration")]),
        leader_age=leader["age"],
        neighbours=[heard(o) for o in others[:neighbours] if o[usable]],
        nearby=[heard(o) if o["airborne"] and o["age"] <= timeout else None for o in others],
    )


class Shadow(HostComputers):
    """Runs a reference beside one member's C. If it `flies`, its command replaces the C's.

    In C, the `formation` law runs its observer whenever the member is `engaged`, even with no
    leader. The reference cannot start without one, so the member is engaged only once it has.
    """

    def __init__(
        self, members: NDArray[np.void], planned: Plan, core: Any, flies: bool, form: Form | None
    ) -> None:
        self._wing = planned.formation.plant == "wing"
        super().__init__(members, planned.table if self._wing else None, core)
        self._plan = planned
        self._flies = flies
        self._form = form
        self._member = members[_MEMBER - 1]
        self._parameters = planned.parameters(_MEMBER)
        self._reference: _Reference | None = None
        self._has_leader = False
        self.gaps: list[Vector] = []

    def step(self, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None:
        member = self._member
        engaged = self._has_leader
        member["input"]["engaged"] = engaged
        super().step(arrivals, outbox)
        self._has_leader = member["output"]["contact"] in _HAS_LEADER
        if not (engaged and self._has_leader):
            return
        neighbours = sum(self._plan.formation.graph[_MEMBER - 1])
        relayed = self._plan.law == "formation"
        view = _view(member, neighbours, relayed, self._parameters["FORM_TIMEOUT"])
        self._reference = self._reference or self._start(view)
        command = self._reference.step(view)
        names = ("speed_rate", "bank") if self._wing else ("acceleration",)
        flown = MEMBER_OUTPUT.values(member["output"])
        self.gaps.append(np.concatenate([flown[name] for name in names]) - command)
        if self._flies:
            parts = command if self._wing else [command]
            for name, part in zip(names, parts, strict=True):
                member["output"][name] = MEMBER_OUTPUT.fields[name].encode(part)

    def _start(self, first: View) -> _Reference:
        parameters = self._parameters
        period = 1 / STEP_RATE
        law = self._plan.law
        if self._wing and law == "formation":
            return WingLaw(parameters, period, self._plan.table, first)
        if self._wing:
            return WingConsensus(parameters, self._plan.table)
        if law == "formation":
            return RotorLaw(parameters, period, first)
        return RbfConsensus(parameters, period, self._form or _FORMS[ROTOR_LAWS[law]])


def _fly(planned: Plan, seed: int, duration: float, core: Any, build: Build) -> dict[str, Any]:
    flight = ScoredFormation(planned, seed, duration)
    fleet = PaperFleet(planned, flight.seed, flight.starts, flight.start_velocity, build, core)
    flight.finish(flight.fly(fleet))
    return flight.info(fleet)


def shadowed(
    planned: Plan, seed: int, duration: float, core: Any, flies: bool, form: Form | None = None
) -> tuple[Vector, float]:
    """The gaps between the two commands by step, and the checked vehicle's ITAE."""
    shadows: list[Shadow] = []

    def build(members: NDArray[np.void], _: object) -> Shadow:
        shadows.append(Shadow(members, planned, core, flies, form))
        return shadows[0]

    info = _fly(planned, seed, duration, core, build)
    return np.abs(shadows[0].gaps), info["itae_by_vehicle"][_MEMBER - 1]


def _plans(law: str) -> Iterator[tuple[str, Plan]]:
    """A flight for each kind of vehicle that the law suits.

    A swap of slots exercises the limits and the avoidance, and the radio's outage lasts longer than
    a member will extrapolate.
    """
    events = {
        "swaps": [{"at": 1.0, "vehicles": [1, 3]}],
        "radio": {"jitter": 0.02, "outages": [{"at": 8.0, "lasts": 2.2}]},
    }
    if law in ROTOR_LAWS:
        quads = load_formation("quad-formation").changed(plant="identified", **events)
        yield "multirotor", plan(quads, law)
    if law in WING_LAWS:
        yield "fixed wing", plan(load_formation("wing-formation").changed(**events), law)


def formation_parity(law: str, core: Any, seed: int) -> dict[str, list[Check]]:
    layers = {}
    for vehicle, planned in _plans(law):
        gaps, itae = shadowed(planned, seed, _DURATION, core, flies=False)
        step, part = np.unravel_index(gaps.argmax(), gaps.shape)
        where = f"command {part + 1}, step {step}"
        command_gap = Check("Command gap", float(gaps.max()), _COMMAND_LIMIT, where)
        layers[f"{vehicle}, replay"] = [command_gap]

        forms: dict[str, Form | None] = {"ITAE gap, share": None}
        if law == "rbf-consensus":
            forms["ITAE gap to the full P and Q form, share"] = "full"
        checks = []
        for name, form in forms.items():
            _, reference_itae = shadowed(planned, seed, _DURATION, core, flies=True, form=form)
            checks.append(Check(name, abs(reference_itae / itae - 1), _ITAE_LIMIT))
        layers[f"{vehicle}, closed loop"] = checks
        layers[f"{vehicle}, same bits"] = list(_same_bits(planned, seed, core))
    return layers


def _same_bits(planned: Plan, seed: int, core: Any) -> Iterator[Check]:
    def digest(build: Build) -> str:
        return str(_fly(planned, seed, _EMULATED_DURATION, core, build)["output_digest"])

    host = digest(partial(HostComputers, core=core))
    for cpu in "m3", "m4":
        differs = digest(partial(EmulatedComputers, cpu=cpu)) != host
        yield Check(f"Digests that differ on Cortex-{cpu.upper()}", float(differs), 0)
