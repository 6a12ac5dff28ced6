"""The flight on which the plant is identified and measured: a hover with every default effect."""

from tercel.hil.scenario import Scenario, load_scenario

AIRFRAMES = {"x500": 10, "racer-5in": 6, "quad-7in": 6, "eight-rotor": 10}
"""Each has the EXCITE_ACCEL that suits it."""


def hover(airframe: str, seconds: float = 60) -> Scenario:
    """In a wind of 1 m/s."""
    circle = load_scenario("gusty-circle", airframe)
    return circle.changed(duration=seconds, wind={"speed": 1}, mission={"amplitude": (0, 0, 0)})


def shake(airframe: str) -> dict[str, float]:
    return {"EXCITE_ACCEL": AIRFRAMES[airframe], "EXCITE_AFTER": 0, "EXCITE_TIME": 120}
