"""Why a fit fails."""

from typing import Literal

from tercel.core.errors import TercelError

Cause = Literal[
    "slow", "short", "oscillation", "vibration", "saturation", "bending", "model", "excitation"
]


class FitError(TercelError):
    """The data does not pin the model down. The message gives the evidence and the cure."""

    def __init__(self, message: str, cause: Cause = "excitation") -> None:
        super().__init__(message)
        self.cause = cause
