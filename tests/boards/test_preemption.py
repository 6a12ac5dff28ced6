"""Interrupts and DMA at random instructions of the real images change no output.

The firmware enables two interrupts. SysTick only ends a sleep. TIM2 abandons the law.
"""

from random import Random

import pytest
from boards.preemption import Preempter
from support.emulated_board import PIXHAWKS, patch
from support.ground_station import talk_to
from support.pixhawk_bench import Bench

from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.native import lib
from tercel.core.table import ATTITUDE_LAWS, ENUMS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.stm32.dma import Stream
from tercel.hil.simulation import simulate
from tercel.hil.targets import HostTarget
from tercel.link.commands import arm, disarm
from tercel.link.hil import Lockstep, enter_hil

TIM2_INTERRUPT = 28
OVERRAN = ENUMS["handover"]["overran"]
LAW_OVERRUN = ENUMS["hardware"]["law_overrun"]


def slow_but(quick, cases):
    return [c if c == quick else pytest.param(c, marks=pytest.mark.slow) for c in cases]


def advance_dma(chip):
    """The model writes what has arrived to RAM when its count is read."""
    for peripheral in chip.peripherals.values():
        if isinstance(peripheral, Stream):
            peripheral.read_ndtr()


class Rig:
    def __init__(self, name, law=DEFAULT_LAW, duration=0.3):
        self.expected = simulate("gusty-circle", law, duration=duration)
        self.board = EmulatedBoard(name)
        self.chip = self.board.chip
        self.link = talk_to(self.board)
        enter_hil(self.link, dialect.TERCEL_HIL_LOCKSTEP, self.expected.parameters)
        arm(self.link)
        self.session = Lockstep(self.link)
        self.preempter = Preempter(self.chip)
        self.random = Random(name + law)


class Storm(Rig):
    """SysTick pends, and DMA moves what has arrived, a few hundred instructions apart."""

    def digest(self):
        self.board.serial.paced = True  # A transfer then reads its bytes as late as it can.
        self._preempt()
        duration = self.expected.info["ticks"] / 1000
        flown = simulate("gusty-circle", duration=duration, controller=self.session, record=False)
        return flown.info["output_digest"]

    def _preempt(self):
        advance_dma(self.chip)
        if self.preempter.addresses and self.random.random() < 0.25:
            self.chip.system.tick_pending = True
            self.preempter.take_exceptions_now()
        self.preempter.after(self.random.randrange(1500), self._preempt)


@pytest.mark.parametrize("name", slow_but("fmuv5", BOARDS))
def test_systick_and_dma_at_any_instruction_leave_the_hosts_digest(name):
    storm = Storm(name)
    assert storm.digest() == storm.expected.info["output_digest"]
    assert storm.session.retries == storm.link.scanner.corrupt == 0
    addresses = storm.preempter.addresses
    assert (
        len(addresses) > 2000 and sum(map(storm.preempter.follows_it_instruction, addresses)) > 10
    )


def test_the_storm_finds_a_law_that_systick_can_interrupt():
    storm = Storm("fmuv5", duration=0.05)
    entry = storm.chip.image.symbol("call_until_exception") - storm.chip.image.address
    mask = storm.chip.image.contents.index(b"\x80\x22", entry)  # movs r2, #0x80
    patch(storm.board, "call_until_exception", b"\x00", mask - entry)
    assert storm.digest() != storm.expected.info["output_digest"]


@pytest.mark.parametrize("name", slow_but("fmuv5", PIXHAWKS))
def test_dma_at_any_instruction_changes_nothing_that_the_drivers_read(name):
    """Outside HIL there is no host to compare with, so the same board is run undisturbed."""

    def readings(disturbed):
        board = Bench(name)
        random = Random(name)
        board.io.channels = [1400] * 8
        board.crsf.channels = list(range(1100, 1900, 50))
        preempter = Preempter(board.chip)

        def preempt():
            advance_dma(board.chip)
            preempter.after(random.randrange(1500), preempt)

        if disturbed:
            preempt()
        seen = []
        for _ in range(8):
            board.run(0.05)
            seen.append(board.seen)
        assert (len(preempter.addresses) > 1000) == disturbed
        return repr(seen)

    calm = readings(False)
    assert "1400" in calm or "1850" in calm
    assert readings(True) == calm


class DeadlineRig(Rig):
    """Short flights on one board, beside the host. In each, the deadline may expire once."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.host = HostTarget(self.expected.configuration)
        self.waits_for_it_block = False

    def _expire_deadline(self):
        preempter = self.preempter
        if not self.chip.peripherals["TIM2"].registers["DIER"]:
            return
        if self.waits_for_it_block and not preempter.follows_it_instruction(
            preempter.addresses[-1]
        ):
            preempter.after(0, self._expire_deadline)
        else:
            self.chip.system.raise_interrupt(TIM2_INTERRUPT)
            preempter.take_exceptions_now()

    def abandons(self, address, instructions):
        """The host is told of an overrun in the tick in which it happens, and in no other."""
        expires_in_tick = self.random.randrange(6)
        overran = False
        first = self.random.randrange(len(self.expected.inputs) - 9)
        for tick, record in enumerate(self.expected.inputs[first : first + 9].copy()):
            aim = address if tick == expires_in_tick else 0
            self.preempter.after_reaching(aim, instructions, self._expire_deadline)
            output = self.session.tick(record)
            if tick == expires_in_tick and output["handover"] == OVERRAN:
                overran = True
                record["hardware"] |= LAW_OVERRUN
            place = self.chip.image.describe(address)
            assert output == self.host.tick(record), f"expired {instructions} after {place}"
        disarm(self.link, force=True)
        arm(self.link)
        lib.tc_flight_disarm(self.host.pointer)
        self.host.arm_in_rig_mode()
        return overran


@pytest.mark.parametrize("law", slow_but(DEFAULT_LAW, sorted(set(ATTITUDE_LAWS) - {"cascade"})))
def test_a_law_abandoned_at_any_instruction_leaves_no_trace(law):
    rig = DeadlineRig("fmuv5", law)
    rig.board.watch("tc_attitude_step")
    entry = rig.chip.image.symbol("call_until_exception")
    assert not rig.abandons(0, 0)
    longest = rig.board.instructions.watched_max
    assert sum(rig.abandons(entry, rig.random.randrange(longest)) for _ in range(150)) > 75
    rig.waits_for_it_block = True
    in_it_blocks = sum(rig.abandons(entry, rig.random.randrange(longest)) for _ in range(40))
    assert in_it_blocks > 0 or law != DEFAULT_LAW  # Some laws seldom meet a condition.


@pytest.mark.parametrize("name", slow_but("fmuv5", BOARDS))
def test_an_expiry_at_the_edge_of_the_call_costs_no_later_tick(name):
    rig = DeadlineRig(name)
    spans = [
        span
        for n, span in rig.chip.image.functions
        if n in ("call_with_deadline", "call_until_exception")
    ]
    outcomes = [rig.abandons(address, 0) for span in spans for address in span[::2]]
    assert 3 < sum(outcomes) < len(rig.preempter.addresses) - 3
