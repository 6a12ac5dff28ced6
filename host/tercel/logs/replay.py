"""Runs a recorded flight's inputs through the host core again, and compares every output bit."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError, TercelError
from tercel.core.own import UserLaw, declared
from tercel.core.progress import Progress
from tercel.core.table import ENUMS, INPUT, OUTPUT, Record, attitude_law
from tercel.logs.arrays import Rows
from tercel.logs.flights import FLIGHT_MESSAGES, recorded_flight
from tercel.logs.flights.host_core import core_for, known_calls, known_parameters, run_recorded
from tercel.logs.reader import AnyPath, Log, open_log
from tercel.logs.recording import Recording, word_names, words


@dataclass(frozen=True)
class Difference:
    """The first output that differs, as the firmware's integers."""

    tick: int
    signal: str
    recorded: int
    replayed: int


@dataclass(frozen=True)
class Replay:
    """A recorded flight, and what the host core made of its inputs.

    `failure` is None if the log is intact and, unless `changes` were asked for, every bit agrees.
    """

    recorded: Recording
    replayed: Recording
    changes: dict[str, float]
    """The parameters that were not as recorded. With any, the replay is open loop."""
    difference: Difference | None
    differing_ticks: int
    notes: list[str]

    def __repr__(self) -> str:
        outcome = f"{self.differing_ticks:,} differ" if self.difference else "all identical"
        if self.open_loop:
            outcome += ", open loop"
        if self.recorded.flaws:
            outcome += ", log damaged"
        return f"<Replay of {len(self.recorded):,} ticks: {outcome}>"

    @property
    def open_loop(self) -> bool:
        return bool(self.changes)

    @property
    def failure(self) -> str | None:
        """Why the log and the host core do not agree, in order of time."""
        found = [(flaw.tick, flaw.text) for flaw in self.recorded.flaws]
        first = self.difference
        if first and not self.open_loop:
            text = (
                f"At tick {first.tick} ({first.tick / self.recorded.rate_hz:g} s), {first.signal}"
                f" is {first.recorded} in the log but {first.replayed} in the replay."
                f" {self.differing_ticks:,} of {len(self.recorded):,} ticks differ."
            )
            # Earlier damage to the log would explain the difference by itself.
            if all(tick > first.tick for tick, _ in found):
                text += " The flight ran other code or parameters than this version of Tercel has."
            found.append((first.tick, text))
        return " ".join(text for _, text in sorted(found, key=lambda item: item[0])) or None

    def torque_differences(self) -> dict[str, list[float]]:
        """The `rms` and `peak` difference in torque, per axis, in percent of its authority."""
        percent = 100 * (self.replayed.output("torque") - self.recorded.output("torque"))
        rms = np.sqrt((percent**2).sum(axis=0) / max(len(percent), 1))
        return {"rms": rms.tolist(), "peak": np.abs(percent).max(axis=0, initial=0).tolist()}

    def as_dict(self) -> dict[str, Any]:
        """What `tercel replay --json` prints."""
        first = [(flaw.tick, flaw.signal or None) for flaw in self.recorded.flaws]
        if self.difference:
            first.append((self.difference.tick, self.difference.signal))
        tick, signal = min(first, key=lambda item: item[0], default=(None, None))
        return {
            "ok": self.failure is None,
            "identical": not first,
            "open_loop": self.open_loop,
            "ticks": len(self.recorded),
            "first_tick": tick,
            "first_signal": signal,
            "differing_ticks": self.differing_ticks,
            "difference": self.difference and asdict(self.difference),
            "flaws": [asdict(flaw) for flaw in self.recorded.flaws],
            "changes": self.changes,
            "torque_difference_pct": self.torque_differences(),
            "notes": self.notes,
        }


