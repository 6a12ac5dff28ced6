"""Diagnoses the bytes that crossed a link: a tlog, or a raw capture."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tercel.core.errors import InputError
from tercel.core.frames import Scanner
from tercel.core.native import lib
from tercel.doctor.diagnosis import Diagnosis, Finding
from tercel.logs.formats.mavlink import STAMP_SIZE, MavlinkSource, stamp_size
from tercel.logs.mavlink.dialect import Dialect, load_dialect
from tercel.logs.reader import open_log

_SAMPLE_SIZE = 4 << 20
_UNUSED_ID = 0xFF_FFFF
_FULL_LOAD = 0.9
_FULL_RADIO_BUFFER = 20
"""Percent free. Below about this, autopilots slow their streams down."""
_NOTABLE_LOSS = 0.01
_LONG_NOISE = 2048
"""Bytes. Damage this long is a wrong baud rate rather than a noisy wire."""
_HEAD_SIZE = 4400
"""Bytes. Enough to recognise text, and for 200 of a bootloader's longest replies."""
_BITS_PER_BYTE = 10  # with the start and stop bits


def diagnose_file(
    path: str | Path,
    baud: int | None = None,
    dialect: str | Path | None = None,
    seconds: float | None = None,
) -> Diagnosis:
    """Says what is wrong with a link, from a recording of it.

    Args:
        path: A tlog or a raw capture.
        baud: The link's rate in bits per second. Without it, the load is not judged.
        dialect: A MAVLink XML file with the vehicle's own messages.
        seconds: How long the recording took. The default is from the times in it.

    Returns:
        The senders and the traffic, and `findings` that each give evidence and a cure. `ok` is True
        if there are none.

    Raises:
        InputError: The file is missing or is an on-board log, or the dialect cannot be read.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is neither a port nor a file. Check the name.")
    result = Diagnosis(str(path), baud, path.stat().st_size)
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_SIZE)
    definitions = load_dialect(dialect)
    prefix = stamp_size(path, definitions)
    if prefix is None:
        _refuse_other_logs(path)
        result.findings.append(diagnose_non_mavlink(sample))
        return result

    redefined = _redefined_ids(sample, definitions, prefix)
    agreed = Dialect(m for m in definitions.by_id.values() if m.id not in redefined)
    traffic = _Traffic(MavlinkSource(path, agreed, prefix))
    source = traffic.source
    result.frames = sum(traffic.counts.values())
    result.senders = [f"{s} {s.kind}".strip() for _, s in sorted(source.senders.items())]
    if duration := seconds or traffic.duration:
        stamps = prefix * (result.frames + source.unknown.total())
        result.bytes_per_second = (result.size - stamps) / duration
    result.findings += _damage(source)
    result.findings += _dialect(source, {id: definitions.by_id[id].name for id in redefined})
    result.findings += _saturation(result, traffic)
    if not result.findings:
        result.findings += _lost_frames(source)
    if not traffic.has_autopilot and (duration or 0) > 2:
        cure = "The radio or router works: check the autopilot's power and its side of the link."
        result.findings.append(Finding("no-heartbeat", "No autopilot sent a heartbeat.", cure))
    return result


def diagnose_non_mavlink(sample: bytes) -> Finding:
    """What bytes that hold no MAVLink are instead."""
    if not sample:
        return Finding(
            "silence",
            "Not one byte arrived.",
            "Check the power, that TX goes to RX and RX to TX with a common ground, and that "
            "MAVLink is enabled on that port of the autopilot.",
        )
    head = sample[:_HEAD_SIZE]
    if re.fullmatch(rb"(?s)(.{0,20}?\x12[\x10\x11\x13]){2,200}", head):  # IN_SYNC and a status
        return in_bootloader("These are a bootloader's replies.")
    if re.search(rb"\$G[A-Z]{4},.*\*[0-9A-F]{2}\r", head):  # NMEA
        return Finding("not-mavlink", "These are a GPS receiver's sentences.", "Use another port.")
    text_bytes = len(re.findall(rb"[ -~\r\n\t\x1b]", head))
    if len(head) > 20 and text_bytes > 0.95 * len(head):
        return Finding(
            "not-mavlink",
            f"This is text, as from a console: {sample[:60].decode(errors='replace')!r}.",
            "Use a telemetry port or USB, not the debug port.",
        )
    return Finding(
        "wrong-baud",
        "Bytes arrived, but no MAVLink frame: the baud rate is wrong, or this is not MAVLink.",
        "Run `tercel doctor PORT` with no --baud, and it tries the usual rates.",
    )


def in_bootloader(evidence: str) -> Finding:
    cure = "Cycle its power. If it stays there, it has no whole firmware: run `tercel flash`."
    return Finding("bootloader", evidence, cure)


def _refuse_other_logs(path: Path) -> None:
    try:
        kind = open_log(path).format
    except InputError:
        return
    raise InputError(f"{path} is an on-board log ({kind}), not a link's. Use `tercel log info`.")


class _Traffic:
    """The message counts, duration and radio load that one pass over a capture finds."""

    def __init__(self, source: MavlinkSource) -> None:
        self.source = source
        self.counts: Counter[str] = Counter()
        self.has_autopilot = False
        self.full_radio_reports = 0
        first, last = np.inf, -np.inf
        for messages in source.chunks():
            for name, rows in messages.items():
                self.counts[name] += len(rows)
                times = source.seconds(rows)
                if times is not None:
                    first = min(first, times[0])
                    last = max(last, times[-1])
                if name == "HEARTBEAT":
                    from_autopilot = rows["autopilot"] != lib.TC_MAV_AUTOPILOT_INVALID
                    self.has_autopilot |= bool(from_autopilot.any())
                if name in ("RADIO", "RADIO_STATUS"):
                    self.full_radio_reports += int((rows["txbuf"] < _FULL_RADIO_BUFFER).sum())
        self.duration = float(last - first) if last > first else None


def _redefined_ids(sample: bytes, dialect: Dialect, prefix: int) -> set[int]:
    """The ids whose definition on the vehicle differs from ours.

    They keep arriving in whole frames and never pass the checksum, which noise would not do.
    """
    checked, _ = Scanner(dialect.crc_extras, prefix).scan(sample, last=True)
    good = checked[checked["verified"] == 1]
    # With a dialect that knows no real id, the scanner finds frames without checking them.
    framed, _ = Scanner({_UNUSED_ID: 0}, prefix).scan(sample, last=True)
    adjoining = framed["offset"][1:] == framed["offset"][:-1] + framed["size"][:-1] + prefix
    framed = framed[1:][adjoining]
    counts = Counter(framed["id"][np.isin(framed["system"], good["system"])].tolist())
    repeated = {message for message, count in counts.items() if count >= 3}
    return (repeated & dialect.by_id.keys()) - set(good["id"].tolist())


def _damage(source: MavlinkSource) -> Iterator[Finding]:
    # A capture starts and stops in the middle of a frame through no fault of the link.
    edges = [
        region
        for region in source.damage.places
        if region.size < lib.TC_FRAME_MAX + STAMP_SIZE
        and (region.offset == 0 or region.offset + region.size == source.size)
    ]
    noise = [region for region in source.damage.places if region.size >= _LONG_NOISE]
    if noise:
        yield Finding(
            "wrong-baud",
            f"{sum(region.size for region in noise) / source.size:.0%} of the bytes are in long "
            f"stretches with no frame at all, the first at byte {noise[0].offset:,}.",
            "The baud rate was wrong for that time, or something else shares the wire. "
            "`tercel doctor PORT` finds the rate.",
        )
    if count := source.damage.count - len(edges) - len(noise):
        size = source.damage.size - sum(region.size for region in edges + noise)
        yield Finding(
            "lost-bytes",
            f"Bytes were lost or changed in {count:,} places, which spoiled {size:,} bytes "
            f"({size / source.size:.2%}).",
            "Close other programs that read the port. Then try a shorter cable, a common ground, "
            "flow control or a lower baud rate.",
        )


def _dialect(source: MavlinkSource, redefined: dict[int, str]) -> Iterator[Finding]:
    cure = "Give the vehicle's own message definitions with --dialect FILE.xml."
    # One frame of an unknown id may be a known frame whose id was damaged.
    min_count = 3 if source.damage.count > 2 else 1
    unknown = sorted(i for i, n in source.unknown.items() if n >= min_count and i not in redefined)
    if unknown:
        ids = ", ".join(map(str, unknown[:12]))
        if len(unknown) > 12:
            ids += " and more"
        yield Finding("unknown-dialect", f"No definition is known for message id {ids}.", cure)
    if redefined:
        names = ", ".join(sorted(redefined.values()))
        evidence = f"Every {names} arrives whole but fails its checksum, so its definition differs."
        yield Finding("unknown-dialect", evidence, cure)


def _saturation(result: Diagnosis, traffic: _Traffic) -> Iterator[Finding]:
    busiest = ", ".join(name for name, _ in traffic.counts.most_common(3))
    cure = f"Lower the rates of the most frequent messages ({busiest}), or use a faster link."
    reports = traffic.counts["RADIO"] + traffic.counts["RADIO_STATUS"]
    load = _BITS_PER_BYTE * (result.bytes_per_second or 0) / result.baud if result.baud else 0
    # Well over the capacity, the baud rate is not what limits this link.
    if _FULL_LOAD <= load < 1.2:
        yield Finding("saturated", f"The traffic fills {load:.0%} of {result.baud} baud.", cure)
    elif traffic.full_radio_reports > reports / 10:
        share = traffic.full_radio_reports / reports
        evidence = f"The radio's buffer was nearly full in {share:.0%} of its reports."
        yield Finding("saturated", evidence, cure)


def _lost_frames(source: MavlinkSource) -> Iterator[Finding]:
    for sender in source.senders.values():
        share = sender.lost / (sender.frames + sender.lost)
        if share >= _NOTABLE_LOSS and not sender.kind.startswith("gcs"):
            yield Finding(
                "lost-frames",
                f"{sender.lost:,} whole frames ({share:.1%}) from {sender} never arrived, "
                "though no byte was damaged.",
                "A radio, a network or a router drops them: check its signal, load and filters.",
            )
