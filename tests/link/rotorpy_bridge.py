"""RotorPy's PX4 bridge with a Hummingbird, stepped in a thread."""

import socket
import threading
import time

import numpy as np
import pytest

px4 = pytest.importorskip("rotorpy.vehicles.px4_multirotor")
hummingbird = pytest.importorskip("rotorpy.vehicles.hummingbird_params")


class RotorPyBridge(threading.Thread):
    """`alter` may change each HIL_SENSOR, and `order` rewires the motors."""

    def __init__(self, rate=250, alter=None, order=None):
        super().__init__(daemon=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.rate, self.alter, self.order = rate, alter, order
        self.state, self.time, self.error = None, 0.0, None
        self._done, self._listening = threading.Event(), threading.Event()

    def __enter__(self):
        connect = px4.mavutil.mavlink_connection

        def listen(url):
            link = connect(url)
            self._listening.set()
            return link

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(px4.mavutil, "mavlink_connection", listen)
            self.start()
            assert self._listening.wait(60)
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join(10)

    def run(self):
        np.random.seed(0)  # noqa: NPY002 - RotorPy's IMU draws from the global generator
        vehicle = px4.PX4Multirotor(
            hummingbird.quad_params,
            mavlink_url=f"tcpin:{self.address}",
            integrator_kwargs={"method": "RK45"},
        )
        self._rig(vehicle.conn)
        self.state = vehicle.initial_state
        while not self._done.is_set():
            idle = {"cmd_motor_speeds": self.state["rotor_speeds"]}
            self.state = vehicle.step(self.state, idle, 1 / self.rate)
            self.time = vehicle.t
        vehicle.conn.close()

    def _rig(self, link):
        """The bridge waits 10 ms for an answer and then cuts the motors: too little for a busy
        test machine, so that wait alone is made longer."""
        receive, send = link.recv_match, link.mav.send

        def patiently(**options):
            while not self._done.is_set():
                if message := receive(type=options["type"]):
                    message.controls = [message.controls[n] for n in self.order or range(4)]
                    return message
                time.sleep(0.0002)
            return None

        def altered(message, **options):
            if message.get_type() == "HIL_SENSOR":
                self.alter(message)
            send(message, **options)

        link.recv_match = patiently
        if self.alter:
            link.mav.send = altered
