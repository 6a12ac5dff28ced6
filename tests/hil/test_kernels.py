"""Compiled kernels, and their cache, which must never hand back code that is out of date."""

import ctypes
import errno
import os
import subprocess
import sys
import tempfile
from enum import IntEnum
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numba
import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.hil.kernels import (
    Pointer,
    address_of,
    c_callback,
    cache,
    call_c,
    compiled,
    kernel,
    layout,
)
from tercel.hil.kernels.fingerprint import fingerprint
from tercel.hil.plant import ground, loop, noise, scoring, wind

_COUNTER = layout(report=np.intp, total=int)


@kernel
def _tripled(x):
    return 3 * x


def _triple(x):
    return _tripled(x)


def _second(records):
    return records[0].second


def _count(amount, numbers, counter):
    counter.total += amount * numbers[1]
    call_c(counter.report, counter.total, amount)
    return counter.total > 0


def _was_loaded(function):
    return bool(function.stats.cache_hits)


@pytest.fixture
def archives(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / "kernels"


def test_code_is_compiled_once_and_checks_the_types_of_its_arguments(archives):
    first, second = compiled(_triple, 0), compiled(_triple, 0)
    assert (first(2), second(2)) == (6, 6)
    assert (_was_loaded(first), _was_loaded(second)) == (False, True)
    with pytest.raises(TypeError):
        second(np.zeros(2))


def test_c_calls_a_callback_which_calls_c_and_both_survive_the_cache(archives):
    reports = []
    report = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(lambda *a: reports.append(a))
    counter, numbers = np.array([(address_of(report), 0)], _COUNTER), np.array([0, 7])
    prototype = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
    for hits in (0, 1):
        callback = c_callback(_count, np.bool_, np.int32, Pointer(np.int64), _COUNTER)
        assert callback.cache_hits == hits
        assert prototype(callback.address)(2, numbers.ctypes.data, counter.ctypes.data)
    assert reports == [(14, 2), (28, 2)]


def test_another_layout_gets_other_code(archives):
    words = np.array([1, 2])
    for fields, wanted in (({"first": int, "second": int}, 2), ({"second": int, "first": int}, 1)):
        records = words.view(layout(**fields))
        assert compiled(_second, records)(records) == wanted


_ENTRY = """
import physics
from tercel.hil.kernels import compiled

def run(x):
    return force(x)

force = physics.force
function = compiled(run, 0)
print(function(10), len(function.stats.cache_hits))
"""
_PHYSICS = """
from tercel.hil.kernels import kernel

@kernel
def force(x):
    return x {} 2
"""


def test_processes_compile_together_and_a_later_one_notices_an_edit_to_another_file(tmp_path):
    """The edit keeps the file's size and time, as unpacking a new release may."""
    entry, physics = tmp_path / "entry.py", tmp_path / "physics.py"
    entry.write_text(_ENTRY)

    def run(count, operator):
        physics.write_text(_PHYSICS.format(operator))
        os.utime(physics, (0, 0))
        home = tmp_path / "empty"
        environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
        command = [sys.executable, "-B", entry]
        processes = [
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
            for _ in range(count)
        ]
        return [process.communicate()[0].split() for process in processes]

    assert [result for result, _ in run(2, "+")] == ["12", "12"]
    assert run(1, "+") == [["12", "1"]]
    assert run(1, "-") == [["8", "0"]]
    assert not list(tmp_path.glob("__pycache__")), "the installation may be read-only"


class _Motion(NamedTuple):
    velocity: float
    position: float


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (ground, "_FRICTION_COEFFICIENT", 0.7),
        (ground.contact, "__code__", (lambda depth, velocity: velocity).__code__),
        (noise, "_NORMAL", np.roll(noise._NORMAL, 1)),
        (wind, "normals", noise.uniform),
        (scoring, "Ending", IntEnum("Ending", list(scoring.Ending.__members__))),
    ],
    ids=["constant", "code", "table", "import", "enumeration"],
)
def test_the_plants_fingerprint_follows_a_change_in_any_of_its_files(
    owner, name, value, monkeypatch
):
    before = fingerprint(loop._run)
    assert fingerprint(loop._run) == before
    monkeypatch.setattr(owner, name, value)
    assert fingerprint(loop._run) != before


def test_the_fingerprint_follows_what_is_named_through_a_module():
    module = ModuleType("tercel.physics")
    module.Motion = _Motion
    function = eval("lambda: physics.Motion(1, 2)", {"physics": module})
    before = fingerprint(function)
    module.Motion = NamedTuple("_Motion", [("position", float), ("velocity", float)])
    assert fingerprint(function) != before


@pytest.mark.parametrize("damage", ["empty", "cut", "one bit"])
def test_a_damaged_cache_is_replaced(archives, damage):
    compiled(_triple, 0)
    (archive,) = archives.iterdir()
    content = bytearray(archive.read_bytes())
    content[len(content) // 2] ^= damage == "one bit"
    archive.write_bytes(content[: {"empty": 0, "cut": -9, "one bit": None}[damage]])
    function = compiled(_triple, 0)
    assert function(2) == 6
    assert not _was_loaded(function)
    assert _was_loaded(compiled(_triple, 0))


def test_a_cache_that_cannot_be_written_costs_only_time(archives):
    archives.parent.touch()
    assert compiled(_triple, 0)(2) == 6


def _disk_full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("owner", "name"), [(tempfile, "mkdtemp"), (os, "replace"), (Path, "write_bytes")]
)
def test_a_full_disk_costs_only_time(archives, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, _disk_full)
    assert compiled(_triple, 0)(2) == 6


def test_code_that_is_unused_for_a_month_is_deleted(archives):
    archives.mkdir(parents=True)
    (archives / "old").touch()
    os.utime(archives / "old", (0, 0))
    compiled(_triple, 0)
    assert [path.name[:7] for path in archives.iterdir()] == ["_triple"]


def test_the_users_own_settings_of_numba_are_left_alone(archives, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "theirs")
    compiled(_triple, 0)
    assert numba.config.CACHE_DIR == "theirs"
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="Unset NUMBA_DISABLE_JIT"):
        compiled(_triple, 0)


def test_importing_the_simulator_and_every_command_does_not_import_numba():
    program = """
import importlib, pkgutil, sys
import tercel.cli.commands as commands, tercel.hil.plant, tercel.hil.emulator.board
for module in pkgutil.iter_modules(commands.__path__, "tercel.cli.commands."):
    importlib.import_module(module.name)
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
