"""An RC transmitter with named sticks and switches, and the receiver that it is bound to."""

from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock

from tercel.hil.emulator.attached.pixhawk import Pixhawk
from tercel.link.transmitter import AT_REST, CENTRE_US, CHANNELS, STICKS, SWITCHES, parse_controls


@dataclass(frozen=True)
class Layout:
    order: tuple[str, ...]
    """The control on each channel, from the first. An empty name leaves a channel centred."""
    travel: int
    """us from the centre to each end."""
    crsf: bool
    """Whether its receiver speaks CRSF. Otherwise that is on the IO coprocessor's RC connector."""
    reversed: tuple[str, ...] = ()


EXPRESSLRS = Layout(("roll", "pitch", "throttle", "yaw", *SWITCHES), travel=512, crsf=True)
SPEKTRUM = Layout(
    ("throttle", "roll", "pitch", "yaw", *SWITCHES), 400, crsf=False, reversed=("roll", "yaw")
)


class Transmitter:
    """It starts turned on, with the throttle closed, the mode at position and the rest off.

    Args:
        layout: Its channels and its receiver: `EXPRESSLRS`, `SPEKTRUM` or your own.
    """

    def __init__(self, layout: Layout = EXPRESSLRS) -> None:
        self.layout = layout
        self._positions = dict(AT_REST)
        self._board: Pixhawk | None = None
        self._lock = Lock()

    def bind(self, board: Pixhawk) -> None:
        """Plugs its receiver into a board."""
        self._board = board
        self.move({})

    def move(self, controls: Mapping[str, float | str]) -> None:
        """Moves some controls, which stay there. Any thread may call it.

        Args:
            controls: `roll`, `pitch` and `yaw` from -1 to 1, for right and forward; `throttle` from
                0 to 1; `mode` as stabilized, altitude or position; and `arm`, `kill`, `return`,
                `land`, `commission` and `power` as on or off.

        Raises:
            InputError: A name or a value is not one of those. Nothing has moved.
        """
        wanted = parse_controls(controls)
        with self._lock:
            self._positions |= wanted
            if self._board:
                receiver = self._board.crsf if self.layout.crsf else self._board.io
                receiver.channels = self._pulses() if self._positions["power"] > 0 else None

    @property
    def calibration(self) -> dict[str, float]:
        """The parameters that describe it, as `tercel calibrate PORT radio` would find them."""
        layout = self.layout
        channels = {name: number for number, name in enumerate(layout.order, 1)}
        found = {parameter: channels.get(name, 0) for name, parameter in SWITCHES.items()}
        for name, suffix in STICKS.items():
            found[f"RC_MAP_{suffix}"] = channels[name]
            found[f"RC_MIN_{suffix}"] = CENTRE_US - layout.travel
            found[f"RC_MAX_{suffix}"] = CENTRE_US + layout.travel
        found["RC_REVERSED"] = sum(1 << (channels[name] - 1) for name in layout.reversed)
        return {name: float(value) for name, value in found.items()}

    def _pulses(self) -> list[int]:
        layout = self.layout
        pulses = [CENTRE_US] * CHANNELS
        for index, name in enumerate(layout.order):
            travel = -layout.travel if name in layout.reversed else layout.travel
            pulses[index] += round(travel * self._positions.get(name, 0))
        return pulses
