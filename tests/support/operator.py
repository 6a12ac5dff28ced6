"""A vehicle on the ground with its flight core, and an operator's ways of reaching it."""

from ctypes import c_void_p, cast
from math import nan

import numpy as np
from scipy.spatial.transform import Rotation

from tercel.core.flight import TICK, Flight
from tercel.core.native import ffi, lib
from tercel.core.table import ENUMS
from tercel.hil.gains import configure
from tercel.hil.plant import Plant, Tape
from tercel.hil.scenario import load_scenario
from tercel.link.hardware import name_of

FRAME_RATE = 50  # Hz, of everything that the operator streams
HERE = 2**31 - 1
CALM = {"wind": {"speed": 0}}


def bits(kind, *names):
    return sum(ENUMS[kind][name] for name in names)


def fixed(values, q):
    return np.round(np.multiply(values, 2.0**q)).astype(int).tolist()


def real32(values):
    return np.float32(values).view(np.int32).tolist()


def item(action, place=None, *, height=nan, arguments=(0, 0, 0, nan), axes=None, go_on=1):
    """`place` is north, east and down; `height` is above home."""
    local = place is not None and axes is None
    coordinates = [round(x * 1e4) for x in place[:2]] if local else place or [HERE, HERE]
    return {
        "action": ENUMS["action"].get(action, action),
        "axes": ENUMS["axes"].get(axes or ("local" if local else "above_home"), axes),
        "autocontinue": go_on,
        "arguments": real32(arguments),
        "coordinates": coordinates,
        "altitude": real32(place[2] if local else height),
    }


def setpoint(axes="local", **parts):
    """An offboard setpoint, in SI units."""
    formats = {
        "position": (16, "position", "height"),
        "velocity": (22, "velocity", "climb"),
        "acceleration": (22, "acceleration"),
        "yaw": (27, "yaw"),
        "yaw_rate": (25, "yaw_rate"),
        "attitude": (30, "attitude"),
        "rates": (25, "rates"),
        "thrust": (30,),
    }
    return {
        "axes": ENUMS["axes"][axes],
        "given": sum(bits("given", *formats[name][1:]) for name in parts),
        **{name: fixed(value, formats[name][0]) for name, value in parts.items()},
    }


def channels(throttle=0.0, forward=0.0, right=0.0, turn=0.0, switch=0, kill=False):
    """An RC frame. The switch is 0, 1 or 2; the kill switch is on channel 6."""
    centred = (right, forward, 2 * throttle - 1, turn, switch - 1, 2 * kill - 1, 0, 0)
    return [round(1500 + 500 * x) for x in centred]


