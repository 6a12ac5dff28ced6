"""The sticks and switches of an RC transmitter, and the pulses that they give."""

from collections.abc import Mapping

from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number

CENTRE_US = 1500
CHANNELS = 16
STICKS = {"roll": "R", "pitch": "P", "yaw": "Y", "throttle": "T"}
"""Each with the suffix of its parameters."""
SWITCHES = {
    "arm": "RC_ARM_CHANNEL",
    "mode": "RC_MODE_CHANNEL",
    "kill": "RC_KILL_CHANNEL",
    "return": "RC_RTL_CHANNEL",
    "land": "RC_LAND_CHANNEL",
    "commission": "RC_TUNE_CHANNEL",
}
EVERY_SWITCH = {name: float(channel) for channel, name in enumerate(SWITCHES.values(), start=5)}
"""The parameters of a transmitter that has every switch, in order after the sticks."""
MODES = {"stabilized": -1.0, "altitude": 0.0, "position": 1.0}
"""The positions of the mode switch."""
AT_REST = (
    dict.fromkeys(STICKS, 0.0)
    | dict.fromkeys(SWITCHES, -1.0)
    | {"throttle": -1.0, "mode": MODES["position"], "power": 1.0}
)
"""Each control's position, from -1 to 1, when the transmitter is turned on."""

_TWO_POSITIONS = {"off": -1.0, "on": 1.0}
_SWITCH_TRAVEL_US = 500


def parse_controls(controls: Mapping[str, float | str]) -> dict[str, float]:
    """Positions from -1 to 1, for controls as a user gives them."""
    return {name.lower(): _parse(name.lower(), to) for name, to in controls.items()}


def _parse(name: str, to: float | str) -> float:
    if name not in AT_REST:
        raise InputError(f"The transmitter has no {name[:40]!r}. Use {', '.join(AT_REST)}.")
    if name in STICKS:
        with error_context(f"The {name}"):
            if name == "throttle":
                return float(2 * Number(0, 1).parse(to) - 1)
            return float(Number(-1, 1).parse(to))
    positions = MODES if name == "mode" else _TWO_POSITIONS
    word = str(to).lower()
    if word not in positions:
        raise InputError(f"{name} cannot be {word[:40]!r}. Use {' or '.join(positions)}.")
    return positions[word]


def calibrated_pulses(controls: Mapping[str, float], parameters: Mapping[str, float]) -> list[int]:
    """The channels of the transmitter that a vehicle with these parameters was calibrated for."""
    pulses = [CENTRE_US] * CHANNELS

    def put(name: str, channel: float, low: float, centre: float, high: float) -> None:
        if (index := int(channel) - 1) >= 0:
            position = controls[name] * (-1 if int(parameters["RC_REVERSED"]) >> index & 1 else 1)
            pulses[index] = int(
                centre + position * (high - centre if position > 0 else centre - low)
            )

    for name, parameter in SWITCHES.items():
        ends = CENTRE_US - _SWITCH_TRAVEL_US, CENTRE_US + _SWITCH_TRAVEL_US
        put(name, parameters[parameter], ends[0], CENTRE_US, ends[1])
    for name, suffix in STICKS.items():
        low, high = parameters[f"RC_MIN_{suffix}"], parameters[f"RC_MAX_{suffix}"]
        centre = parameters.get(f"RC_TRIM_{suffix}", (low + high) / 2)
        put(name, parameters[f"RC_MAP_{suffix}"], low, centre, high)
    return pulses
