"""The fixed-point laws: against their references, their papers and bad beacons."""

import numpy as np
import pytest

from tercel.built import dialect
from tercel.core.members import MEMBER_INPUT, MEMBER_OUTPUT, new_members
from tercel.core.native import ffi, lib
from tercel.core.table import ENUMS, RECORDS
from tercel.hil.formation.laws import plan
from tercel.hil.formation.radio import packet_of
from tercel.hil.formation.scenario import load_formation
from tercel.hil.parity.formation import FORMATION_LAWS, formation_parity, shadowed

QUADS = load_formation("quad-formation").changed(plant="identified")
WINGS = load_formation("wing-formation")


@pytest.mark.parametrize(
    "law",
    [
        law if law == "formation" else pytest.param(law, marks=pytest.mark.slow)
        for law in FORMATION_LAWS
    ],
)
def test_parity(law):
    checks = [check for layer in formation_parity(law, lib, 0).values() for check in layer]
    assert [check for check in checks if not check.ok] == []


def test_parity_sees_a_wrong_law():
    gaps, _ = shadowed(plan(QUADS, "sigma-consensus"), 0, 5, lib, flies=False, form="nominal")
    assert gaps.max() > 0.05


class Member:
    """Vehicle 1, which listens to the leader, fed with frames that pymavlink packs."""

    def __init__(self):
        self.rows = new_members([{"FORM_LAW": 1}])
        self.pointer = ffi.cast("tc_member *", self.rows.ctypes.data)
        self.rows["input"]["engaged"] = 1

    def hear(self, spoil=lambda frame: frame, **fields):
        beacon = np.zeros(1, RECORDS["beacon"].dtype)[0]
        for name, value in ({"has_leader": 1} | fields).items():
            beacon[name] = value
        mav = dialect.MAVLink(None, 255, 1)
        message = mav.tercel_beacon_encode(*(beacon[name].tolist() for name in beacon.dtype.names))
        packet = packet_of(spoil(message.pack(mav)))
        lib.tc_member_read(self.pointer, ffi.from_buffer("tc_packet *", packet))

    def step(self, seconds=0.01):
        for _ in range(round(seconds * 100)):
            self.rows["input"]["clock"] += 10_000
            lib.tc_member_fly_rotor(self.pointer)
        return {value: name for name, value in ENUMS["contact"].items()}[
            self.rows["output"]["contact"][0]
        ]


@pytest.mark.parametrize(
    "fields",
    [
        {"frame": 7},
        {"member": 9},
        {"has_leader": 0},
        {"leader_position": [2**31 - 1, 0, 0]},
        {"leader_velocity": [0, -(2**31), 0]},
        {"leader_clock": 5_000_000},
        {"leader_clock": -5_000_000},
        {"spoil": lambda frame: frame[:12] + b"\1" + frame[13:]},
    ],
)
def test_an_unsound_beacon_is_no_news(fields):
    member = Member()
    member.hear(**fields)
    assert member.step() == "waiting"
    member.hear()
    assert member.step() == "fresh"


def test_news_ages_across_the_clocks_wrap_and_a_restarted_leader_is_found_again():
    member = Member()
    member.rows["input"]["clock"] = 2**31 - 1_000_000
    member.hear(clock=2**31 - 500_000, leader_clock=2**31 - 500_000)
    assert [member.step(s) for s in (1.9, 0.2, 2.8, 0.2)] == [
        "fresh",
        "coasting",
        "coasting",
        "lost",
    ]
    member.hear(clock=2**30, leader_clock=2**30)
    assert member.step() == "fresh"


def test_the_command_stays_within_its_limit_whatever_comes():
    member, random = Member(), np.random.default_rng(0)
    reach = {"position": 16000, "velocity": 120, "state": 16000, "state_rate": 120}
    for step in range(500):
        wild = {n: random.choice([-x, 0, x], 3) * 2**16 for n, x in reach.items()}
        for name in "position", "velocity":
            member.rows["input"][name] = MEMBER_INPUT.fields[name].encode(
                random.choice([-4e4, 0, 4e4], 3)
            )
        member.hear(clock=10_000 * step, leader_clock=10_000 * step, leader_position=wild["state"])
        member.hear(member=2 + step % 12, airborne=1, **wild)
        member.step()
        assert np.abs(MEMBER_OUTPUT.decode(member.rows["output"], "acceleration")).max() <= 4
