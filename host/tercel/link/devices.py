"""Serial devices as the operating system sees them: which are plugged in, and who has them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from tercel.core.errors import InputError, TercelError
from tercel.link.ports import is_network, split_baud, split_system

PROCESSES = Path("/proc")

# USB vendor ids: 3D Robotics (PX4), Dronecode, Holybro, CUAV and CubePilot.
_AUTOPILOT_VENDORS = {0x26AC, 0x3185, 0x3162, 0x3163, 0x2DAE}
# FTDI, Silicon Labs, Prolific and WCH, whose USB-to-serial chips are in telemetry radios.
_ADAPTER_VENDORS = {0x0403, 0x10C4, 0x067B, 0x1A86}
_AUTOPILOT_IDS = {(0x0483, 0x5740), (0x1209, 0x5740), (0x1209, 0x5741)}
_AUTOPILOT_NAMES = re.compile("ArduPilot|PX4|Tercel")
_HARDWARE = re.compile(r"/dev/(tty(?!s\d)|cu\.|serial/).+|(\\\\\.\\)?(?i:COM)\d+")


class AmbiguousPortError(InputError):
    """Several devices could be the autopilot. Retrying is useless; the user has to choose."""


@dataclass(frozen=True)
class UsbDevice:
    path: str
    name: str
    socket: str
    """Where it is plugged in. A reboot may change the path and the name, but not this."""
    is_autopilot: bool
    is_adapter: bool

    def __str__(self) -> str:
        return f"{self.path} ({self.name})"


def usb_devices() -> list[UsbDevice]:
    """Lists them without opening any. A board with several ports appears once, by its first."""
    found: dict[str, UsbDevice] = {}
    for port in sorted(comports()):
        if port.vid is None:
            continue
        name = " ".join(filter(None, (port.manufacturer, port.product))) or port.description
        autopilot = (
            port.vid in _AUTOPILOT_VENDORS
            or (port.vid, port.pid) in _AUTOPILOT_IDS
            or bool(_AUTOPILOT_NAMES.search(name))
        )
        socket = port.location or port.device
        if autopilot:
            socket = socket.partition(":")[0]  # Drops the interface number.
        device = UsbDevice(port.device, name, socket, autopilot, port.vid in _ADAPTER_VENDORS)
        found.setdefault(socket, device)
    return list(found.values())


def is_hardware(port: str) -> bool:
    """Whether it names a physical port, rather than a pseudo-terminal, a file or an address."""
    return any(_HARDWARE.fullmatch(name) for name in (port, os.path.realpath(port)))


def is_port(name: str) -> bool:
    """Whether an argument that may be a PORT or a file is a PORT."""
    device, _ = split_baud(split_system(name)[0], 0)
    return is_network(name) or is_hardware(device) or Path(device).is_char_device()


def find_port(adapters: bool = False) -> str:
    """The only autopilot on USB or, if there is none and `adapters`, the only serial adapter."""
    devices = usb_devices()
    candidates = [device for device in devices if device.is_autopilot]
    if not candidates and adapters:
        candidates = [device for device in devices if device.is_adapter]
    if len(candidates) > 1:
        names = ", ".join(map(str, candidates))
        raise AmbiguousPortError(f"Several devices could be the autopilot: {names}. Name one.")
    if not candidates:
        raise TercelError(f"No autopilot is on USB. {_what_is_plugged_in(devices)}")
    return candidates[0].path


def other_users(port: str) -> list[str]:
    """Programs that have the port open, as far as Linux shows them to this user."""
    device = os.path.realpath(port)
    users = []
    for process in PROCESSES.glob("[0-9]*"):
        try:
            files = {str(link.readlink()) for link in (process / "fd").iterdir()}
            # The program that serves a pseudo-terminal also holds it open, and is no rival.
            is_far_end = not is_hardware(port) and any(name.endswith("/ptmx") for name in files)
            if device in files and not is_far_end and int(process.name) != os.getpid():
                users.append(f"{_command(process)} (process {process.name})")
        except OSError:
            continue
    return users


def _command(process: Path) -> str:
    try:
        return (process / "comm").read_text(errors="replace").strip()
    except OSError:
        return ""


def obstacle(port: str) -> str | None:
    """What keeps this user from having a serial device to themselves, with the cure."""
    path = Path(port)
    if os.name == "posix" and not path.exists():
        others = _what_is_plugged_in(usb_devices()) if is_hardware(port) else "Check the name."
        return f"{port} does not exist. {others}"
    if path.is_char_device() and not os.access(path, os.R_OK | os.W_OK):
        return (
            f"You have no permission to use {port}. "
            f"Run `sudo usermod -aG {path.group()} $USER`, then log out and in again."
        )
    if users := other_users(port):
        return f"{port} is busy: {' and '.join(users)} has it open. Close that program."
    return None


def modem_manager_warning(port: str) -> str | None:
    running = is_hardware(port) and any(
        _command(process) == "ModemManager" for process in PROCESSES.glob("[0-9]*")
    )
    if not running:
        return None
    return (
        "ModemManager is running, and it talks to every new serial device for its first seconds. "
        "Stop it with `sudo systemctl stop ModemManager`."
    )


def _what_is_plugged_in(devices: list[UsbDevice]) -> str:
    if not devices:
        return "No USB serial device is plugged in. Some cables carry power only: try another."
    return f"Plugged in: {', '.join(map(str, devices))}. Name the right one as the port."
