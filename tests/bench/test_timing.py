"""How commands and functions are timed."""

import sys

import pytest

from tercel.core.errors import TercelError

pytest.importorskip("resource", reason="the timing suites need POSIX")

from tercel.bench.timing.cost import Cost, cost_of_call, cost_of_program
from tercel.bench.timing.sizes import Peer, Sizes, figures


def test_peak_memory_is_the_jobs_own(tmp_path):
    def program(text):
        return cost_of_program([sys.executable, "-c", text], tmp_path)

    assert program("pass").peak_mb < 25  # This process is several times that.
    assert program("b'x' * 60_000_000").peak_mb > 60
    assert 50 < cost_of_call(lambda: lambda: b"x" * 60_000_000, tmp_path).peak_mb < 75
    with pytest.raises(TercelError, match="cannot be timed"):
        program("raise SystemExit(3)")


def test_a_job_gets_a_row_for_each_size_and_the_last_shows_its_growth():
    def linear(size):
        return Cost(wall_s=1, cpu_s=size, peak_mb=1)

    peer = Peer("theirs", lambda size: linear(2 * size))
    rows = list(figures("job", Sizes(1, 5, "flights"), False, linear, peer))
    names = ["job, 1 flight (start-up)", "job, 5 flights", "job, 50 flights"]
    assert [row.name for row in rows] == names
    assert [row.details.get("Growth") for row in rows] == [None, None, 10]
    assert [row.lead for row in rows] == [2, 2, 2]