class Vehicle:
    """Set `receiver`, `stream`, `sticks`, `volts` and `heartbeats`, and `fly` keeps sending them.

    `tamper(record)` may change every input record. All of the flight stays on `tape`.
    """

    def __init__(
        self, parameters=None, *, airframe=None, law="it2-lag", seed=0, heartbeats=True, **changes
    ):
        scenario = load_scenario("gusty-circle", airframe).changed(
            ground=True, start={"on_ground": True}, duration=3600
        )
        self.scenario = scenario.changed(**changes)
        self.rate = self.scenario.loop_rate
        parameters = {"RC_KILL_CHANNEL": 6} | (parameters or {})
        self.flight = Flight(configure(self.scenario, law, parameters).parameters)
        self.core = self.flight.pointer
        self.plant = Plant(self.scenario, seed, position=(0, 0, 0))
        self.receiver = self.stream = self.sticks = self.volts = self.tamper = None
        self.heartbeats = heartbeats
        self.events, self.commands, self.ticks = [], [], 0
        self._tape = Tape.blank(200 * self.rate)
        self.fly(0.1 if self.scenario.estimator == "external" else 4)

    def ask(self, kind, option=0, **payload):
        """Returns None if the command is accepted, or else the reason."""
        command = ffi.new("tc_command *", [ENUMS["command"][kind], option, payload])
        self.commands.append((self.ticks, command))
        self.verdict = lib.tc_flight_command(self.core, command)
        return ffi.string(self.core.refusal).decode() if self.verdict else None

    def order(self, kind, option=0, **payload):
        assert self.ask(kind, option, **payload) is None

    def ask_mode(self, mode):
        return self.ask("mode", ENUMS["mode"][mode])

    def enter(self, mode):
        assert self.ask_mode(mode) is None

    def upload(self, *items):
        self.order("mission_begin", len(items))
        for index, each in enumerate(items):
            self.order("mission_item", index, item=each)

    def take_off(self, height=5):
        self.order("arm")
        self.order("item", item=item("takeoff", height=height))
        self.until(lambda: self.mode == "hold")
        return self.fly(2)

    def go(self, *place):
        self.order("item", item=item("reposition", place))
        return self.until(lambda: np.linalg.norm(self.estimate - place) < 0.3)

    def take_sticks(self, mode, throttle=0.5, **sticks):
        switch = ENUMS["mode"][mode] - ENUMS["mode"]["stabilized"]
        self.receiver = channels(throttle, switch=switch, **sticks)
        self.fly(0.04).enter(mode)
        return self

    def fly(self, seconds):
        for _ in range(round(seconds * FRAME_RATE)):
            self._frame()
        return self

    def until(self, done, within=90):
        deadline = self.time + within
        while not done():
            assert self.time < deadline, f"still {self.mode}, {self.phase} at {self.position}"
            self._frame()
        return self

    def lands(self, within=90):
        """Flies until the vehicle has disarmed itself, upright on the ground."""
        self.until(lambda: not self.armed, within).fly(0.3)
        ground = self.plant.world["ground"]
        assert ground["touching"] and not ground["crashed"]
        assert self.tilt[-1] < 0.05 and "Landed" in self.events
        return self

    def _send(self):
        if self.heartbeats and self.ticks % self.rate == 0:
            self.order("heartbeat")
        if self.stream:
            self.order("offboard", offboard=self.stream() if callable(self.stream) else self.stream)
        if self.sticks:
            self.order("sticks", sticks=self.sticks)

    def add_sensors(self, record):
        if self.receiver:
            record["fresh"] |= bits("fresh", "receiver")
            record["receiver"] = self.receiver
        if self.volts is not None:
            record["fresh"] |= bits("fresh", "battery")
            record["battery_voltage"] = fixed(self.volts, 20)

    def _frame(self):
        self._send()
        tape, plant, first = self._tape, self.plant, self.ticks
        self.ticks += self.rate // FRAME_RATE
        compiled_from = self.ticks if self.tamper else first + 1
        plant.run(tape, first, first)
        self.add_sensors(tape.inputs[first])
        for row in range(first, compiled_from):
            if self.tamper:
                self.tamper(tape.inputs[row])
            record = tape.inputs[row].copy()
            tape.outputs[row] = self.flight.tick(record)
            plant.run(tape, row, row + 1)
            tape.inputs[row] = record
        plant.world["tick"], plant.world["flight"] = cast(TICK, c_void_p).value, self.flight.address
        plant.run(tape, compiled_from, self.ticks)
        plant.world["tick"] = 0
        event = ffi.new("tc_event *")
        while lib.tc_flight_next_event(self.core, event):
            self.events.append(ffi.string(event.text).decode())

    @property
    def tape(self):
        return self._tape.rows(0, self.ticks)

    @property
    def time(self):
        return self.ticks / self.rate

    @property
    def armed(self):
        return self.core.armed

    @property
    def mode(self):
        return name_of("mode", self.core.mode)

    @property
    def phase(self):
        return name_of("phase", self.core.phase)

    @property
    def modes(self):
        """Each mode that has been flown, in order."""
        flown = self.tape.outputs["mode"][self.tape.outputs["phase"] > 0]
        return [name_of("mode", x) for x in flown[np.diff(flown, prepend=-1) != 0]]

    @property
    def position(self):
        return self._tape.truth["position"][self.ticks]

    @property
    def velocity(self):
        return self._tape.truth["velocity"][self.ticks]

    @property
    def estimate(self):
        return np.array(list(self.core.estimate.position)) / 2**16

    @property
    def angles(self):
        """Roll, pitch and yaw."""
        attitude = self._tape.truth["attitude"][self.ticks]
        return Rotation.from_quat(attitude, scalar_first=True).as_euler("xyz")

    @property
    def tilt(self):
        """At every tick."""
        return 2 * np.arcsin(np.hypot(*self.tape.truth["attitude"][:, 1:3].T).clip(max=1))

    @property
    def motors(self):
        return self._tape.outputs["motors"][self.ticks - 1] / 2**30
