"""Formation files: who flies where, who listens to whom, and over what radio."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from tercel.airframe import Airframe, load_airframe
from tercel.core.errors import InputError, error_context
from tercel.core.native import lib
from tercel.core.table import PARAMETERS
from tercel.files.catalog import parse_chain
from tercel.files.numbers import Number, Numbers, Triple
from tercel.files.sections import Section
from tercel.hil.scenario import (
    FORMATIONS,
    MAX_DURATION,
    FlightFile,
    Flyable,
    Mission,
    Scoring,
    Spread,
    Time,
    Torques,
    Wind,
)
from tercel.hil.scenario.belief import Belief
from tercel.hil.scenario.hardware import Battery, Build, Escs
from tercel.hil.scenario.loading import load_named_airframe

MAX_VEHICLES = int(PARAMETERS["FORM_MEMBER"].maximum)
SPACING_MARGIN = 1.5
"""The law aims at this many times the separation."""

Link = Annotated[int, Number(0, 1, whole=True)]
Offset = Annotated[Triple, Numbers(-4000, 4000, "m")]
Vehicle = Annotated[int, Number(1, MAX_VEHICLES, whole=True)]
_MOST_NAMED = 10


class Outage(Section):
    at: Time
    lasts: Time
    vehicle: Annotated[int, Number(0, MAX_VEHICLES, whole=True)] | None = None
    """Whose frames are lost: a vehicle's, the leader's if 0, or everyone's if not given."""


class Radio(Section):
    rate: Annotated[float, Number.like("FORM_RATE")] = 20.0
    delay: Annotated[float, Number(0.01, 1.5, "s")] = 0.1
    jitter: Annotated[float, Number(0, 0.2, "s")] = 0.0
    loss: Annotated[float, Number(0, 0.95)] = 0.2
    clock_drift: Annotated[float, Number(0, 1e-3)] = 50e-6
    outages: Annotated[tuple[Outage, ...], Field(max_length=100)] = ()


class Sensors(Section):
    position_noise: Annotated[float, Number(0, 5, "m")] = 0.02
    velocity_noise: Annotated[float, Number(0, 5, "m/s")] = 0.03
    position_bias: Annotated[float, Number(0, 20, "m")] = 0.0
    airspeed_noise: Annotated[float, Number(0, 5, "m/s")] = 0.1
    heading_noise: Annotated[float, Number(0, 0.5, "rad")] = 0.005


class Disturbances(Section):
    """What disturbs the identified quadrotor and the fixed wing. The full plant ignores it."""

    gusts: Annotated[float, Number(0, 10)] = 1.0
    sink: Annotated[float, Number(-3, 3, "m/s^2")] = 0.2
    command_noise: Annotated[float, Number(0, 0.3)] = 0.0


class Wing(Section):
    speed_lag: Annotated[float, Number(0, 3, "s")] = 0.5
    bank_lag: Annotated[float, Number(0, 3, "s")] = 0.3
    drift: Annotated[float, Number(0, 4)] = 1.0
    model: Path | None = None


class Swap(Section):
    at: Time
    vehicles: Annotated[tuple[Vehicle, ...], Field(min_length=2, max_length=MAX_VEHICLES)]
    """Each takes the next one's slot, and the last the first's."""


