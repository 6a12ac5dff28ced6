"""Errors whose text is written for the user: a sentence with the cause and the cure."""


class TercelError(Exception):
    """A check, a flight or a link failed."""

    exit_code = 1


class InputError(TercelError, ValueError):
    """A file, option or value cannot be used. Nothing was changed."""

    exit_code = 2


class WriteError(TercelError):
    """The disk took no more. Older files, and what a log held until then, are as they were."""
