"""Runs the host core over the inputs and calls of a recorded flight."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np

from tercel.core.errors import InputError, TercelError
from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.core.own import UserLaw, declared
from tercel.core.progress import Progress
from tercel.core.table import OUTPUT, PARAMETERS, parameters_in_version_of
from tercel.logs.arrays import Rows
from tercel.logs.flights.isolation import ChildFailedError, isolated
from tercel.logs.recording import Call, words

STATE_WORDS = ffi.offsetof("tc_flight", "state_end") // 4
_TICKS_PER_STEP = 4096
_CPU_SECONDS_PER_STEP = 5.0


def known_parameters(parameters: Mapping[str, float], own: UserLaw | None) -> dict[str, float]:
    """A log's parameters, for this core to fly as the version that wrote the log did."""
    known = declared(own)
    logged_version = set(parameters_in_version_of(parameters))
    added = {name: row.before for name, row in PARAMETERS.items() if name not in logged_version}
    return added | {name: value for name, value in parameters.items() if name in known}


def known_calls(calls: Iterable[Any], parameters: Mapping[str, float]) -> list[Call]:
    """A log's calls. The gains of a user's law follow the table, so they move as it grows."""
    logged_count = len(parameters_in_version_of(parameters))
    moved = []
    for call in map(Call._make, calls):
        sets_parameter = call.kind == lib.TC_TERCEL_TRACE_KIND_PARAMETER
        if sets_parameter and call.words[0] >= logged_count:
            moved.append(call._replace(words=[call.words[0] + len(PARAMETERS) - logged_count]))
        else:
            moved.append(call)
    return moved


def core_for(parameters: Mapping[str, float], own: UserLaw | None) -> Flight:
    if parameters.get("ATT_LAW") == lib.TC_LAW_OWN and not own:
        # Opening a log must never run code, so the user has to name the law's file.
        raise InputError("A user's law flew that. Give its file: tercel replay LOG --law FILE.")
    return Flight(parameters, own)


def run_recorded(
    core: Flight,
    inputs: Rows,
    calls: Iterable[Call],
    progress: Progress = lambda share: None,
    expected: Rows | None = None,
    changes: Mapping[str, float] | None = None,
) -> Rows:
    """Runs every tick, making each call before its tick, and returns the outputs.

    If they equal `expected`, that array itself is returned, which halves a replay's memory.
    `changes` are parameters that replace those in any stored state. A flight with a stored state
    runs in a child process, and leaves `core` as it was but for `law_failure`.
    """
    calls = list(calls)
    steps = _steps(core, inputs, calls, changes or {})
    if states := [call for call in calls if call.kind == lib.TC_TERCEL_TRACE_KIND_STATE]:
        _require_loadable(states)
        steps = _in_a_child(core, steps, len(inputs))
    outputs = np.zeros(len(inputs), OUTPUT.dtype) if expected is None else expected
    done = 0
    with closing(steps):
        for computed in steps:
            rows = slice(done, done + len(computed))
            if outputs is expected and (words(computed) != words(outputs[rows])).any():
                outputs = outputs.copy()
            if outputs is not expected:
                outputs[rows] = computed
            progress(done / len(inputs))
            done = rows.stop
    return outputs


def _steps(
    core: Flight, inputs: Rows, calls: list[Call], changes: Mapping[str, float]
) -> Generator[Rows, None, None]:
    """The outputs of every tick, some thousands at a time."""
    done = 0
    for call in [*calls, None]:
        end = min(call.tick, len(inputs)) if call else len(inputs)
        for start in range(done, end, _TICKS_PER_STEP):
            yield core.run(inputs[start : min(start + _TICKS_PER_STEP, end)])
        done = max(done, end)
        if call and call.kind == lib.TC_TERCEL_TRACE_KIND_STATE:
            core.take_up_state(np.array(call.words, np.int32))
            core.change_while_armed(changes)
        elif call:
            core.guarded(partial(_apply_call, core.core, core.pointer, call))


def _require_loadable(states: list[Call]) -> None:
    if any(x.value != lib.tc_state_layout or len(x.words) != STATE_WORDS for x in states):
        raise InputError("That flight began on another version of Tercel. Replay it with that one.")
    if not hasattr(os, "fork"):
        raise InputError(
            "This system cannot run a card's log in a process apart. Use Linux or WSL, or read its"
            " topics with `tercel log export`."
        )


def _in_a_child(core: Flight, steps: Iterable[Rows], ticks: int) -> Generator[Rows, None, None]:
    """The core trusts its own state, so one from a file may send it anywhere in memory.

    A letter begins each piece: Outputs, a Refusal, a Failure, or why a user's Law was abandoned.
    """

    def pieces() -> Iterator[bytes]:
        try:
            yield from (b"O" + rows.tobytes() for rows in steps)
        except InputError as error:
            yield b"R" + str(error).encode()
        except TercelError as error:
            yield b"F" + str(error).encode()
        if core.law_failure:
            yield b"L" + core.law_failure.encode()

    # A user's law may be slow, and may print or open files.
    seconds = _CPU_SECONDS_PER_STEP * (100 if core.own else 1)
    with suppress(ChildFailedError), closing(isolated(pieces(), seconds, not core.own)) as child:
        for piece in child:
            kind, body = piece[:1], piece[1:]
            count, rest = divmod(len(body), OUTPUT.dtype.itemsize)
            if kind == b"O" and 0 < count <= ticks and not rest:
                ticks -= count
                yield np.frombuffer(body, OUTPUT.dtype)
            elif kind in (b"R", b"F"):
                raise (InputError if kind == b"R" else TercelError)(_printable(body))
            elif kind == b"L":
                core.abandon_law(_printable(body))
            else:
                raise ChildFailedError
        if not ticks:
            return
    raise InputError(
        "The flight core crashed or hung on the state that this log holds, so the log is damaged or"
        " forged. `tercel log export` can still read its topics."
    )


def _printable(text: bytes) -> str:
    return "".join(filter(str.isprintable, text[:1000].decode(errors="replace")))


def _apply_call(core: Any, flight: Any, call: Call) -> None:
    match call.kind:
        case lib.TC_TERCEL_TRACE_KIND_START:
            core.tc_flight_restart(flight)
        case lib.TC_TERCEL_TRACE_KIND_CONFIGURE:
            core.tc_flight_configure(flight)
        case lib.TC_TERCEL_TRACE_KIND_PARAMETER:
            core.tc_flight_set_parameter(flight, call.words[0] & 0xFFFF, call.value)
        case lib.TC_TERCEL_TRACE_KIND_COMMAND:
            command = ffi.new("int32_t[]", ffi.sizeof("tc_command") // 4)
            for index, word in enumerate(call.words[: len(command)]):
                command[index] = word
            core.tc_flight_command(flight, ffi.cast("tc_command *", command))
