from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from tercel.cli.console import JsonFlag, print_error, print_json, print_text
from tercel.cli.options import GainFile
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, TercelError
from tercel.core.interrupts import stop_on_interrupt


def command(
    board: Annotated[str, Option(help="The board to emulate.")] = "fmuv5",
    udp: Annotated[
        list[str] | None,
        Option(metavar="HOST:PORT", help="Send to a ground station. Default: 127.0.0.1:14550."),
    ] = None,
    pty: Annotated[Path | None, Option(help="Make a serial device at this path instead.")] = None,
    tcp: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Fly in the simulator that listens here (often 4560)."),
    ] = None,
    pose: Annotated[
        bool, Option("--pose", help="Fly on that simulator's true pose, not on the estimator.")
    ] = False,
    self_check: Annotated[
        bool, Option("--self-check", help="Only check that simulator's signs, units and motors.")
    ] = False,
    bare: Annotated[bool, Option("--bare", help="No plant: a board as it comes.")] = False,
    usb: Annotated[
        bool, Option("--usb", help="With --bare: talk on the board's USB port, not on TELEM2.")
    ] = False,
    usbip: Annotated[
        str | None,
        Option(metavar="PORT", help="Also offer its USB port to Linux by USB/IP (usually 3240)."),
    ] = None,
    transmitter: Annotated[
        str | None,
        Option(
            metavar="PORT", help="Fit a radio, moved by words such as arm=on sent to this UDP port."
        ),
    ] = None,
    scenario: Annotated[
        str | None, Option(help="Take the vehicle, weather and faults from a scenario.")
    ] = None,
    airframe: Annotated[str | None, Option(help="A built-in airframe or a TOML file.")] = None,
    law: Annotated[str, Option(help="The control law.")] = DEFAULT_LAW,
    gains: GainFile = None,
    seed: Annotated[int, Option(help="Picks the plant and the noise.")] = 0,
    image: Annotated[Path | None, Option(help="An .elf from `tercel build`.")] = None,
    card: Annotated[
        Path | None, Option(help="Keep the SD card in this image file, which is made if need be.")
    ] = None,
    duration: Annotated[float | None, Option(help="Seconds to run. Default: to Ctrl-C.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run a virtual vehicle in real time, for any ground station."""
    from tercel.hil.virtual.vehicle import emulate

    if self_check:
        _self_check(tcp, airframe, json)
        return
    with stop_on_interrupt() as stop:
        summary = emulate(
            board,
            udp=udp or (),
            pty=pty,
            tcp=tcp,
            pose=pose,
            bare=bare,
            usb=usb,
            usbip=usbip,
            transmitter=transmitter,
            scenario=scenario,
            airframe=airframe,
            law=law,
            gains=gains,
            seed=seed,
            image=image,
            card=card,
            duration=duration,
            stop=stop,
            notify=print_error,
        )
    if json:
        print_json(asdict(summary))
    else:
        print_text(f"Ran for {summary.seconds:.1f} s, {summary.lost_seconds:.1f} s of it behind.")


def _self_check(tcp: str | None, airframe: str | None, json: bool) -> None:
    from tercel.hil.virtual.vehicle import check_simulator

    if tcp is None:
        raise InputError("--self-check checks another simulator. Give its address by --tcp.")
    faults = check_simulator(tcp, airframe)
    if json:
        print_json({"ok": not faults, "faults": faults})
    elif not faults:
        print_text("Gravity, units and motor order are right. Restart the simulator to fly.")
    if faults:
        raise TercelError("\n".join(faults))
