import base64
import json
import random
import zlib

import pytest

from tercel.core.boards import BOARDS
from tercel.core.errors import InputError
from tercel.flash.bootloader import flash_crc
from tercel.flash.firmware import pack, read_firmware
from tercel.flash.stamp import stamp

IMAGE = stamp(random.Random(1).randbytes(333), 50)
PX4 = pack(IMAGE, BOARDS["fmuv5"], ".px4", "1.0")


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "firmware").write_bytes(data)
        return read_firmware(tmp_path / "firmware")

    return read_bytes


def edited(**changes):
    return json.dumps(json.loads(PX4) | changes).encode()


def packed(image):
    return {"image": base64.b64encode(zlib.compress(image)).decode(), "image_size": len(image)}


def test_crc_starts_from_zero_and_is_not_inverted():
    assert flash_crc(b"123456789", 9) == 0x2DFD2D88
    assert flash_crc(b"", 1_032_192) == 0x8DC86B7A


def test_a_file_has_what_other_flashers_look_for():
    fields = json.loads(PX4)
    assert zlib.decompress(base64.b64decode(fields["image"])) == IMAGE
    assert (fields["board_id"], fields["image_maxsize"], fields["image_size"]) == (50, 2064384, 352)
    assert b'"image": "' in PX4


@pytest.mark.parametrize("data", [IMAGE, PX4, b"\xef\xbb\xbf" + PX4.replace(b"\n", b"\r\n")])
def test_our_files_read_back(read, data):
    firmware = read(data)
    assert (firmware.image, firmware.board_id) == (IMAGE, 50)
    assert firmware.build_id == IMAGE[36:44].hex()


def test_a_stock_file_is_padded_to_whole_words(read):
    firmware = read(edited(magic="APJFWv1", summary="Pixhawk4", **packed(b"stock")))
    assert firmware.image == b"stock\xff\xff\xff"
    assert (firmware.description, firmware.build_id) == ("ArduPilot Pixhawk4", None)


@pytest.mark.parametrize("data", [IMAGE, PX4], ids=["bin", "px4"])
def test_every_truncation_is_refused(read, data):
    for length in range(len(data)):
        with pytest.raises(InputError):
            read(data[:length])


@pytest.mark.parametrize("data", [IMAGE, PX4], ids=["bin", "px4"])
def test_no_flipped_bit_changes_what_would_be_flashed(read, data):
    for at in range(len(data)):
        try:
            firmware = read(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        except InputError:
            continue
        assert (firmware.image, firmware.board_id) == (IMAGE, 50)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"<html>Not found</html>", "no board id and no checksum"),
        (b"\x7fELF" + bytes(40), "truncated or corrupt"),
        (b'{"a":' * 5000, "truncated or corrupt"),
        (edited(board_id="50"), "'board_id' is missing"),
        (edited(board_id=9), "built for 50"),
        (edited(image_size=4), "not 4"),
        (edited(extf_image_size=8), "external flash"),
        (edited(**packed(bytes(17 << 20))), "over 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_fault(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)
