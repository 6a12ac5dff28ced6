"""The one loop that joins a firmware core to its plant. Every kind of flight runs on it."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from tercel.core.commands import Command
from tercel.core.configuration import Configuration
from tercel.core.flight import Flight, real32_bits
from tercel.core.native import lib
from tercel.core.table import ENUMS
from tercel.hil.plant import Plant, Tape
from tercel.hil.targets import Commandable, Controller
from tercel.logs.recording import Call, Recording

ABANDONED = ENUMS["handover"]["overran"]
"""An output's `handover` once the law has overrun or faulted, until the vehicle next arms."""
_OVERRAN = "it overran its 0.5 ms of the tick, or faulted. Make it cheaper, or try --target host"


class ClosedLoop:
    """A controller, its plant, and the tape of the ticks that they have flown together.

    The host's core is called straight from the plant's compiled code. Any other controller, such
    as a board at the end of a link, is stepped from Python a tick at a time.

    With `record`, the tape keeps every tick. Without, each `advance` overwrites the last, so
    memory does not grow with the flight. A `tape` may be given to choose where the rows lie.
    """

    def __init__(
        self, plant: Plant, controller: Controller, record: bool = False, tape: Tape | None = None
    ) -> None:
        self.plant = plant
        self.controller = controller
        self.ticks = 0
        self.compiled = getattr(controller.tick, "__func__", None) is Flight.tick
        """Whether the plant can call the C tick itself. A subclass may have a tick of its own."""
        self._record = record
        self._tape = tape or Tape.blank(1)
        self._rows = slice(0, 0)

    @property
    def latest(self) -> Tape:
        """The ticks of the last `advance`, even if it raised."""
        return self._tape.rows(self._rows.start, self._rows.stop)

    @property
    def recorded(self) -> Tape:
        """Every tick so far, or none if the loop does not record."""
        return self._tape.rows(0, self.ticks if self._record else 0)

    @property
    def truth(self) -> np.void:
        """The plant's true state now, after the last tick."""
        return self._tape.truth[self._rows.stop]

    def upcoming(self, count: int) -> Tape:
        """The rows that the next `count` ticks will use, for a caller that fills in setpoints."""
        first = self._make_room(count)
        return self._tape.rows(first, first + count)

    def advance(self, count: int, edit: Callable[[np.void], None] | None = None) -> None:
        """Flies `count` ticks, or fewer if the plant's scoring ends the flight.

        `edit` may change each input record, between the sensors and the controller.
        """
        first = self._make_room(count)
        self._rows = slice(first, first)
        try:
            if self.compiled and not edit:
                self._run_compiled(first, first + count)
            else:
                self._run_stepped(first, first + count, edit)
        finally:
            self.ticks += self._rows.stop - first

    def _make_room(self, count: int) -> int:
        """Returns the next tick's row. The plant also senses the row after the last."""
        first = self.ticks if self._record else 0
        if len(self._tape.inputs) <= first + count:
            longer = Tape.blank(2 * first + count + 1)
            for old, new in zip(self._tape, longer, strict=True):
                new[: len(old)] = old
            self._tape = longer
        return first

    def _run_compiled(self, first: int, stop: int) -> None:
        core = cast(Flight, self.controller)
        reached = core.guarded(lambda: self.plant.run(self._tape, first, stop, core))
        self._rows = slice(first, reached)

    def _run_stepped(self, first: int, stop: int, edit: Callable[[np.void], None] | None) -> None:
        tape = self._tape
        run = self.plant.run
        tick = self.controller.tick
        scoring = self.plant.world["scoring"]
        run(tape, first, first)
        for row in range(first, stop):
            if scoring["ending"]:
                return
            record = tape.inputs[row]
            if edit:
                record = record.copy()
                edit(record)
            tape.outputs[row] = tick(record)
            run(tape, row, row + 1)
            if edit:  # The plant has just written its own readings over this row again.
                tape.inputs[row] = record
            self._rows = slice(first, row + 1)


class CommandedLoop(ClosedLoop):
    """A loop whose vehicle starts disarmed and is flown by commands, as it would be outdoors."""

    controller: Commandable

    def __init__(
        self, plant: Plant, controller: Commandable, record: bool = False, replayable: bool = False
    ) -> None:
        super().__init__(plant, controller, record)
        self._replayable = record or replayable
        self.calls: list[Call] = []
        """Each command with its tick, if the flight is to be replayed."""

    def send(self, command: Command) -> str | None:
        """Returns None if the vehicle accepted the command, or else its reason."""
        if self._replayable:
            kind = lib.TC_TERCEL_TRACE_KIND_COMMAND
            self.calls.append(Call(self.ticks, kind, 0, command.words()))
        return self.controller.send(command)

    def set_parameters(self, values: Mapping[str, float], checked: Flight) -> None:
        """`checked` is a core that was configured with them, and so knows what that takes."""
        self.controller.set_parameters(values)
        if self._replayable:
            rows = checked.configuration.declared
            kind = lib.TC_TERCEL_TRACE_KIND_PARAMETER
            for name, value in values.items():
                self.calls.append(Call(self.ticks, kind, real32_bits(value), [rows[name].index]))
            step = Call(self.ticks, lib.TC_TERCEL_TRACE_KIND_CONFIGURE, 0, [])
            self.calls += [step] * checked.pointer.configured_steps


def why_abandoned(controller: Controller, time: float) -> str:
    """Only the host knows the line at which a user's law failed."""
    reason = controller.law_failure if isinstance(controller, Flight) else None
    return f"The law failed at {time:.3f} s, and cascade took over: {reason or _OVERRAN}."


def recording_of(
    tape: Tape,
    configuration: Configuration,
    rate_hz: float,
    info: dict[str, Any],
    unused: tuple[str, ...] = (),
) -> Recording:
    """The tape's ticks as a log holds them, without the `unused` fields of the truth."""
    truth = {name: tape.truth[name] for name in tape.truth.dtype.names or () if name not in unused}
    parameters = dict(configuration.parameters)
    recording = Recording(rate_hz, parameters, tape.inputs, tape.outputs, truth, info)
    return recording.flown_by(configuration.own)
