"""Missions and fences as a script gives them, made into MAVLink's items."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tercel.core.commands import mission_item
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Numbers
from tercel.files.plans import MissionItem, Plan, item_of
from tercel.hil.scenario import Scenario

Mission = str | Path | Iterable[Sequence[float] | str | MissionItem]
"""A file, or a list of places, the words `return` and `land`, and items."""

_PLACES = Numbers(-10_000, 10_000, "m")
_CLEAR = 2.5  # m to which a vehicle takes off, unless its first place is lower
_ENDINGS = ("return", "land")


def plan_of(mission: Mission, scenario: Scenario, from_the_ground: bool) -> Plan:
    if isinstance(mission, str | Path):
        from tercel.link.plan_files import read_plan  # A list needs no MAVLink.

        return read_plan(Path(mission), scenario.navigation.origin)
    items = []
    for number, entry in enumerate(mission, start=1):
        with error_context(f"Item {number} of the mission"):
            if isinstance(entry, MissionItem):
                items.append(entry)
            elif isinstance(entry, str):
                if entry not in _ENDINGS:
                    raise ValueError(
                        f"{entry!r:.40} is not known; allowed: a place, return or land"
                    )
                items.append(item_of(mission_item(entry)))
            else:
                place = _PLACES.parse(entry)
                if place[2] >= 0:
                    raise ValueError(f"{place} is under the ground; 5 m above it is a down of -5")
                if from_the_ground and not items:  # Not every autopilot takes off unasked.
                    items.append(item_of(mission_item("takeoff", height=min(-place[2], _CLEAR))))
                items.append(item_of(mission_item("waypoint", place)))
    if not items:
        raise InputError("The mission is empty. Give at least one place.")
    return Plan(items, [])


def fence_of(corners: Sequence[Sequence[float]], scenario: Scenario) -> list[MissionItem]:
    from tercel.link.plan_files import polygon  # Only a fence needs MAVLink's numbers.

    with error_context("The fence"):
        if len(corners) < 3 or any(np.shape(corner) != (2,) for corner in corners):
            raise ValueError("needs three or more corners, each with a north and an east")
        places = [_PLACES.parse([*corner, 0])[:2] for corner in corners]
    return polygon(places, scenario.navigation.origin)