def replay_flight(
    flight: AnyPath | Recording,
    law: str | UserLaw | None = None,
    gains: Mapping[str, float] | None = None,
    progress: Progress = lambda share: None,
) -> Replay:
    """The work of `tercel.replay`, once a user's law and any gain file have been loaded."""
    own = None if isinstance(law, str) else law
    asked = dict(gains or {})
    if isinstance(law, str):
        asked["ATT_LAW"] = attitude_law(law).id
    elif law:
        asked["ATT_LAW"] = law.law.id
    if "LOOP_RATE" in asked:
        raise InputError("LOOP_RATE cannot change in a replay: the inputs were sampled at it.")
    notes = []
    if not isinstance(flight, Recording):
        source = open_log(flight)
        flight = recorded_flight(Log(source, FLIGHT_MESSAGES - {"tercel_truth"}), own)
        if source.damage:
            notes.append(f"Damage: {source.damage}.")
    own = own or flight.own
    _require_replayable(flight)
    known = known_parameters(flight.parameters, own)
    core = core_for(known | asked, own)
    before = {name: row.default for name, row in declared(own).items()} | known
    changes = {n: x for n, x in asked.items() if np.float32(x) != np.float32(before[n])}
    inputs = _convert(flight.inputs, flight.input_record, INPUT)
    overran = _overrun_ticks(flight)
    if overran.any() and not changes:
        # No law runs out of time on the host, so the core is told where it did on the board.
        inputs = inputs.copy()
        inputs["hardware"][overran] |= ENUMS["hardware"]["law_overrun"]
    if "calls" not in flight.info:
        core.arm_in_rig_mode()
    parameters = core.parameters
    expected = flight.outputs if flight.outputs.dtype == OUTPUT.dtype else None
    calls = known_calls(flight.info.get("calls", ()), flight.parameters)
    outputs = run_recorded(core, inputs, calls, progress, expected, changes)
    if core.law_failure:
        raise TercelError(f"The law failed in the replay: {core.law_failure}.")
    replayed = Recording(flight.rate_hz, parameters, inputs, outputs).flown_by(own)
    return Replay(
        flight, replayed, changes, *_compare(flight, replayed), notes + _version_notes(flight, own)
    )


def _require_replayable(flight: Recording) -> None:
    if "vehicles" in flight.info:
        raise InputError("A formation keeps no record of each core's ticks. Replay one vehicle.")
    if flight.info.get("commanded") and "calls" not in flight.info:
        raise InputError(
            "That log was cut short before its commands were added, so it cannot be replayed. "
            "Close the Vehicle first. `tercel log plot` can still draw it."
        )
    if flight.info.get("hardware") == "stock":
        raise InputError("A stock autopilot flew that flight. Only Tercel's can be replayed.")
    if flight.info.get("free_running"):
        raise InputError(
            "That flight was free-running, so the host did not see each of its ticks. An emulated "
            "board leaves a core.ulg beside it: replay that."
        )
    if flight.info.get("feed") == "pins":
        raise InputError(
            "That flight was fed by the pins, so its log is not what the core saw. Replay the "
            "core.ulg beside it."
        )


def _overrun_ticks(flight: Recording) -> NDArray[np.bool_]:
    """The ticks that cascade flew because the chosen law had run out of time."""
    if "handover" not in flight.output_record.fields:
        return np.zeros(len(flight), bool)
    handed_over = flight.outputs["handover"] == ENUMS["handover"]["overran"]
    return handed_over & (flight.outputs["law"] == attitude_law("cascade").id)


def _common_fields(old: Record, new: Record) -> Record:
    """A record of the fields that have the same name, length and Q format in both."""

    def form(record: Record) -> set[tuple[str, int, int]]:
        return {(field.name, field.count, field.q) for field in record.fields.values()}

    same = {name for name, _, _ in form(old) & form(new)}
    return replace(new, fields={name: f for name, f in new.fields.items() if name in same})


def _convert(rows: Rows, old: Record, new: Record) -> Rows:
    """The rows in the `new` layout. Missing fields are zero, which the firmware reads as absent."""
    if old.dtype == new.dtype and len(_common_fields(old, new).fields) == len(new.fields):
        return rows
    result = np.zeros(len(rows), new.dtype)
    for name, field in new.fields.items():
        if name in old.fields and old.fields[name].count == field.count:
            result[name] = field.encode(old.decode(rows, name))
    return result


def _compare(recorded: Recording, replayed: Recording) -> tuple[Difference | None, int]:
    """The first difference, and the number of ticks that differ."""
    if replayed.outputs is recorded.outputs:
        return None, 0
    shared = _common_fields(recorded.output_record, OUTPUT)
    old, new = (words(_convert(f.outputs, f.output_record, shared)) for f in (recorded, replayed))
    ticks = np.flatnonzero((old != new).any(axis=1))
    if not len(ticks):
        return None, 0
    tick = int(ticks[0])
    word = int((old[tick] != new[tick]).argmax())
    signal = f"output.{word_names(shared)[word]}"
    return Difference(tick, signal, int(old[tick, word]), int(new[tick, word])), len(ticks)


def _version_notes(flight: Recording, own: UserLaw | None) -> list[str]:
    """Says which parts of a log from another version could not be checked."""
    inputs = flight.input_record
    outputs = flight.output_record
    left_out = {
        "parameters": flight.parameters.keys() - declared(own).keys(),
        "inputs": inputs.fields.keys() - INPUT.fields.keys(),
        "outputs": outputs.fields.keys() - _common_fields(outputs, OUTPUT).fields.keys(),
    }
    return [
        f"This version of Tercel has no match for the log's {kind} {', '.join(sorted(names))}."
        for kind, names in left_out.items()
        if names
    ]
