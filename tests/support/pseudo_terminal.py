"""Puts a simulated device behind a pseudo-terminal, where any program can open it."""

import os
import select
import threading
import time
import tty
from contextlib import contextmanager, suppress


@contextmanager
def served(write, run, speed=1.0):
    """Yields the terminal's path. The device takes bytes by `write`, and gives them by `run`."""
    master, slave = os.openpty()
    tty.setraw(slave)
    os.set_blocking(master, False)
    stop = threading.Event()

    def pump():
        before = time.monotonic()
        while not stop.is_set():
            if select.select([master], [], [], 0.01)[0]:
                write(os.read(master, 65536))
            now = time.monotonic()
            with suppress(BlockingIOError):
                os.write(master, run((now - before) * speed))
            before = now

    thread = threading.Thread(target=pump)
    thread.start()
    try:
        yield os.ttyname(slave)
    finally:
        stop.set()
        thread.join()
        os.close(master)
        os.close(slave)
