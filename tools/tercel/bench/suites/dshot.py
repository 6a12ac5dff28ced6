"""What DShot and the rotors' speeds earn a commissioned vehicle, and what they cost a Pixhawk 1."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tercel.bench import Figure
from tercel.bench.busiest_flight import BusiestFlight
from tercel.bench.suites.commissioning import BASELINES, FRESH_SEEDS, OURS
from tercel.core.errors import TercelError
from tercel.hil.gains import configure
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.loop_gain import loop_variants, small_signal_margins, worst_margins
from tercel.hil.studies.trials import Case, cases, corners

_PLANTS = 24
_BUSIEST = ("quad-x", "bidirectional"), ("hex", "bidirectional"), ("hex", "dshot")
_FRAME_MODE = {"frame_mode": {"frequency": 40, "damping": 0.03, "gain": 0.2}}


def run(quick: bool) -> Iterator[Figure]:
    x500 = load_scenario("attitude", "x500", commission=True)
    vehicles = {
        "x500": x500,
        "x500 with a frame mode": x500.changed(airframe=_FRAME_MODE),
        "eight-rotor": load_scenario("attitude", "eight-rotor", commission=True),
    }
    for name, scenario in list(vehicles.items())[: 1 if quick else None]:
        for law in (OURS, *BASELINES)[: 1 if quick else None]:
            yield _tracking(f"{name}: {law} with rotor speeds", scenario, law, quick)
    if not quick:
        for layout, protocol in _BUSIEST:
            longest = BusiestFlight(layout, protocol).longest_tick()
            yield Figure(f"pixhawk1, {layout} on {protocol}: longest tick", longest, "instructions")


def _tracking(name: str, scenario: Scenario, law: str, quick: bool) -> Figure:
    """The error is a mean over plants, and each margin the worst at the corners of their spread."""
    errors, details = {}, {}
    for protocol, label in (("pwm", "PWM"), ("bidirectional", "Speeds")):
        wired = scenario.changed(escs={"protocol": protocol})
        configuration = configure(wired, law)
        plants = cases(wired, 1 if quick else _PLANTS, FRESH_SEEDS)
        flights = list(in_parallel(partial(Case.fly, configuration=configuration), plants))
        errors[protocol] = float(np.mean([flight["attitude_rms_deg"] for flight in flights]))
        details[f"{label}: activity, %"] = float(np.mean([f["activity_pct"] for f in flights]))
        measured = [
            margins
            for variant in loop_variants(configuration)
            for margins in in_parallel(
                partial(small_signal_margins, configuration=variant),
                corners(wired)[: 1 if quick else None],
            )
        ]
        settled = [margins for margins in measured if margins]
        if len(settled) < len(measured):
            raise TercelError(f"{name}: on {protocol}, the loop rings at a corner.")
        worst = worst_margins(settled)
        details[f"{label}: dB"] = min(worst["gain_margin_db"], -worst["low_gain_margin_db"])
        details[f"{label}: deg"] = worst["phase_margin_deg"]
    return Figure(name, errors["bidirectional"], "deg", "PWM", errors["pwm"], details=details)
