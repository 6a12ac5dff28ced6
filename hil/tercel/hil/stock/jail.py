"""Runs inside the new namespaces: hands out two of their sockets, then runs the autopilot.

It is the namespace's first process, so all that it started ends with it. It ends when the
autopilot does, or when Tercel closes the channel or dies.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from threading import Thread

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def main(descriptor: str, *command: str) -> None:
    channel = socket.socket(fileno=int(descriptor))
    with socket.socket() as stream, socket.socket(type=socket.SOCK_DGRAM) as datagram:
        fcntl.ioctl(stream, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        socket.send_fds(channel, [b"."], [stream.fileno(), datagram.fileno()])
    autopilot = subprocess.Popen(command)
    Thread(target=lambda: os._exit(autopilot.wait()), daemon=True).start()
    channel.recv(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
