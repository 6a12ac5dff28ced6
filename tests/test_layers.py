"""The check of the firmware's layers finds each kind of planted fault."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

layers = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "layers.py"))


@pytest.mark.parametrize(
    ("layer", "include", "allowed"),
    [
        ("laws", '"math/fixed.h"', True),
        ("laws", '"tables/plain.h"', True),
        ("laws", "<stdint.h>", True),
        ("laws", '"flight/flight.h"', False),
        ("laws", '"math/../link/frame.h"', False),
        ("laws", '"tables/of_link.h"', False),
        ("laws", "<string.h>", False),
        ("link", '"flight/flight.h"', True),
        ("link", '"drivers/port.h"', False),
        ("link", '"autopilot/autopilot.h"', False),
        ("drivers", '"tables/plain.h"', True),
        ("drivers", '"flight/flight.h"', False),
        ("drivers", '"link/channel.h"', False),
        ("drivers", '"tables/of_link.h"', False),
        ("drivers", '"autopilot/autopilot.h"', False),
        ("autopilot", '"link/link.h"', True),
        ("autopilot", '"drivers/port.h"', True),
        ("autopilot", '"boards/stm32/chip.h"', False),
        ("boards", '"autopilot/autopilot.h"', True),
    ],
)
def test_a_layer_includes_only_those_beneath_it(tmp_path, layer, include, allowed):
    for name, text in {
        f"{layer}/file.c": f"#include {include}",
        "tables/plain.h": "",
        "tables/of_link.h": '#include "link/channel.h"',
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    faults = list(layers["include_faults"](tmp_path, tmp_path))
    refusal = f"{layer}/file.c: {layer} may not include {include[1:-1]}"
    assert faults == ([] if allowed else [refusal])


def test_statics_floats_libraries_and_recursion_are_found(tmp_path):
    sources = {
        "laws/a.c": "int pong(int); int ping(int n) { static int k; return pong(n) + ++k; }",
        "link/b.c": "int ping(int), rand(void); int pong(int n) { return ping(n) * rand(); }",
        "boards/c.c": "int allowed; int half(int n) { return (int)((float)n * 0.3F) + allowed++; }",
    }
    objects = {name: tmp_path / f"{Path(name).stem}.o" for name in sources}
    for name, text in sources.items():
        (tmp_path / Path(name).name).write_text(text)
    target = ["--target=thumbv7m-none-eabi", "-O2", "-ffunction-sections", "-fdata-sections"]
    for name, path in objects.items():
        command = [sys.executable, "-m", "ziglang", "clang", *target, "-c", Path(name).name]
        subprocess.run([*command, "-o", path], cwd=tmp_path, check=True)
    faults = {fault.split(" (")[0] for fault in layers["object_faults"](objects)}
    assert faults - {"recursion: ping, pong, ping", "recursion: pong, ping, pong"} == {
        "laws/a.c: has a mutable static",
        "link/b.c: calls rand, which is not the firmware's",
        "boards/c.c: uses floating point",
    }
    assert len(faults) == 4
