"""Reads the missions that ground stations save, and moves them to where a vehicle stands."""

import json
from collections.abc import Iterator, Sequence
from math import cos, isfinite, isnan, nan, radians
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tercel.built import dialect
from tercel.core.commands import HERE
from tercel.core.errors import InputError, error_context
from tercel.files.plans import MissionItem, Plan
from tercel.files.sections import parse
from tercel.files.text import read_text

Location = tuple[float, float, float]
"""Latitude and longitude in degrees, and metres above the sea."""

_MAX_BYTES = 5_000_000
_STEPS_PER_DEGREE = 1e7
_STEPS_PER_METRE = 1e4
_LARGEST_FLOAT = 3e38
_WAYPOINTS_HEADER = "QGC WPL 110"
_COLUMNS = 12
_ABOVE_SEA = (dialect.MAV_FRAME_GLOBAL, dialect.MAV_FRAME_GLOBAL_INT)
_ABOVE_HOME = (dialect.MAV_FRAME_GLOBAL_RELATIVE_ALT, dialect.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)
_POLYGON = {
    True: dialect.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION,
    False: dialect.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION,
}
_CIRCLE = {
    True: dialect.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION,
    False: dialect.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION,
}


class _Item(BaseModel):
    command: int
    frame: int
    params: Annotated[list[float | None], Field(min_length=7, max_length=7)]
    autoContinue: bool = True


class _Mission(BaseModel):
    items: list[dict[str, Any]]
    plannedHomePosition: Location


class _Disc(BaseModel):
    center: tuple[float, float]
    radius: float


class _Circle(BaseModel):
    circle: _Disc
    inclusion: bool


class _Polygon(BaseModel):
    polygon: list[tuple[float, float]]
    inclusion: bool


class _Fence(BaseModel):
    version: Literal[2] = 2
    circles: list[_Circle] = []
    polygons: list[_Polygon] = []


class _Rally(BaseModel):
    points: list[Any] = []


class _PlanFile(BaseModel):
    """QGroundControl's names. Its other keys are for its own display."""

    fileType: Literal["Plan"]
    version: Literal[1]
    mission: _Mission
    geoFence: _Fence = _Fence()
    rallyPoints: _Rally = _Rally()


def read_plan(path: Path, start: Location) -> Plan:
    """A `.plan` or `.waypoints` file, moved so that its home is at `start`.

    Heights above the sea become heights above home.
    """
    try:
        text = read_text(path, _MAX_BYTES).lstrip()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its name.") from None
    if text.startswith("{"):
        plan = _read_json(text, path, start)
    elif text.split(maxsplit=3)[:3] == _WAYPOINTS_HEADER.split():
        plan = _read_waypoints(text, path, start)
    else:
        raise InputError(
            f"{path} is not a mission. Give QGroundControl's .plan, or a .waypoints file that "
            f"begins with {_WAYPOINTS_HEADER}."
        )
    if not plan.mission:
        raise InputError(f"{path} has no mission items. Add some, and save it again.")
    return plan


def polygon(corners: Sequence[Sequence[float]], start: Location) -> list[MissionItem]:
    """A fence to stay inside, from corners in metres north and east of `start`."""
    head = MissionItem(_POLYGON[True], dialect.MAV_FRAME_GLOBAL, len(corners), param4=0)
    places = (_offset(start, north, east) for north, east in corners)
    steps = ([round(each * _STEPS_PER_DEGREE) for each in place] for place in places)
    return [head._replace(x=x, y=y) for x, y in steps]


def _read_json(text: str, path: Path, start: Location) -> Plan:
    try:
        keys = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Save it again.") from None
    file = parse(_PlanFile, keys, path)
    if file.rallyPoints.points:
        raise InputError(f"{path} has rally points, which cannot be uploaded. Remove them.")
    home = file.mission.plannedHomePosition
    plan = Plan([], [])
    for number, entry in enumerate(file.mission.items, start=1):
        where = f"{path}: item {number}"
        for item in (parse(_Item, each, where) for each in _simple_items(entry, where)):
            values = [nan if value is None else value for value in item.params]
            with error_context(where):
                made = _item(item.command, item.frame, values, home, start)
            plan.mission.append(made._replace(autocontinue=int(item.autoContinue)))
    with error_context(f"{path}: geoFence"):
        for command, size, place in _fence_points(file.geoFence):
            values = [size, 0, 0, 0, *place, 0]
            made = _item(command, dialect.MAV_FRAME_GLOBAL, values, home, start)
            plan.fence.append(made._replace(frame=dialect.MAV_FRAME_GLOBAL, z=0))
    return plan


