"""What the reset and clock controllers of all the families share."""

from typing import ClassVar

from tercel.hil.emulator.peripheral import Field, Peripheral, Register, field

MHZ = 1_000_000
_FLASH_LATENCY = Field(0, 4)


def ahb_divider(code: int) -> int:
    return 1 if code < 8 else (2, 4, 8, 16, 64, 128, 256, 512)[code - 8]


def apb_divider(code: int) -> int:
    return 1 if code < 4 else 2 << (code - 4)


def with_ready_flags(control: int, running: dict[int, float]) -> int:
    """Sets each flag whose oscillator has a frequency, and clears the others."""
    for flag, hz in running.items():
        control = control | flag if hz else control & ~flag
    return control


def gate_registers(enables: dict[str, int], to_reset: int, to_sleep: int) -> dict[str, Register]:
    """Each bus has an enable register, with one for reset before it and one for sleep after it."""
    kinds = (("ENR", 0, 0), ("RSTR", -to_reset, 0), ("LPENR", to_sleep, 0xFFFF_FFFF))
    return {
        f"{bus}{kind}": Register(offset + distance, initial)
        for bus, offset in enables.items()
        for kind, distance, initial in kinds
    }


class ClockTree(Peripheral):
    """Checks the whole tree against the data sheet after each write that can affect it."""

    FLAGS: ClassVar[str]
    """The register that tells the cause of the last reset."""
    CLEAR_FLAGS: ClassVar[int]
    CAUSES: ClassVar[dict[str, int]]

    _flags = 0
    bus_hz: dict[str, float]
    stopped_in_sleep: list[str]
    """Peripherals that have a clock only while the processor is awake."""

    def after_reset(self, cause: str) -> None:
        if cause == "power":
            self._flags = 0
            for peripheral in self.chip.peripherals.values():
                peripheral.lose_power()
        self._flags |= self.CAUSES[cause]
        self.changed()

    def _store(self, name: str, value: int) -> None:
        if value != self.registers[name]:  # Drivers enable a clock again at each use of a pin.
            super()._store(name, value)

    def changed(self) -> None:
        registers = self.registers
        if registers[self.FLAGS] & self.CLEAR_FLAGS:
            self._flags = 0
        registers[self.FLAGS] = self._flags
        self.stopped_in_sleep = []
        for peripheral in self.chip.peripherals.values():
            if peripheral.gate:
                bus, bit = peripheral.gate
                held = field(registers[f"{bus}RSTR"], bit)
                peripheral.clocked = bool(field(registers[f"{bus}ENR"], bit)) and not held
                if peripheral.clocked and not field(registers[f"{bus}LPENR"], bit):
                    self.stopped_in_sleep.append(peripheral.name)
                if held and not peripheral.IN_BACKUP_DOMAIN:
                    peripheral.reset()
        self.chip.configuration_version += 1
        self.chip.timeline.set_speed(self.settle())

    @property
    def wait_states(self) -> int:
        return _FLASH_LATENCY.of(self.chip.peripherals["FLASH"].registers["ACR"])

    def settle(self) -> float:
        """Updates the ready flags and `bus_hz`, checks the limits, and gives the core's clock."""
        raise NotImplementedError

    def kernel_hz(self, peripheral: Peripheral) -> float:
        """The clock from which a peripheral derives its bit rate or its count."""
        raise NotImplementedError

    def within(self, what: str, hz: float, low_mhz: float, high_mhz: float) -> None:
        if not low_mhz * MHZ <= hz <= high_mhz * MHZ:
            self.refuse(f"{what} is {hz / MHZ:g} MHz, outside {low_mhz:g} to {high_mhz:g} MHz")

    def bus_clock(self, peripheral: Peripheral) -> float:
        assert peripheral.gate
        hz = self.bus_hz[peripheral.gate.bus]
        # A timer runs at twice its bus's clock, but no faster than the AHB.
        return min(2 * hz, self.bus_hz["AHB1"]) if peripheral.name.startswith("TIM") else hz
