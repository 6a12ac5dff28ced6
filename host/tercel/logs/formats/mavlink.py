"""Reads telemetry logs, which put a time before each MAVLink frame, and raw captures."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.core.frames import FOUND, Scanner
from tercel.core.native import ffi, lib
from tercel.logs.arrays import Rows, field_names, gather
from tercel.logs.formats import source
from tercel.logs.formats.source import CUT_SHORT, MAX_LISTED, NO_MESSAGE, Source
from tercel.logs.mavlink.dialect import MAX_PAYLOAD, Dialect
from tercel.logs.mavlink.payloads import decode
from tercel.logs.mavlink.senders import Senders

Buffer = bytes | memoryview

STAMP_SIZE = 8
_FRAME = ffi.typeof("tc_frame *")
_MAX_HEADER_SIZE = lib.TC_HEADER_V2
_DETECTION_PIECE_SIZE = 1 << 16
_DETECTION_LIMIT = 64 << 20
_DAY_S = 86_400
_UINT32_MICROSECONDS_WRAP_S = 2**32 / 1e6
_YEAR_S = 365 * _DAY_S


def stamp_size(path: Path, dialect: Dialect) -> int | None:
    """The bytes before each frame: 8 for a tlog, 0 for a raw capture, None if it is not MAVLink.

    The contents decide, because tools use the ending .tlog for both.
    """
    with path.open("rb") as file:
        while file.tell() < _DETECTION_LIMIT:
            piece = file.read(_DETECTION_PIECE_SIZE)
            if not piece:
                break
            scores = {prefix: _format_score(piece, dialect, prefix) for prefix in (0, STAMP_SIZE)}
            if max(scores.values()) > 1 / 3:
                return max(scores, key=scores.__getitem__)
    return None


def _format_score(piece: bytes, dialect: Dialect, prefix: int) -> float:
    """How well `piece` fits frames with this `prefix`. Higher is better.

    The score is the share of it that is frames back to back, plus 1 if some pass their checksums,
    which finds frames among damage. Plausible timestamps add 0.1, to favour a tlog in a near tie.
    """
    frames, _ = Scanner(dialect.crc_extras, prefix).scan(piece, last=True)
    starts, ends = _extent(frames, prefix)
    adjoining = starts == np.append(0, ends[:-1])
    share = int((ends - starts)[adjoining].sum()) / len(piece)
    frames = frames.compress(frames["verified"] == 1)
    if len(frames) < 3:  # Noise passes a checksum once in about 20 MB.
        return share
    if not prefix:
        return share + 1
    steps = np.diff(_stamps(piece, frames))
    mostly_rising = ((steps > 0) & (steps < _DAY_S)).mean() > 0.5
    return share + (1.1 if mostly_rising else 1)


def _extent(frames: Rows, prefix: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each frame starts, counting its prefix, and where it ends."""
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
        # Page faults are costly, so one buffer serves every chunk. It has room for a short last
        # chunk to be read together with the one before.
        max_size = source.CHUNK_SIZE * 3 // 2
        buffer = np.empty(max_size + MAX_PAYLOAD, np.uint8).data
        with self.path.open("rb") as file:
            last = False
            while not last:
                file.seek(self.position)
                size = max_size if self.size - self.position < max_size else source.CHUNK_SIZE
                chunk = buffer[: file.readinto(buffer[:size])]
                last = len(chunk) < size
                frames, used = self._scanner.scan(chunk, last)
                frames, stamps = self._locate(chunk, frames, used, last)
                self._count(frames)
                messages = decode(buffer, frames, self.dialect, stamps, wanted)
                self._record_boot_times(messages)
                self._update_start(messages)
                self._record_senders_and_texts(messages)
                self.position += used
                yield {n: rows for n, rows in messages.items() if names is None or n in names}

    def seconds(self, rows: Rows) -> NDArray[np.float64] | None:
        """As in `Source`. A raw capture has no timestamps, so it uses the time since boot.

        `time_usec` may also be Unix time, which would not fit the other messages and gives None.
        """
        times = super().seconds(rows)
        if self._prefix or times is None:
            return times
        names = field_names(rows)
        if self._boot_times and "time_usec" in names and rows.dtype["time_usec"].itemsize == 4:
            offsets, seconds = zip(*self._boot_times, strict=True)
            near = np.interp(rows["_offset"], offsets, seconds)
            times += _UINT32_MICROSECONDS_WRAP_S * np.rint(
                (near - times) / _UINT32_MICROSECONDS_WRAP_S
            )
        return times if (times < _YEAR_S).all() else None

    def _record_boot_times(self, messages: dict[str, Rows]) -> None:
        """Keeps reference times to unwrap 32-bit microseconds, such as SERVO_OUTPUT_RAW's."""
        timed = [rows for rows in messages.values() if "time_boot_ms" in field_names(rows)]
        if timed and not self._prefix:
            ends = max(timed, key=len)[[0, -1]]
            self._boot_times += zip(ends["_offset"], ends["time_boot_ms"] / 1000, strict=True)

    def metadata(self) -> dict[str, object]:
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
        self, chunk: Buffer, frames: Rows, used: int, last: bool
    ) -> tuple[Rows, tuple[str, NDArray[np.generic]]]:
        """Notes the damage between the frames, and gives each frame its time or its offset."""
        if not frames["verified"].all():
            frames = self._drop_false_frames(frames)
        starts, ends = _gaps(frames, self._prefix, used)
        if self._prefix and len(starts):
            recovered = self._recover_frames(chunk, starts, ends)
            if len(recovered):
                frames = _merge(frames, recovered)
                starts, ends = _gaps(frames, self._prefix, used)
        self._record_damage(chunk, starts, ends, last)
        if not self._prefix:
            return frames, ("_offset", frames["offset"].astype(np.int64) + self.position)
        return frames, ("_timestamp", self._times(chunk, frames, ends))

    def _drop_false_frames(self, frames: Rows) -> Rows:
        """Drops frames of unknown id that follow damage, since noise can look like one."""
        starts, ends = _extent(frames, self._prefix)
        first = -1 if self._damage_end == self.position else 0
        trusted = (frames["verified"] == 1) | (starts == np.append(first, ends[:-1]))
        return frames if trusted.all() else frames.compress(trusted)

    def _recover_frames(
        self, chunk: Buffer, starts: NDArray[np.intp], ends: NDArray[np.intp]
    ) -> Rows:
        """Finds frames in the gaps. The scanner misses one whose timestamp lost some bytes."""
        data = np.frombuffer(chunk, np.uint8)
        stamps = data[np.minimum(starts[:, None] + np.arange(STAMP_SIZE), len(data) - 1)]
        suspect = np.isin(stamps, [lib.TC_START_V1, lib.TC_START_V2]).any(axis=1)
        scanner = Scanner(self.dialect.crc_extras)
        found = []
        for start, end in zip(starts[suspect].tolist(), ends[suspect].tolist(), strict=True):
            frames, _ = scanner.scan(chunk[start : end + STAMP_SIZE], last=True)
            frames["offset"] += start
            found += frames[frames["verified"] == 1].tolist()
        return np.array(found, FOUND)

    def _times(
        self, chunk: Buffer, frames: Rows, gap_ends: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Each frame's timestamp, in seconds.

        No checksum covers a timestamp. One that follows damage and is over a day from the last
        trusted one is replaced by that.
        """
        times = _stamps(chunk, frames)
        suspects = np.searchsorted(frames["offset"], gap_ends)
        suspects = suspects[suspects < len(frames)]
        if len(suspects):
            trusted = np.delete(np.arange(len(frames)), suspects)
            first = (
                times[trusted[0]] if np.isnan(self._last_time) and len(trusted) else self._last_time
            )
            before = np.append(first, times[trusted])[np.searchsorted(trusted, suspects)]
            implausible = np.abs(times[suspects] - before) > _DAY_S
            times[suspects[implausible]] = before[implausible]
        if len(times):
            self._last_time = times[-1]
        return times

    def _record_damage(
        self, chunk: Buffer, starts: NDArray[np.intp], ends: NDArray[np.intp], last: bool
    ) -> None:
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            if self.position + start == self._damage_end:
                self.damage.extend(end - start)
            else:
                cause = _damage_cause(chunk, start + self._prefix, end, last and end == len(chunk))
                self.damage.add(self.position + start, end - start, cause)
            self._damage_end = self.position + end

    def _count(self, frames: Rows) -> None:
        verified = frames["verified"] == 1
        self.unknown.update(frames["id"][~verified].tolist())
        version_1 = np.count_nonzero(verified & (frames["header"] == lib.TC_HEADER_V1))
        trailers = frames["size"] - frames["header"] - frames["length"]
        signed = np.count_nonzero(verified & (trailers > lib.TC_CHECKSUM_SIZE))
        self._versions.update(
            v1=int(version_1), v2=int(verified.sum() - version_1), signed=int(signed)
        )
        self.senders.count(frames)

    def _record_senders_and_texts(self, messages: dict[str, Rows]) -> None:
        if "HEARTBEAT" in messages:
            self.senders.describe(messages["HEARTBEAT"])
        if "STATUSTEXT" in messages:
            texts = messages["STATUSTEXT"]
            listed = texts[: MAX_LISTED - len(self.texts)]
            self.texts_seen += len(texts) - len(listed)
            for row in listed:
                time = float(row["_timestamp"]) if self._prefix else None
                self._add_text(time, int(row["severity"]), str(row["text"]))


def _merge(frames: Rows, more: Rows) -> Rows:
    """Both lists of frames, in the order of their offsets."""
    indices = np.searchsorted(frames["offset"], more["offset"])
    raw = f"V{FOUND.itemsize}"  # numpy copies raw items faster than structured ones.
    return np.insert(frames.view(raw), indices, more.view(raw)).view(FOUND)


def _gaps(frames: Rows, prefix: int, used: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where the stretches that belong to no frame start and end."""
    starts, ends = _extent(frames, prefix)
    after = np.append(0, ends)
    before = np.append(starts, used)
    broken = np.flatnonzero(before != after)
    # A frame that overlaps the previous one lost part of its timestamp: a gap of size zero.
    return after[broken], np.maximum(before[broken], after[broken])


def _damage_cause(chunk: Buffer, start: int, end: int, ends_the_file: bool) -> str:
    """Why the bytes from `start`, where a frame was due, are not one."""
    frame = ffi.new(_FRAME)
    data = bytes(chunk[start : min(end, start + _MAX_HEADER_SIZE)])
    status = lib.tc_frame_header(frame, data, len(data))
    size = frame.size if status == lib.TC_FRAME_FOUND else None
    if size == end - start:
        return f"a frame with id {frame.id} fails its checksum"
    unfinished = status == lib.TC_FRAME_SHORT or (size is not None and size > end - start)
    return CUT_SHORT if ends_the_file and unfinished else NO_MESSAGE


def _stamps(chunk: Buffer, frames: Rows) -> NDArray[np.float64]:
    if not len(frames):
        return np.empty(0)
    starts = (frames["offset"].astype(np.intp) - STAMP_SIZE).clip(min=0)
    return gather(chunk, starts, np.dtype(">u8")) * 1e-6
