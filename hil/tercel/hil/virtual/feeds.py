"""What feeds a virtual vehicle's sensors. Each `step` returns the virtual seconds that it took."""

from collections.abc import Callable

from tercel.built import dialect
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.plant import Plant
from tercel.hil.scenario import Scenario
from tercel.link.connection import Connection
from tercel.link.hil import OutputReader, enter_hil, send_input
from tercel.link.key_setup import set_key
from tercel.link.keys import Key

MILLISECOND = 0.001
Notify = Callable[[str], None]
"""Shows the user a sentence."""

_FIRST_WAIT_S = 8 * MILLISECOND
_LATER_WAIT_S = MILLISECOND / 2


def feed_connection(board: EmulatedBoard, key: Key | None = None) -> Connection:
    """Connects a plant on a port with no line delays, and leaves the ground station its own.

    That is TELEM1 or, with a signing `key`, USB, over which the board is first given the key.
    """
    try:
        line = board.attach_usb() if key else board.attach_telem1()
    except InputError as error:
        raise InputError(
            f"{board.facts.name} has no port to spare for a plant. Add --bare."
        ) from error
    line.paced = False
    feed = Connection(line, clock=lambda: board.now, ground_station=False)
    feed.wait_for_vehicle()
    if key:
        set_key(feed, key)
    line.timeout = MILLISECOND
    return feed


class Bare:
    """No feed at all: the board lies on a desk."""

    def __init__(self, board: EmulatedBoard) -> None:
        self._board = board

    def step(self) -> float:
        self._board.run(MILLISECOND)
        return MILLISECOND


class BuiltInPlant:
    """Tercel's plant in lockstep. It stands still while another host has taken over HIL."""

    def __init__(
        self,
        board: EmulatedBoard,
        scenario: Scenario,
        configuration: Configuration,
        seed: int,
        notify: Notify,
        key: Key | None = None,
    ) -> None:
        self.plant = Plant(scenario, seed, position=(0, 0, 0), parameters=configuration.parameters)
        self._feed = feed_connection(board, key)
        self._notify = notify
        mode = dialect.TERCEL_HIL_LOCKSTEP
        enter_hil(self._feed, mode, configuration.parameters, rig=False, own=configuration.own)
        self._reader = OutputReader(self._feed)
        self._period = 1 / scenario.loop_rate
        self._tick = 0
        self._timed_out = False
        self._crashed = False
        send_input(self._feed, 0, self.plant.sensed.tobytes())

    def step(self) -> float:
        # The firmware may put a tick off for a few milliseconds, which must not count as flight
        # time. A longer silence means that another host has taken over, so it is only polled.
        wait = _LATER_WAIT_S if self._timed_out else _FIRST_WAIT_S
        for _, output in self._reader.outputs(wait):
            self.plant.step(output["motors"])
            self._tick += 1
            self._timed_out = False
            send_input(self._feed, self._tick, self.plant.sensed.tobytes())
            if not self._crashed and self.plant.world["ground"]["crashed"]:
                self._crashed = True
                self._notify("The vehicle has crashed. Reboot it from the ground station.")
            return self._period
        self._timed_out = True
        return MILLISECOND