def _simple_items(entry: dict[str, Any], where: str) -> list[Any]:
    """A survey or a corridor scan is saved with the items that fly it. Other patterns are not."""
    if entry.get("type") == "SimpleItem":
        return [entry]
    pattern = entry.get("TransectStyleComplexItem")
    if isinstance(pattern, dict) and isinstance(pattern.get("Items"), list) and pattern["Items"]:
        return pattern["Items"]
    kind = entry.get("complexItemType", entry.get("type"))
    raise InputError(f"{where}: {kind!r:.40} is saved without its waypoints. Draw those instead.")


def _fence_points(fence: _Fence) -> Iterator[tuple[int, float, tuple[float, float]]]:
    for each in fence.polygons:
        yield from ((_POLYGON[each.inclusion], len(each.polygon), at) for at in each.polygon)
    for disc in fence.circles:
        yield _CIRCLE[disc.inclusion], disc.circle.radius, disc.circle.center


def _read_waypoints(text: str, path: Path, start: Location) -> Plan:
    """The first row is home. pymavlink's own reader does not say which line is wrong."""
    home: Location | None = None
    items: list[MissionItem] = []
    for number, line in enumerate(text.splitlines()[1:], start=2):
        if not (words := line.partition("#")[0].split()):
            continue
        with error_context(f"{path}: line {number}"):
            try:
                index, _, frame, command, go_on = map(int, [*words[:4], *words[_COLUMNS - 1 :]])
                values = [float(word) for word in words[4 : _COLUMNS - 1]]
            except ValueError:
                raise ValueError(
                    f"is not {_COLUMNS} numbers, of which the first four and the last are whole"
                ) from None
            if index != (expected := len(items) + (home is not None)):
                raise ValueError(f"is item {index}, but {expected} comes next. Number them from 0")
            if home is not None:
                made = _item(command, frame, values, home, start)
                items.append(made._replace(autocontinue=int(go_on != 0)))
            elif command in (0, dialect.MAV_CMD_NAV_WAYPOINT) and frame in _ABOVE_SEA:
                home = values[4], values[5], values[6]
            else:
                raise ValueError("item 0 must be home: command 16 in frame 0, with its place")
    return Plan(items, [])


def _item(
    command: int, frame: int, values: Sequence[float], home: Location, start: Location
) -> MissionItem:
    """`values` are MAVLink's seven parameters, with a place in degrees or metres."""
    if not (0 <= command < 2**16 and 0 <= frame < 2**8):
        raise ValueError(f"there is no command {command} in frame {frame}")
    if any(abs(value) > _LARGEST_FLOAT for value in values):
        raise ValueError("a number is too large")
    *arguments, x, y, z = values
    known = dialect.enums["MAV_CMD"].get(command)
    scale = 1.0
    if known and known.has_location and frame == dialect.MAV_FRAME_LOCAL_NED:
        scale = _STEPS_PER_METRE
    elif known and known.has_location and frame != dialect.MAV_FRAME_MISSION:
        if frame not in (*_ABOVE_SEA, *_ABOVE_HOME):
            raise ValueError(f"frame {frame} cannot be flown. Give heights above home or the sea")
        scale = _STEPS_PER_DEGREE
        if (x or y) and not (isnan(x) or isnan(y)):  # Otherwise it is wherever the vehicle is.
            x, y = _moved(x, y, home, start)
        if frame in _ABOVE_SEA:
            frame, z = dialect.MAV_FRAME_GLOBAL_RELATIVE_ALT, z - home[2]
    if any(abs(each * scale) >= HERE for each in (x, y)):
        raise ValueError("a coordinate is too large")
    steps = (HERE if isnan(each) else round(each * scale) for each in (x, y))
    return MissionItem._make((command, frame, *arguments, *steps, z, 1))


def _moved(latitude: float, longitude: float, home: Location, to: Location) -> tuple[float, float]:
    """The place that lies as far north and east of `to` as this one does of `home`."""
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise ValueError(f"{latitude:g}, {longitude:g} is not a latitude and a longitude")
    if not (any(home[:2]) and abs(home[0]) <= 90 and all(map(isfinite, home))):
        raise ValueError("the file has no home to measure that place from. Set one, and save again")
    north, east = _degree(home[0])
    return _offset(to, north * (latitude - home[0]), east * _wrapped(longitude - home[1]))


def _offset(origin: Location, north: float, east: float) -> tuple[float, float]:
    along, across = _degree(origin[0])
    return origin[0] + north / along, _wrapped(origin[1] + east / across)


def _degree(latitude: float) -> tuple[float, float]:
    """Metres in a degree of latitude and of longitude, on the WGS 84 ellipsoid."""
    angle = radians(latitude)
    return 111_132.95 - 559.82 * cos(2 * angle), 111_412.84 * cos(angle) - 93.5 * cos(3 * angle)


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180
