"""How a link fails."""

from tercel.core.errors import InputError, TercelError


class PortError(InputError):
    """A port would not open. `__cause__` is the system's own error, if there was one."""


class LinkError(TercelError):
    """The vehicle did not answer, or the port was lost."""


class RefusedError(TercelError):
    """The vehicle answered no."""
