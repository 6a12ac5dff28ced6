"""A law that hangs or crashes in flight is abandoned, and cascade flies the same tick."""

import pytest
from support.emulated_board import patch
from support.ground_station import talk_to

from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.link.commands import arm
from tercel.link.hil import Lockstep, enter_hil

BROKEN_FROM = 200
TROUBLES = {
    "hang": b"\xfe\xe7",
    "undefined instruction": b"\x00\xde",
    "stack overflow": b"\xff\xb4\xfd\xe7",
}


class Saboteur:
    def __init__(self, board, session, code):
        self.board = board
        self.session = session
        self.code = code
        self.ticks = 0

    def tick(self, record):
        if self.ticks == BROKEN_FROM:
            patch(self.board, "tc_it2_lag_step", self.code)
        self.ticks += 1
        return self.session.tick(record)


@pytest.mark.parametrize("hangs", [False, True])
@pytest.mark.parametrize("wraps_in", [10, 499, 501])
def test_the_deadline_keeps_its_length_where_the_microseconds_wrap(wraps_in, hangs):
    board = EmulatedBoard("fmuv5")
    flight = simulate(duration=0.005)
    link = talk_to(board)
    timer = board.chip.peripherals["TIM2"]
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, flight.parameters)
    arm(link)
    timer._count = lambda: 2**32 - wraps_in
    if hangs:
        patch(board, "tc_it2_lag_step", TROUBLES["hang"])
    board.watch("tc_attitude_step")
    output = Lockstep(link).tick(flight.inputs[0])
    assert (output == flight.outputs[0]) != hangs
    assert (abs(board.instructions.watched_max / 216 - 500) < 10) == hangs


@pytest.mark.parametrize(
    ("name", "trouble"),
    [*((name, "hang") for name in BOARDS), *(("fmuv5", trouble) for trouble in list(TROUBLES)[1:])],
)
def test_cascade_takes_over_with_the_motors_running(name, trouble):
    board = EmulatedBoard(name)
    scenario = load_scenario("attitude")
    board.chip.strict = trouble == "hang"
    link = talk_to(board)
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, configure(scenario, "it2-lag", None).parameters)
    arm(link)
    saboteur = Saboteur(board, Lockstep(link), TROUBLES[trouble])
    flight = simulate(scenario, duration=0.5, controller=saboteur)

    laws = flight.outputs["law"]
    assert set(laws[:BROKEN_FROM]) == {ATTITUDE_LAWS["it2-lag"].id}
    assert set(laws[BROKEN_FROM:]) == {ATTITUDE_LAWS["cascade"].id}
    assert flight.outputs["motors"].sum(axis=1).min() > 0
    assert flight.info["attitude_peak_deg"] < 5
    assert board.resets == []
