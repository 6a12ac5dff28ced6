"""Whole autopilots outside HIL, on their own estimates: steered from a companion, or on board."""

import json
import math
import struct
from threading import Event

import numpy as np
import pytest
from support.host_autopilot import FlyingBoard, stay

from tercel.built import dialect
from tercel.core.errors import InputError, TercelError
from tercel.core.flight import real32_bits
from tercel.core.native import ffi, lib
from tercel.core.table import ENUMS, PARAMETERS
from tercel.hil.formation.companion import companion_plan, run_formation, steer
from tercel.hil.formation.remote import RemoteVehicle
from tercel.hil.formation.scenario import load_formation
from tercel.hil.formation.scored import ScoredFormation
from tercel.hil.plant import Plant
from tercel.hil.virtual.vehicle import board_scenario
from tercel.link.commands import arm, run_command
from tercel.link.connection import Connection, connect
from tercel.link.errors import RefusedError
from tercel.link.keys import Key
from tercel.link.signing import Signer, timestamp_now

MODES = ENUMS["mode"]
PAIR = {
    "slots": [[0, -3, 0], [0, 3, 0]],
    "starts": (),
    "graph": [[0, 1], [1, 0]],
    "hears_leader": [1, 0],
    "duration": 15,
    "scoring": {"start": 10},
}


class Field:
    """Vehicles in one virtual time. What each sends on TELEM1, the others receive."""

    def __init__(self, *vehicles, key=None):
        self.boards, self.links, self.radios, self.jammed = [], [], [], False
        for seed, (place, parameters) in enumerate(vehicles):
            board = FlyingBoard()
            board.plant = Plant(board_scenario(None, "x500"), seed, position=place)
            flight = ffi.addressof(board.autopilot.flight)
            for name, value in parameters.items():
                lib.tc_flight_set_parameter(flight, PARAMETERS[name].index, real32_bits(value))
            if key:  # Each vehicle's signing time is a day after the last one's.
                signing = ffi.addressof(board.autopilot.link.signing)
                time = timestamp_now() + seed * 86_400 * 100_000
                lib.tc_signing_restore(signing, struct.unpack(">8I", key.secret), time)
            self.radios.append(board.port(0, 115_200))
            port = board.port(1)
            port.board = self
            self.boards.append(board)
            self.links.append(Connection(port, clock=lambda: self.now, signer=key and Signer(key)))
        self._parsers = [dialect.MAVLink(None) for _ in vehicles]
        for link in self.links:
            link.wait_for_vehicle()
        self.stay(4)

    @property
    def now(self):
        return self.boards[0].now

    @property
    def modes(self):
        return [board.autopilot.flight.mode for board in self.boards]

    def run(self, seconds):
        for board, radio, parser in zip(self.boards, self.radios, self._parsers, strict=True):
            board.run(seconds)
            if radio.in_waiting:
                for message in parser.parse_buffer(radio.read(radio.in_waiting)) or ():
                    for other in self.radios if not self.jammed else ():
                        if other is not radio and message.get_type() == "TERCEL_BEACON":
                            other.write(message.get_msgbuf())

    def stay(self, seconds):
        for _ in range(round(5 * seconds / len(self.links))):
            for link in self.links:
                stay(link, 0.2)

    def take_off(self):
        for link in self.links:
            arm(link)
            run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, math.nan, 0, 0, 3)
        self.stay(6)
        return self

    def remotes(self):
        return [RemoteVehicle(f"Vehicle {n}", link) for n, link in enumerate(self.links, 1)]


def pair_rig(**changes):
    return ScoredFormation(
        companion_plan(load_formation("quad-formation").changed(**PAIR | changes), None, None)
    )


def test_a_companion_flies_two_vehicles_past_each_other_and_leaves_them_holding():
    field = Field(((20, 33, 0), {}), ((20, 27, 0), {})).take_off()
    info = steer(pair_rig(duration=25, scoring={"start": 18}), field.remotes())
    assert "failure" not in info
    assert info["position_rms_m"] < 0.08
    assert info["closest_approach_m"] > 2
    first, second = (board.position for board in field.boards)
    assert (second - first)[:2] == pytest.approx([0, 6], abs=2)  # Each has its own GPS error.
    assert field.modes == [MODES["hold"]] * 2


def test_an_interrupted_companion_flight_ends_at_once_and_is_not_a_failure():
    field = Field(((0, -3, 0), {}), ((0, 3, 0), {})).take_off()
    stop = Event()
    info = steer(pair_rig(), field.remotes(), lambda share: stop.set(), stop)
    assert "failure" not in info
    assert info["duration_s"] == 0.5
    assert field.modes == [MODES["hold"]] * 2


def test_a_companion_stops_all_when_one_is_taken_over():
    field = Field(((0, -3, 0), {}), ((0, 3, 0), {}))
    with pytest.raises(TercelError, match="Vehicle 1 is not armed"):
        field.remotes()

    def land_one(share):
        if share == pytest.approx(0.2):
            land = (dialect.MAV_CMD_NAV_LAND, 0, 0, 0, 0, *[math.nan] * 4)
            field.links[1].mav.command_long_send(*field.links[1].target, *land)

    info = steer(pair_rig(), field.take_off().remotes(), land_one)
    assert "Vehicle 2 left offboard" in info["failure"]
    assert info["duration_s"] <= 4
    assert field.modes == [MODES["hold"], MODES["land"]]


