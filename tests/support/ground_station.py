"""A link to any board that keeps its own time, native or emulated."""

from tercel.link.connection import Connection


def talk_to(board, port=None, tlog=None):
    link = Connection(port or board.serial, tlog, lambda: board.now)
    link.wait_for_vehicle()
    return link


def texts_within(link, seconds):
    link.pause(seconds)
    return " | ".join(link.texts)
