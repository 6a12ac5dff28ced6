"""Checks each law's fixed-point C against its float64 reference.

See docs/evidence/verification.md.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tercel.core import native
from tercel.core.errors import InputError
from tercel.core.progress import Progress
from tercel.core.table import ATTITUDE_LAWS, POSITION_LAWS, Law, attitude_law
from tercel.hil.gains import Gains
from tercel.hil.own import is_python, load
from tercel.hil.own.watchdog import run_with_watchdog
from tercel.hil.parity import commissioning, rotor_speeds
from tercel.hil.parity.case import Case, Check
from tercel.hil.parity.flights import closed_loop, replay, same_bits
from tercel.hil.parity.formation import FORMATION_LAWS, formation_parity
from tercel.hil.parity.one_step import one_step
from tercel.hil.rig.study import Table, as_list, brief

LAYERS = {
    "one step": one_step,
    "replay": replay,
    "closed loop": closed_loop,
    "same bits": same_bits,
}
_PARTS = {
    commissioning.NAME: commissioning.commissioning_parity,
    rotor_speeds.NAME: rotor_speeds.rotor_speeds_parity,
}
"""What is checked beside the laws."""


@dataclass(frozen=True, repr=False)
class Parity:
    """How closely each law's C follows its reference.

    Attributes:
        laws: By law, and then by stage and layer such as `attitude, replay`, the checks. Each has a
            `name`, a `value`, its `limit`, `where` the value arose, and `ok`.
    """

    laws: dict[str, dict[str, list[Check]]]

    @property
    def ok(self) -> bool:
        """Whether every check of every law passed."""
        return all(map(self.holds, self.laws))

    def holds(self, law: str | Path) -> bool:
        """Whether every check of this law passed."""
        return self.first_failure(law) is None

    def first_failure(self, law: str | Path) -> str | None:
        """The check to look at first, with its signal and tick. None if all passed."""
        for layer, checks in self.laws[str(law)].items():
            failed = [check for check in checks if not check.ok]
            if not failed:
                continue
            # At the same tick, a wrong state says more than the wrong output that follows from it.
            first = min(failed, key=lambda check: (check.tick, "state" not in check.name))
            place = f", at {first.where}" if first.where else ""
            return f"{layer}: {first.name}{place}"
        return None

    @property
    def conclusion(self) -> list[str]:
        """A sentence for each law that fails, and one for them all."""
        failed = [law for law in self.laws if not self.holds(law)]
        if not failed:
            return ["Parity holds."]
        sentences = [f"{law} first fails in {self.first_failure(law)}." for law in failed]
        return [*sentences, f"Parity fails for {', '.join(failed)}."]

    def summary(self) -> dict[str, Any]:
        """What `tercel parity --json` prints."""
        laws: dict[str, dict[str, Any]] = {}
        for law, layers in self.laws.items():
            laws[law] = {"ok": self.holds(law), "first_failure": self.first_failure(law)}
            for layer, checks in layers.items():
                laws[law][layer] = [asdict(check) | {"ok": check.ok} for check in checks]
        return {"ok": self.ok, "laws": laws}

    def table(self, law: str | Path) -> Table:
        """A row for each of this law's checks."""
        rows = []
        for layer, checks in self.laws[str(law)].items():
            for check in checks:
                figures = [f"{check.value:.2g}", f"{check.limit:g}"]
                outcome = "ok" if check.ok else "FAILED"
                rows.append([layer, check.name, *figures, outcome, check.where])
        return ["Layer", "Check", "Value", "Limit", "", "Where"], rows

    def __repr__(self) -> str:
        count = sum(len(checks) for layers in self.laws.values() for checks in layers.values())
        return brief(f"{count} checks of {', '.join(self.laws)}", self.conclusion)


def _in_c(name: str) -> str:
    """A user may name their law by its .py or its .c file. It is the C that flies."""
    return str(Path(name).with_suffix(".c")) if is_python(name) else name


def _stages(name: str) -> list[Law]:
    """The law's attitude stage, and its position stage if it has one."""
    if own := load(_in_c(name)):
        own.reference()  # A missing or broken .py file is reported before anything flies.
        return [own.law]
    return [law for law in (attitude_law(name), POSITION_LAWS.get(name)) if law]


def parity(
    laws: str | Path | Sequence[str | Path] = (),
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    duration: float = 30.0,
    core: str | Path | None = None,
    progress: Progress | None = None,
) -> Parity:
    """Checks fixed-point laws against their float64 references, and on emulated processors.

    Args:
        laws: One or several: built-in names of vehicle or formation laws, `commissioning`,
            `rotor-speeds`, or the path of your own law's .py or .c file, with the other beside it.
            The default is all that is built in.
        airframe: A built-in name or a path. Formation laws fly their papers' plants, and ignore
            this, `gains` and `duration`.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        seed: Picks the plant and the noise.
        duration: Seconds of each flight, 2 to 300.
        core: The path of another build of the host core, core.native, to check in place of the
            installed one.
        progress: Is called now and then with the share of the work done, from 0 to 1.

    Returns:
        Every check with its value and limit. A check that fails is not an error: `ok` is then
        false, and `first_failure(law)` names the signal and the tick.

    Raises:
        InputError: A name, file or value cannot be used.
        TercelError: A law diverged, so that there is no flight to check, or a law of your own
            raised an error or did not return.
    """
    others = [*FORMATION_LAWS, *_PARTS]
    chosen = [str(law) for law in as_list(laws)] or [*ATTITUDE_LAWS, *others]
    chosen = list(dict.fromkeys(chosen))
    unstaged = [name for name in chosen if name in others]
    stages = [(name, law) for name in chosen if name not in others for law in _stages(name)]
    if core and not Path(core).is_file():
        raise InputError(f"{core} does not exist. Give the path of a build's core.native.")
    build = native.load(Path(core)) if core else native.lib

    total = len(stages) * len(LAYERS) + len(unstaged)
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done / total)

    results: dict[str, dict[str, list[Check]]] = {}
    for name, law in stages:
        case = Case.fly(law, _in_c(name), build, airframe, gains, seed, duration)
        layers = results.setdefault(name, {})
        for layer, check in LAYERS.items():
            layers[f"{law.stage}, {layer}"] = run_with_watchdog(partial(check, case))
            advance()
    for name in unstaged:
        if name in _PARTS:
            results[name] = _PARTS[name](build, airframe, seed)
        else:
            results[name] = formation_parity(name, build, seed)
        advance()
    return Parity(results)
