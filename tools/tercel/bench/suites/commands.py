"""The commands whose work grows with their input, as a user runs them, beside the peers' tools."""

import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tercel.bench import Figure
from tercel.bench.extras import absent_peer, installed
from tercel.bench.timing import rotorpy_hover
from tercel.bench.timing.cost import TERCEL, Cost, cost_of_program
from tercel.bench.timing.inputs import Inputs
from tercel.bench.timing.sizes import NO_PEER, Peer, Sizes, best_cost, cost_figure, figures

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ROTORPY = "RotorPy"


class Command(NamedTuple):
    """In the words, {n} is the size, and any other {name} is the file `Inputs.name(size)`."""

    words: str
    sizes: Sizes
    peer: str = ""
    """Another package's script, with its words for the same job."""

    @property
    def name(self) -> str:
        return _PLACEHOLDER.sub(lambda match: match[1].upper(), self.words)


_MESSAGES = Sizes(100, 20_000, "messages")
_LOGGED = Sizes(0.1, 5, "s")

COMMANDS = [
    Command("fly --duration {n}", Sizes(0.01, 1, "s")),
    Command("fly --target host --duration {n}", Sizes(0.01, 10, "s")),
    Command(
        "fly --target host --no-files --duration {n}", Sizes(0.01, 0.3, "s"), f"{_ROTORPY} {{n}}"
    ),
    Command("fly quad-formation --target host --duration {n}", Sizes(0.1, 10, "s")),
    Command("compare --laws it2-lag,cascade --no-margins --plants {n}", Sizes(1, 4, "plants")),
    Command("margins {scenario} --no-corners", Sizes(2, 3, "s")),
    Command("campaign --flights {n}", Sizes(1, 2, "flights")),
    Command(
        "tune {short_scenario} --plants 1 --activity 16 --delay-margin 1 --budget {n}",
        Sizes(24, 24, "candidates"),
    ),
    Command("sweep {short_scenario} --flights {n}", Sizes(1, 30, "flights")),
    Command("endure --hours {n}", Sizes(0.02, 0.02, "h")),
    Command("parity --law cascade --duration {n}", Sizes(2, 2, "s")),
    Command("identify {shaken_flight}", Sizes(15, 15, "s")),
    Command("formation fit {wing_flight} --out model.json", Sizes(10, 10, "s")),
    Command("ranges {law} --flights 1 --duration {n}", Sizes(2, 2, "s")),
    Command("log info {tlog}", _MESSAGES, "mavlogdump.py --show-types {tlog}"),
    Command("log info {dataflash}", _MESSAGES, "mavlogdump.py --show-types {dataflash}"),
    Command("log info {flight}", _LOGGED, "ulog_info {flight}"),
    Command("log export {flight}", Sizes(0.1, 1, "s"), "ulog2csv --output . {flight}"),
    Command(
        "log export {tlog} --message ATTITUDE",
        _MESSAGES,
        "mavlogdump.py --format csv --types ATTITUDE {tlog}",
    ),
    # mavgraph.py would be its peer, but fails with Matplotlib 3.11.
    Command("log plot {tlog} --field ATTITUDE.roll", _MESSAGES),
    Command("log plot {flight}", _LOGGED),
    Command("replay {flight}", _LOGGED),
    Command("estimate {px4_log}", Sizes(5, 30, "s")),
    Command("doctor {tlog}", _MESSAGES, "mavloss.py {tlog}"),
    Command(
        "params diff {parameters} {other_parameters}",
        Sizes(10, 1000, "parameters"),
        "mavparmdiff.py {parameters} {other_parameters}",
    ),
]


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        inputs = Inputs(folder)
        yield from _start_up(inputs, quick)
        for command in COMMANDS:
            ours = partial(_cost, inputs, TERCEL, command.words)
            yield from figures(command.name, command.sizes, quick, ours, _peer(inputs, command))


def _start_up(inputs: Inputs, quick: bool) -> Iterator[Figure]:
    """What every command pays for starting, and what the first flight pays for compiling."""
    flight = [*TERCEL, "fly", "--duration=0.01"]
    cost_of_program(flight, inputs.empty_folder())  # This fills the caches for all that follow.
    if not quick and sys.platform == "linux":  # Elsewhere no variable moves the cache.
        folder = inputs.empty_folder()
        cost = cost_of_program(flight, folder, XDG_CACHE_HOME=str(folder))
        yield cost_figure("fly, with an empty cache", cost)
    yield cost_figure("--version", best_cost(partial(_cost, inputs, TERCEL, "--version"), 0, quick))


def _peer(inputs: Inputs, command: Command) -> Peer:
    if not command.peer:
        return NO_PEER
    name, _, words = command.peer.partition(" ")
    if name == _ROTORPY:
        if not installed("rotorpy"):
            return Peer(absent_peer(name, "rotorpy"))
        script = Path(rotorpy_hover.__file__)
    else:
        script = Path(sysconfig.get_path("scripts"), name)
        if not script.exists():
            return Peer(f"{name} is not in {script.parent}")
    # -P keeps the script's neighbours from hiding the packages that it imports.
    return Peer(name, partial(_cost, inputs, (sys.executable, "-P", str(script)), words))


def _cost(inputs: Inputs, program: tuple[str, ...], words: str, size: float) -> Cost:
    def fill(match: re.Match[str]) -> str:
        return f"{size:g}" if match[1] == "n" else str(getattr(inputs, match[1])(size))

    folder = inputs.empty_folder()
    arguments = [_PLACEHOLDER.sub(fill, word) for word in words.split()]
    cost = cost_of_program([*program, *arguments], folder)
    shutil.rmtree(folder)
    return cost
