"""Replays a log with laws and gains given as files, which `tercel.logs` alone cannot load."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from tercel.core.own import UserLaw, declared
from tercel.core.progress import Progress
from tercel.files.writing import refuse_existing
from tercel.hil.own import load
from tercel.logs.reader import AnyPath
from tercel.logs.recording import Recording
from tercel.logs.replay import Replay, replay_flight
from tercel.report.replay import replay_page


def replay(
    flight: AnyPath | Recording,
    law: AnyPath | UserLaw | None = None,
    gains: Mapping[str, float] | AnyPath | None = None,
    *,
    settings: Mapping[str, float] | None = None,
    out: AnyPath | None = None,
    progress: Progress = lambda share: None,
) -> Replay:
    """Runs a recorded flight's inputs through the host core, and compares every output bit.

    With another law or other gains the replay is open loop. It shows what they would have
    commanded on the same inputs, and not how they would have flown.

    Args:
        flight: A flight.ulg, the tlog of a lockstep flight or of `tercel log record`, or a
            `Recording`.
        law: A built-in law's name, your own .py or .c file, or what `tercel.hil.own.load` made
            of one. The default is the law that flew. A log of your own law always needs its
            file, because opening a log never runs code.
        gains: A gain file, or parameter values by name, in place of the recorded ones.
        settings: Further parameter values by name, which override `gains`.
        out: A new HTML file that draws the recorded and the replayed torques.
        progress: Called with the fraction that is done, from 0 to 1.

    Returns:
        Both flights and their first `difference`. `failure` is None if the log is intact and
        either every bit agrees or a change was asked for. A difference is not an exception.

    Raises:
        InputError: The log holds no flight that can be replayed, a law or parameter is unknown or
            out of range, or `out` exists.
        TercelError: Your own law crashed or hung.
    """
    page = None if out is None else Path(out)
    refuse_existing(page)
    chosen = _load_law(law)
    if isinstance(gains, str | PathLike):
        from tercel.hil.gains import read_gains  # It loads pydantic, which is slow to import.

        own = None if isinstance(chosen, str) else chosen
        gains = read_gains(Path(gains), declared(own))
    changes = {**(gains or {}), **(settings or {})}
    result = replay_flight(flight, chosen, changes, progress)
    if page:
        replay_page(result).write(page)
    return result


def _load_law(law: AnyPath | UserLaw | None) -> str | UserLaw | None:
    """Builds a user's law from its file. A built-in law stays a name."""
    if isinstance(law, str | PathLike):
        return load(Path(law)) or str(law)
    return law
