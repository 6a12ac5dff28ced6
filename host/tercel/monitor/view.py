"""Draws a snapshot as lines of text that fit the terminal."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from tercel.files.text import printable
from tercel.monitor.snapshot import MessageRow, Snapshot
from tercel.monitor.stream import HISTORY_SECONDS
from tercel.monitor.telemetry import StatusText

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINES_PER_ROW = 3
_NUMBER_WIDTH = 11
_MAX_VEHICLES = 4
_MAX_NAME_LENGTH = 34
_SEVERITY_STYLES = {"warning": "yellow", "notice": "", "info": "", "debug": "dim"}


def draw(snapshot: Snapshot, width: int, height: int | None = None) -> Text:
    """The whole screen, cropped to the terminal's size. With no `height` nothing is left out."""
    top = list(_header(snapshot))
    lines = list(_signals(snapshot, width))
    table = list(_messages(snapshot, width))
    texts = [_text_line(text) for text in snapshot.texts]
    if height:
        texts = texts[-max(2, height // 8) :]
        room = height - len(top) - len(texts) - 3
        lines = _cropped(lines, room - min(len(table), max(4, room // 3)))
        table = _cropped(table, room - len(lines))
    result: list[Text] = []
    for part in filter(None, (top, lines, table, texts)):
        result += [*part, Text()]
    # Without a height the output scrolls, and only the table would be spoiled by wrapping.
    one_row_each = result if height else table
    for line in one_row_each:
        line.truncate(width, overflow="ellipsis")
    return Text("\n").join(result[:-1])


def news(before: Snapshot | None, now: Snapshot) -> Iterator[str]:
    """What has happened between two snapshots, a line each."""
    if before is None or now.trouble != before.trouble:
        yield now.trouble or f"Listening to {now.port}."
    known = set(before.texts if before else ())
    yield from (_text_line(text).plain for text in now.texts if text not in known)


def sparkline(
    times: NDArray[np.float64], values: NDArray[np.float64], now: float, width: int
) -> str:
    """Each cell shows its value farthest from the median, so that no spike is averaged away."""
    finite = np.isfinite(values)
    times = times[finite]
    values = values[finite]
    cells = np.full(width, " ")
    if len(values):
        column = ((times - now) / HISTORY_SECONDS * width + width).astype(int).clip(0, width - 1)
        level = (values - values.min()) / (np.ptp(values) or 1.0) * (len(_BARS) - 1)
        order = np.argsort(np.abs(values - np.median(values)))
        cells[column[order]] = np.array(list(_BARS))[np.rint(level[order]).astype(int)]
        # A slow signal holds its value until the next is due. A longer gap stays blank.
        usual = np.median(np.diff(times)) / HISTORY_SECONDS * width if len(times) > 1 else 0
        hold_cells = int(np.ceil(usual)) if usual > 0.9 else 0
        for _ in range(min(hold_cells, width)):
            cells[1:] = np.where(cells[1:] == " ", cells[:-1], cells[1:])
    return "".join(cells)


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text).replace("\n", r"\n"), style)


def _cropped(lines: list[Text], room: int) -> list[Text]:
    if len(lines) <= room:
        return lines
    shown = lines[: max(room - 1, 0)]
    return [*shown, _line(f"... {len(lines) - len(shown)} more in a taller window", "dim")]


def _header(snapshot: Snapshot) -> Iterator[Text]:
    facts = [snapshot.port, f"{snapshot.bytes_per_second / 1000:.1f} kB/s"]
    if snapshot.baud:
        load = 10 * snapshot.bytes_per_second / snapshot.baud  # A byte takes 10 bits on the wire.
        facts[-1] += f", {load:.0%} of {snapshot.baud} baud"
    if snapshot.tlog:
        facts.append(f"to {snapshot.tlog}")
    yield _line("   ".join(facts), "bold")
    counts = f"{snapshot.frames:,} frames, {snapshot.lost:,} lost"
    counts += f", {snapshot.skipped_bytes:,} bytes skipped"
    if snapshot.reconnections:
        counts += f", reconnections: {snapshot.reconnections}"
    yield _line(counts)
    if snapshot.trouble:
        yield _line(snapshot.trouble, "bold red")
    for sender in [sender for sender in snapshot.senders if sender.state][:_MAX_VEHICLES]:
        yield _line(f"{sender.sender} {sender.kind}", "cyan")
        line = _line("  " + "  ".join(sender.state))
        line.highlight_regex(r"ARMED|NO HEARTBEAT.*", "bold red")
        yield line
    if others := [f"{s.sender} {s.kind}".strip() for s in snapshot.senders if not s.state]:
        yield _line("; ".join(others), "cyan")


def _signals(snapshot: Snapshot, width: int) -> Iterator[Text]:
    labels = [f"{s.name} ({s.unit})" if s.unit else s.name for s in snapshot.signals]
    label_width = min(max(map(len, labels), default=0), width // 3)
    heading: tuple[str, ...] = ()
    for label, signal in zip(labels, snapshot.signals, strict=True):
        count = signal.values.shape[1]
        room = (width - label_width) // min(count, _SPARKLINES_PER_ROW)
        if signal.axes != heading:
            heading = signal.axes
            names = (axis.rjust(_NUMBER_WIDTH).ljust(room) for axis in heading)
            yield _line(" " * label_width + "".join(names), "bold")
        if not len(signal.values):
            yield _line(f"{label}  does not arrive; --rate can ask for its message", "dim")
            continue
        for first in range(0, count, _SPARKLINES_PER_ROW):
            name = f"{signal.name}[{first}:]" if count > _SPARKLINES_PER_ROW else label
            line = _line(name[-label_width:].ljust(label_width))
            for values in signal.values.T[first : first + _SPARKLINES_PER_ROW]:
                line += _cell(signal.times, values, snapshot.time, room)
            yield line


def _cell(times: NDArray[np.float64], values: NDArray[np.float64], now: float, room: int) -> Text:
    span = f"{_number(values.min())} to{_number(values.max())}" if room > 50 else ""
    bars = sparkline(times, values, now, max(room - _NUMBER_WIDTH - len(span) - 1, 1))
    return Text.assemble(f"{_number(values[-1])} ", (bars, "green"), (span, "dim"))


def _number(value: float) -> str:
    """With as many digits as fit, up to five; whole numbers have all of theirs."""
    texts = (f"{value:.{digits}g}" for digits in (10 if value.is_integer() else 5, 4, 3, 2))
    return next(text for text in texts if len(text) < _NUMBER_WIDTH).rjust(_NUMBER_WIDTH)


def _messages(snapshot: Snapshot, width: int) -> Iterator[Text]:
    if not snapshot.messages:
        return
    several = len(snapshot.senders) > 1
    rows = sorted(snapshot.messages, key=lambda row: not row.asked_hz)
    names = [f"{row.sender} {row.name}" if several else row.name for row in rows]
    names = [name[:_MAX_NAME_LENGTH] for name in names]
    columns = f"{{:<{max(map(len, names))}}} {{:>10}} {{:>8}} {{:>5}} {{:>5}}  ".format
    yield _line(columns("Message", "Hz", "Jitter", "Lost", "Share") + "Latest", "bold")
    for name, row in zip(names, rows, strict=True):
        rate = f"{row.rate_hz:.1f}"
        if row.asked_hz:
            rate += f"/{row.asked_hz:g}"
        jitter = "" if row.jitter_ms is None else f"{row.jitter_ms:.1f} ms"
        style = "yellow" if row.lost or _is_slow(row) else ""
        line = _line(columns(name, rate, jitter, row.lost, f"{row.share:.0%}"), style)
        yield line + _line(_latest(row.fields)[:width], "dim")


def _is_slow(row: MessageRow) -> bool:
    return bool(row.asked_hz and row.rate_hz < 0.8 * row.asked_hz)


def _latest(fields: dict[str, Any]) -> str:
    return " ".join(f"{n}={_short(v)}" for n, v in fields.items() if not n.startswith("time_"))


def _short(value: Any) -> str:
    if isinstance(value, list):
        more = " ..." if len(value) > 8 else ""
        return f"[{' '.join(map(_short, value[:8]))}{more}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _text_line(text: StatusText) -> Text:
    clock = time.strftime("%H:%M:%S", time.localtime(text.time))
    style = _SEVERITY_STYLES.get(text.severity, "bold red")
    return _line(f"{clock} {text.sender} {text.severity}: {text.text}", style)
