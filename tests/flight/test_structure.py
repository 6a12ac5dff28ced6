"""The flight layer's own order, and its one writer of the mode, held by reading the sources."""

import re
from pathlib import Path

import pytest

FIRMWARE = Path(__file__).parents[2] / "firmware"

# From the bottom. A file may use only its own level and those before it.
LEVELS = ("stages", "modes", "supervisor", "formation", "core")
CORE = {"flight.c", "flight.h", "configure.c", "command.c"}
CORE |= {"commander.c", "commander.h", "scheduler.c", "scheduler.h"}
CORE |= {"configure.h", "commission.c", "commission.h", "retune.c", "retune.h"}
COMMANDER = "flight/commander.c"

COMMENT_OR_TEXT = re.compile(r'/\*.*?\*/|//[^\n]*|(?<!#include )"(?:\\.|[^"\\\n])*"(?!\n)', re.S)
INCLUDE = re.compile(r'#include "(flight/.+?)"')
FUNCTION = re.compile(r"^(?!static|typedef)\w[\w *]*?\b(tc_\w+)\([^;{]*\{", re.M)
MODE_OR_ARMED = r"\bflight(?:->|\.)(?:mode|armed)\b"
WRITE = re.compile(
    rf"{MODE_OR_ARMED}\s*(?:[-+|&^]?=(?!=)|\+\+|--)"
    rf"|(?:(?<!&)&|\+\+|--)(?:\w+(?:->|\.))*{MODE_OR_ARMED}"
)
MUTABLE_FLIGHT = re.compile(r"(?<!const )(?<!struct )\btc_flight \*(\w+)")


@pytest.fixture(scope="module")
def sources():
    """The code of every C file, without comments and strings, by its path under firmware."""
    return {
        path.relative_to(FIRMWARE).as_posix(): COMMENT_OR_TEXT.sub("", path.read_text("utf-8"))
        for path in FIRMWARE.rglob("*.[ch]")
    }


def level(path):
    first = path.split("/")[1]
    if first in CORE:
        return LEVELS.index("core")
    name = first.split(".")[0]
    return LEVELS.index(name if name in LEVELS else "stages")


def upward_uses(sources):
    """Each file's includes of a higher level, and the functions and types of one that it names."""
    files = {path: code for path, code in sources.items() if path.startswith("flight/")}
    levels = {name: level(path) for path, code in files.items() for name in FUNCTION.findall(code)}
    levels |= {path: level(path) for path in files}
    levels["tc_flight"] = LEVELS.index("core")
    return {
        (path, name)
        for path, code in files.items()
        for name in INCLUDE.findall(code) + re.findall(r"\btc_\w+", code)
        if levels.get(name, 0) > level(path)
    }


def mode_writers(sources):
    """The files that assign `mode` or `armed`, or take the address of either.

    A mutable tc_flight under any other name than `flight` counts too, since it would hide a write.
    """
    return {
        path
        for path, code in sources.items()
        if WRITE.search(code) or set(MUTABLE_FLIGHT.findall(code)) - {"flight"}
    }


def test_includes_and_calls_point_one_way(sources):
    assert upward_uses(sources) == set()


def test_only_the_commander_changes_the_mode_or_arms(sources):
    assert mode_writers(sources) == {COMMANDER}


@pytest.mark.parametrize(
    ("path", "code", "name"),
    [
        ("modes/new.c", '#include "flight/supervisor/supervisor.h"', "supervisor/supervisor.h"),
        ("modes/new.c", "int32_t x = tc_supervisor_conditions(a, b, c);", "conditions"),
        ("supervisor/new.c", "void f(void) { tc_commander_apply(a, b); }", "tc_commander_apply"),
        ("supervisor/new.h", "struct tc_flight;", "tc_flight"),
        ("new_stage.c", '#include "flight/modes/guidance.h"', "modes/guidance.h"),
    ],
)
def test_a_use_of_a_higher_level_is_found(sources, path, code, name):
    [(culprit, used)] = upward_uses(sources | {f"flight/{path}": code})
    assert culprit == f"flight/{path}"
    assert used.endswith(name)


@pytest.mark.parametrize(
    "code",
    [
        "flight->mode = TC_MODE_HOLD;",
        "autopilot->flight.armed = false;",
        "flight->mode++;",
        "choose(&autopilot->flight.mode);",
        "void land(tc_flight *core) { core->mode = TC_MODE_LAND; }",
    ],
)
def test_a_second_writer_is_found(sources, code):
    assert mode_writers(sources | {"link/new.c": code}) == {COMMANDER, "link/new.c"}
