"""Renode's stock platforms, with what they lack to run a Pixhawk's image."""

import re
from pathlib import Path
from typing import NamedTuple

from tercel.core.boards import BOARDS

BRIDGE = Path(__file__).with_name("bridge.py")
SETTINGS = """
emulation SetGlobalAdvanceImmediately true
emulation SetGlobalQuantum "0.1"
"""


class Platform(NamedTuple):
    base: str
    uart: str
    receiving: int
    sending: int
    """The offsets of TELEM2's streams in DMA1."""
    core_hz: int
    timer_hz: int
    gaps: str


def constant(name: str, address: int, value: int) -> str:
    return f"""
{name}: Python.PythonPeripheral @ sysbus {address:#x}
    size: 4
    script: "request.Value = {value:#x}"
"""


PLATFORMS = {
    "pixhawk1": Platform(
        "stm32f4", "usart3", 0x18, 0x48, 168_000_000, 84_000_000,
        "usart3:\n    DMARequest -> dma1@1\n" + constant("idcode", 0xE004_2000, 0x2001_6419),
    ),
    "fmuv5": Platform(
        "stm32f746", "usart3", 0x18, 0x48, 216_000_000, 108_000_000,
        "usart3:\n    ReceiveDmaRequest -> dma1@1\n" + constant("idcode", 0xE004_2000, 0x1001_6451),
    ),
    "fmuv6c": Platform(
        "stm32h743", "uart5", 0x48, 0x30, 400_000_000, 200_000_000,
        "uart5:\n    ReceiveDmaRequest -> dmamux1@65\n"
        + constant("idcode", 0x5C00_1000, 0x2003_6450)
        + constant("powerReady", 0x5802_4804, 0x2000),
    ),
}  # fmt: skip


def script(prefix: Path, folder: Path, name: str) -> str:
    board, platform = BOARDS[name], PLATFORMS[name]
    home = prefix / "share" / "renode-cli"
    stock = (home / "platforms" / "cpus" / f"{platform.base}.repl").read_text()
    # The stock files download register descriptions, and name scripts by relative paths.
    stock = re.sub(r".*ApplySVD.*", "", stock).replace('"scripts/', f'"{home}/scripts/')
    (folder / "stock.repl").write_text(stock)
    (folder / "board.repl").write_text(
        f'using "{folder}/stock.repl"\n'
        f"nvic:\n    systickFrequency: {platform.core_hz}\n"
        f"timer2:\n    frequency: {platform.timer_hz}\n{platform.gaps}"
    )
    (folder / "blank.bin").write_bytes(b"\xff" * 0x80000)
    arguments = (str(folder), platform.uart, platform.receiving, platform.sending)
    return f"""
mach create
machine LoadPlatformDescription @{folder}/board.repl
logLevel 3
sysbus LoadBinary @{folder}/blank.bin 0x08080000
sysbus LoadELF @{board.image}
cpu VectorTableOffset {board.load_address:#x}
{SETTINGS}
cpu PerformanceInMips {platform.core_hz // 1_000_000}
include @{BRIDGE}
python "bridge = Bridge(monitor.Machine, *{arguments})"
start
"""
