"""Runs clang-tidy on every C file, with the flags of the first image that compiles it."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = Path(sys.executable).parent / "clang-tidy"
CORTEX_M = ["-ffreestanding", "--target=thumbv7em-none-eabi"]
PORTABILITY = ROOT / "tests" / "portability"
PROOF = ROOT / "tests" / "proof"  # Written for Frama-C, which checks it.


def tidy(source: Path, flags: list[str]) -> bool:
    command: list[str | Path] = [TIDY, "--quiet", source, "--", "-std=c11", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stdout + (result.stderr if result.returncode else ""), end="")
    return result.returncode == 0


def flags_by_source(build: Path) -> dict[Path, list[str]]:
    """For every C file but the proof's. One that no image compiles takes the portable core's."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "cross" / "compile_commands.json").read_text()):
        words = [word for word in shlex.split(entry["command"]) if word.startswith(("-I", "-D"))]
        flags.setdefault(Path(entry["file"]), [*words, *CORTEX_M])
    portable = flags[ROOT / "firmware" / "flight" / "flight.c"]
    sixteen_bits = ["--target=avr", "-mmcu=atmega2560", "-DTC_CHANNELS=1", f"-I{PORTABILITY}/c28x"]
    flags[PORTABILITY / "avr_port.c"] = [*portable, *sixteen_bits]
    flags[PORTABILITY / "simavr_host.c"] = []  # It needs simavr's headers.
    for harness in ROOT.glob("tests/fuzz/*.c"):
        flags[harness] = [word for word in portable if word.startswith("-I")]
    sources = [*ROOT.glob("firmware/**/*.c"), *ROOT.glob("tests/**/*.c")]
    return {source: flags.get(source, portable) for source in sources if source.parent != PROOF}


def main(build: Path) -> int:
    flags = flags_by_source(build)
    with ThreadPoolExecutor(cpu_count()) as pool:
        clean = list(pool.map(tidy, flags.keys(), flags.values()))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "build" / "wheel"))
