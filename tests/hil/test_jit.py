"""Compiled kernels, and their cache."""

import numpy as np
import pytest

from tercel.hil import jit
from tercel.hil.jit import loader

FACTOR = 3


@jit.kernel
def _scaled(x):
    return FACTOR * x


def _total(table, column):
    total = 0
    for row in range(len(table)):
        total += _scaled(table[row, column])
    return total


def _raising(x):
    if x:
        raise ValueError


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    made, generate = [], loader._generate
    monkeypatch.setattr(loader, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(loader, "_generate", lambda *given: made.append(1) or generate(*given))
    return made


def test_code_is_kept_until_it_is_damaged_or_a_constant_of_a_kernel_changes(
    tmp_path, compilations, monkeypatch
):
    table = np.arange(24).reshape(4, 6)[::2, ::-1]
    for _ in range(2):
        assert jit.compiled(_total, table, 0)(table, 1) == 3 * table[:, 1].sum()
    assert len(compilations) == 1
    (stored,) = tmp_path.glob("cache/kernels/*")
    stored.write_bytes(stored.read_bytes()[:-9])
    assert jit.compiled(_total, table, 0)(table, 2) == 3 * table[:, 2].sum()
    monkeypatch.setitem(globals(), "FACTOR", 4)
    jit.compiled(_total, table, 0)
    assert len(compilations) == 3


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, compilations):
    (tmp_path / "cache").touch()
    table = np.ones((2, 2), int)
    assert jit.compiled(_total, table, 0)(table, 0) == 6


def test_a_kernel_that_may_raise_is_refused(compilations):
    with pytest.raises(TypeError, match="raises"):
        jit.compiled(_raising, 0)
