"""What DShot and the rotors' speeds earn a commissioned vehicle, and what they cost a Pixhawk 1."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tercel.bench import Figure
from tercel.bench.busiest_flight import BusiestFlight
from tercel.bench.equal_tuning import Search
from tercel.bench.suites.commissioning import BASELINES, FRESH_SEEDS, OURS
from tercel.hil.rig.study import Figures
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.trials import cases

_PLANTS = 24
_CANDIDATES = 100
_FRAME_MODE = {"frame_mode": {"frequency": 40, "damping": 0.03, "gain": 0.2}}
_PROTOCOLS = {"PWM": "pwm", "Speeds": "bidirectional"}
_BUSIEST = ("hex", "bidirectional"), ("hex", "dshot")


def run(quick: bool) -> Iterator[Figure]:
    x500 = load_scenario("attitude", "x500", commission=True)
    vehicles = {"x500": x500, "x500 with a frame mode": x500.changed(airframe=_FRAME_MODE)}
    for name, scenario in list(vehicles.items())[: 1 if quick else None]:
        for law in (OURS, *BASELINES)[: 1 if quick else None]:
            wired = [scenario.changed(escs={"protocol": each}) for each in _PROTOCOLS.values()]
            plain, heard = sides = list(in_parallel(partial(_tuned, law=law, quick=quick), wired))
            errors = plain.pop("error"), heard.pop("error")
            details = {
                f"{label}: {heading}": value
                for label, side in zip(_PROTOCOLS, sides, strict=True)
                for heading, value in side.items()
            }
            title = f"{name}: {law} with rotor speeds"
            yield Figure(title, errors[1], "deg", "PWM", errors[0], details=details)
    for layout, protocol in () if quick else _BUSIEST:
        longest = BusiestFlight(layout, protocol).longest_tick()
        yield Figure(f"pixhawk1, {layout} on {protocol}: longest tick", longest, "instructions")


def _tuned(scenario: Scenario, law: str, quick: bool) -> Figures:
    """Means over plants that the search did not see, and the worst margins of any corner."""
    search = Search(scenario, law, 1) if quick else Search(scenario, law)
    point, margins = search.best(1 if quick else _CANDIDATES)
    flights = search.flights(point, cases(scenario, 1 if quick else _PLANTS, FRESH_SEEDS))
    return {
        "error": float(np.mean([flight["attitude_rms_deg"] for flight in flights])),
        "activity, %": float(np.mean([flight["activity_pct"] for flight in flights])),
        "dB": min(margins["gain_margin_db"], -margins["low_gain_margin_db"]),
        "deg": margins["phase_margin_deg"],
    }
