"""Reads the code and the symbols of a Cortex-M ELF file."""

import struct
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from tercel.core.errors import InputError
from tercel.flash.elf import flatten

_SYMBOL = struct.Struct("<3IB3x")
_STT_FUNC = 2
_MAX_FLASH_BYTES = 2 << 20


@dataclass(frozen=True)
class Image:
    """What an ELF file puts in flash."""

    address: int
    contents: bytes
    symbols: dict[str, int] = field(default_factory=dict)
    """Addresses by name, without the Thumb bit."""
    functions: list[tuple[str, range]] = field(default_factory=list)
    code_marks: list[tuple[int, bool]] = field(default_factory=list)
    """Where instructions (True) and data (False) begin, in order."""

    def symbol(self, name: str) -> int:
        if name not in self.symbols:
            raise InputError(f"The image has no symbol {name}: it is misspelt or was inlined.")
        return self.symbols[name]

    def describe(self, address: int) -> str:
        """An address with the name of the function that holds it."""
        for name, span in self.functions:
            if address in span:
                return f"{address:#010x} in {name}"
        return f"{address:#010x}"


def read_image(path: Path) -> Image:
    try:
        return _parse(path.read_bytes())
    except (OSError, ELFError, ValueError, struct.error) as error:
        raise InputError(f"{path} is not a readable Cortex-M ELF file: {error}.") from error


def _parse(data: bytes) -> Image:
    elf = ELFFile(BytesIO(data))
    start, contents = flatten(data)
    if elf["e_machine"] != "EM_ARM" or len(contents) > _MAX_FLASH_BYTES:
        raise ELFError("it holds no ARM program that fits 2 MiB of flash")

    symbols = {}
    functions = []
    marks = []
    for table in elf.iter_sections("SHT_SYMTAB"):
        # pyelftools would take longer over the symbols than the board takes to boot.
        names = table.stringtable.data()
        for at, value, size, info in _SYMBOL.iter_unpack(table.data()):
            name = names[at : names.index(0, at)].decode()
            is_function = info & 0xF == _STT_FUNC
            address = value & ~1 if is_function else value
            symbols[name] = address
            if is_function:
                functions.append((name, range(address, address + size)))
            if name.startswith("$"):  # A mapping symbol: $t starts Thumb code, and $d data.
                marks.append((address, name.startswith("$t")))
    return Image(start, contents, symbols, functions, sorted(marks))
