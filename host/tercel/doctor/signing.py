"""Finds out whether signing is why a vehicle does not answer."""

from tercel.built import dialect
from tercel.doctor.diagnosis import Finding
from tercel.link.cable import Cable
from tercel.link.connection import Connection
from tercel.link.frames import FrameSplitter
from tercel.link.observer import WAKE_UP, observer
from tercel.link.signing import WANTS_SIGNING, is_signed, signer_for

_TRIES = 3
_WAIT_SECONDS = 1.3


def without_keys(capture: bytes) -> bytes:
    """The capture without any SETUP_SIGNING frame, so that it can be shared."""
    for frame in FrameSplitter().split(capture, last=True):
        if frame.id == dialect.MAVLINK_MSG_ID_SETUP_SIGNING:
            capture = capture.replace(frame.raw, b"")
    return capture


def check_signing(cable: Cable, baud: int, heard: bytes) -> list[Finding]:
    """Sends a request to see whether the vehicle ignores us for want of the right key.

    Listening is not enough, because ArduPilot also signs on a port that needs no signature.
    """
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
    trouble = None
    if signer:
        trouble = signer.complaint
    elif link.wants_signing:
        trouble = WANTS_SIGNING
    if not trouble:
        return []
    evidence, _, cure = trouble.partition(". ")
    return [Finding("signing", f"{evidence}.", cure)]
