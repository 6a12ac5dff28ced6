"""The functions behind `tercel emulate`."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Protocol

from tercel.core.boards import find_board
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS, Pixhawk
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.line import Line
from tercel.hil.gains import Gains, configure
from tercel.hil.rig.run import checked_seed
from tercel.hil.scenario import Scenario, on_the_ground
from tercel.hil.virtual.bridge import Bridge, Simulator, SimulatorGoneError, survey
from tercel.hil.virtual.feeds import Bare, BuiltInPlant, Say, feed_connection
from tercel.hil.virtual.self_check import motor_faults
from tercel.hil.virtual.station import Endpoint, Station
from tercel.link.keys import chosen_key
from tercel.link.pty import PtyPort
from tercel.link.sockets import open_socket

BOARD_RATE = 1000  # Hz
DEFAULT_UDP = "127.0.0.1:14550"
DURATIONS = Number(0.001, 1e9, "s")


class Feed(Protocol):
    def step(self) -> float: ...


@dataclass(frozen=True)
class Summary:
    seconds: float
    lost_seconds: float
    """How far the host fell behind real time."""
    reboots: int


def board_scenario(scenario: str | Path | None, airframe: str | Path | None) -> Scenario:
    """A scenario's vehicle and weather, on the ground, at the rate of a board's own clock."""
    return on_the_ground(scenario, airframe).changed(loop_rate=BOARD_RATE)


def emulate(
    board: str = "fmuv5",
    *,
    udp: Sequence[str] = (),
    pty: Path | None = None,
    tcp: str | None = None,
    pose: bool = False,
    bare: bool = False,
    usb: bool = False,
    scenario: str | Path | None = None,
    airframe: str | Path | None = None,
    law: str = DEFAULT_LAW,
    gains: Gains = None,
    seed: int = 0,
    image: Path | None = None,
    duration: float | None = None,
    stop: Event | None = None,
    say: Say = lambda _: None,
) -> Summary:
    """Runs a board in real time until `stop` is set, or for `duration` seconds.

    Its sensors come from Tercel's plant, from the simulator at `tcp`, or if `bare` from nowhere.
    It starts with the signing key that the user chose, if any. `usb` puts the ground station on a
    bare board's USB port.
    """
    _check_options(udp, pty, tcp, pose, bare, usb)
    checked_seed(seed)
    with error_context("The duration"):
        limit = DURATIONS.high if duration is None else DURATIONS.parse(duration)
    key = chosen_key()
    if (key or usb) and board not in PIXHAWKS:
        raise InputError(f"{board} has no USB port, and so takes no key. Emulate a Pixhawk.")
    field = board_scenario(scenario, airframe)
    configuration = configure(field, law, gains)
    image = image or configuration.image(find_board(board).name)
    chip = (Pixhawk if bare and board in PIXHAWKS else EmulatedBoard)(board, image)
    if bare and key:
        feed_connection(chip, key)
    line = chip.attach_usb() if usb else chip.serial
    with ExitStack() as stack:
        endpoints, where = _open_endpoints(stack, udp, pty)
        simulator = (
            Simulator(stack.enter_context(closing(open_socket(f"tcp:{tcp}")))) if tcp else None
        )

        def start_feed() -> Feed:
            if simulator is None:
                return (
                    Bare(chip) if bare else BuiltInPlant(chip, field, configuration, seed, say, key)
                )
            return Bridge(
                simulator,
                feed_connection(chip, key),
                lambda rate: configure(
                    field.changed(loop_rate=rate, estimator="external"), law, gains
                ),
                pose,
                say,
            )

        what = board if bare else f"{field.airframe.name} with {law} on {board}"
        ready = f"The emulated {what} {where}."
        return _run(chip, line, endpoints, start_feed, limit, stop or Event(), lambda: say(ready))


def _check_options(
    udp: Sequence[str], pty: Path | None, tcp: str | None, pose: bool, bare: bool, usb: bool
) -> None:
    if udp and pty:
        raise InputError("The ground station has one port. Give --udp or --pty, not both.")
    if tcp and bare:
        raise InputError("A bare board has no simulator. Give --tcp or --bare, not both.")
    if pose and not tcp:
        raise InputError("--pose takes the pose from another simulator. Give its address by --tcp.")
    if usb and not bare:
        raise InputError("A key set over USB would cut off the plant. Add --bare to --usb.")


def _open_endpoints(
    stack: ExitStack, udp: Sequence[str], pty: Path | None
) -> tuple[Sequence[Endpoint], str]:
    """Also where they are, in words."""
    if pty:
        return [stack.enter_context(closing(PtyPort(pty)))], f"is on {pty}"
    addresses = udp or [DEFAULT_UDP]
    sockets = [stack.enter_context(closing(open_socket(f"udpout:{a}"))) for a in addresses]
    return sockets, f"sends to UDP {' and '.join(addresses)}"


def _run(
    board: EmulatedBoard,
    line: Line,
    endpoints: Sequence[Endpoint],
    start_feed: Callable[[], Feed],
    limit: float,
    stop: Event,
    announce: Callable[[], None],
) -> Summary:
    feed, resets = start_feed(), 0
    line.reset_input_buffer()  # Heartbeats from before HIL would mislead.
    station, began = Station(line, endpoints), time.monotonic()
    announce()
    with suppress(SimulatorGoneError):
        while not stop.is_set() and time.monotonic() - began < limit:
            if seconds := feed.step():
                station.let_pass(seconds)
            station.exchange()
            if len(board.resets) > resets:
                resets = len(board.resets)
                if board.held_in_bootloader:  # There is none to stay in.
                    board.power_cycle()
                feed = start_feed()
                line.reset_input_buffer()
    return Summary(time.monotonic() - began, station.lost_seconds, resets)


def check_simulator(tcp: str, airframe: str | Path | None = None) -> list[str]:
    """What is wrong with the simulator at `tcp`, in sentences. It leaves the vehicle in the air."""
    vehicle = board_scenario(None, airframe).airframe
    with closing(open_socket(f"tcp:{tcp}")) as port:
        simulator = Simulator(port)
        rate, faults = survey(simulator)
        return faults or motor_faults(simulator.step, vehicle, rate)
