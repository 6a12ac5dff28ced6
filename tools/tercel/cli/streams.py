"""Standard output and error that may go away: a closed pipe, a closed terminal or a full disk."""

import os
import sys
from collections.abc import Callable
from typing import Any, TextIO


class Stream:
    """Records the first failure and discards later output, so that the command can finish."""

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
            # Python flushes again at exit, which must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def guard_streams() -> Stream:
    """Wraps standard output and error, and returns the former."""
    # A process that was started with a stream closed has None in its place.
    output = Stream(sys.stdout or _null_stream())
    sys.stdout = output
    sys.stderr = Stream(sys.stderr or _null_stream())
    return output


def _null_stream() -> TextIO:
    return os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
