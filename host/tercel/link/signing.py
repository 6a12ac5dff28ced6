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
_OLD = "The vehicle's timestamps are old. Check that it hears this computer, and this clock."

_START_V2, _HEADER_SIZE = 0xFD, 10
_SIGNATURE_SIZE, _PROOF_SIZE = 13, 6
_EPOCH = 1_420_070_400
_STAMPS_PER_SECOND = 100_000
_LAST_STAMP = 2**48 - 1
_NEW_STREAM_LAG = 60 * _STAMPS_PER_SECOND
_SETUP_SIGNING = (256).to_bytes(3, "little")
_FROM_RADIOS = {109, 166}
"""RADIO_STATUS and RADIO, which a modem adds by itself."""


def timestamp_now() -> int:
    return max(int((time.time() - _EPOCH) * _STAMPS_PER_SECOND), 1)


def is_signed(frame: bytes) -> bool:
    return frame[0] == _START_V2 and bool(frame[2] & 1)


@cache
def _checksum_change(length: int) -> int:
    """A CRC is linear, so what one flipped bit does to it depends only on how much follows."""
    change = 1
    for _ in range(8 * (_HEADER_SIZE - 2 + length + 1)):
        change = change >> 1 ^ (0x8408 if change & 1 else 0)
    return change


def _flip_flag(frame: bytes) -> bytes:
    """Without any signature."""
    end = _HEADER_SIZE + frame[1]
    checksum = int.from_bytes(frame[end : end + 2], "little") ^ _checksum_change(frame[1])
    return b"%b%c%b%b" % (frame[:2], frame[2] ^ 1, frame[3:end], checksum.to_bytes(2, "little"))


def fit_to_log(frame: bytes) -> bytes:
    """Nothing for a frame that carries a key, and any other without its signature."""
    if frame[0] != _START_V2:
        return frame
    if frame[7:10] == _SETUP_SIGNING:
        return b""
    return _flip_flag(frame) if frame[2] & 1 else frame


class Signer:
    """One end of a signed link. `port` is a name, from which the link id is drawn."""

    def __init__(self, key: Key, port: str = "", now: Callable[[], int] = timestamp_now) -> None:
        self.key, self._now = key, now
        self.complaint: str | None = None
        """What was wrong with the frames, until one is accepted."""
        self._link_id = zlib.crc32(os.fsencode(port)) % 256
        self._timestamp = 0
        self._streams: dict[bytes, int] = {}

    def sign(self, frame: bytes) -> bytes:
        """Takes an unsigned MAVLink 2 frame."""
        self._timestamp = min(max(self._timestamp + 1, self._now()), _LAST_STAMP)
        body = _flip_flag(frame) + (self._timestamp << 8 | self._link_id).to_bytes(7, "little")
        return body + self._proof(body)

    def accepts(self, frame: bytes) -> bool:
        if not is_signed(frame):
            kind = int.from_bytes(frame[7:10] if frame[0] == _START_V2 else frame[5:6], "little")
            return kind in _FROM_RADIOS or self._refuse(self.complaint or UNSIGNED)
        if not hmac.compare_digest(self._proof(frame[:-_PROOF_SIZE]), frame[-_PROOF_SIZE:]):
            return self._refuse(WRONG_KEY)
        stream = frame[5:7] + frame[-_SIGNATURE_SIZE:][:1]
        stamp = int.from_bytes(frame[1 - _SIGNATURE_SIZE : -_PROOF_SIZE], "little")
        self._timestamp = max(self._timestamp, self._now())
        if stamp <= self._streams.get(stream, self._timestamp - _NEW_STREAM_LAG - 1):
            return self._refuse(_OLD)
        self._streams[stream], self._timestamp = stamp, max(self._timestamp, stamp)
        self.complaint = None
        return True

    def _refuse(self, complaint: str) -> bool:
        if not self._streams:
            self.complaint = complaint
        return False

    def _proof(self, body: bytes) -> bytes:
        return hashlib.sha256(self.key.secret + body).digest()[:_PROOF_SIZE]


def signer_for(port: str, key: Key | None = None) -> Signer | None:
    """With `key`, or else with the one that the user chose, if any."""
    key = key or chosen_key()
    return Signer(key, port) if key else None
