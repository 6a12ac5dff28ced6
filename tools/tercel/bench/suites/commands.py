"""Every command as a user runs it, start-up included, beside the peers' tools."""

import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tercel.bench import Figure
from tercel.bench.timing import rotorpy_hover
from tercel.bench.timing.cost import TERCEL, Cost, cost_of_program
from tercel.bench.timing.inputs import Workshop
from tercel.bench.timing.sizes import Measure, Sizes, figures


class Entry(NamedTuple):
    """In the words, {n} is the size, and any other {name} is the Workshop's input of that size."""

    words: str
    sizes: Sizes | None = None
    peer: str = ""
    needs: str = ""
    """A module without which the peer cannot run."""

    @property
    def name(self) -> str:
        return re.sub(r"\{(\w+)\}(@1)?", lambda match: match[1].upper(), self.words)


_MESSAGES = Sizes(100, 20_000, "messages")
_LOGGED = Sizes(0.1, 5, "s")
_LISTENING = Sizes(0.1, 0.3, "s")
_HOVER = "RotorPy"

# Each group shares a Workshop, so that no board runs while other commands are timed.
_FLYING = [
    Entry("--version"),
    Entry("fly --duration {n}", Sizes(0.01, 1, "s")),
    Entry("fly --target host --duration {n}", Sizes(0.01, 10, "s")),
    Entry(
        "fly --target host --no-files --duration {n}",
        Sizes(0.01, 0.3, "s"),
        f"{_HOVER} {{n}}",
        "rotorpy",
    ),
    Entry("fly quad-formation --target host --duration {n}", Sizes(0.1, 10, "s")),
    Entry("compare --laws it2-lag,cascade --no-margins --plants {n}", Sizes(1, 4, "plants")),
    Entry("margins {scenario} --no-corners", Sizes(2, 3, "s")),
    Entry("campaign --flights {n}", Sizes(1, 2, "flights")),
    Entry(
        "tune {brief} --plants 1 --activity 16 --delay-margin 1 --budget {n}",
        Sizes(24, 24, "candidates"),
    ),
    Entry("sweep {brief} --flights {n}", Sizes(1, 30, "flights")),
    Entry("endure --hours {n}", Sizes(0.02, 0.02, "h")),
    Entry("parity --law cascade --duration {n}", Sizes(2, 2, "s")),
    Entry("reproduce eight-rotor"),
    Entry("identify {shaken_flight}", Sizes(15, 15, "s")),
    Entry("formation design"),
    Entry("formation fit {wing_flight} --out model.json", Sizes(10, 10, "s")),
    Entry("new-law twist"),
    Entry("ranges {law} --flights 1 --duration {n}", Sizes(2, 2, "s")),
    Entry("package laws"),
    Entry("build"),
    Entry("flash {firmware} --emulate fmuv5 --yes"),
    Entry("emulate --bare --pty board --duration {n}", _LISTENING),
    Entry("bench --quick supervisor"),
]
_FILES = [
    Entry("log info {tlog}", _MESSAGES, "mavlogdump.py --show-types {tlog}"),
    Entry("log info {dataflash}", _MESSAGES, "mavlogdump.py --show-types {dataflash}"),
    Entry("log info {flight}", _LOGGED, "ulog_info {flight}"),
    Entry("log export {flight}", Sizes(0.1, 1, "s"), "ulog2csv --output . {flight}"),
    Entry(
        "log export {tlog} --message ATTITUDE",
        _MESSAGES,
        "mavlogdump.py --format csv --types ATTITUDE {tlog}",
    ),
    # mavgraph.py is no peer: it fails with Matplotlib 3.11.
    Entry("log plot {tlog} --field ATTITUDE.roll", _MESSAGES),
    Entry("log plot {flight}", _LOGGED),
    Entry("replay {flight}", _LOGGED),
    Entry("estimate {px4_log}", Sizes(5, 30, "s")),
    Entry("doctor {tlog}", _MESSAGES, "mavloss.py {tlog}"),
    Entry(
        "params diff {parameters} {other_parameters}",
        Sizes(10, 1000, "parameters"),
        "mavparmdiff.py {parameters} {other_parameters}",
    ),
    Entry("params describe"),
    Entry("key new new.key"),
]
_ON_A_PORT = [
    Entry("params get {port}@1 NAV_SPEED"),
    Entry("params set {port}@1 NAV_SPEED=3"),
    Entry("params load {port}@1 {settings}"),
    Entry("params save {port}@1 saved.params"),
    Entry("params airframe {port}@1 x500"),
    Entry("calibrate {port}@1 gyro --dry-run"),
    Entry("monitor {talker} --duration {n}", Sizes(0.5, 0.5, "s")),
    Entry("doctor {port}"),
    Entry("log record {port}@1 --out trace.tlog --duration {n}", _LISTENING),
    Entry("key set {key} --port {port}"),
    Entry("key clear --port {port}"),
]
_IN_THE_AIR = [
    Entry("formation run {pair} --port {leader}@1 --port {follower}@1 --duration {n}", _LISTENING)
]
GROUPS = _FLYING, _FILES, _ON_A_PORT, _IN_THE_AIR


def run(quick: bool) -> Iterator[Figure]:
    for group in GROUPS:
        with Workshop() as shop:
            if group is _FLYING:
                yield from _first_flight(shop, quick)
            for entry in group:
                ours = partial(_cost, shop, TERCEL, entry.words)
                yield from figures(entry.name, entry.sizes, quick, ours, _peer(shop, entry))


def _first_flight(shop: Workshop, quick: bool) -> Iterator[Figure]:
    """The first is not timed: it fills the caches that the other entries find."""
    words = [*TERCEL, "fly", "--duration=0.01"]
    cost_of_program(words, shop.empty_folder())
    if not quick and sys.platform == "linux":  # Elsewhere no variable moves the cache.
        folder = shop.empty_folder()
        cost = cost_of_program(words, folder, XDG_CACHE_HOME=str(folder))
        yield from figures("fly, with an empty cache", None, True, lambda _: cost)


def _peer(shop: Workshop, entry: Entry) -> tuple[str, Measure] | None:
    if not entry.peer or (entry.needs and not find_spec(entry.needs)):
        return None
    name, _, words = entry.peer.partition(" ")
    script = Path(rotorpy_hover.__file__ if name == _HOVER else sysconfig.get_path("scripts"))
    script = script if name == _HOVER else script / name
    measure = partial(_cost, shop, (sys.executable, "-P", str(script)), words)
    return (name, measure) if script.exists() else None


def _cost(shop: Workshop, program: tuple[str, ...], words: str, size: float) -> Cost:
    def filled(match: re.Match[str]) -> str:
        return f"{size:g}" if match[1] == "n" else str(getattr(shop, match[1])(size))

    folder = shop.empty_folder()
    arguments = [re.sub(r"\{(\w+)\}", filled, word) for word in words.split()]
    cost = cost_of_program([*program, *arguments], folder)
    shutil.rmtree(folder)
    return cost
