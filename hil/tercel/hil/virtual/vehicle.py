"""The functions behind `tercel emulate`."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from threading import Event
from typing import Protocol

from tercel.built import dialect
from tercel.core.boards import find_board
from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.hil.emulator.attached.fat32 import card_image
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS, Pixhawk
from tercel.hil.emulator.attached.sd_card import SdCard
from tercel.hil.emulator.attached.transmitter import Transmitter
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.line import Line
from tercel.hil.gains import Gains, configure, require_gains_to_apply
from tercel.hil.rig.run import checked_seed
from tercel.hil.scenario import Scenario, on_the_ground, require_faults_to_happen
from tercel.hil.virtual.bridge import Bridge, Simulator, SimulatorGoneError, check_at_rest
from tercel.hil.virtual.feeds import Airfield, Bare, BuiltInPlant, Notify, feed_connection
from tercel.hil.virtual.remote import Remote
from tercel.hil.virtual.self_check import motor_faults
from tercel.hil.virtual.station import Endpoint, Station
from tercel.link.frames import FrameSplitter
from tercel.link.keys import chosen_key
from tercel.link.pty import PtyPort
from tercel.link.sockets import open_socket

BOARD_RATE = 1000  # Hz
DEFAULT_UDP = "127.0.0.1:14550"
DURATIONS = Number(0.001, 1e9, "s")


class Feed(Protocol):
    def step(self) -> float: ...


_LONGEST_WARM_UP_TICKS = 6500
PX4_FIELD = {"latitude": 47.397742, "longitude": 8.545594, "altitude": 488.0}
"""Where PX4's simulator starts, and so where the missions and fences of clients' examples lie."""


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
    pty: str | Path | None = None,
    tcp: str | None = None,
    pose: bool = False,
    bare: bool = False,
    usb: bool = False,
    usbip: str | None = None,
    transmitter: Transmitter | str | None = None,
    scenario: str | Path | None = None,
    airframe: str | Path | None = None,
    law: str | Path = DEFAULT_LAW,
    gains: Gains = None,
    seed: int = 0,
    image: str | Path | None = None,
    card: str | Path | None = None,
    duration: float | None = None,
    stop: Event | None = None,
    notify: Notify = lambda _: None,
) -> Summary:
    """Runs an emulated board in real time, as a vehicle for any ground station.

    It flies Tercel's plant through its own drivers, unless `tcp` or `bare` is given. It starts with
    the signing key that the user chose, if any.

    Args:
        board: The board to emulate.
        udp: Each HOST:PORT that a ground station listens on. The default is 127.0.0.1:14550.
        pty: The path at which to make a serial device, in place of `udp`.
        tcp: The HOST:PORT of another simulator, which then takes the place of Tercel's plant.
        pose: Flies on that simulator's true pose, not on the estimator.
        bare: Runs the board as it comes, with no plant and no parameters set.
        usb: Puts the ground station on a bare board's USB port, not on TELEM2.
        usbip: The TCP port (or HOST:PORT) on which to offer the board's USB port to Linux's
            `usbip attach`.
        transmitter: Fits a radio, for which the board is calibrated unless it is `bare`. Give a
            `Transmitter` to move from another thread, or the UDP port (or HOST:PORT) on which an
            ExpressLRS one takes words such as `throttle=0.5 arm=on`.
        scenario: A built-in name or a path, for the vehicle, the weather and the faults. The
            default is a light breeze, at the field of PX4's simulator.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        law: A built-in law's name, or the path of your own .c file.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        seed: Picks the plant and the noise: 0 to 2**32 - 1.
        image: The path of an ELF file from `tercel build`, to run in place of the ready-built one.
        card: The image of a Pixhawk's SD card, which is made if there is none. The default is an
            empty card that is not kept.
        duration: Seconds of wall-clock time to run. The default is until `stop` is set.
        stop: Setting it, from another thread or a signal handler, ends the run.
        notify: Is called with a sentence when the vehicle is ready, and if it crashes.

    Returns:
        The seconds that it ran, the seconds that it fell behind real time, and its reboots.

    Raises:
        InputError: A name, file or value cannot be used, or two options exclude each other.
        TercelError: A port cannot be opened, or the other simulator fails the self-check.
    """
    pty = Path(pty) if pty else None
    _check_options(udp, pty, tcp, pose, bare, usb)
    checked_seed(seed)
    with error_context("The duration"):
        limit = DURATIONS.high if duration is None else DURATIONS.parse(duration)
    key = chosen_key()
    if usbip and (key or usb):
        raise InputError("The board has one USB port, which --usb or a key needs. Drop --usbip.")
    if (key or usb or usbip) and board not in PIXHAWKS:
        raise InputError(f"{board} has no USB port, and so takes no key. Emulate a Pixhawk.")
    if not bare and find_board(board).name not in PIXHAWKS:
        raise InputError(f"{board} has no port to spare for a plant. Add --bare.")
    if card and (tcp or board not in PIXHAWKS):
        raise InputError("Only a Pixhawk without --tcp has a card. Leave out --card.")
    if transmitter and (tcp or board not in PIXHAWKS):
        raise InputError("A transmitter needs a Pixhawk's own receiver: no --tcp, and no dsp.")
    flown = board_scenario(scenario, airframe)
    if scenario is None:
        flown = flown.changed(navigation=flown.navigation.changed(**PX4_FIELD))
    require_faults_to_happen(flown, inf)
    configuration = configure(flown, law, gains, seed)
    require_gains_to_apply([configuration], gains)
    elf = Path(image) if image else configuration.image(find_board(board).name)
    # Outside HIL the firmware reads its sensor chips, so a Pixhawk needs their models.
    board_class = Pixhawk if not tcp and board in PIXHAWKS else EmulatedBoard
    emulated = board_class(board, elf)
    if isinstance(emulated, Pixhawk):
        emulated.card = SdCard(card_image(Path(card) if card else None), seed=seed)
    parameters = dict(configuration.parameters)
    radio = transmitter if isinstance(transmitter, Transmitter) else Transmitter()
    if transmitter and isinstance(emulated, Pixhawk):
        radio.bind(emulated)
        parameters |= radio.calibration | dict(configuration.given)
    airfield = None
    if isinstance(emulated, Pixhawk) and not bare:
        airfield = Airfield(emulated, flown, parameters, seed, notify, key)
    if bare and key:
        feed_connection(emulated, key)  # This gives the board the key.
    line = emulated.attach_usb() if usb else emulated.serial
    with ExitStack() as stack:
        endpoints, where = _open_endpoints(stack, udp, pty)
        remote = None
        if transmitter and not isinstance(transmitter, Transmitter):
            remote = stack.enter_context(closing(Remote(radio, str(transmitter), notify)))
            where += f". Its transmitter listens on UDP {remote.address}"
        if usbip:
            server = stack.enter_context(closing(emulated.serve_usb(str(usbip))))
            where += ". Its USB port is on USB/IP at {}:{}".format(*server.address)
        simulator = None
        if tcp:
            simulator = Simulator(stack.enter_context(closing(open_socket(f"tcp:{tcp}"))))

        def configuration_at(rate: int) -> Configuration:
            return configure(flown.changed(loop_rate=rate, estimator="external"), law, gains, seed)

        def start_feed() -> Feed:
            if airfield:
                return airfield.new_vehicle()
            if simulator is None:
                return Bare(emulated)
            return Bridge(simulator, feed_connection(emulated, key), configuration_at, pose, notify)

        what = board if bare else f"{flown.airframe.name} with {law} on {board}"
        announce = partial(notify, f"The emulated {what} {where}.")
        return _run(emulated, line, endpoints, start_feed, limit, stop or Event(), announce, remote)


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
        raise InputError("The plant may need the board's USB port. Add --bare to --usb.")


def _open_endpoints(
    stack: ExitStack, udp: Sequence[str], pty: Path | None
) -> tuple[Sequence[Endpoint], str]:
    """Opens the ground station's ports, and also returns where they are, in words."""
    if pty:
        return [stack.enter_context(closing(PtyPort(pty)))], f"is on {pty}"
    addresses = udp or [DEFAULT_UDP]
    sockets = [stack.enter_context(closing(open_socket(f"udpout:{a}"))) for a in addresses]
    return sockets, f"sends to UDP {' and '.join(addresses)}"


