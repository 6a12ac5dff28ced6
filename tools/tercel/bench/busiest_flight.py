"""The flight that asks the most of a Pixhawk 1, through its pins."""

from collections.abc import Callable
from functools import partial
from math import nan

from tercel.built import dialect
from tercel.core.errors import TercelError
from tercel.hil.emulator.attached.fat32 import card_image
from tercel.hil.emulator.attached.pixhawk import Pixhawk
from tercel.hil.emulator.attached.sd_card import SdCard
from tercel.hil.emulator.board import Instructions
from tercel.hil.gains import configure
from tercel.hil.virtual.feeds import Airfield
from tercel.hil.virtual.vehicle import board_scenario
from tercel.link.commands import send_command
from tercel.link.connection import Connection

KILL_CHANNEL = 8
# Pulse widths in us: every stick centred, and the kill switch off.
STICKS = [1000 if channel == KILL_CHANNEL else 1500 for channel in range(1, 17)]

_STREAMS = ("ATTITUDE", "HIGHRES_IMU", "LOCAL_POSITION_NED", "GLOBAL_POSITION_INT", "ODOMETRY")
_STREAM_PERIOD_US = 20_000
_ASK_EVERY_MS = 250


class BusiestFlight:
    """With a card, both compasses, both receivers and a station."""

    def __init__(self, layout: str, protocol: str = "bidirectional") -> None:
        scenario = board_scenario(None, "x500").changed(
            airframe={"layout": layout}, escs={"protocol": protocol}
        )
        parameters = configure(scenario, gains={"RC_KILL_CHANNEL": KILL_CHANNEL}).parameters
        self.board = board = Pixhawk("pixhawk1")
        board.card = SdCard(card_image())
        board.fit_puck()
        board.io.channels = board.crsf.channels = STICKS
        self._link = Connection(board.serial, clock=lambda: board.now)
        self._link.wait_for_vehicle()
        self._vehicle = Airfield(board, scenario, parameters, 0, print, None).new_vehicle()
        board.serial.timeout = 0

    def longest_tick(self) -> int:
        """In instructions, through arming, a take-off, commissioning and the change of gains."""
        for name in _STREAMS:
            number = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
            self._send(dialect.MAV_CMD_SET_MESSAGE_INTERVAL, number, _STREAM_PERIOD_US)
        self._fly_until("Armed", self._ask_to_take_off)
        shake = partial(self._send, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, 1)
        self._fly_until("shaking", shake)
        self._fly_until("Commissioned", lambda: None)
        if any("gap" in said for said in self._link.texts):
            raise TercelError("The log did not keep up, so its work was not all counted.")
        return self.board.instructions.tick_max

    def _send(self, command: int, *values: float) -> None:
        send_command(self._link, command, values, attempt=0)

    def _ask_to_take_off(self) -> None:
        self.board.instructions = Instructions()  # Starting up takes long ticks, which do no harm.
        self._send(dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, nan, nan, 1.5)
        self._send(dialect.MAV_CMD_COMPONENT_ARM_DISARM, 1)

    def _fly_until(self, text: str, ask: Callable[[], None]) -> None:
        for _ in range(20_000 // _ASK_EVERY_MS):
            ask()
            for _ in range(_ASK_EVERY_MS):
                self._vehicle.step()
            self._link.poll()
            if any(text in said for said in self._link.texts):
                return
        raise TercelError(f"The board never said {text!r}, but {self._link.texts[-1]!r}.")
