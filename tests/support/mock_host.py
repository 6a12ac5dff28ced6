"""A small autopilot of the stock kind, with the package inside it, that flies the plant.

Its gyro is filtered, its attitude is a tick old, and a P loop drives a rate PID. It holds no
position, so it starts high up.
"""

import numpy as np
from scipy.signal import butter, lfilter

from tercel.airframe import command_for
from tercel.core.table import INPUT, OUTPUT, attitude_law
from tercel.hil.export.hosts import host_parameters
from tercel.hil.gains import configure
from tercel.hil.plant import Plant
from tercel.hil.plant.vectors import conjugate, multiply
from tercel.hil.scenario import load_scenario

LEVEL = (1.0, 0.0, 0.0, 0.0)
_TORQUES = ("steps", "sine", "turbulence", "imbalance", "flapping")
_ANGLE = 4.5
_P, _I, _D = np.array([[0.135, 0.135, 0.18], [0.135, 0.135, 0.018], [0.0036, 0.0036, 0]])


def error_between(wanted, actual):
    turn = np.array(multiply(conjugate(tuple(actual)), tuple(wanted)))
    return 2 * np.sign(turn[0]) * turn[1:]


class MockHost:
    def __init__(
        self, library, airframe="x500", law="it2-lag", seed=1, rate=400, cutoff=20, calm=False
    ):
        self.ffi, self.lib = ffi, _ = library
        scenario = load_scenario("attitude", airframe).changed(loop_rate=rate)
        if calm:
            scenario = scenario.changed(torques=dict.fromkeys(_TORQUES, 0))
        self.plant = Plant(scenario, seed, position=(0, 0, -5000))
        self.period, self.file = 1 / rate, scenario.airframe
        declared = host_parameters(configure(scenario, law))
        self.places = {each.name: place for place, each in enumerate(declared)}
        self.values = ffi.new("float[]", [each.default for each in declared])
        self._names = [ffi.new("char[]", f"CC_{each.name}".encode()) for each in declared]
        rows = [(each.row.index, name) for each, name in zip(declared, self._names, strict=True)]
        self._rows = ffi.new("tercel_parameter[]", rows)
        self._package = ffi.new("tercel_package *", (attitude_law(law).id, len(rows), self._rows))

        forward, right, spin = self.file.geometry.T
        columns = np.transpose([-right, forward, spin])
        self._factors = columns / np.abs(columns).max(axis=0) / 2
        hover, curve = self.file.hover_shares.mean(), self.file.motors.curve
        command = command_for(hover, curve)
        slope = 0.5 / (1 - curve + 2 * curve * command)
        described = (len(columns), cutoff, 0, hover, command, [slope] * 3)
        self.host = ffi.new("tercel_host *", (self._package, self.values, *described))
        self.signals = ffi.new("tercel_signals *", {"armed": True, "flying": True, "thrust": hover})
        self.signals.period = self.signals.age = self.period
        self.signals.attitude = self.signals.setpoint = LEVEL
        self.decision = ffi.new("tercel_decision *")
        self._guest = ffi.new("tercel_hosted *")
        self._filter = butter(2, cutoff, fs=rate)
        self._memory = np.zeros((2, 3))
        self._gyro, self.integral = np.zeros(3), np.zeros(3)
        self.news, self.torques, self.stocks, self.errors, self.engaged = [], [], [], [], []

    def set(self, **values):
        for name, value in values.items():
            self.values[self.places[name]] = value

    def fly(self, seconds, spoil=None):
        """`spoil` may change each tick's signals, after the stock controller has used them."""
        for _ in range(round(seconds / self.period)):
            attitude = INPUT.fields["attitude"].decode(self.plant.sensed["attitude"]).tolist()
            self._control()
            if spoil:
                spoil(self.signals)
            self.lib.tercel_hosted_step(self._guest, self.host, self.signals, self.decision)
            self.signals.attitude = attitude
            self._record()
            self._mix(np.array(self.torques[-1]))

    def _control(self):
        signals, raw = self.signals, INPUT.fields["gyro"].decode(self.plant.sensed["gyro"])
        (gyro,), self._memory = lfilter(*self._filter, [raw], axis=0, zi=self._memory)
        wanted = _ANGLE * error_between(signals.setpoint, signals.attitude)
        error = wanted + list(signals.setpoint_rate) - gyro
        self.integral = np.clip(self.integral + _I * error * self.period, -0.5, 0.5)
        stock = _P * error + self.integral - _D * (gyro - self._gyro) / self.period
        self._gyro = gyro
        signals.gyro, signals.stock = gyro.tolist(), stock.tolist()
        signals.integral = self.integral.tolist()

    def _record(self):
        decision = self.decision
        if decision.news:
            self.news.append(self.ffi.string(decision.news).decode())
        self.torques.append(list(decision.torque))
        self.stocks.append(list(self.signals.stock))
        self.engaged.append(decision.engaged)
        true = self.plant.truth["attitude"].tolist()
        self.errors.append(np.degrees(error_between(self.signals.setpoint, true)))

    def _mix(self, torque):
        asked = self.signals.thrust + self._factors @ torque
        loads = np.clip(asked, self.file.motors.idle, 1)
        lost = (asked - loads) @ self._factors / (self._factors**2).sum(axis=0)
        self.signals.shortfall = lost.tolist()
        commands = np.zeros(8)
        commands[: len(loads)] = [command_for(load, self.file.motors.curve) for load in loads]
        self.plant.step(OUTPUT.fields["motors"].encode(commands))
