"""Tables that add four octets at a time to MAVLink's checksum, CRC-16/MCRF4XX."""

from pymavlink.generator.mavcrc import x25crc

from generate.c_text import header, source


def _remainder(octet: int, zeros: int) -> int:
    checksum = x25crc()
    checksum.crc = 0
    checksum.accumulate(bytes([octet]) + bytes(zeros))
    return checksum.crc


def files() -> dict[str, str]:
    declaration = "const uint16_t tc_checksum_table[4][256]"
    rows = [", ".join(f"{_remainder(octet, zeros)}U" for octet in range(256)) for zeros in range(4)]
    meaning = "/* [n][x]: the remainder of octet x followed by n zeros */"
    return header("checksum", [f"extern {declaration}; {meaning}"]) | source(
        "checksum", [f"{declaration} = {{", *(f"    {{{row}}}," for row in rows), "};"]
    )
