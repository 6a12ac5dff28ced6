"""Standard output and error that may go away: a closed pipe, a closed terminal or a full disk."""

import os
import sys
from collections.abc import Callable
from typing import Any, TextIO


class Stream:
    """Notes the first failure and drops the rest, so that the command still finishes its work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            self.failure = self.failure or error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def guard_streams() -> Stream:
    """Returns standard output."""
    streams = (
        s or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w") for s in (sys.stdout, sys.stderr)
    )
    output, errors = map(Stream, streams)
    sys.stdout, sys.stderr = output, errors
    return output
