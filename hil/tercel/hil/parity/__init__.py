"""Checks each law's fixed-point C against its float64 reference. See docs/parity.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tercel.core import native
from tercel.core.table import ATTITUDE_LAWS, POSITION_LAWS, attitude_law
from tercel.hil.gains import Gains
from tercel.hil.parity.case import Case, Check
from tercel.hil.parity.flights import closed_loop, replay, same_bits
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

    @property
    def ok(self) -> bool:
        return all(map(self.holds, self.laws))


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
    from tercel.hil.formation.parity import LAWS, formation_parity  # It builds on this package.

    formations = [name for name in dict.fromkeys(laws or LAWS) if name in LAWS]
    names = [attitude_law(n).name for n in dict.fromkeys(laws or ATTITUDE_LAWS) if n not in LAWS]
    chosen = [
        law for name in names for law in (ATTITUDE_LAWS[name], POSITION_LAWS.get(name)) if law
    ]
    build = native.load(core) if core else native.lib
    results: dict[str, dict[str, list[Check]]] = {name: {} for name in names}
    for law in chosen:
        case = Case.fly(law, build, airframe, gains, seed, duration)
        for name, layer in LAYERS.items():
            results[law.name][f"{law.stage}, {name}"] = layer(case)
            progress(sum(map(len, results.values())) / (len(chosen) * len(LAYERS)))
    return Parity(results | {law: formation_parity(law, build, seed) for law in formations})
