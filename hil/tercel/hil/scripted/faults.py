"""Names for the faults of a scenario file, so that a script can begin one at any moment."""

from collections.abc import Mapping
from typing import Any

from tercel.core.errors import InputError
from tercel.files.sections import parse, unknown_key
from tercel.hil.scenario import Faults, Scenario, Sortie
from tercel.hil.scenario.navigation import FAULTY_SENSORS, SPIKES

_KINDS = {"loss": "silent", "stuck": "stuck", "spikes": "spikes", "offset": "offset"}
_OF_SENSORS: dict[str, dict[str, Any]] = {"imu-loss": {"sensor": "gyro", "kind": "silent"}} | {
    f"{sensor}-{word}": {"sensor": sensor, "kind": kind}
    for sensor in FAULTY_SENSORS
    for word, kind in _KINDS.items()
}
_OTHERS: dict[str, dict[str, Any]] = {
    "rotor-loss": {},
    "battery-sag": {"cell": 3.2},
    "link-loss": {},
    "stick-loss": {},
    "takeover": {},
    "speed-loss": {},
    "extra-delay": {},
}
"""Each is a key of [faults], with a default for what a file must give."""
NEED_A_TRANSMITTER = ("stick-loss", "takeover")


def with_fault(scenario: Scenario, name: str, at: float, keys: Mapping[str, Any]) -> Scenario:
    """The scenario with one more fault. `keys` are those of its table in a file."""
    if "at" in keys:
        raise InputError("An injected fault begins now, so it takes no `at`. Call wait() first.")
    if name in _OF_SENSORS:
        fault = {**keys, **_OF_SENSORS[name], "at": at}
        if fault["kind"] == "spikes" and "velocity" not in fault:
            fault.setdefault("offset", 3 * [SPIKES.get(fault["sensor"], 1.0)])
        return scenario.changed(navigation={"faults": [*scenario.navigation.faults, fault]})
    if name not in _OTHERS:
        hint = str(unknown_key(str(name), _OTHERS | _OF_SENSORS)).partition("; ")[2]
        raise InputError(f"There is no fault named {name!r:.60}; {hint.rstrip('.')}")
    key = name.replace("-", "_")
    earlier = getattr(scenario.faults, key)
    is_set = earlier and getattr(earlier, "delay", True)
    if is_set and not (hasattr(earlier, "lasts") and earlier.at + earlier.lasts <= at):
        raise InputError(f"The flight already has a {name}, from {earlier.at:g} s. One is allowed.")
    # Only a sortie has a link and sticks to lose. A script is its own sortie.
    faults = dict(scenario.faults) | {key: {**_OTHERS[name], **keys, "at": at}}
    return scenario.changed(sortie=Sortie(), faults=parse(Faults, faults, scenario.name))
