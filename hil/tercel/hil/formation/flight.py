"""A formation's flight with its logs and report: `tercel fly` for several vehicles."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from time import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.members import STEP_RATE
from tercel.files.run_folders import noting_write_errors, run_folder
from tercel.hil.flight import LINK_LOG, LOG, REPORT
from tercel.hil.formation.laws import plan
from tercel.hil.formation.radio import frame_of
from tercel.hil.formation.rig import Rig
from tercel.hil.formation.scenario import Formation, load_formation
from tercel.hil.formation.scores import Chunk
from tercel.hil.gains import Gains
from tercel.hil.targets import hardware
from tercel.link.tlog import TlogWriter
from tercel.logs.ulog import TopicWriter

MAX_RECORDED_STEPS = 5_000_000
"""Of all the vehicles together."""

Signals = dict[str, NDArray[np.float32]]


@dataclass
class FormationResult:
    info: dict[str, Any]
    signals: Signals = field(default_factory=dict)
    """At 100 Hz: `leader` and `closest`, and by vehicle `position`, `error` and the plant's own.
    Empty if no files were asked for."""
    files: list[Path] = field(default_factory=list)

    @property
    def failure(self) -> str | None:
        return self.info.get("failure")


def fly_formation(
    formation: Formation | str | Path = "quad-formation",
    law: str | None = None,
    target: str = "fmuv5",
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    duration: float | None = None,
    out: Path | None = None,
    files: bool = True,
    progress: Callable[[float], None] = lambda share: None,
    stop: Event | None = None,
) -> FormationResult:
    """Flies until the end, until a vehicle goes astray or until `stop` is set."""
    rig = Rig(plan(load_formation(formation, airframe), law, gains), seed, duration)
    formation = rig.formation
    if files and rig.length * formation.count > MAX_RECORDED_STEPS:
        raise InputError(
            f"A recorded flight of {formation.count} vehicles can last "
            f"{MAX_RECORDED_STEPS / formation.count / STEP_RATE:g} s at most. Give a shorter "
            "duration, or fly without recording (--no-files)."
        )
    kept: list[Signals] = []
    result, names = FormationResult({}), (REPORT, LOG, LINK_LOG)
    with noting_write_errors(result.info), ExitStack() as stack:
        label = f"{formation.name}-{rig.plan.law}"
        folder = stack.enter_context(run_folder(out, label, names)) if files else None
        fleet, began = stack.enter_context(rig.open(target)), time()
        tlog = folder and stack.enter_context(TlogWriter(folder / LINK_LOG, buffered=True))
        log = folder and stack.enter_context(TopicWriter(folder / LOG))
        opening = {"scenario": formation.name, "law": rig.plan.law, "seed": seed}
        for chunk in rig.fly(fleet):
            if log and tlog:
                kept.append(_signals(chunk, fleet.signals()))
                log.add(_topics(kept[-1]), STEP_RATE, rig.plan.shared, opening)
                for row, node in np.argwhere(chunk.packets["size"]).tolist():
                    tlog.write(began + chunk.times[row], frame_of(chunk.packets[row, node]))
                if log.failure or tlog.failure:
                    break
            progress(rig.rounds / rig.length)
            if stop and stop.is_set() and rig.rounds < rig.length:
                rig.failure = f"The flight was interrupted at {rig.rounds / STEP_RATE:.2f} s."
        result.info |= rig.info(fleet) | {"target": target, "hardware": hardware(target)}
        if folder and log:
            log.note(result.info)
            result.signals = {name: np.concatenate([s[name] for s in kept]) for name in kept[0]}
            if not log.failure:
                _write_report(folder / REPORT, formation, result)
    result.files = [folder / name for name in names if folder and (folder / name).exists()]
    return result


def _signals(chunk: Chunk, more: dict[str, NDArray[np.float64]]) -> Signals:
    signals = {
        "leader": chunk.leader,
        "closest": chunk.closest,
        "position": chunk.positions,
        "error": chunk.errors,
    }
    return {name: x[: len(chunk.rounds)].astype(np.float32) for name, x in (signals | more).items()}


def _topics(signals: Signals) -> dict[str, Signals]:
    each = dict(signals)
    topics = {"formation": {name: each.pop(name) for name in ("leader", "closest")}}
    for index in range(each["position"].shape[1]):
        topics[f"member_{index + 1}"] = {name: x[:, index] for name, x in each.items()}
    return topics


def _write_report(path: Path, formation: Formation, result: FormationResult) -> None:
    from tercel.hil.formation.page import write_report  # Flights without files need no Plotly.

    write_report(path, formation, result.info, result.signals)