def _warm_up(feed: BuiltInPlant, line: Line, stop: Event) -> None:
    """Runs until the vehicle may arm, since many a script arms as soon as it hears a heartbeat."""
    splitter = FrameSplitter()
    for _ in range(_LONGEST_WARM_UP_TICKS):
        feed.step()
        frames = splitter.split(line.read(line.in_waiting))
        statuses = [f.decode() for f in frames if f.id == dialect.MAVLINK_MSG_ID_SYS_STATUS]
        ready = dialect.MAV_SYS_STATUS_PREARM_CHECK
        if stop.is_set() or any(s.onboard_control_sensors_health & ready for s in statuses):
            return


def _run(
    board: EmulatedBoard,
    line: Line,
    endpoints: Sequence[Endpoint],
    start_feed: Callable[[], Feed],
    limit: float,
    stop: Event,
    announce: Callable[[], None],
    remote: Remote | None,
) -> Summary:
    """Runs the board and its feed. After each reboot the feed starts afresh."""
    feed = start_feed()
    if isinstance(feed, BuiltInPlant):
        _warm_up(feed, line, stop)
    resets = 0
    line.reset_input_buffer()  # Heartbeats from before the set-up would mislead.
    station = Station(line, endpoints)
    began = time.monotonic()
    announce()
    with suppress(SimulatorGoneError):
        while not stop.is_set() and time.monotonic() - began < limit:
            if seconds := feed.step():
                station.keep_pace(seconds)
            if remote:
                remote.poll()
            sent = station.exchange()
            if sent and isinstance(feed, BuiltInPlant):
                feed.hands.hear(sent)
            if len(board.resets) > resets:
                resets = len(board.resets)
                if board.held_in_bootloader:  # This board has no bootloader to stay in.
                    board.power_cycle()
                feed = start_feed()
                line.reset_input_buffer()
    return Summary(time.monotonic() - began, station.lost_seconds, resets)


def check_simulator(tcp: str, airframe: str | Path | None = None) -> list[str]:
    """What is wrong with the simulator at `tcp`, in sentences. It leaves the vehicle in the air."""
    vehicle = board_scenario(None, airframe).airframe
    with closing(open_socket(f"tcp:{tcp}")) as port:
        simulator = Simulator(port)
        rate, faults = check_at_rest(simulator)
        return faults or motor_faults(simulator.step, vehicle, rate)
