"""Writes C that packs and unpacks messages by shifts and masks, for any width of char."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generate.c_text import header, source
from generate.mavlink.dialect import Dialect

INT_MAX = 0x7FFF  # the least that C promises, and so the most that an enum may hold


@dataclass(frozen=True)
class Member:
    """One field of a message's C struct. A float is held as its REAL32 bit pattern."""

    name: str
    wire_type: str
    bits: int
    offset: int
    count: int
    """0 for a scalar."""

    @property
    def signed(self) -> bool:
        return self.wire_type.startswith("int")

    @property
    def octets(self) -> bool:
        return self.count > 0 and self.bits == 8 and not self.signed

    def declaration(self) -> str:
        """A signed 64-bit field is held unsigned: it is only ever a time stamp."""
        narrow = "int32_t" if self.signed else "uint32_t"
        kind = "tc_octet" if self.octets else "uint64_t" if self.bits == 64 else narrow
        length = f"[{self.count}]" if self.count else ""
        return f"    {kind} {self.name}{length}; /* {self.wire_type} */"

    def pack(self) -> str:
        if self.octets:
            return f"    tc_copy_octets(out + {self.offset}, m->{self.name}, {self.count});"
        loop, place, offset = self._element()
        cast = "(uint32_t)" if self.signed and self.bits < 64 else ""
        return f"    {loop}tc_put{self.bits}(out + {offset}, {cast}{place});"

    def unpack(self) -> str:
        if self.octets:
            return f"    tc_read_octets(m->{self.name}, in, {self.offset}, {self.count});"
        loop, place, offset = self._element()
        value = f"tc_read{self.bits}(in, {offset})"
        if self.signed and self.bits < 64:
            value = f"tc_signed({value}, {self.bits})"
        return f"    {loop}{place} = {value};"

    def _element(self) -> tuple[str, str, str]:
        if not self.count:
            return "", f"m->{self.name}", str(self.offset)
        loop = f"for (size_t i = 0; i < {self.count}; i++) "
        return loop, f"m->{self.name}[i]", f"{self.offset} + {self.bits // 8} * i"


def files(dialect: Dialect) -> dict[str, str]:
    used = tomllib.loads(Path(__file__).with_name("used.toml").read_text(encoding="utf-8"))
    declarations = ['#include "link/channel.h"', f"#define TC_VERSION {_version():#x}UL"]
    definitions: list[str] = []
    pieces = [_known_messages(dialect), _record_parts(dialect)]
    for name in used["messages"]:
        message = dialect.messages[name]
        pieces.append(_message(message, used["shortened"].get(name, message.wire_length)))
    for name in used["enums"]:
        declarations += _constants(dialect.enums[name])
    for declared, defined in pieces:
        declarations += declared
        definitions += defined
    return header("mavlink", declarations) | source("mavlink", definitions)


def _version() -> int:
    """The project's version as AUTOPILOT_VERSION packs it, marked as a development build."""
    project = Path(__file__).parents[3] / "pyproject.toml"
    version = tomllib.loads(project.read_text(encoding="utf-8"))["project"]["version"]
    return int.from_bytes(bytes([*map(int, version.split(".")[:3]), 0]), "big")


def _row(message: Any) -> str:
    return f"{message.id << 8 | message.crc_extra:#x}UL"


def _constants(enum: Any) -> Iterator[str]:
    entries = [entry for entry in enum.entry if not entry.end_marker]
    yield "enum {"
    yield from (f"    TC_{e.name} = {e.value}," for e in entries if e.value <= INT_MAX)
    yield "};"
    yield from (f"#define TC_{e.name} {e.value}UL" for e in entries if e.value > INT_MAX)


def _known_messages(dialect: Dialect) -> tuple[list[str], list[str]]:
    messages = sorted(dialect.messages.values(), key=lambda message: message.id)
    return ["extern const tc_dialect tc_tercel_dialect;"], [
        f"static const uint32_t rows[] = {{{', '.join(map(_row, messages))}}};",
        f"const tc_dialect tc_tercel_dialect = {{rows, {len(messages)}}};",
    ]


def _record_parts(dialect: Dialect) -> tuple[list[str], list[str]]:
    declared = [
        "/* One message's share of a record. Parts have consecutive ids. */",
        "typedef struct { uint32_t row; uint16_t first_word, words; } tc_record_part;",
    ]
    defined = []
    for side, parts in dialect.record_parts.items():
        rows, words = [], 0
        for part in parts:
            rows.append(f"{{{_row(part)}, {words}, {part.wire_length // 4 - 1}}}")
            words += part.wire_length // 4 - 1
        name = side.upper()
        table = f"const tc_record_part tc_{side}_parts[TC_{name}_PARTS]"
        sizes = f"TC_{name}_PARTS = {len(parts)}, TC_{name}_WORDS = {words}"
        declared += [
            f"enum {{ TC_MSG_TERCEL_{name} = {parts[0].id}, {sizes} }};",
            f"extern {table};",
        ]
        defined.append(f"{table} = {{{', '.join(rows)}}};")
    return declared, defined


def _members(message: Any, length: int) -> Iterator[Member]:
    for field in message.ordered_fields:
        room = (length - field.wire_offset) // field.type_length
        if room > 0:
            count = min(field.array_length, room)
            yield Member(field.name, field.type, 8 * field.type_length, field.wire_offset, count)


def _message(message: Any, length: int) -> tuple[list[str], list[str]]:
    name, members = message.name_lower, list(_members(message, length))
    send = f"bool tc_send_{name}(tc_channel *channel, const tc_msg_{name} *m)"
    unpack = f"void tc_unpack_{name}(tc_msg_{name} *m, tc_payload in)"
    declared = [
        f"enum {{ TC_MSG_{message.name} = {message.id}, TC_LENGTH_{message.name} = {length} }};",
        f"#define TC_ROW_{message.name} {_row(message)}",
        "typedef struct {",
        *(member.declaration() for member in members),
        f"}} tc_msg_{name};",
        f"{send}; /* false if the queue is full */",
        f"{unpack};",
    ]
    defined = [
        f"{send} {{",
        f"    tc_octet *out = tc_channel_reserve(channel, {length});",
        "    if (out == NULL) return false;",
        *(member.pack() for member in members),
        f"    tc_channel_commit(channel, {length}, {_row(message)});",
        "    return true;",
        "}",
        f"{unpack} {{",
        *(member.unpack() for member in members),
        "}",
    ]
    return declared, defined
