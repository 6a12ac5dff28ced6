"""Li et al. (2021): sliding-mode control with RBF networks whose nodes a particle swarm places."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tercel.hil.papers import Claim, at_most, smaller
from tercel.hil.papers._measures import completed, mean_errors, settling_time
from tercel.hil.rig.setpoints import Departure, Trajectory, sines
from tercel.hil.rig.study import LawVariant
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.swarm import LAW, place_nodes

_PLACED = Path(__file__).with_name("pso-placed.toml")
_UNPLACED = Path(__file__).with_name("pso-unplaced.toml")
"""The swarm's nodes, and nodes along the diagonal. The same command tuned the gains of each."""
_PEAK_ERRORS = np.array([0.5775, 0.09, 0.8676])  # m, as published
_CONVERGED = 0.05 * float(np.linalg.norm(_PEAK_ERRORS))


class _FromOffset(Trajectory):
    """Starts at the published peak errors, as our copy of the paper lacks the initial state."""

    @property
    def departure(self) -> Departure:
        first_setpoint = self.curve(np.zeros(1))[0, :3, 0]
        return Departure(first_setpoint + _PEAK_ERRORS)


def _convergence_time(gains: Path) -> float:
    scenario = load_scenario("gusty-circle").undisturbed().nominal()
    scenario = scenario.changed(mission={"frequency": [0.03, 0.03, 0]}, torques={"sine": 0.03})
    setpoints = _FromOffset(sines(scenario.mission))
    flight = completed(simulate(scenario, LAW, gains=gains, setpoints=setpoints))
    error = flight.truth["position"] - flight.truth["position_setpoint"]
    return settling_time(flight, error, _CONVERGED)


def claims() -> Iterator[Claim]:
    placed = _convergence_time(_PLACED)
    unplaced = _convergence_time(_UNPLACED)
    yield at_most("Position errors converge without the swarm", 7.24, unplaced, "s")
    yield smaller("Convergence time: with the swarm against without", placed, unplaced)
    variants = {"placed": LawVariant(LAW, _PLACED), "unplaced": LawVariant(LAW, _UNPLACED)}
    for stage, scenario in ("position", "gusty-circle"), ("attitude", "attitude"):
        fit = place_nodes(scenario, gains=_UNPLACED).fit_error
        yield smaller(
            f"Fit of the {stage} network: with against without", fit["after"], fit["before"]
        )
        errors = mean_errors(scenario, variants)
        claim = f"Error on {scenario}: with against without"
        yield smaller(claim, errors["placed"], errors["unplaced"])
