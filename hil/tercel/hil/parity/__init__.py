"""Checks each law's fixed-point C against its float64 reference. See docs/parity.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tercel.core import native
from tercel.core.table import ATTITUDE_LAWS, POSITION_LAWS, Law, attitude_law
from tercel.hil.gains import Gains
from tercel.hil.own import is_python, load
from tercel.hil.own.watchdog import run_with_watchdog
from tercel.hil.parity.case import Case, Check
from tercel.hil.parity.flights import closed_loop, replay, same_bits
from tercel.hil.parity.formation import LAWS, formation_parity
from tercel.hil.parity.one_step import one_step

LAYERS = {
    "one step": one_step,
    "replay": replay,
    "closed loop": closed_loop,
    "same bits": same_bits,
}


@dataclass(frozen=True)
class Parity:
    laws: dict[str, dict[str, list[Check]]]
    """For each law, the checks of each stage and layer."""

    def holds(self, law: str) -> bool:
        return all(check.ok for checks in self.laws[law].values() for check in checks)

    def first_failure(self, law: str) -> str | None:
        """Where to look first. A wrong state says more than the wrong output that follows it."""
        for layer, checks in self.laws[law].items():
            failed = [check for check in checks if not check.ok]
            for check in sorted(failed, key=lambda check: (check.tick, "state" not in check.name)):
                return f"{layer}: {check.name}" + f", at {check.where}" * bool(check.where)
        return None

    @property
    def ok(self) -> bool:
        return all(map(self.holds, self.laws))


def _in_c(name: str) -> str:
    """Either of a user's two files names the pair."""
    return str(Path(name).with_suffix(".c")) if is_python(name) else name


def _stages(name: str) -> list[Law]:
    if own := load(_in_c(name)):
        own.reference()
        return [own.law]
    return [law for law in (attitude_law(name), POSITION_LAWS.get(name)) if law]


def parity(
    laws: Sequence[str] = (),
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    duration: float = 30.0,
    core: Path | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> Parity:
    """Checks the named laws, or all. `core` is another build of the host core to check."""
    formations = [name for name in dict.fromkeys(laws or LAWS) if name in LAWS]
    names = [name for name in dict.fromkeys(laws or ATTITUDE_LAWS) if name not in LAWS]
    chosen = [(name, law) for name in names for law in _stages(name)]
    build = native.load(core) if core else native.lib
    results: dict[str, dict[str, list[Check]]] = {name: {} for name in names}
    for chosen_by, law in chosen:
        case = Case.fly(law, _in_c(chosen_by), build, airframe, gains, seed, duration)
        for name, layer in LAYERS.items():
            results[chosen_by][f"{law.stage}, {name}"] = run_with_watchdog(partial(layer, case))
            progress(sum(map(len, results.values())) / (len(chosen) * len(LAYERS)))
    return Parity(results | {law: formation_parity(law, build, seed) for law in formations})
