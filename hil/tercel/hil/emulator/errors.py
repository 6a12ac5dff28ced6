"""What the emulator raises."""

from tercel.core.errors import TercelError


class ChipError(TercelError):
    """The firmware did something that the real chip forbids, or that no model covers."""
