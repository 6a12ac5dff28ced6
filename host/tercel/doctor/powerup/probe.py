"""The host's side of the bench probe, hil/probe/main.py."""

import json
from typing import NamedTuple

from tercel.link.errors import LinkError
from tercel.link.ports import Port

VERSION = 1
STUCK_HIGH = -1
_WAIT_S = 2.0
_MAX_ANSWER_SIZE = 400


class Pulse(NamedTuple):
    width_us: int
    """0 for no pulses, or STUCK_HIGH."""
    period_us: int


class Probe:
    def __init__(self, port: Port) -> None:
        self._port = port
        port.timeout = _WAIT_S

    def measure(self) -> list[Pulse]:
        """What is on the probe's eight pins now."""
        try:
            line = self._ask()
        except OSError as error:
            raise LinkError(f"The probe was lost: {error}. Check its cable.") from error
        try:
            answer = json.loads(line)
            pulses = [Pulse(int(width), int(period)) for width, period in answer["pulses"]]
            if answer["tercel_probe"] == VERSION and len(pulses) == 8:
                return pulses
        except (ValueError, KeyError, TypeError):
            pass
        raise LinkError(
            "The probe's port gave no answer that a Tercel probe would. Copy hil/probe/main.py to "
            "the pyboard, reset it, and check the port's name."
        )

    def _ask(self) -> bytes:
        self._port.read(self._port.in_waiting)
        self._port.write(b"\n")
        line = b""
        while len(line) < _MAX_ANSWER_SIZE:
            byte = self._port.read(1)
            if byte in (b"", b"\n"):
                break
            line += byte
        return line
