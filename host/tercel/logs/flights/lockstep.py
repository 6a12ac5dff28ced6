"""Rebuilds a flight from the tlog of its link, where each tick's records travelled whole."""

import numpy as np

from tercel.core.errors import InputError
from tercel.core.native import lib
from tercel.core.table import INPUT, OUTPUT, PARAMETERS, Record
from tercel.logs.arrays import Rows
from tercel.logs.mavlink.dialect import load_dialect
from tercel.logs.reader import Log
from tercel.logs.recording import Flaw, Recording

_INPUT_PARTS, _OUTPUT_PARTS = (
    [load_dialect().by_id[part.row >> 8].name for part in parts]
    for parts in (lib.tc_input_parts, lib.tc_output_parts)
)
PARTS = {*_INPUT_PARTS, *_OUTPUT_PARTS}
CONTEXT = {"COMMAND_LONG", "PARAM_VALUE"}


def lockstep_flight(log: Log) -> Recording:
    """The log's last flight, as far as its first missing tick."""
    path, since = log.source.path, _entered_hil(log)
    rows = {name: log[name][log[name]["_timestamp"] >= since] for name in PARTS & log.keys()}
    if not all(len(rows.get(name, ())) for name in PARTS):
        raise InputError(f"{path} ends before the first tick of its flight.")
    firsts = {name: np.unique(rows[name]["tick"], return_index=True) for name in PARTS}
    unbroken = {name: int((t == np.arange(len(t))).sum()) for name, (t, _) in firsts.items()}
    ticks = min(unbroken.values())
    parts = {name: rows[name][index[:ticks]] for name, (_, index) in firsts.items()}
    parameters = parameters_at(log, rows[_INPUT_PARTS[0]]["_timestamp"][0])
    recording = Recording(
        parameters["LOOP_RATE"],
        parameters,
        _assemble(INPUT, [parts[name] for name in _INPUT_PARTS]),
        _assemble(OUTPUT, [parts[name] for name in _OUTPUT_PARTS]),
    )
    # A flight may end with an input that was never answered, but then the log is undamaged.
    unanswered = not log.source.damage and unbroken[_OUTPUT_PARTS[0]] == ticks
    if any(seen[-1] >= ticks + unanswered for seen, _ in firsts.values()):
        side = "input" if min(unbroken[name] for name in _INPUT_PARTS) == ticks else "output"
        text = f"The {side} of tick {ticks} is missing or fails its checksum. The rest is unusable."
        recording.flaws.append(Flaw(ticks, "", text))
    return recording


def parameters_at(log: Log, time: float) -> dict[str, float]:
    """What the vehicle had last reported for each parameter, before what arrived at `time`."""
    rows = log.get("PARAM_VALUE")
    known = (
        {}
        if rows is None
        else dict(rows[rows["_timestamp"] < time][["param_id", "param_value"]].tolist())
    )
    if missing := [name for name in PARAMETERS if name not in known]:
        raise InputError(
            f"{log.source.path} lacks {len(missing)} of the flight's parameters, such as"
            f" {missing[0]}: it is damaged, began too late or comes from another version of Tercel."
        )
    return known


def _entered_hil(log: Log) -> float:
    path, rows = log.source.path, log.get("COMMAND_LONG")
    if log.source.format != "tlog":
        raise InputError(f"{path} has only one direction of the link. Give the flight's tlog.")
    if rows is None or not len(rows := rows[rows["command"] == lib.TC_MAV_CMD_TERCEL_ENTER_HIL]):
        raise InputError(f"{path} begins after its flight did. Give the flight's flight.ulg.")
    command = rows[-1]
    if command["param3"] != lib.TC_TERCEL_RECORD_LAYOUT:
        raise InputError(f"{path} comes from another version of Tercel. Give its flight.ulg.")
    if not int(command["param2"]) & lib.TC_TERCEL_HIL_OPTION_RIG:
        raise InputError(
            f"{path} is not of a scenario's flight. Use `tercel log record` for those."
        )
    if command["param1"] != lib.TC_TERCEL_HIL_LOCKSTEP:
        raise InputError(f"{path} is of a free-running flight, whose ticks the host did not see.")
    return float(command["_timestamp"])


def _assemble(record: Record, parts: list[Rows]) -> Rows:
    rows = np.empty(len(parts[0]), record.dtype)
    for part in parts:
        for name in record.fields.keys() & set(part.dtype.names or ()):
            rows[name] = part[name]
    return rows
