"""Small logs of every format, made with other people's encoders where there are any."""

import struct

from pymavlink.dialects.v20 import all as mavlink

EPOCH_US = 1_700_000_000_000_000


def frame(message, system=1, sequence=0, old=False, signed=False, component=1):
    encoder = mavlink.MAVLink(None, system, component)
    encoder.seq = sequence % 256
    encoder.signing.secret_key, encoder.signing.sign_outgoing = bytes(32), signed
    return bytes(message.pack(encoder, force_mavlink1=old))


def attitude(index, **options):
    message = mavlink.MAVLink_attitude_message(index, 0.1, -0.2, index / 1000, 0, 0, 0)
    return frame(message, sequence=index, **options)


def status(text):
    return frame(mavlink.MAVLink_statustext_message(4, text.encode()))


def tlog(frames, step_us=20_000):
    return b"".join(struct.pack(">Q", EPOCH_US + i * step_us) + f for i, f in enumerate(frames))


def dataflash_format(number, name, codes, columns, size):
    texts = (text.encode() for text in (name, codes, columns))
    return b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, size, *texts)


def dataflash(count):
    """A definition, then `count` messages of 15 bytes."""
    messages = (b"\xa3\x95\x07" + struct.pack("<Qhh", 1000 * i, i, -250) for i in range(count))
    return dataflash_format(7, "ATT", "Qhc", "TimeUS,Index,Roll", 15) + b"".join(messages)


def ulog_message(kind, body):
    return struct.pack("<HB", len(body), ord(kind)) + body


def ulog(count, formats=("probe:uint64_t timestamp;int16_t Index;",)):
    """Definitions, then `count` messages of 15 bytes."""
    head = b"ULog\x01\x12\x35\x01" + bytes(8) + ulog_message("B", bytes(40))
    head += b"".join(ulog_message("F", text.encode()) for text in formats)
    messages = (ulog_message("D", struct.pack("<HQh", 0, 1000 * i, i)) for i in range(count))
    return head + ulog_message("A", b"\0\0\0probe") + b"".join(messages)
