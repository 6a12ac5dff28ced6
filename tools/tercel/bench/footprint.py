"""An image's flash and RAM, and a bound on its stack that comes from the machine code."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs

from tercel.core.errors import TercelError
from tercel.hil.emulator.image import Image, read_image

_EXCEPTION_FRAME = 36  # Eight registers, and a word of alignment.
# These match Thumb instructions as Capstone prints them.
_CONDITION = "(?:eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_PUSH = re.compile(rf"(?:push{_CONDITION}\S* |stmdb\S* sp!, )\{{(.*)\}}")
_RESERVE = re.compile(r"sub\S* sp, (?:sp, )?#(\w+)|str\S* .*\[sp, #-(\w+)\]!")
_UNBOUNDED = re.compile(r"sub\S* (?:sp|\w+, sp), (?:sp, )?[a-z]")
_DIRECT = re.compile(rf"bl?{_CONDITION}(?:\.w)? #(\w+)")
_INDIRECT = re.compile(rf"bl?x{_CONDITION} (?!lr)")
_LOW_HALF = re.compile(r"movw\S* (\w+), #(\w+)")
_HIGH_HALF = re.compile(r"movt\S* (\w+), #(\w+)")


@dataclass(frozen=True)
class Footprint:
    """What an image needs, in bytes."""

    flash: int
    ram: int
    """This includes `stack_reserved`."""
    stack_reserved: int
    stack_bound: int
    """The most stack that any chain of calls can use, with an exception on top."""


@dataclass
class _Function:
    frame: int = 0
    calls: set[int] = field(default_factory=set)
    calls_pointer: bool = False
    constants: set[int] = field(default_factory=set)
    """The words that it may build with MOVW and MOVT. Any may be a function's address."""


def footprint(path: Path) -> Footprint:
    image = read_image(path)
    bottom = image.symbol("stack_bottom")
    ram = image.symbol("bss_end") - bottom
    reserved = image.symbol("stack_top") - bottom
    return Footprint(len(image.contents), ram, reserved, _stack_bound(image))


def _instructions(image: Image, span: range) -> list[str]:
    """Leaves out the literal pools and jump tables, which the assembler marks."""
    decoder = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
    marks = [mark for mark in image.code_marks if span.start < mark[0] < span.stop]
    texts = []
    for (start, is_code), (stop, _) in pairwise([(span.start, True), *marks, (span.stop, False)]):
        if not is_code:
            continue
        code = image.contents[start - image.address : stop - image.address]
        decoded = list(decoder.disasm_lite(code, start))
        if sum(size for _, size, _, _ in decoded) != len(code):
            raise TercelError(f"The code at {image.describe(start)} cannot be decoded.")
        texts += [f"{mnemonic} {operands}" for _, _, mnemonic, operands in decoded]
    return texts


def _analyse(image: Image, name: str, span: range) -> _Function:
    """The frame is the sum of all that the function ever pushes, on any path."""
    function = _Function()
    lows: defaultdict[str, set[int]] = defaultdict(set)
    highs: defaultdict[str, set[int]] = defaultdict(set)
    for text in _instructions(image, span):
        if found := _PUSH.match(text):
            function.frame += 4 * len(found[1].split(","))
        elif found := _RESERVE.match(text):
            function.frame += int(found[1] or found[2], 0)
        elif found := _DIRECT.match(text):
            target = int(found[1], 0)
            if target not in span:
                function.calls.add(target)
        elif found := _LOW_HALF.match(text):
            lows[found[1]].add(int(found[2], 0))
        elif found := _HIGH_HALF.match(text):
            highs[found[1]].add(int(found[2], 0))
        elif _UNBOUNDED.match(text):
            raise TercelError(f"{name} has a stack frame of variable size. Give it a fixed one.")
        function.calls_pointer |= bool(_INDIRECT.match(text))
    # A MOVW alone is an ordinary number, which may match the low half of an address by chance.
    any_low = set().union(*lows.values())
    for register, values in highs.items():
        for high, low in product(values, lows[register] or any_low):
            function.constants.add(high << 16 | low)
    return function


def _stack_bound(image: Image) -> int:
    """The deepest chain of calls. A call through a pointer may reach any function whose address
    the image holds, but as nothing recurses, no chain passes one function twice."""
    functions = {span.start: _analyse(image, name, span) for name, span in image.functions if span}
    entry = image.symbol("reset_entry")
    vectors = image.symbol("vector_table_end") - image.address
    words = set(np.frombuffer(image.contents[vectors:], "<u4").tolist())
    words.update(*(function.constants for function in functions.values()))
    # A pointer to a function has the Thumb bit set, and is in a table or is built by MOVW and MOVT.
    pointed_to = {address for address in functions if address | 1 in words}

    @cache
    def depth(address: int, pointer_callers: frozenset[int]) -> int:
        function = functions[address]
        callees = function.calls
        if function.calls_pointer:
            if address in pointer_callers:
                return 0
            callees = callees | pointed_to
            pointer_callers |= {address}
        return function.frame + max((depth(c, pointer_callers) for c in callees), default=0)

    return depth(entry, frozenset()) + _EXCEPTION_FRAME
