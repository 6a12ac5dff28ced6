"""Errors whose text is written for the user: a sentence with the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class TercelError(Exception):
    """A check, a flight or a link failed."""

    exit_code = 1


class InputError(TercelError, ValueError):
    """A file, option or value cannot be used. Nothing was changed."""

    exit_code = 2


class VehicleError(TercelError):
    """A vehicle refused a command, or could not carry it out. The text gives its reason."""


class WriteError(TercelError):
    """The disk took no more. Older files, and what a log held until then, are as they were."""


@contextmanager
def error_context(source: object) -> Iterator[None]:
    """Turns a ValueError into an InputError that names where the value came from."""
    try:
        yield
    except ValueError as error:
        full_stop = "" if str(error).endswith((".", "?")) else "."
        raise InputError(f"{source}: {error}{full_stop}") from None
