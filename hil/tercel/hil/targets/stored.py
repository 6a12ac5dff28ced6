"""What a real board has stored, and how a simulated vehicle is made to suit it."""

from collections.abc import Mapping

from tercel.airframe.from_parameters import airframe_of
from tercel.core.errors import InputError
from tercel.core.table import PARAMETERS, name_of
from tercel.hil.scenario import Scenario
from tercel.hil.scenario.hardware import CALIBRATED_PULSES
from tercel.hil.targets import NotTercelError
from tercel.link.connection import connect
from tercel.link.errors import RefusedError
from tercel.link.identity import is_armed, is_tercel
from tercel.link.parameters import fetch_parameters
from tercel.link.reboot import leave_hil

_OF_ITS_OWN_SENSORS = ("BOARD_MOUNT_", "CAL_")


def read_stored(port: str) -> dict[str, float]:
    """The board's parameters. One that was left in HIL shows a simulation's, so it is rebooted."""
    leave_hil(port)
    with connect(port) as connection:
        if not is_tercel(connection):
            raise NotTercelError("That autopilot does not run Tercel. Load it with `tercel flash`.")
        if is_armed(connection):
            raise RefusedError("The vehicle is armed. Disarm it, and take the propellers off.")
        return {name: reading.number for name, reading in fetch_parameters(connection).items()}


def for_simulated_sensors(stored: Mapping[str, float], scenario: Scenario) -> dict[str, float]:
    """The stored parameters, but for those that describe the board's own sensors and its field."""
    uncalibrated = {
        name: row.default
        for name, row in PARAMETERS.items()
        if name.startswith(_OF_ITS_OWN_SENSORS)
    }
    return dict(stored) | uncalibrated | scenario.navigation.parameters


def wired_as_stored(
    scenario: Scenario, stored: Mapping[str, float], own_airframe: bool
) -> Scenario:
    """The scenario with the ESCs, and perhaps the airframe, that the board was set up for."""
    escs: dict[str, object] = {"protocol": name_of("esc_protocol", int(stored["ESC_PROTOCOL"]))}
    if stored["ESC_POLES"]:
        escs["poles"] = stored["ESC_POLES"]
    start = max(stored["PWM_MIN"] - scenario.escs.dead_band, CALIBRATED_PULSES[0])
    escs |= {"min_pulse": start, "max_pulse": max(stored["PWM_MAX"], start + 300)}
    scenario = scenario.changed(escs=escs, loop_rate=stored["LOOP_RATE"])
    if not own_airframe:
        return scenario
    if not stored["AF_ROTORS"]:
        raise InputError(
            "The board has no airframe stored. Load one with `tercel params airframe`, or name one "
            "with --airframe to try it in HIL."
        )
    learned = {"AF_THRUST_MAX": stored["AF_THRUST_MAX"] / stored["AF_HOVER"]}
    return scenario.changed(airframe=airframe_of({**stored, **learned}, "stored"))
