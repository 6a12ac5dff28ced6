"""Reads telemetry logs, which put a time before each MAVLink frame, and raw captures."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.core.frames import FOUND, Scanner
from tercel.core.native import ffi, lib
from tercel.logs.arrays import Rows, gather
from tercel.logs.formats import source
from tercel.logs.formats.source import CUT_SHORT, MOST_LISTED, NO_MESSAGE, Source
from tercel.logs.mavlink.dialect import Dialect
from tercel.logs.mavlink.payloads import LONGEST_PAYLOAD, decode
from tercel.logs.mavlink.senders import Senders

Octets = bytes | memoryview

STAMP_SIZE = 8
_FRAME, _LONGEST_HEADER = ffi.typeof("tc_frame *"), lib.TC_HEADER_V2
_SNIFFED_PIECE = 1 << 16
_SNIFFED_IN_ALL = 64 << 20
_ONE_DAY = 86_400
_MICROSECOND_LAP = 2**32 / 1e6
_ONE_YEAR = 365 * _ONE_DAY


def stamp_size(path: Path, dialect: Dialect) -> int | None:
    """8 for a tlog, 0 for a raw capture, None if the file is not MAVLink. Names mislead."""
    with path.open("rb") as file:
        while file.tell() < _SNIFFED_IN_ALL and (piece := file.read(_SNIFFED_PIECE)):
            scores = {prefix: _likeness(piece, dialect, prefix) for prefix in (0, STAMP_SIZE)}
            if max(scores.values()) > 1 / 3:
                return max(scores, key=scores.__getitem__)
    return None


def _likeness(piece: bytes, dialect: Dialect, prefix: int) -> float:
    """The share of `piece` that is frames back to back, plus credit for frames among damage."""
    frames, _ = Scanner(dialect.crc_extras, prefix).scan(piece, last=True)
    starts, ends = _extent(frames, prefix)
    share = int((ends - starts)[starts == np.append(0, ends[:-1])].sum()) / len(piece)
    frames = frames.compress(frames["verified"] == 1)
    if len(frames) < 3:  # Noise passes a checksum once in about 20 MB.
        return share
    if not prefix:
        return share + 1
    steps = np.diff(_stamps(piece, frames))
    return share + 1 + 0.1 * (((steps > 0) & (steps < _ONE_DAY)).mean() > 0.5)


def _extent(frames: Rows, prefix: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    offsets = frames["offset"].astype(np.intp)
    return offsets - prefix, offsets + frames["size"]


class MavlinkSource(Source):
    clocks = {"_timestamp": 1.0, "time_boot_ms": 1e-3, "time_usec": 1e-6}  # noqa: RUF012

    def __init__(self, path: Path, dialect: Dialect, prefix: int) -> None:
        super().__init__(path)
        self.format = "tlog" if prefix else "raw"
        self.dialect = dialect
        self.senders = Senders()
        self.unknown: Counter[int] = Counter()
        """Frames with an id outside the dialect. Their checksums cannot be checked."""
        self._prefix = prefix
        self._scanner = Scanner(dialect.crc_extras, prefix)
        self._versions: Counter[str] = Counter()
        self._damage_end = -1
        self._last_time = np.nan
        self._boot_times: list[tuple[int, float]] = []
        """Some offsets in a raw capture, each with the seconds since boot there."""

    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        wanted = None if names is None else {*names, "HEARTBEAT", "STATUSTEXT"}
        # One buffer serves every chunk, and takes a short last one along: fresh pages are dear.
        most = source.CHUNK_SIZE * 3 // 2
        buffer = np.empty(most + LONGEST_PAYLOAD, np.uint8).data
        with self.path.open("rb") as file:
            last = False
            while not last:
                file.seek(self.position)
                size = most if self.size - self.position < most else source.CHUNK_SIZE
                chunk = buffer[: file.readinto(buffer[:size])]
                last = len(chunk) < size
                frames, used = self._scanner.scan(chunk, last)
                frames, stamps = self._locate(chunk, frames, used, last)
                self._count(frames)
                messages = decode(buffer, frames, self.dialect, stamps, wanted)
                self._note_boot_times(messages)
                self._note_start(messages)
                self._listen(messages)
                self.position += used
                yield {n: rows for n, rows in messages.items() if names is None or n in names}

    def seconds(self, rows: Rows) -> NDArray[np.float64] | None:
        """A raw capture has only the vehicle's time since boot, which `time_usec` may not be."""
        times = super().seconds(rows)
        if self._prefix or times is None:
            return times
        names = rows.dtype.names or ()
        if self._boot_times and "time_usec" in names and rows.dtype["time_usec"].itemsize == 4:
            offsets, seconds = zip(*self._boot_times, strict=True)
            near = np.interp(rows["_offset"], offsets, seconds)
            times += _MICROSECOND_LAP * np.rint((near - times) / _MICROSECOND_LAP)
        return times if (times < _ONE_YEAR).all() else None

    def _note_boot_times(self, messages: dict[str, Rows]) -> None:
        """They tell the lap of microseconds that have only 32 bits, as SERVO_OUTPUT_RAW's do."""
        timed = [rows for rows in messages.values() if "time_boot_ms" in (rows.dtype.names or ())]
        if timed and not self._prefix:
            ends = max(timed, key=len)[[0, -1]]
            self._boot_times += zip(ends["_offset"], ends["time_boot_ms"] / 1000, strict=True)

    def facts(self) -> dict[str, object]:
        return {
            "frames": dict(self._versions),
            "senders": [asdict(sender) for _, sender in sorted(self.senders.items())],
            "unknown_ids": {str(key): count for key, count in sorted(self.unknown.items())},
            "bad_checksums": self._scanner.corrupt,
        }

    def _why_empty(self) -> str:
        ids = ", ".join(str(key) for key, _ in self.unknown.most_common(5))
        cure = f"Its frames have unknown ids ({ids}): give their XML file with --dialect."
        return cure if ids else super()._why_empty()

    def _locate(
        self, chunk: Octets, frames: Rows, used: int, last: bool
    ) -> tuple[Rows, tuple[str, NDArray[np.generic]]]:
        """Notes the damage between the frames, and gives each frame its time or its offset."""
        if not frames["verified"].all():
            frames = self._believable(frames)
        starts, ends = _gaps(frames, self._prefix, used)
        if self._prefix and len(starts) and len(hidden := self._hidden(chunk, starts, ends)):
            places, whole = (
                np.searchsorted(frames["offset"], hidden["offset"]),
                f"V{FOUND.itemsize}",
            )
            frames = np.insert(frames.view(whole), places, hidden.view(whole)).view(FOUND)
            starts, ends = _gaps(frames, self._prefix, used)
        self._note_damage(chunk, starts, ends, last)
        if not self._prefix:
            return frames, ("_offset", frames["offset"].astype(np.int64) + self.position)
        return frames, ("_timestamp", self._times(chunk, frames, ends))

    def _believable(self, frames: Rows) -> Rows:
        """Noise can look like a frame of unknown id, so one that follows damage is damage."""
        starts, ends = _extent(frames, self._prefix)
        first = -1 if self._damage_end == self.position else 0
        sound = (frames["verified"] == 1) | (starts == np.append(first, ends[:-1]))
        return frames if sound.all() else frames.compress(sound)

    def _hidden(self, chunk: Octets, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Rows:
        """Valid frames that lost part of their time stamp, so the scanner stepped past them."""
        octets = np.frombuffer(chunk, np.uint8)
        stamps = octets[np.minimum(starts[:, None] + np.arange(STAMP_SIZE), len(octets) - 1)]
        suspect = np.isin(stamps, [lib.TC_START_V1, lib.TC_START_V2]).any(axis=1)
        scanner, found = Scanner(self.dialect.crc_extras), []
        for start, end in zip(starts[suspect].tolist(), ends[suspect].tolist(), strict=True):
            frames, _ = scanner.scan(chunk[start : end + STAMP_SIZE], last=True)
            frames["offset"] += start
            found += frames[frames["verified"] == 1].tolist()
        return np.array(found, FOUND)

    def _times(
        self, chunk: Octets, frames: Rows, gap_ends: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """No checksum covers a stamp, so one that follows damage must be near the last."""
        times = _stamps(chunk, frames)
        suspects = np.searchsorted(frames["offset"], gap_ends)
        if len(suspects := suspects[suspects < len(frames)]):
            sound = np.delete(np.arange(len(frames)), suspects)
            first = times[sound[0]] if np.isnan(self._last_time) and len(sound) else self._last_time
            before = np.append(first, times[sound])[np.searchsorted(sound, suspects)]
            wild = np.abs(times[suspects] - before) > _ONE_DAY
            times[suspects[wild]] = before[wild]
        self._last_time = times[-1] if len(times) else self._last_time
        return times

    def _note_damage(
        self, chunk: Octets, starts: NDArray[np.intp], ends: NDArray[np.intp], last: bool
    ) -> None:
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            if self.position + start == self._damage_end:
                self.damage.extend(end - start)
            else:
                cause = _cause(chunk, start + self._prefix, end, last and end == len(chunk))
                self.damage.add(self.position + start, end - start, cause)
            self._damage_end = self.position + end

    def _count(self, frames: Rows) -> None:
        verified = frames["verified"] == 1
        self.unknown.update(frames["id"][~verified].tolist())
        old = np.count_nonzero(verified & (frames["header"] == lib.TC_HEADER_V1))
        trailers = frames["size"] - frames["header"] - frames["length"]
        signed = np.count_nonzero(verified & (trailers > lib.TC_CHECKSUM_SIZE))
        self._versions.update(v1=int(old), v2=int(verified.sum() - old), signed=int(signed))
        self.senders.count(frames)

    def _listen(self, messages: dict[str, Rows]) -> None:
        if (beats := messages.get("HEARTBEAT")) is not None:
            self.senders.describe(beats)
        if (texts := messages.get("STATUSTEXT")) is not None:
            listed = texts[: MOST_LISTED - len(self.texts)]
            self.texts_seen += len(texts) - len(listed)
            for row in listed:
                time = float(row["_timestamp"]) if self._prefix else None
                self._add_text(time, int(row["severity"]), str(row["text"]))


def _gaps(frames: Rows, prefix: int, used: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where the octets that belong to no frame start and end."""
    starts, ends = _extent(frames, prefix)
    after, before = np.append(0, ends), np.append(starts, used)
    broken = np.flatnonzero(before != after)
    # A frame that overlaps the last one has lost part of its stamp: that is damage of no size.
    return after[broken], np.maximum(before[broken], after[broken])


def _cause(chunk: Octets, start: int, end: int, ends_the_file: bool) -> str:
    """Why the octets from `start`, where a frame was due, are not one."""
    frame, octets = ffi.new(_FRAME), bytes(chunk[start : min(end, start + _LONGEST_HEADER)])
    status = lib.tc_frame_header(frame, octets, len(octets))
    size = frame.size if status == lib.TC_FRAME_FOUND else None
    if size == end - start:
        return f"a frame with id {frame.id} fails its checksum"
    unfinished = status == lib.TC_FRAME_SHORT or (size is not None and size > end - start)
    return CUT_SHORT if ends_the_file and unfinished else NO_MESSAGE


def _stamps(chunk: Octets, frames: Rows) -> NDArray[np.float64]:
    if not len(frames):
        return np.empty(0)
    starts = (frames["offset"].astype(np.intp) - STAMP_SIZE).clip(min=0)
    return gather(chunk, starts, np.dtype(">u8")) * 1e-6