@pytest.mark.parametrize(
    ("changes", "ports", "words"),
    [
        ({}, ["a", "a"], "has 2 slots, and 1 different ports"),
        ({"leader": {"centre": [0, 0, 6]}}, ["a", "b"], "slot comes to -9.0 m above home"),
    ],
)
def test_a_companion_refuses_before_it_opens_a_port(changes, ports, words):
    with pytest.raises(InputError, match=words):
        run_formation(load_formation("quad-formation").changed(**PAIR | changes), ports)


@pytest.mark.parametrize("key", [None, Key(bytes(range(32)))], ids=["open", "signed"])
def test_on_board_a_vehicle_follows_a_leading_one_and_falls_back_when_it_is_lost(key):
    leader = {"FORM_LAW": 1, "FORM_MEMBER": 0}
    follower = {"FORM_LAW": 1, "FORM_SLOT_E": 5, "MAV_SYS_ID": 2}
    field = Field(((0, 0, 0), leader), ((3, 8, 0), follower), key=key)
    offboard = (field.links[1], dialect.MAV_CMD_DO_SET_MODE, 1, 6, 0, math.nan)
    with pytest.raises(RefusedError):
        run_command(*offboard)
    field.take_off()
    run_command(*offboard)

    def gap():
        first, second = (list(b.autopilot.flight.estimate.position) for b in field.boards)
        return np.subtract(second, first) / 2**16

    field.stay(6)
    assert gap() == pytest.approx([0, 5, 0], abs=0.15)
    field.links[0].mav.command_int_send(
        *field.links[0].target, dialect.MAV_FRAME_LOCAL_NED, dialect.MAV_CMD_DO_REPOSITION,
        0, 0, 3, 1, 0, math.nan, 400_000, 0, -5,
    )  # fmt: skip
    field.stay(6)
    assert field.boards[1].position[0] > 8
    assert gap() == pytest.approx([0, 5, 0], abs=0.3)
    assert field.modes[1] == MODES["offboard"]

    field.jammed = True
    field.stay(7)
    assert field.modes[1] != MODES["offboard"]
    assert field.boards[1].autopilot.flight.phase == ENUMS["phase"]["airborne"]


@pytest.mark.parametrize(("law", "jammed"), [(1, False), (1, True), (2, True)])
def test_a_follower_does_not_follow_a_landing_leader_into_the_ground(law, jammed):
    leader = {"FORM_LAW": law, "FORM_MEMBER": 0}
    field = Field(((0, 0, 0), leader), ((0, 5, 0), {"FORM_LAW": law, "FORM_SLOT_E": 5})).take_off()
    run_command(field.links[1], dialect.MAV_CMD_DO_SET_MODE, 1, 6, 0, math.nan)
    run_command(field.links[0], dialect.MAV_CMD_NAV_LAND, 0, 0, 0, math.nan, math.nan, math.nan)
    field.stay(1.2)
    field.jammed = jammed
    heights = []
    for _ in range(25):
        field.stay(0.4)
        heights.append(-field.boards[1].position[2])
    assert field.boards[0].position[2] > -0.3
    assert 0.8 < min(heights) < 2


@pytest.mark.slow
def test_the_command_steers_two_emulated_boards(tercel, emulate, find_udp_port, tmp_path):
    keys = "\n".join(f"{k} = {json.dumps(v)}" for k, v in PAIR.items() if k != "scoring")
    (tmp_path / "pair.toml").write_text(
        f'version = 1\nbase = "quad-formation"\n{keys}\nscoring = {{start = 10}}\n'
    )
    # Nobody attends them between the take-off and the command.
    (patient := tmp_path / "patient.toml").write_text("version = 1\nFS_LINK_TIME = 0\n")
    ports = []
    for seed in range(2):
        address = f"127.0.0.1:{find_udp_port()}"
        emulate("--udp", address, "--seed", seed, "--gains", patient)
        ports.append(f"udpin:{address}")
    for port, east in zip(ports, (-2, 2), strict=True):
        with connect(port, timeout=120) as link:
            assert link.receive("HOME_POSITION", 60)
            arm(link)
            run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, math.nan, 0, 0, 3)
            assert link.receive("GLOBAL_POSITION_INT", 60, lambda m: m.relative_alt > 2500)
            # Both took off from one spot, and getting round each other can outlast the flight.
            link.mav.command_int_send(
                *link.target, dialect.MAV_FRAME_LOCAL_NED, dialect.MAV_CMD_DO_REPOSITION,
                0, 0, -1, 1, 0, math.nan, 0, east * 10_000, -3,
            )  # fmt: skip
            assert link.receive("LOCAL_POSITION_NED", 60, lambda m: abs(m.y) > 1.7)
    done = tercel("formation", "run", "pair.toml", "--port", ports[0], "--port", ports[1], "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["position_rms_m"] < 0.5, done.stdout
