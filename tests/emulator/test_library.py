"""Instruction counts, against programs short enough to count by reading."""

import subprocess
import sys

import pytest

from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.library import EmulatedLibrary

PROGRAM = """
    .syntax unified
    .macro function name
    .global \\name
    .type \\name, %function
\\name:
    .endm

function magnitude
    cmp r0, #0
    itt lt
    rsblt r0, r0, #0
    addlt.w r0, r0, #0
    bx lr
    .size magnitude, . - magnitude

function repeat
    push {r4, lr}
    mov r4, r0
1:  bl magnitude
    subs r4, #1
    bne 1b
    pop {r4, pc}
    .size repeat, . - repeat

function tail_call
    nop
    b magnitude

function fifth_points_at
    ldr r0, [sp]
    ldr r0, [r0]
    bx lr

function dsp_only
    smmla r0, r0, r1, r2
    bx lr
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "a.s").write_text(PROGRAM)
    (folder / "a.ld").write_text("SECTIONS { . = 0x08000000; .text : { KEEP(*(.text)) } }")
    options = "-target thumb-freestanding-eabi -mcpu=cortex_m4 -nostdlib -Wl,-e,repeat"
    command = [sys.executable, "-m", "ziglang", "cc", *options.split(), "-T", "a.ld", "a.s"]
    subprocess.run([*command, "-o", "a.elf"], cwd=folder, check=True)
    return folder / "a.elf"


def test_instructions_skipped_in_an_it_block_count(elf):
    library = EmulatedLibrary("m4", elf)
    assert library.call("magnitude", -7)[:2] == (7, 5)
    assert library.call("magnitude", 7)[:2] == (7, 5)


def test_callees_are_counted_watched_and_profiled(elf):
    library = EmulatedLibrary("m4", elf)
    library.watch("magnitude")
    call = library.call("repeat", 10)
    assert (call.instructions, call.watched) == (83, 50)
    assert library.profile() == {"magnitude": 50, "repeat": 33}
    assert library.profile() == {}
    assert library.call("tail_call", 1)[1:3] == (7, 5)


def test_arguments_past_the_fourth_go_on_the_stack(elf):
    library = EmulatedLibrary("m3", elf)
    address = library.put((-5).to_bytes(4, "little", signed=True))
    assert library.call("fifth_points_at", 0, 0, 0, 0, address).result == -5


def test_the_m3_rejects_dsp_instructions(elf):
    assert EmulatedLibrary("m4", elf).call("dsp_only", 1 << 20, 1 << 20, 1).result == 257
    with pytest.raises(ChipError, match="dsp_only crashed"):
        EmulatedLibrary("m3", elf).call("dsp_only", 1, 1, 1)
