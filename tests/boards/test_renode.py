"""The same ELF files in Renode, whose processor and peripheral models are not ours."""

import pytest
from support.emulated_board import PIXHAWKS
from support.stepped_board import assert_flies_like_the_host

from tercel.bench.renode import renode_board


@pytest.mark.slow
@pytest.mark.parametrize("name", PIXHAWKS)
def test_the_image_boots_and_flies_the_hosts_outputs(program, name):
    with renode_board(program("renode"), name) as board:
        assert_flies_like_the_host(board, "attitude", "it2-lag", 0.5)
