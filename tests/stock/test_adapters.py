"""The two simulator interfaces, against what PX4 1.14.3 and ArduCopter 4.6.2 really answered.

exchanges.json has, for each: its answer when disarmed and in a hover, the rotors' speeds in that
hover, and the telemetry in which it echoed the `readings` after it had been fed them for 0.6 s.
"""

import json
import socket
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import all as mavlink
from scipy.spatial.transform import Rotation

from tercel.airframe import AIRFRAMES, load_airframe
from tercel.core.errors import InputError
from tercel.core.table import INPUT
from tercel.hil.plant import Plant
from tercel.hil.scenario import on_the_ground
from tercel.hil.stock import ardupilot_simulator
from tercel.hil.stock.ardupilot_simulator import JsonSensors, JsonSimulator, read_pulses
from tercel.hil.stock.px4_simulator import HilSensors, Px4Simulator, read_controls
from tercel.hil.stock.rotors import Throttle, arducopter_frame
from tercel.hil.stock.sandbox import Network
from tercel.hil.stock.sensors import FRESH
from tercel.link.errors import LinkError
from tercel.link.frames import Frame, FrameSplitter

RECORDED = json.loads(Path(__file__).with_name("exchanges.json").read_text())
READINGS, PX4, ARDUCOPTER = RECORDED["readings"], RECORDED["px4"], RECORDED["ardupilot"]
SCENARIO = on_the_ground(None, "x500")
EVERY_SENSOR = ("imu", "compass", "barometer", "gps")


def record(*fresh, **changes):
    row = np.zeros(1, INPUT.dtype)[0]
    for name, value in (READINGS | changes).items():
        row[name] = INPUT.fields[name].encode(value)
    row["fresh"] = sum(FRESH[name] for name in fresh)
    return row


def by_name(data):
    return {each.get_type(): each for each in mavlink.MAVLink(None).parse_buffer(bytes(data))}


def fields(message, pattern):
    return [getattr(message, pattern.format(axis)) for axis in "xyz"]


def test_px4_is_sent_what_it_echoed():
    sensors = HilSensors(SCENARIO.navigation.compass.hard_iron)
    sensors.add(record(*EVERY_SENSOR), 4000)
    sent, echo = by_name(sensors.frames(4000)), by_name(bytes.fromhex(PX4["echo"]))
    imu, heard = sent["HIL_SENSOR"], echo["HIGHRES_IMU"]
    # Its echo is less the biases that it has estimated.
    assert fields(imu, "{}gyro") == pytest.approx(fields(heard, "{}gyro"), abs=0.01)
    assert fields(imu, "{}acc") == pytest.approx(fields(heard, "{}acc"), abs=0.2)
    assert fields(imu, "{}mag") == pytest.approx(fields(heard, "{}mag"), abs=0.03)
    assert 100 * imu.abs_pressure == pytest.approx(heard.abs_pressure)
    gps, heard = sent["HIL_GPS"], echo["GPS_RAW_INT"]
    assert (gps.lat, gps.lon, gps.alt, gps.vel) == (heard.lat, heard.lon, heard.alt, heard.vel)
    assert (10 * gps.eph, 10 * gps.epv) == (heard.h_acc, heard.v_acc)
    assert gps.cog == pytest.approx(heard.cog, abs=1)
    assert [10 * gps.vn, 10 * gps.ve, 10 * gps.vd] == READINGS["gps_velocity"]


def test_px4_gets_the_mean_of_the_imu_and_only_the_sensors_that_reported():
    sensors = HilSensors((0, 0, 0))
    sensors.add(record("imu", gyro=[1, 0, 0]), 1000)
    sensors.add(record("imu", gyro=[2, 0, 0]), 2000)
    sent = by_name(sensors.frames(2000))
    assert list(sent) == ["HIL_SENSOR"]
    assert (sent["HIL_SENSOR"].xgyro, sent["HIL_SENSOR"].fields_updated) == (1.5, 0x3F)
    sensors.add(record(), 3000)
    assert by_name(sensors.frames(3000))["HIL_SENSOR"].fields_updated == 0


def test_arducopter_is_sent_what_it_echoed():
    world = Plant(SCENARIO).world
    world["navigation"]["barometer_level"] = ARDUCOPTER["level"]
    line = JsonSensors(SCENARIO, world).line(record(*EVERY_SENSOR), world, 7000)
    assert line.startswith(b"\n") and line.endswith(b"\n")
    sent, echo = json.loads(line), by_name(bytes.fromhex(ARDUCOPTER["echo"]))
    heard = echo["RAW_IMU"]
    assert sent["imu"]["gyro"] == pytest.approx(np.divide(fields(heard, "{}gyro"), 1000), abs=0.01)
    in_g = np.divide(fields(heard, "{}acc"), 1000)
    assert sent["imu"]["accel_body"] == pytest.approx(9.80665 * in_g, abs=0.05)
    height = SCENARIO.navigation.altitude - sent["position"][2]
    pressure = 1013.25 * (1 - height / 44330.77) ** 5.25588
    assert pressure == pytest.approx(echo["SCALED_PRESSURE"].press_abs, abs=0.05)
    # Its compass reads the Earth's field at that attitude, and so points as the plant's does.
    compass = SCENARIO.navigation.compass
    made = Rotation.from_quat(np.roll(sent["quaternion"], -1)).inv().apply(compass.field)
    measured = np.subtract(READINGS["compass"], compass.hard_iron)
    for field, tolerance in (made, 1e-4), (fields(heard, "{}mag"), 0.03):
        direction = field / np.linalg.norm(field)
        assert direction == pytest.approx(measured / np.linalg.norm(measured), abs=tolerance)


