"""Renode's stock platforms, with what they lack to run a Pixhawk's image."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from tercel.core.boards import BOARDS, Board
from tercel.core.native import BUILT

BRIDGE = Path(__file__).with_name("bridge.py")
SETTINGS = """
emulation SetGlobalAdvanceImmediately true
emulation SetGlobalQuantum "0.1"
"""


class Platform(NamedTuple):
    """One chip family in Renode."""

    stock: str
    """The name of Renode's own platform file."""
    receive_request: str
    """The UART model's output that requests DMA."""
    constants: dict[str, tuple[int, int]]
    """Registers that the stock platform lacks, each with its address and its value."""


PLATFORMS = {
    "f4": Platform("stm32f4", "DMARequest", {"idcode": (0xE004_2000, 0x2001_6419)}),
    "f7": Platform("stm32f746", "ReceiveDmaRequest", {"idcode": (0xE004_2000, 0x1001_6451)}),
    "h7": Platform(
        "stm32h743",
        "ReceiveDmaRequest",
        {"idcode": (0x5C00_1000, 0x2003_6450), "powerReady": (0x5802_4804, 0x2000)},
    ),
}


def _description(board: Board) -> dict[str, Any]:
    """Renode checks no wiring, so its platform can follow the firmware's own description."""
    path = BUILT / "firmware" / "boards" / f"{board.name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _additions(board: Board, apb1_hz: int, telem2: dict[str, Any]) -> str:
    platform = PLATFORMS[board.family]
    rx = telem2["rx"]
    # The H7's requests pass through a multiplexer, and the others' go straight to a stream.
    is_h7 = board.family == "h7"
    request = f"dmamux1@{rx['request']}" if is_h7 else f"dma{rx['dma']}@{rx['stream']}"
    timer_hz = min(2 * apb1_hz, board.core_hz)
    text = f"""
nvic:
    systickFrequency: {board.core_hz}
timer2:
    frequency: {timer_hz}
{telem2["peripheral"].lower()}:
    {platform.receive_request} -> {request}
"""
    for name, (address, value) in platform.constants.items():
        text += f"""
{name}: Python.PythonPeripheral @ sysbus {address:#x}
    size: 4
    script: "request.Value = {value:#x}"
"""
    return text


def script(prefix: Path, folder: Path, name: str) -> str:
    """Writes a board's platform files into `folder`, and returns the script that runs them."""
    board = BOARDS[name]
    description = _description(board)
    telem2 = description["uarts"]["telem2"]
    home = prefix / "share" / "renode-cli"
    stock = (home / "platforms" / "cpus" / f"{PLATFORMS[board.family].stock}.repl").read_text()
    # The stock files download register descriptions, and name scripts by relative paths.
    stock = re.sub(r".*ApplySVD.*", "", stock).replace('"scripts/', f'"{home}/scripts/')
    (folder / "stock.repl").write_text(stock)
    additions = _additions(board, description["clocks"]["apb1_hz"], telem2)
    (folder / "board.repl").write_text(f'using "{folder}/stock.repl"{additions}')
    # Renode's flash starts as zeros, but the parameter store expects it to be erased.
    (folder / "blank.bin").write_bytes(b"\xff" * 0x80000)
    streams = [(telem2[way]["dma"], telem2[way]["stream"]) for way in ("rx", "tx")]
    arguments = (str(folder), telem2["peripheral"].lower(), *streams)
    return f"""
mach create
machine LoadPlatformDescription @{folder}/board.repl
logLevel 3
sysbus LoadBinary @{folder}/blank.bin 0x08080000
sysbus LoadELF @{board.image}
cpu VectorTableOffset {board.load_address:#x}
{SETTINGS}
cpu PerformanceInMips {board.core_hz // 1_000_000}
include @{BRIDGE}
python "bridge = Bridge(monitor.Machine, *{arguments})"
start
"""
