"""The same ELF files in Renode, whose processor and peripheral models are not ours."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from boards.stepped import SteppedBoard

from tercel.core.boards import BOARDS

pytestmark = pytest.mark.slow

BRIDGE = Path(__file__).with_name("renode_bridge.py")


class Platform(NamedTuple):
    base: str
    uart: str
    receiving: int
    sending: int
    """The offsets of TELEM2's streams in DMA1."""
    core_hz: int
    timer_hz: int
    gaps: str


def constant(name, address, value):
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


def script(prefix, folder, name):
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
emulation SetGlobalAdvanceImmediately true
emulation SetGlobalQuantum "0.001"
include @{BRIDGE}
python "serve(monitor, emulationManager.CurrentEmulation, *{arguments})"
"""


@contextmanager
def renode_board(renode, folder, name):
    prefix = Path(renode).parents[1]
    (folder / "run.resc").write_text(script(prefix, folder, name))
    for fifo in ("requests", "answers"):
        os.mkfifo(folder / fifo)
    places = {
        "CONDA_PREFIX": prefix,
        "DOTNET_ROOT": prefix / "lib/dotnet",
        "XDG_CONFIG_HOME": folder,
    }
    command = [renode, "--disable-gui", "--console", "--plain", folder / "run.resc"]
    # Opening a FIFO for both directions never waits for the other end.
    with (
        os.fdopen(os.open(folder / "requests", os.O_RDWR), "w") as requests,
        os.fdopen(os.open(folder / "answers", os.O_RDWR)) as answers,
        subprocess.Popen(command, env=os.environ | places, stdin=subprocess.PIPE) as process,
    ):
        try:
            yield SteppedBoard(requests, answers)
        finally:
            process.kill()


@pytest.mark.parametrize("name", PLATFORMS)
def test_the_image_boots_and_flies_the_hosts_outputs(program, tmp_path, name):
    with renode_board(program("renode"), tmp_path, name) as board:
        board.assert_flies_like_the_host("attitude", "it2-lag", 0.5)
