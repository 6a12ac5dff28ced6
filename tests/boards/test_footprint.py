import pytest
from support.ground_station import talk_to
from support.host_autopilot import vehicle_parameters

from tercel.bench import footprint as analysis
from tercel.core.boards import BOARDS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.link.parameters import fetch_parameters, set_parameters


@pytest.mark.parametrize("name", BOARDS)
def test_the_stack_bound_covers_what_runs_and_fits_the_reserve(name):
    board = EmulatedBoard(name)
    link = talk_to(board)
    set_parameters(link, vehicle_parameters())
    fetch_parameters(link)
    board.run(0.5)
    memory = analysis.footprint(board.facts.image)
    stack = board.chip.processor.ram[: memory.stack_reserved]
    used = len(stack.lstrip(stack[:1]))
    assert 200 < used <= memory.stack_bound < memory.stack_reserved


def test_the_bound_follows_calls_through_pointers(tmp_path):
    image = EmulatedBoard("dsp", powered=False).chip.image
    elf = bytearray(BOARDS["dsp"].image.read_bytes())
    law_step = next(span for name, span in image.functions if name.endswith("cascade_step"))
    at = elf.index(image.contents[:64]) + law_step.start - image.address
    elf[at : at + 4] = b"\xad\xf5\x00\x5d"  # sub.w sp, sp, #8192
    (tmp_path / "deep.elf").write_bytes(elf)
    assert analysis.footprint(tmp_path / "deep.elf").stack_bound > 8192


def test_a_small_number_is_not_taken_for_the_low_half_of_an_address(monkeypatch):
    code = ["movw r0, #0xa129", "movw r1, #0x1235", "movt r1, #0x803"]
    monkeypatch.setattr(analysis, "_instructions", lambda *_: code)
    assert analysis._analyse(None, "function", range(12)).constants == {0x0803_1235}


@pytest.mark.parametrize("name", BOARDS)
def test_no_instruction_uses_the_fpu(name):
    image = EmulatedBoard(name, powered=False).chip.image
    texts = [text for _, span in image.functions for text in analysis._instructions(image, span)]
    assert len(texts) > 10_000
    assert [text for text in texts if text.startswith("v")] == []
