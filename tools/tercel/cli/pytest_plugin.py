"""The `vehicle` fixture. pytest loads this in every run, so the simulator is imported late."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tercel.hil.vehicle import Vehicle

_FAILURE = pytest.StashKey[str]()
_KEPT = pytest.StashKey[list[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tercel")
    group.addoption(
        "--tercel-target",
        default="host",
        metavar="TARGET",
        help="Where the `vehicle` fixture flies: host, a board, px4, ardupilot or a port.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "vehicle(**arguments): of the fixture's tercel.Vehicle")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo:
        item.stash.setdefault(_FAILURE, call.excinfo.exconly())
    return report


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for path in config.stash.get(_KEPT, []):
        terminalreporter.write_line(f"Wrote {path}")


@pytest.fixture
def vehicle(request: pytest.FixtureRequest) -> Iterator["Vehicle"]:
    """A new `tercel.Vehicle` on --tercel-target. A failure keeps its log and report in runs/."""
    from tercel.files.run_folders import run_folder
    from tercel.hil.acceptance.evidence import keep
    from tercel.hil.rig.run import LOG
    from tercel.hil.vehicle import Vehicle

    arguments: dict[str, Any] = {"target": request.config.getoption("--tercel-target")}
    for marker in reversed(list(request.node.iter_markers("vehicle"))):
        arguments |= marker.kwargs
    with run_folder(None, request.node.name, ()) as made:
        folder = made.absolute()  # The test may change directory.
        with Vehicle(**arguments, log=folder / LOG) as flown:
            yield flown
        if failure := request.node.stash.get(_FAILURE, None):
            request.config.stash.setdefault(_KEPT, []).extend(keep(folder, failure))
        else:
            (folder / LOG).unlink()
