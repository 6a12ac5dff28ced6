"""Places rbf-smc's nodes by particle swarm, offline, as Li et al. (2021) do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from tercel.core.errors import TercelError
from tercel.core.table import PARAMETERS
from tercel.files.writing import refuse_existing
from tercel.hil.gains import Gains, configure, given_gains, write_gains
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.trials import cases, stage_of
from tercel.logs.recording import Recording
from tercel.reference.rbf_channel import FARTHEST_GOAL
from tercel.reference.rbf_smc import NODES, activations, node_parameters
from tercel.signals import error_degrees, euler_degrees

Floats = NDArray[np.float64]

LAW = "rbf-smc"
PARTICLES, ITERATIONS, SAMPLES = 40, 200, 400
_INERTIA = 0.9, 0.4  # first and last
_ATTRACTION = 2.0
_MOST_SPEED = 0.2  # of each range
_LONGEST_FLIGHT = 60.0


@dataclass(frozen=True)
class Placement:
    gains: dict[str, float]
    """The nodes, over any gains that were given."""
    fit_error: dict[str, float]
    """Mean absolute error of the fit with no network, the nodes before, and the nodes after."""


def minimise(
    cost: Callable[[Floats], float], low: Floats, high: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """The best place that any particle found within the bounds, and its cost."""
    places = random.uniform(low, high, (PARTICLES, len(low)))
    speeds, most = np.zeros_like(places), _MOST_SPEED * (high - low)
    bests, best_costs = places.copy(), np.full(PARTICLES, np.inf)
    for inertia in np.linspace(*_INERTIA, ITERATIONS):
        costs = np.array([cost(place) for place in places])
        better = costs < best_costs
        bests[better], best_costs[better] = places[better], costs[better]
        own, swarm = _ATTRACTION * random.uniform(size=(2, *places.shape))
        pull = own * (bests - places) + swarm * (bests[best_costs.argmin()] - places)
        speeds = np.clip(inertia * speeds + pull, -most, most)
        places = np.clip(places + speeds, low, high)
    return bests[best_costs.argmin()], float(best_costs.min())


def place_nodes(
    scenario: Scenario | str | Path = "attitude",
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    out: Path | None = None,
) -> Placement:
    """Fits the network to c e' - yd'' + f over a flight with no disturbance, and keeps the nodes.

    A scenario of attitude steps places the attitude nodes, and any other the position nodes.
    """
    refuse_existing(out)
    scenario = load_scenario(scenario, airframe)
    plant = cases(scenario.undisturbed(), 1, seed, tuning=True)[0]
    duration = min(scenario.duration, _LONGEST_FLIGHT)
    flight = simulate(plant.scenario, LAW, gains=gains, seed=plant.seed, duration=duration)
    if "failure" in flight.info:
        raise TercelError(f"There are no samples to fit. {flight.info['failure']}")
    on_attitude = stage_of(scenario) == "attitude"
    inputs, targets = (_attitude_samples if on_attitude else _position_samples)(flight, scenario)
    random = np.random.default_rng(seed)
    picks = random.choice(targets.size, SAMPLES)
    inputs, targets = inputs.reshape(targets.size, -1)[picks], targets.ravel()[picks]

    names = node_parameters("RBF" if on_attitude else "RBFP")
    start = configure(scenario, LAW, gains).parameters
    present = np.array([[start[name] for name in row] for row in names])
    width = PARAMETERS[names[0][-1]]
    reach = np.minimum(1.5 * np.abs(inputs).max(axis=0), width.maximum)
    low = np.tile([*-reach, width.minimum], (NODES, 1))
    high = np.tile([*reach, max(reach.max(), 1)], (NODES, 1))
    _, before = _fit(inputs, targets, present, present, random)
    nodes, after = _fit(inputs, targets, low, high, random)

    placed = dict(zip(np.ravel(names).tolist(), nodes.round(3).ravel().tolist(), strict=True))
    errors = {"no_network": float(np.abs(targets).mean()), "before": before, "after": after}
    if out:
        comment = f"{LAW}'s nodes, placed on {scenario.name} with {scenario.airframe.name}."
        write_gains(out, given_gains(gains) | placed, comment)
    return Placement(given_gains(gains) | placed, errors)


def _fit(
    inputs: Floats, targets: Floats, low: Floats, high: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """A particle holds the nodes, within these bounds, and then weights, which are discarded."""

    def cost(particle: Floats) -> float:
        nodes, weights = particle[:-NODES].reshape(low.shape), particle[-NODES:]
        return float(np.abs(activations(inputs, nodes) @ weights - targets).mean())

    weight = np.full(NODES, 2 * np.abs(targets).max())
    best, error = minimise(cost, np.append(low, -weight), np.append(high, weight), random)
    return best[:-NODES].reshape(low.shape), error


def _slope(signal: Floats, flight: Recording) -> Floats:
    return np.gradient(signal, 1 / flight.rate_hz, axis=0)


def _attitude_samples(flight: Recording, scenario: Scenario) -> tuple[Floats, Floats]:
    """Inputs (ticks, axes, 5) and targets (ticks, axes)."""
    reference, rate = flight.output("reference"), flight.truth["rate"].astype(float)
    error = np.radians(error_degrees(reference, flight.truth["attitude"]))
    turns = np.radians(error_degrees(reference[:-1], reference[1:])) * flight.rate_hz
    goal_rate = np.vstack([turns[:1], turns])
    goal, goal_acceleration = np.radians(euler_degrees(reference)), _slope(goal_rate, flight)
    inputs = [error, rate - goal_rate, goal * (1, 1, 0), goal_rate, goal_acceleration]
    inertia = np.array(scenario.airframe.inertia)
    known = -np.cross(rate, inertia * rate) / inertia - np.mean(scenario.spread.rate_damping) * rate
    slopes = [flight.parameters[f"RBF_C_{axis}"] for axis in "RPY"]
    return np.stack(inputs, axis=-1), slopes * (rate - goal_rate) - goal_acceleration + known


def _position_samples(flight: Recording, scenario: Scenario) -> tuple[Floats, Floats]:
    goal, goal_rate, goal_acceleration = (
        flight.input(f"setpoint_{name}") for name in ("position", "velocity", "acceleration")
    )
    truth, reach = flight.truth, flight.parameters["POS_ERROR_MAX"]
    error, rate_error = truth["position"] - goal, truth["velocity"] - goal_rate
    way = np.clip(goal - goal[0], -FARTHEST_GOAL, FARTHEST_GOAL)
    inputs = [np.clip(error, -reach, reach), rate_error, way, goal_rate, goal_acceleration]
    # Across the thrust, all that an accelerometer feels is drag.
    attitude = Rotation.from_quat(truth["attitude"], scalar_first=True)
    drag = attitude.apply(truth["specific_force"] * (1, 1, 0))
    slopes = [flight.parameters[f"RBFP_C_{axis}"] for axis in "HHV"]
    return np.stack(inputs, axis=-1), slopes * rate_error - goal_acceleration + drag
