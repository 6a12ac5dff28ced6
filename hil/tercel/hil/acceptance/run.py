"""Flies the acceptance suite: the function behind `tercel accept`."""

import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from tercel.core.errors import InputError, VehicleError
from tercel.files.run_folders import run_folder
from tercel.hil.acceptance.checks import CHECKS, Check
from tercel.hil.acceptance.evidence import keep
from tercel.hil.acceptance.witness import NotApplicableError, Witness
from tercel.hil.gains import Gains
from tercel.hil.rig.run import LOG
from tercel.hil.scenario import Scenario
from tercel.hil.targets import HOST
from tercel.hil.vehicle import Vehicle


@dataclass
class Verdict:
    """How one check ended."""

    name: str
    expects: str
    outcome: Literal["passed", "failed", "skipped"]
    reason: str | None
    """Why it failed or was skipped."""
    flight_s: float
    events: list[str]
    files: list[Path] = field(default_factory=list)
    """The report and the log of a failure."""


@dataclass(frozen=True)
class Acceptance:
    """The verdict of each check."""

    target: str
    checks: list[Verdict]
    wall_s: float

    @property
    def ok(self) -> bool:
        """Whether none failed, and at least one passed."""
        return not self.count("failed") and bool(self.count("passed"))

    @property
    def flight_s(self) -> float:
        return sum(each.flight_s for each in self.checks)

    def count(self, outcome: str) -> int:
        return sum(each.outcome == outcome for each in self.checks)

    def summary(self) -> dict[str, Any]:
        """What `tercel accept --json` prints."""
        counts = {outcome: self.count(outcome) for outcome in ("passed", "failed", "skipped")}
        return {"ok": self.ok, **counts, "flight_s": self.flight_s} | asdict(self)


def accept(
    target: str | Path = HOST,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    airframe: str | Path | None = None,
    scenario: Scenario | str | Path | None = None,
    law: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    out: str | Path | None = None,
    notify: Callable[[Verdict], None] = lambda _: None,
) -> Acceptance:
    """Flies each check on a new `Vehicle`, and judges it by what the plant really did.

    Args:
        target: Any that a `Vehicle` takes. A real board flies what it has stored.
        only: The names of the checks to fly. The default is all.
        skip: The names of those to leave out.
        airframe: As for a `Vehicle`.
        scenario: Likewise.
        law: Likewise.
        gains: Likewise.
        seed: Likewise.
        out: The folder in which each failure gets one. The default is a new one under runs/.
        notify: Is called with each verdict as soon as there is one.

    Returns:
        The verdicts. Its `summary()` is what `tercel accept --json` prints.

    Raises:
        InputError: A name, file or value cannot be used, or `out` holds an earlier run.
        TercelError: The target could not be reached or set up.
    """
    names = _chosen(list(only), list(skip))
    new_vehicle = partial(
        Vehicle, target, airframe=airframe, scenario=scenario, law=law, gains=gains, seed=seed
    )
    began = time.monotonic()
    verdicts = []
    with run_folder(None if out is None else Path(out), "accept", names) as folder:
        for name in names:
            # Logging would halve the host's speed, and it can fly a failure again bit for bit.
            verdict = _fly(CHECKS[name], new_vehicle, None) if target == HOST else None
            if not verdict or verdict.outcome == "failed":
                verdict = _fly_logged(CHECKS[name], new_vehicle, folder / name, verdict)
            verdicts.append(verdict)
            notify(verdict)
    return Acceptance(str(target), verdicts, time.monotonic() - began)


def _chosen(only: list[str], skip: list[str]) -> list[str]:
    for name in only + skip:
        if name not in CHECKS:
            raise InputError(f"There is no check named {name!r:.60}. Use {', '.join(CHECKS)}.")
    names = [name for name in CHECKS if name in (only or CHECKS) and name not in skip]
    if not names:
        raise InputError("Every check is skipped. Leave at least one.")
    return names


def _fly_logged(
    check: Check, new_vehicle: Callable[..., Vehicle], folder: Path, known: Verdict | None
) -> Verdict:
    with run_folder(folder, check.name, ()):
        flown = _fly(check, new_vehicle, folder / LOG)
        verdict = known or flown
        if verdict.outcome == "failed":
            verdict.files = keep(folder, f"{check.name}: {verdict.reason}")
        else:
            (folder / LOG).unlink()
    return verdict


def _fly(check: Check, new_vehicle: Callable[..., Vehicle], log: Path | None) -> Verdict:
    verdict = Verdict(check.name, check.expects, "passed", None, 0.0, [])
    with new_vehicle(log=log, transmitter=check.transmitter) as vehicle:
        try:
            if check.transmitter and not vehicle.autopilot.has_transmitter:
                raise NotApplicableError("It is not set up for a transmitter with a kill switch.")
            check.fly(Witness(vehicle))
        except VehicleError as error:
            verdict.outcome = "skipped" if isinstance(error, NotApplicableError) else "failed"
            verdict.reason = str(error)
        verdict.flight_s = vehicle.time
        verdict.events = [f"{event.time:.1f} s: {event.text}" for event in vehicle.timeline]
    return verdict
