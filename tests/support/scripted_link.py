"""Traffic made by pymavlink, and a cable that plays it in virtual time."""

import math
from collections import deque

from pymavlink.dialects.v20 import all as mavlink

from tercel.core.errors import TercelError


class Talker:
    def __init__(self, system=1, component=1):
        self.mav = mavlink.MAVLink(None, system, component)

    def __call__(self, name, *fields, **named):
        frame = getattr(self.mav, f"{name}_encode")(*fields, **named).pack(self.mav)
        self.mav.seq = (self.mav.seq + 1) % 256
        return frame


def flight(seconds, rate=50, autopilot=12, system=1):
    """(time, frame) pairs: a heartbeat at 1 Hz, ATTITUDE at `rate` and VFR_HUD at a fifth of it."""
    say, script = Talker(system), []
    for step in range(round(seconds * rate)):
        time = step / rate
        if step % rate == 0:
            script.append((time, say("heartbeat", 2, autopilot, 129, 3 << 16, 4)))
        script.append((time, say("attitude", round(time * 1000), math.sin(time), 0, 1, 1, 1, 1)))
        if step % 5 == 0:
            script.append((time, say("vfr_hud", 1, 1, 90, 50, time, 1)))
    return script


class ScriptedCable:
    """Its own port. `line(octets, baud)` is what the wire makes of the bytes."""

    name, timeout = "scripted", 1.0

    def __init__(self, script, has_baud=True, line=lambda octets, baud: octets, away=(0, 0)):
        self.has_baud, self.line, self.away = has_baud, line, away
        self.script, self.received, self.sent = deque(script), bytearray(), []
        self.now, self.baud = 0.0, 0

    @property
    def is_away(self):
        return self.away[0] <= self.now < self.away[1]

    def port(self, baud):
        if self.is_away:
            raise TercelError("It is unplugged.")
        self.baud = baud
        return self

    def close(self):
        self.received.clear()

    def clock(self):
        return self.now

    def interference(self):
        return None

    def sleep(self, seconds):
        self.now += seconds
        while self.script and self.script[0][0] <= self.now:
            octets = self.line(self.script.popleft()[1], self.baud)
            self.received += b"" if self.is_away else octets

    @property
    def in_waiting(self):
        return len(self.received)

    def write(self, data):
        self.sent.append(data)

    def read(self, size):
        if self.is_away:
            raise OSError("unplugged")
        deadline = self.now + self.timeout
        while len(self.received) < size and self.now < deadline:
            self.sleep(0.001)
        data = bytes(self.received[:size])
        del self.received[:size]
        return data
