"""Finds and reads scenario files, and tells them from formation files."""

from pathlib import Path
from typing import Any

from tercel.airframe import AIRFRAMES, load_airframe
from tercel.core.errors import InputError, error_context
from tercel.files.catalog import MAX_BASES, Catalog, parse_chain
from tercel.files.sections import read_toml
from tercel.hil.scenario.model import FlightFile, Scenario

_BUILT_IN = Path(__file__).with_name("built_in")
SCENARIOS = Catalog("scenario", _BUILT_IN / "scenarios")
FORMATIONS = Catalog("formation", _BUILT_IN / "formations")

Flyable = FlightFile | str | Path
"""A scenario or a formation: loaded, or by its built-in name or its path."""


def is_formation(name: Flyable) -> bool:
    """Whether it is a formation: loaded, built in, or a file that has `slots` or builds on one."""
    if isinstance(name, FlightFile):
        return not isinstance(name, Scenario)
    folder = Path()
    for _ in range(MAX_BASES + 1):
        if str(name).lower() in FORMATIONS.built_in:
            return True
        path = folder / name
        if not path.is_file():
            return False
        keys = read_toml(path)
        if "slots" in keys or "graph" in keys:
            return True
        if "base" not in keys:
            return False
        folder = path.parent
        name = str(keys["base"])
    return False


def refuse_for_formation(**options: object) -> None:
    """Raises if any of these options, which only one vehicle can use, was given."""
    refuse_options("a formation", **options)


def refuse_options(flight: str, **options: object) -> None:
    """Raises if any of these options was given, since that kind of `flight` cannot use it."""
    for name, value in options.items():
        if value:
            option = name.replace("_", "-")
            raise InputError(f"--{option} does not apply to {flight}. Leave it out.")


def load_scenario(
    name: Flyable, airframe: str | Path | None = None, commission: bool = False
) -> Scenario:
    """Reads and checks a scenario of one vehicle.

    Args:
        name: A built-in name such as `gusty-circle`, the path of a TOML file, or a loaded scenario.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, even if the file does not say so.

    Returns:
        The scenario, in SI units. It is frozen; `changed(wind={"speed": 8})` gives a checked copy.

    Raises:
        InputError: There is no such scenario, it is a formation, or a key or value is wrong. The
            message names the file, the key and what is allowed.
    """
    if isinstance(name, Scenario):
        scenario = name
    elif isinstance(name, FlightFile) or is_formation(name):
        label = name.name if isinstance(name, FlightFile) else name
        raise InputError(
            f"{label} is a formation. Only `tercel fly`, `compare` and `formation` take one; in "
            "Python, tercel.load_formation reads it."
        )
    else:
        scenario = _read(SCENARIOS.find(name))
    if airframe is not None:
        scenario = scenario.changed(airframe=load_airframe(airframe))
    return scenario.changed(commission=True) if commission else scenario


def on_the_ground(name: Flyable | None, airframe: str | Path | None = None) -> Scenario:
    """A scenario's vehicle and weather, standing on the ground, with an estimator of its own.

    With no scenario, there is a light breeze.
    """
    scenario = load_scenario(name or "gusty-circle", airframe)
    if not name:
        scenario = scenario.changed(name="light-breeze", wind={"speed": [1, 3]})
    estimator = "onboard" if scenario.estimator == "external" else scenario.estimator
    return scenario.changed(ground=True, start={"on_ground": True}, estimator=estimator)


def load_named_airframe(file: Path, keys: dict[str, Any], section: str = "") -> None:
    """Replaces each airframe's name in a file's keys with the airframe. It may lie beside it."""
    if isinstance(keys.get("airframe"), str):
        with error_context(f"{file}: {section}airframe"):
            found = AIRFRAMES.beside(file).find(keys["airframe"])
        keys["airframe"] = load_airframe(found, as_guess=section == "belief.")
    elif not isinstance(keys.get("airframe", {}), dict):
        raise InputError(f"{file}: {section}airframe: must be a name or a path, in quotes.")
    if not section and isinstance(keys.get("belief"), dict):
        load_named_airframe(file, keys["belief"], "belief.")


def _read(path: Path) -> Scenario:
    chain = SCENARIOS.read(path)
    for file, keys in chain:
        load_named_airframe(file, keys)
        if isinstance(keys.get("effects"), list):
            keys["effects"] = [
                str((file.parent / str(name)).absolute()) for name in keys["effects"]
            ]
    return parse_chain(Scenario, chain)
