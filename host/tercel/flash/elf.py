"""Converts between an ELF file and the flat bytes that it puts in flash."""

from io import BytesIO
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

MAX_IMAGE_SIZE = 16 * 2**20


class FlatImage(NamedTuple):
    address: int
    data: bytes


class _Section(NamedTuple):
    address: int
    file_offset: int
    size: int


def _stored_sections(elf: bytes) -> list[_Section]:
    """Sections by load address. Segments would not do: a linker may put ELF's header in one."""
    file = ELFFile(BytesIO(elf))
    found = sorted(
        _Section(
            segment["p_paddr"] + section["sh_offset"] - segment["p_offset"],
            section["sh_offset"],
            section["sh_size"],
        )
        for segment in file.iter_segments("PT_LOAD")
        for section in file.iter_sections()
        if section["sh_type"] != "SHT_NOBITS"
        and section["sh_size"]
        and segment.section_in_segment(section)
    )
    if not found or found[-1].address + found[-1].size - found[0].address > MAX_IMAGE_SIZE:
        raise ValueError("its sections do not form one flash image")
    return found


def flatten(elf: bytes) -> FlatImage:
    """The bytes that an ELF file puts in flash. Gaps between sections are erased flash, 0xFF."""
    sections = _stored_sections(elf)
    start = sections[0].address
    data = b""
    for address, offset, size in sections:
        data = data.ljust(address - start, b"\xff") + elf[offset : offset + size]
    return FlatImage(start, data)


def overwrite_start(elf: bytes, start: bytes) -> bytes:
    """The same file with `start` as the first bytes of its image."""
    offset = _stored_sections(elf)[0].file_offset
    return elf[:offset] + start + elf[offset + len(start) :]
