"""Finds out whether signing is why a vehicle does not answer."""

from tercel.built import dialect
from tercel.doctor.diagnosis import Finding
from tercel.link.cable import Cable
from tercel.link.connection import Connection
from tercel.link.frames import FrameSplitter
from tercel.link.observer import WAKE_UP, observer
from tercel.link.signing import WANTS_SIGNING, is_signed, signer_for

_TRIES, _WAIT_SECONDS = 3, 1.3


def without_keys(capture: bytes) -> bytes:
    for frame in FrameSplitter().split(capture, last=True):
        if frame.id == dialect.MAVLINK_MSG_ID_SETUP_SIGNING:
            capture = capture.replace(frame.raw, b"")
    return capture


def signing_trouble(cable: Cable, baud: int, heard: bytes) -> list[Finding]:
    """It takes a question to tell, as ArduPilot also signs on a port that needs no signature."""
    signer = signer_for(cable.name)
    if not (signer or any(is_signed(frame.raw) for frame in FrameSplitter().split(heard))):
        return []
    link = Connection(cable.port(baud), clock=cable.clock, ground_station=False, signer=signer)
    asker = observer()
    for _ in range(_TRIES):
        link.write(WAKE_UP)
        link.write(asker.timesync_encode(0, 1).pack(asker))
        if link.receive("TIMESYNC", _WAIT_SECONDS, lambda answer: answer.ts1 == 1):
            return []
    trouble = signer.complaint if signer else link.wants_signing and WANTS_SIGNING
    if not trouble:
        return []
    evidence, _, cure = trouble.partition(". ")
    return [Finding("signing", f"{evidence}.", cure)]