def test_the_recorded_answers_give_the_rotors_their_speeds():
    airframe = SCENARIO.airframe
    idle, curve = Throttle.of(airframe).idle, airframe.motors.curve

    def throttles(name):
        return read_controls(*FrameSplitter().split(bytes.fromhex(PX4[name])), 4)[1]

    def widths(name):
        return np.take(read_pulses(bytes.fromhex(ARDUCOPTER[name]))[1], order)

    _, order = arducopter_frame(airframe)
    assert not any(throttles("disarmed")) and all(widths("disarmed") <= 1000)
    for recorded, commands in (
        (PX4, idle + (1 - idle) * np.array(throttles("hovering"))),
        (ARDUCOPTER, widths("hovering") / 1000 - 1),
    ):
        speeds = airframe.motors.speed_max * np.sqrt(commands * (1 - curve + curve * commands))
        assert speeds == pytest.approx(recorded["speeds"], rel=0.08)


@given(st.binary(max_size=100))
def test_no_answer_can_raise_or_ask_for_more_than_full_throttle(data):
    _, throttles = read_controls(Frame(93, 1, 1, True, data, b""), 8)
    assert all(0 <= each <= 1 for each in throttles)
    assert (read_pulses(b"\x1aH" + data) is None) == (len(data) < 38)


def free_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_px4_s_lockstep_waits_for_the_answer_and_reports_its_end():
    port, answer = free_port(socket.SOCK_STREAM), bytes.fromhex(PX4["hovering"])
    micros, throttles = read_controls(*FrameSplitter().split(answer), 4)

    def px4():
        with socket.socket() as peer:
            while peer.connect_ex(("127.0.0.1", port)):
                pass
            for reply in (b"", answer):  # It is silent until it has started.
                peer.recv(1)
                peer.sendall(reply)

    with ExitStack() as stack:
        thread = Thread(target=px4, daemon=True)
        thread.start()
        simulator = Px4Simulator(Network(stack, "Start it."), port, 4)
        stack.callback(simulator.close)
        assert simulator.exchange(b".", micros - 2000) == [0] * 4 and not simulator.in_step
        simulator.in_step = True
        assert simulator.exchange(b".", micros) == throttles and simulator.in_step
        thread.join()
        with pytest.raises(LinkError, match=r"closed the simulator's connection\. Start it"):
            simulator.exchange(b".", micros + 2000)


def test_arducopter_s_lockstep_skips_strangers_and_repeats(monkeypatch):
    port = free_port(socket.SOCK_DGRAM)
    monkeypatch.setattr(ardupilot_simulator, "PORT", port)
    first, second = (bytes.fromhex(ARDUCOPTER[name]) for name in ("disarmed", "hovering"))
    with ExitStack() as stack, socket.socket(type=socket.SOCK_DGRAM) as peer:
        network = Network(stack, "")
        simulator = JsonSimulator(network)
        assert network.datagram.getsockname()[0] == "127.0.0.1"
        for packet in (bytes(40), first, first, second):
            peer.sendto(packet, ("127.0.0.1", port))
        assert simulator.exchange(b"line") == read_pulses(second)[1]
        assert peer.recv(10) == b"line"
        with pytest.raises(InputError, match=f"Cannot listen on port {port}"):
            JsonSimulator(Network(stack, ""))


@pytest.mark.parametrize("name", AIRFRAMES.built_in)
def test_thrust_counted_from_idle_is_the_airframe_s(name):
    airframe = load_airframe(name)
    motors, told = airframe.motors, Throttle.of(airframe)
    throttle = max(np.roots([told.curve, 1 - told.curve, -told.hover]))
    command = told.idle + (1 - told.idle) * throttle
    thrust = command * (1 - motors.curve + motors.curve * command)
    assert thrust == pytest.approx(airframe.hover_shares.mean())
    assert sorted(arducopter_frame(airframe)[1]) == list(range(len(airframe.geometry)))


def test_rotors_are_matched_by_place_and_turn_whatever_their_order():
    racer = load_airframe("racer-5in")
    assert arducopter_frame(racer.changed(rotors=racer.rotors[::-1])) == ((1, 1), [3, 2, 1, 0])
    turned = [each.changed(turns="cw" if each.turns == "ccw" else "ccw") for each in racer.rotors]
    assert arducopter_frame(racer.changed(rotors=turned)) == ((1, 3), [0, 1, 2, 3])
    with pytest.raises(InputError, match="knows no ArduCopter frame"):
        arducopter_frame(racer.changed(rotors=[r.changed(y=4 * r.y) for r in racer.rotors]))
