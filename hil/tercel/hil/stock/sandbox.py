"""Starts the user's simulator build where it can reach nothing but Tercel.

Both autopilots listen on every interface and send to the ports of ground stations, and no option
stops ArduCopter's receiver from doing so. So each runs in a network namespace of its own, and
Tercel is handed two sockets of that namespace. Any number can then run side by side.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tercel.core.errors import InputError
from tercel.files.text import printable
from tercel.link.errors import LinkError

PATIENCE_S = 60.0
"""On the wall clock: how long a simulator may take to start, or to answer."""
_NAMESPACES = ("--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child")


def program_in(variable: str) -> Path | None:
    """The program that this variable of the environment names, if it is set."""
    if not (name := os.environ.get(variable)):
        return None
    if not (Path(name).is_file() and os.access(name, os.X_OK)):
        raise InputError(f"{variable} is {name}, which is no program. Give a simulator build.")
    return Path(name).absolute()


class Network:
    """One TCP and one UDP socket, unbound, on the network of a simulator that the user starts."""

    def __init__(self, stack: ExitStack, advice: str) -> None:
        self.stream = stack.enter_context(socket.socket())
        self.datagram = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.advice = advice

    def check(self, since: float) -> None:
        """Raises once it is no use to wait for what was asked for at `since`."""
        if time.monotonic() - since > PATIENCE_S:
            raise self.failure(f"gave no answer in {PATIENCE_S:g} s")

    def failure(self, what: str) -> LinkError:
        return LinkError(f"The autopilot {what}. {self.advice}")


class Sandbox(Network):
    """The same, for a simulator that is started here in `folder`, and ends with the `stack`."""

    def __init__(
        self, stack: ExitStack, command: Sequence[str], folder: Path, variables: Mapping[str, str]
    ) -> None:
        self._console = folder / "console.txt"
        instead = "Start the simulator build yourself instead, with no variable that names it."
        if not (unshare := shutil.which("unshare")):
            raise InputError(f"Only Linux's `unshare` can keep it off the network. {instead}")
        ours, theirs = socket.socketpair()
        jail = [sys.executable, "-IS", Path(__file__).with_name("jail.py"), str(theirs.fileno())]
        with theirs, self._console.open("wb") as console:
            self._process = subprocess.Popen(
                [unshare, *_NAMESPACES, *map(str, jail), *command],
                cwd=folder,
                env={"PATH": os.environ.get("PATH", os.defpath), **variables},
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is Tercel's to handle.
            )
        stack.callback(self._process.wait)
        stack.enter_context(ours)
        stack.callback(ours.shutdown, socket.SHUT_RDWR)  # A forked worker may hold a copy.
        _, descriptors, _, _ = socket.recv_fds(ours, 1, 2)
        if not descriptors:
            raise InputError(f"It cannot have a network of its own: {self._last_words} {instead}")
        self.stream, self.datagram = (
            stack.enter_context(socket.socket(fileno=each)) for each in descriptors
        )

    def check(self, since: float) -> None:
        if self._process.poll() is not None:
            raise self.failure("ended")
        super().check(since)

    def failure(self, what: str) -> LinkError:
        return LinkError(
            f"The autopilot {what}. Check that it is a simulator build. It last said: "
            f"{self._last_words}"
        )

    @property
    def _last_words(self) -> str:
        lines = self._console.read_text(errors="replace").strip().splitlines()
        return printable(" ".join(lines[-3:]))[-300:].rstrip(".") + "."


def claim(endpoint: socket.socket, port: int) -> None:
    """Binds it to this computer alone."""
    if endpoint.type == socket.SOCK_STREAM:
        endpoint.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        endpoint.bind(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Close the program that uses it."
        ) from error
