"""The promise: every target flies the same bits, whichever compiler built it."""

import subprocess
import sys
from pathlib import Path

import pytest

from tercel.bench.footprint import footprint
from tercel.core.boards import BOARDS
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.targets.link import open_link_target

ROOT = Path(__file__).parents[2]


def digest(law, board=None, image=None):
    scenario = load_scenario("attitude")
    if board is None:
        return simulate(scenario, law, duration=1, record=False).info["output_digest"]
    with open_link_target(board, configure(scenario, law, None), None, image) as target:
        flight = simulate(scenario, law, duration=1, controller=target, record=False)
        figures = target.figures()
    assert 0 < figures["law_instructions_max"] < figures["tick_instructions_max"]
    assert figures["tick_instructions_max"] < 29_400 or board != "dsp"
    return flight.info["output_digest"]


@pytest.mark.parametrize("board", BOARDS)
def test_zig_images_match_the_host(board):
    assert digest("it2-lag", board) == digest("it2-lag") != digest("cascade")


@pytest.fixture(scope="module")
def gcc_images(program, tmp_path_factory):
    program("arm-none-eabi-gcc")
    folder = tmp_path_factory.mktemp("gcc")
    cmake = program("cmake")
    options = ["-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={program('ninja')}"]
    options += [
        "--toolchain",
        "firmware/cmake/arm-gcc.cmake",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    subprocess.run([cmake, "-S", ".", "-B", folder, *options], cwd=ROOT, check=True)
    subprocess.run([cmake, "--build", folder, "--target", *BOARDS], check=True)
    return folder / "images"


@pytest.mark.slow
@pytest.mark.parametrize("board", BOARDS)
def test_gcc_images_fit_their_stack(gcc_images, board):
    memory = footprint(gcc_images / f"tercel-{board}.elf")
    assert memory.stack_bound < memory.stack_reserved


@pytest.mark.slow
@pytest.mark.parametrize("board", BOARDS)
def test_gcc_images_match_the_host(gcc_images, board):
    for law in ("it2-lag", "it2-smc", "cascade"):
        assert digest(law, board, gcc_images / f"tercel-{board}.elf") == digest(law)
