"""Rebuilds a flight from the trace that its board streamed: see firmware/link/trace.h."""

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.native import ffi, lib
from tercel.core.own import Own
from tercel.core.table import INPUT
from tercel.logs.arrays import Rows
from tercel.logs.flights.host_core import core_for, rerun, usable
from tercel.logs.flights.lockstep import parameters_at
from tercel.logs.reader import Log
from tercel.logs.recording import Call, Flaw, Recording, words

TRACE = "TERCEL_TRACE"
_PAIR = np.dtype([("word", "u1"), ("value", "<i4")])
_NUMBERS = 1 << 16


def traced_flight(log: Log, own: Own | None = None) -> Recording:
    """The log's last trace. The outputs are the host core's, as far as the board's checks agree."""
    path, rows = log.source.path, log[TRACE]
    if (
        log.source.format != "tlog"
        or not (begins := rows["kind"] == lib.TC_TERCEL_TRACE_KIND_START).any()
    ):
        raise InputError(f"{path} lacks the start of its trace. Record with `tercel log record`.")
    rows = rows[np.flatnonzero(begins)[-1] :]
    skips = np.flatnonzero(rows["number"] != np.arange(len(rows)) % _NUMBERS)
    whole = rows[: skips[0]] if len(skips) else rows
    inputs, calls = _unpack(whole)
    if not len(inputs):
        raise InputError(f"{path} ends before the first tick of its trace.")
    if calls[0].words != [lib.TC_TERCEL_RECORD_LAYOUT]:
        raise InputError(f"{path} comes from another version of Tercel. Replay it with that one.")
    # What was read together with the start may have changed after it, and is in the trace.
    parameters = parameters_at(log, rows["_timestamp"][0])
    core = core_for(usable(parameters, own), own)
    if lib.tc_trace_parameter_check(core.pointer.parameters) != calls[0].value:
        raise InputError(
            f"{path} does not hold the parameters that the board began its trace with."
        )
    outputs = rerun(core, inputs, calls)
    checks = whole["value"][whole["kind"] == lib.TC_TERCEL_TRACE_KIND_TICK]
    wrong = np.flatnonzero(_checks(outputs) != checks)
    ticks, flaws = int(wrong[0]) if len(wrong) else len(inputs), []
    if len(wrong):
        text = f"At tick {ticks}, the replay's output fails the board's check of its own."
        flaws.append(Flaw(ticks, "output", f"{text} A trace cannot tell in which signal."))
    elif len(skips):
        flaws.append(
            Flaw(ticks, "", f"The link lost or damaged tick {ticks}. The rest is unusable.")
        )
    info = {"hardware": "traced", "calls": calls}
    return Recording(
        parameters["LOOP_RATE"], parameters, inputs[:ticks], outputs[:ticks], info=info, flaws=flaws
    ).flown_by(own)


def _checks(outputs: Rows) -> NDArray[np.uint32]:
    table, check = words(outputs), lib.tc_trace_output_check
    cells, starts = ffi.from_buffer("int32_t[]", table), range(0, table.size, table.shape[1])
    return np.array([check(cells + start) for start in starts], np.uint32)


def _unpack(rows: Rows) -> tuple[Rows, list[Call]]:
    """Each message belongs to the first from it on that does not say that more will follow."""
    ends = np.flatnonzero(rows["kind"] != lib.TC_TERCEL_TRACE_KIND_MORE)
    pairs = np.ascontiguousarray(rows["changes"][: ends[-1] + 1]).view(_PAIR)
    used = pairs["word"] != 0
    owners = np.searchsorted(ends, np.nonzero(used)[0])
    numbers, values = pairs["word"][used] - 1, pairs["value"][used]
    is_tick = rows["kind"][ends] == lib.TC_TERCEL_TRACE_KIND_TICK
    ticks_before = np.cumsum(is_tick) - is_tick

    inputs = np.zeros(is_tick.sum(), INPUT.dtype)
    of_ticks = is_tick[owners]
    for number, column in enumerate(words(inputs).T):
        if (chosen := of_ticks & (numbers == number)).any():
            since = ticks_before[owners[chosen]]
            column[since[0] :] = np.repeat(values[chosen], np.diff(since, append=len(inputs)))

    calls, bounds = [], np.searchsorted(owners, np.arange(len(ends) + 1))
    for index in np.flatnonzero(~is_tick):
        own, row = slice(bounds[index], bounds[index + 1]), rows[ends[index]]
        arguments = np.zeros(int(numbers[own].max(initial=0)) + 1, np.int32)
        arguments[numbers[own]] = values[own]
        tick = int(ticks_before[index])
        calls.append(Call(tick, int(row["kind"]), int(row["value"]), arguments.tolist()))
    return inputs, calls
