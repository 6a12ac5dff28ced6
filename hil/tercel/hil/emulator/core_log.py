"""Records what an emulated board's flight core is given and gives, as a debugger would.

It runs no code on the board, so it does not change the flight. The log replays even
where the host did not choose each tick's input: on the pins, or running free.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from unicorn import UC_HOOK_CODE, arm_const

from tercel.core.configuration import Configuration
from tercel.core.native import ffi, lib
from tercel.core.table import INPUT, OUTPUT
from tercel.hil.emulator.chip import Chip
from tercel.logs.recording import Call, Recording
from tercel.logs.ulog import FlightWriter

_RATE_HZ = 1000
_CHUNK_BYTES = 250 * OUTPUT.dtype.itemsize
_ARGUMENTS = [getattr(arm_const, f"UC_ARM_REG_{name}") for name in ("R1", "R2", "R3", "SP")]


class _Probe:
    def __init__(self, chip: Chip, booting: bool) -> None:
        self._chip = chip
        self._engine = chip.processor.engine
        self.inputs = bytearray()
        self.outputs = bytearray()
        self.calls = [Call(0, lib.TC_TERCEL_TRACE_KIND_START, 0, [])]
        self._ticks = 0
        self._output_address = 0
        self._input = b""
        self._hooks: list[int] = []
        self._break_at("tc_flight_tick", self._before_tick)
        self._break_at("tc_trace_tick", self._after_tick)
        if booting:
            self._break_at("tc_trace_call", self._on_trace_call)
            self._break_at("tc_flight_command", self._on_command)
        self._engine.ctl_flush_tb()

    def _break_at(self, function: str, action: Callable[..., None]) -> None:
        """The action gets the function's arguments after the first, and then the stack pointer."""

        def hook(*_: object) -> None:
            try:
                action(*map(self._chip.processor.register, _ARGUMENTS))
            except BaseException as error:
                self._chip.bus.fail(error)

        address = self._chip.image.symbol(function)
        self._hooks.append(self._engine.hook_add(UC_HOOK_CODE, hook, None, address, address))

    def _read(self, address: int, size: int) -> bytes:
        start = address - self._chip.processor.ram_span.start
        return self._chip.processor.ram[start : start + size]

    def _before_tick(self, input_address: int, output_address: int, *_: int) -> None:
        self._input = self._read(input_address, INPUT.dtype.itemsize)
        self._output_address = output_address

    def _after_tick(self, *_: int) -> None:
        if self._input:
            self.inputs += self._input
            self.outputs += self._read(self._output_address, OUTPUT.dtype.itemsize)
            self._ticks += 1
            self._input = b""

    def _on_trace_call(self, kind: int, value: int, address: int, stack: int) -> None:
        """The firmware calls tc_trace_call for each call into the core, even with no trace on."""
        if kind != lib.TC_TERCEL_TRACE_KIND_COMMAND:
            words = int.from_bytes(self._read(stack, 4), "little")  # The fifth argument.
            self._record_call(kind, value, address, 4 * words)

    def _on_command(self, address: int, *_: int) -> None:
        # A command during a tick is the core's own, and a replay will give it again by itself.
        if not self._input:
            self._record_call(
                lib.TC_TERCEL_TRACE_KIND_COMMAND, 0, address, ffi.sizeof("tc_command")
            )

    def _record_call(self, kind: int, value: int, address: int, size: int) -> None:
        words = np.frombuffer(self._engine.mem_read(address, size) if size else b"", "<i4")
        self.calls.append(Call(self._ticks, kind, value, np.trim_zeros(words, "b").tolist()))

    def detach(self) -> None:
        for hook in self._hooks:
            self._engine.hook_del(hook)


@contextmanager
def core_log(path: Path, chip: Chip, configuration: Configuration, booting: bool) -> Iterator[None]:
    """Writes a log of the core to `path` for as long as the context lasts.

    Enter it before the core's first tick: just after power-up if `booting`, and otherwise once it
    is armed on the rig.
    """
    probe = _Probe(chip, booting)
    on_sleep = chip.on_sleep

    def write() -> None:
        inputs = np.frombuffer(bytes(probe.inputs), INPUT.dtype)
        outputs = np.frombuffer(bytes(probe.outputs), OUTPUT.dtype)
        probe.inputs.clear()
        probe.outputs.clear()
        chunk = Recording(
            _RATE_HZ, configuration.parameters, inputs, outputs, info={"hardware": "emulated"}
        )
        log.append(chunk.flown_by(configuration.own))

    def write_when_due() -> None:
        on_sleep()
        if len(probe.outputs) >= _CHUNK_BYTES:
            write()

    with FlightWriter(path) as log:
        chip.on_sleep = write_when_due
        try:
            yield
        finally:
            chip.on_sleep = on_sleep
            probe.detach()
            if probe.outputs:
                write()
            if booting:
                log.note({"calls": probe.calls})
