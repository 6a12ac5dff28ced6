"""A formation's flight with its logs and report: `tercel fly` for several vehicles."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from time import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.members import STEP_RATE
from tercel.core.progress import Progress
from tercel.hil.formation.fleets import Fleet
from tercel.hil.formation.laws import plan
from tercel.hil.formation.radio import frame_of
from tercel.hil.formation.scenario import load_formation
from tercel.hil.formation.scored import ScoredFormation
from tercel.hil.formation.scores import Chunk
from tercel.hil.gains import Gains
from tercel.hil.plant import Tape
from tercel.hil.rig.result import FlightResult
from tercel.hil.rig.run import LINK_LOG, LOG, REPORT, run_files
from tercel.hil.scenario import Flyable
from tercel.hil.targets import hardware
from tercel.link.tlog import TlogWriter
from tercel.logs.ulog import TopicWriter

MAX_RECORDED_STEPS = 5_000_000
"""Of all the vehicles together."""

Signals = dict[str, NDArray[np.floating]]


def fly_formation(
    formation: Flyable = "quad-formation",
    law: str | Path | None = None,
    target: str = "fmuv5",
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    duration: float | None = None,
    out: str | Path | None = None,
    files: bool = True,
    record: bool = False,
    progress: Progress | None = None,
    stop: Event | None = None,
) -> FlightResult:
    """What `tercel.fly` does with a formation: see there for the arguments and the errors.

    With `files` or `record`, the result's `truth` has these at 100 Hz: `leader` and `closest`, and
    for each vehicle `position`, `error` and the plant's own signals.
    """
    planned = plan(load_formation(formation, airframe), None if law is None else str(law), gains)
    formation = planned.formation
    flight = ScoredFormation(planned, seed, duration)
    record = record or files
    if record and flight.length * formation.count > MAX_RECORDED_STEPS:
        raise InputError(
            f"A recorded flight of {formation.count} vehicles can last "
            f"{MAX_RECORDED_STEPS / formation.count / STEP_RATE:g} s at most. Give a shorter "
            "duration, or fly without recording (--no-files)."
        )
    no_ticks = Tape.blank(0)
    with run_files(files, out, f"{formation.name}-{planned.law}", (REPORT, LOG, LINK_LOG)) as run:
        result = FlightResult(
            STEP_RATE, planned.shared, no_ticks.inputs, no_ticks.outputs, info=run.info
        )
        with ExitStack() as stack:
            fleet = stack.enter_context(flight.open(target))
            recorder = _Recorder(flight, run.folder, stack)
            chunks: Iterable[object] = flight.fly(fleet)
            if record:
                chunks = (recorder.add(chunk, fleet) for chunk in flight.fly(fleet))
            flight.finish(chunks, recorder.logs, progress, stop)
            run.info |= flight.info(fleet) | {"target": target, "hardware": hardware(target)}
            result.truth = recorder.finish(run.info)
        if run.folder:
            from tercel.hil.formation.page import write_report  # Only a report needs Plotly.

            write_report(run.folder / REPORT, formation, result.info, result.truth)
    result.files = run.written
    return result


class _Recorder:
    """Keeps each chunk's signals. Given a folder, it also logs them and the radio's frames."""

    def __init__(self, flight: ScoredFormation, folder: Path | None, stack: ExitStack) -> None:
        self._plan = flight.plan
        self._opening = {
            "scenario": flight.formation.name,
            "law": flight.plan.law,
            "seed": flight.seed,
        }
        self._began = time()
        self._chunks: list[Signals] = []
        self.logs: tuple[TlogWriter, TopicWriter] | tuple[()] = ()
        if folder:
            tlog = stack.enter_context(TlogWriter(folder / LINK_LOG, buffered=True))
            self.logs = (tlog, stack.enter_context(TopicWriter(folder / LOG)))

    def add(self, chunk: Chunk, fleet: Fleet) -> Signals:
        signals = _signals(chunk, fleet.signals())
        self._chunks.append(signals)
        if self.logs:
            tlog, ulog = self.logs
            ulog.add(_topics(signals), STEP_RATE, self._plan.shared, self._opening)
            for row, node in np.argwhere(chunk.packets["size"]).tolist():
                tlog.write(self._began + chunk.times[row], frame_of(chunk.packets[row, node]))
        return signals

    def finish(self, info: dict[str, Any]) -> Signals:
        """Adds the figures to the log, and returns the whole flight's signals."""
        if self.logs:
            self.logs[1].note(info)
        names = self._chunks[0] if self._chunks else ()
        return {name: np.concatenate([chunk[name] for chunk in self._chunks]) for name in names}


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
