"""Puts an airframe on a board: the function behind `tercel params airframe`."""

from pathlib import Path

from tercel.airframe import load_airframe
from tercel.core.boards import find_board
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.gains import GAINS
from tercel.core.table import PARAMETERS
from tercel.hil.gains import Gains, configure
from tercel.hil.scenario import load_scenario
from tercel.link.connection import Connection
from tercel.params import vehicle


def airframe_parameters(
    airframe: str | Path, law: str = DEFAULT_LAW, gains: Gains = None
) -> dict[str, float]:
    """The airframe, its laws and its gains, as the simulator flies them, and nothing else."""
    scenario = load_scenario("gusty-circle").changed(
        airframe=load_airframe(airframe, as_guess=True)
    )
    configuration = configure(scenario, law, gains)
    flown = configuration.parameters
    gain_names = {*GAINS} | configuration.given.keys()
    gain_names |= scenario.airframe.parameters.keys()  # The default gains allow for its notches.
    gain_names |= flown.keys() - PARAMETERS.keys()  # those of a user's law
    return {
        name: value
        for name, value in flown.items()
        if name in gain_names or name.startswith("AF_") or name.endswith("_LAW")
    }


def image_with(law: str, board: str) -> Path | None:
    """The board's ELF file with a user's law, or None for a law that the ready-built image has.

    The law is configured on the host first, because a board that hung there would never boot.
    """
    configuration = configure(load_scenario("attitude"), law)
    return configuration.image(find_board(board.lower()).name)


def install(
    connection: Connection, parameters: dict[str, float], backup_folder: str | Path = "."
) -> vehicle.Outcome:
    """Backs the board up first. Its calibration, outputs and failsafes stay as they are."""
    backup = vehicle.back_up(connection, vehicle.fetch(connection), backup_folder)
    outcome = vehicle.change(connection, parameters)
    outcome.backup = backup
    return outcome