class Formation(FlightFile):
    """Vehicles that keep their slots around a leader. docs/guide/formations.md has each key."""

    plant: Literal["full", "identified", "wing"] = "full"
    airframe: Airframe | None = None
    duration: Annotated[float, Number(0.01, MAX_DURATION, "s")] = 60.0
    separation: Annotated[float, Number(0, 130, "m")] = 2.0
    slots: Annotated[tuple[Offset, ...], Field(min_length=1, max_length=MAX_VEHICLES)]
    starts: tuple[Offset, ...] = ()
    graph: tuple[tuple[Link, ...], ...]
    hears_leader: tuple[Link, ...]
    swaps: Annotated[tuple[Swap, ...], Field(max_length=1000)] = ()
    leader: Mission = Mission(kind="sines")
    radio: Radio = Radio()
    sensors: Sensors = Sensors()
    wind: Wind = Wind()
    disturbances: Disturbances = Disturbances()
    wing: Wing = Wing()
    spread: Spread = Spread()
    belief: Belief = Belief()
    build: Build = Build()
    escs: Escs = Escs()
    battery: Battery = Battery()
    torques: Torques = Torques()
    scoring: Scoring = Scoring()

    def __repr__(self) -> str:
        fleet = f"{self.count} vehicles, {self.plant} plant"
        return f"<Formation {self.name}: {fleet}, {self.duration:g} s>"

    @property
    def count(self) -> int:
        return len(self.slots)

    @property
    def laplacian(self) -> NDArray[np.float64]:
        graph = np.array(self.graph, float)
        return np.diag(graph.sum(axis=1)) - graph

    @property
    def start_offsets(self) -> NDArray[np.float64]:
        """Where each vehicle begins, from the leader."""
        return np.add(self.slots, self.starts or 0.0)

    def window(self, duration: float) -> tuple[float, float]:
        return self.scoring.window(self.duration, duration)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.scoring.check(self.duration)
        if self.plant == "full" and self.airframe is None:
            raise ValueError('airframe: is missing; plant = "full" needs one')
        if self.airframe:
            self.belief.check(self.airframe)
        if self.leader.kind == "steps":
            raise ValueError('leader.kind: must be "sines" or "waypoints"')
        self._check_sizes()
        self._check_graph()
        _check_apart("slots", self.slots, SPACING_MARGIN * self.separation)
        _check_apart("starts", self.start_offsets, self.separation)
        return self

    def _check_sizes(self) -> None:
        lists = {"graph": self.graph, "hears_leader": self.hears_leader}
        lists |= {f"graph: the row of vehicle {i}": row for i, row in enumerate(self.graph, 1)}
        if self.starts:
            lists["starts"] = self.starts
        for key, entries in lists.items():
            if len(entries) != self.count:
                raise ValueError(
                    f"{key}: has {len(entries)} entries; allowed: {self.count}, one for each slot"
                )
        named = [("swaps", vehicle) for swap in self.swaps for vehicle in swap.vehicles]
        named += [("radio.outages", outage.vehicle or 0) for outage in self.radio.outages]
        for key, vehicle in named:
            if vehicle > self.count:
                raise ValueError(
                    f"{key}: there is no vehicle {vehicle}; allowed: 1 to {self.count}"
                )
        for swap in self.swaps:
            if len(set(swap.vehicles)) < len(swap.vehicles):
                raise ValueError(f"swaps: the one at {swap.at:g} s names a vehicle twice")

    def _check_graph(self) -> None:
        for vehicle, row in enumerate(self.graph, 1):
            if row[vehicle - 1]:
                raise ValueError(
                    f"graph: vehicle {vehicle} listens to itself; put 0 on the diagonal"
                )
            if sum(row) > lib.TC_MAX_NEIGHBOURS:
                raise ValueError(
                    f"graph: vehicle {vehicle} listens to {sum(row)} others; "
                    f"allowed: at most {lib.TC_MAX_NEIGHBOURS}"
                )
        cut_off = np.flatnonzero(self.hops() == 0).tolist()
        if cut_off:
            noun = "vehicles" if len(cut_off) > 1 else "vehicle"
            numbers = ", ".join(str(index + 1) for index in cut_off[:_MOST_NAMED])
            raise ValueError(
                f"graph: no path leads from the leader to {noun} {numbers}; "
                "add a link in graph, or a 1 in hears_leader"
            )

    def hops(self) -> NDArray[np.int64]:
        """How many radio hops each vehicle is from the leader; 0 if no path leads to it."""
        graph = np.array(self.graph, bool)
        hops = np.array(self.hears_leader)
        for hop in range(1, self.count):
            hops[graph[:, hops == hop].any(axis=1) & (hops == 0)] = hop + 1
        return hops


def _check_apart(key: str, places: object, least: float) -> None:
    flat = np.array(places)[:, :2]
    pairs = KDTree(flat).query_pairs(max(least - 1e-9, 0))  # Exactly `least` apart is allowed.
    if pairs:
        first, second = min(pairs)
        raise ValueError(
            f"{key}: vehicles {first + 1} and {second + 1} overlap, "
            f"{np.hypot(*flat[first] - flat[second]):.3g} m apart horizontally; "
            f"allowed: at least {least:g} m with this separation"
        )


def load_formation(name: Flyable, airframe: str | Path | None = None) -> Formation:
    """Reads and checks a formation.

    Args:
        name: `quad-formation`, `wing-formation`, the path of a TOML file, or a loaded formation.
        airframe: A built-in name or a path. Every vehicle then flies it, on the full plant.

    Returns:
        The formation, in SI units. It is frozen; `changed(duration=20)` gives a checked copy.

    Raises:
        InputError: There is no such formation, or a key or value is wrong. The message names the
            file, the key and what is allowed.
    """
    if isinstance(name, Formation):
        formation = name
    elif isinstance(name, FlightFile):
        raise InputError(f"{name.name} is a scenario of one vehicle. Give a formation.")
    else:
        formation = _read(FORMATIONS.find(name))
    if airframe is None:
        return formation
    with error_context("--airframe"):
        if formation.plant == "wing":
            raise ValueError(f"{formation.name} flies fixed wings, which have no airframe file")
    return formation.changed(plant="full", airframe=load_airframe(airframe))


def _read(path: Path) -> Formation:
    chain = FORMATIONS.read(path)
    for file, keys in chain:
        load_named_airframe(file, keys)
        wing = keys.get("wing")
        if isinstance(wing, dict) and isinstance(wing.get("model"), str):
            wing["model"] = file.parent / wing["model"]
        if "slots" in keys:  # A base's starts belong to its own slots.
            keys.setdefault("starts", ())
    return parse_chain(Formation, chain)
