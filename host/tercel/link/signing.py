"""MAVLink 2 signatures on whole frames, of any dialect."""

import hashlib
import hmac
import os
import time
import zlib
from collections.abc import Callable
from functools import cache

from tercel.link.keys import Key, chosen_key

WANTS_SIGNING = (
    "This vehicle wants signing. Give its key, as in `tercel --key FILE ...`, or use USB."
)
WRONG_KEY = "The vehicle signs with another key. Give that one, or set this one over USB."
UNSIGNED = "The vehicle does not sign. Leave out --key and TERCEL_KEY, or run `tercel key set`."
_OLD_TIMESTAMPS = (
    "The vehicle's timestamps are old. Check that it hears this computer, and this clock."
)

# Frames are indexed directly. In MAVLink 2, byte 1 is the payload's length, bit 0 of byte 2 says
# that it is signed, bytes 5 and 6 are the sender, and bytes 7 to 9 are the message id.
_START_V2 = 0xFD
_HEADER_SIZE = 10
_SIGNATURE_SIZE = 13  # a link id, a 6-byte timestamp and the hash
_HASH_SIZE = 6
_CRC_POLYNOMIAL = 0x8408
_EPOCH = 1_420_070_400  # 1 January 2015
_STAMPS_PER_SECOND = 100_000
_MAX_TIMESTAMP = 2**48 - 1
_MAX_NEW_STREAM_AGE = 60 * _STAMPS_PER_SECOND
_SETUP_SIGNING = (256).to_bytes(3, "little")
_FROM_RADIOS = {109, 166}
"""RADIO_STATUS and RADIO, which a modem adds by itself."""


def timestamp_now() -> int:
    """The time as signatures give it, in units of 10 us since 2015."""
    return max(int((time.time() - _EPOCH) * _STAMPS_PER_SECOND), 1)


def is_signed(frame: bytes) -> bool:
    return frame[0] == _START_V2 and bool(frame[2] & 1)


@cache
def _checksum_change(length: int) -> int:
    """What to XOR into the checksum of a payload of `length` when the signed flag flips.

    A CRC is linear, so the effect of one bit depends only on how many bits follow it. The message's
    CRC extra need not be known, so this works for any dialect.
    """
    change = 1
    for _ in range(8 * (_HEADER_SIZE - 2 + length + 1)):
        change = change >> 1 ^ (_CRC_POLYNOMIAL if change & 1 else 0)
    return change


def _toggle_signed_flag(frame: bytes) -> bytes:
    """The frame with its signed flag flipped, its checksum corrected and no signature."""
    end = _HEADER_SIZE + frame[1]
    checksum = int.from_bytes(frame[end : end + 2], "little") ^ _checksum_change(frame[1])
    return b"%b%c%b%b" % (frame[:2], frame[2] ^ 1, frame[3:end], checksum.to_bytes(2, "little"))


def strip_secrets(frame: bytes) -> bytes:
    """The frame as it may be logged: without its signature, or empty if it carries a key."""
    if frame[0] != _START_V2:
        return frame
    if frame[7:10] == _SETUP_SIGNING:
        return b""
    return _toggle_signed_flag(frame) if frame[2] & 1 else frame


class Signer:
    """One end of a signed link. `port` is a name, from which the link id is drawn."""

    def __init__(self, key: Key, port: str = "", now: Callable[[], int] = timestamp_now) -> None:
        self.key = key
        self._now = now
        self.complaint: str | None = None
        """Why frames are being refused, for the user. None once one has been accepted."""
        self._link_id = zlib.crc32(os.fsencode(port)) % 256
        self._timestamp = 0
        self._streams: dict[bytes, int] = {}
        """The last timestamp of each stream, which is a system, a component and a link id."""

    def sign(self, frame: bytes) -> bytes:
        """Signs an unsigned MAVLink 2 frame."""
        self._timestamp = min(max(self._timestamp + 1, self._now()), _MAX_TIMESTAMP)
        body = _toggle_signed_flag(frame) + (self._timestamp << 8 | self._link_id).to_bytes(
            7, "little"
        )
        return body + self._hash(body)

    def accepts(self, frame: bytes) -> bool:
        """Whether a frame has a valid signature, and is not a replay of an earlier one."""
        if not is_signed(frame):
            kind = int.from_bytes(frame[7:10] if frame[0] == _START_V2 else frame[5:6], "little")
            return kind in _FROM_RADIOS or self._refuse(self.complaint or UNSIGNED)
        if not hmac.compare_digest(self._hash(frame[:-_HASH_SIZE]), frame[-_HASH_SIZE:]):
            return self._refuse(WRONG_KEY)
        stream = frame[5:7] + frame[-_SIGNATURE_SIZE:][:1]
        stamp = int.from_bytes(frame[1 - _SIGNATURE_SIZE : -_HASH_SIZE], "little")
        self._timestamp = max(self._timestamp, self._now())
        too_old_for_new_stream = self._timestamp - _MAX_NEW_STREAM_AGE - 1
        if stamp <= self._streams.get(stream, too_old_for_new_stream):
            return self._refuse(_OLD_TIMESTAMPS)
        self._streams[stream] = stamp
        self._timestamp = max(self._timestamp, stamp)
        self.complaint = None
        return True

    def _refuse(self, complaint: str) -> bool:
        if not self._streams:
            self.complaint = complaint
        return False

    def _hash(self, body: bytes) -> bytes:
        return hashlib.sha256(self.key.secret + body).digest()[:_HASH_SIZE]


def signer_for(port: str, key: Key | None = None) -> Signer | None:
    """A signer with `key`, or else with the key that the user chose. None if there is neither."""
    key = key or chosen_key()
    return Signer(key, port) if key else None
