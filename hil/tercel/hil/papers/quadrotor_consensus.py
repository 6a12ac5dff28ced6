"""The quadrotor consensus paper: four vehicles on its identified plant, with a perfect radio."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tercel.hil.formation.design import coupling_matrix, least_coupling
from tercel.hil.formation.laws import unchecked_plan
from tercel.hil.formation.scenario import Formation, load_formation
from tercel.hil.formation.scored import ScoredFormation
from tercel.hil.papers import Claim, smaller

_DURATION = 100.0
_PRINTED_GAINS = {"RBFC_KP_H": 0.2, "RBFC_KD_H": 0.01}
_PUBLISHED_CUTS = {"ITAE": 45.0, "ITSE": 69.0}
"""How much lower, in percent, each index is than with sigma modification."""
_PUBLISHED_ITAE = 0.26
_PUBLISHED_SPREAD = 0.267 / 0.251  # the largest of the vehicles' ITAE over the smallest
_PUBLISHED_COUPLING = 2.7


def _formation() -> Formation:
    return load_formation("quad-formation").changed(
        plant="identified",
        duration=_DURATION,
        radio={"rate": 100, "delay": 0.01, "loss": 0, "clock_drift": 0},
        sensors={"position_noise": 0, "velocity_noise": 0},
        disturbances={"gusts": 0, "sink": 0},
    )


def _fly(formation: Formation, law: str, **gains: float) -> dict[str, Any]:
    """The flight's figures, with each vehicle's `ITAE` and `ITSE` in height, as the paper has."""
    flight = ScoredFormation(unchecked_plan(formation, law, gains))
    indices = np.zeros((2, formation.count))
    with flight.open() as fleet:
        for chunk in flight.fly(fleet):
            error = np.abs(chunk.errors[..., 2])
            period = np.ptp(chunk.times[:2])
            indices += chunk.times @ np.array([error, error**2]) * period
        itae, itse = indices
        return flight.info(fleet) | {"ITAE": itae, "ITSE": itse}


def claims() -> Iterator[Claim]:
    printed = _formation()
    # The published errors are nearly equal, which they can be only if all hear the leader.
    readings = {
        "all hear the leader": printed.changed(hears_leader=[1] * printed.count),
        "the printed graph": printed,
    }
    flights = {}
    for reading, formation in readings.items():
        proposed = _fly(formation, "rbf-consensus")
        sigma = _fly(formation, "sigma-consensus")
        nominal = _fly(formation, "nominal-consensus")
        flights[reading] = proposed
        claim = f"Height ITAE, estimation error against sigma ({reading})"
        yield smaller(claim, proposed["ITAE"].mean(), sigma["ITAE"].mean())
        claim = f"Height ITAE, sigma against nominal ({reading})"
        yield smaller(claim, sigma["ITAE"].mean(), nominal["ITAE"].mean())
        for index, published in _PUBLISHED_CUTS.items():
            cut = float(100 * (1 - proposed[index].mean() / sigma[index].mean()))
            claim = f"Cut in height {index} against sigma ({reading})"
            yield Claim(claim, published, cut, round(cut) >= published, "%")

    itae = flights["the printed graph"]["ITAE"]
    spread = float(itae.max() / itae.min())
    mean = float(itae.mean())
    claim = "Largest ITAE over the smallest, among the vehicles (the printed graph)"
    yield Claim(claim, _PUBLISHED_SPREAD, spread, spread < 1.1 * _PUBLISHED_SPREAD, "times")
    yield Claim("Height ITAE itself", _PUBLISHED_ITAE, mean, mean < 2 * _PUBLISHED_ITAE, "m s^2")
    without = _fly(printed, "rbf-consensus", RBFC_KW_V=0)["ITAE"].mean()
    yield smaller("Height ITAE, with the estimation-error term against without", mean, without)

    error = _fly(printed, "rbf-consensus", **_PRINTED_GAINS)["horizontal_rms_m"]
    claim = "The printed horizontal gains hold the formation: RMS error"
    yield Claim(claim, "converges", error, error < 1, "m")
    needed = least_coupling(printed)
    holds = needed <= _PUBLISHED_COUPLING
    yield Claim("The coupling gain that the proof needs", _PUBLISHED_COUPLING, needed, holds)
    matrix = coupling_matrix(printed)
    symmetric = bool((matrix == matrix.T).all())
    kind = "undirected" if symmetric else "directed"
    yield Claim("The graph, as the proof needs", "undirected", kind, symmetric)
