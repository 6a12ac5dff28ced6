"""Places rbf-smc's nodes by particle swarm, offline, as Li et al. (2021) do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from tercel.core.errors import TercelError
from tercel.core.table import PARAMETERS
from tercel.files.writing import refuse_existing
from tercel.hil.gains import Gains, configure, given_gains, write_gains
from tercel.hil.rig.study import brief
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.trials import cases, stage_of
from tercel.logs.recording import Recording
from tercel.reference.rbf_channel import FARTHEST_GOAL
from tercel.reference.rbf_smc import NODES, activations, node_parameters
from tercel.signals import error_degrees, euler_degrees

Floats = NDArray[np.float64]

LAW = "rbf-smc"
PARTICLES = 40
ITERATIONS = 200
SAMPLES = 400
_FIRST_INERTIA = 0.9
_LAST_INERTIA = 0.4
_ATTRACTION = 2.0  # both the cognitive and the social coefficient
_MAX_VELOCITY = 0.2  # of each coordinate's range, in one iteration
_MAX_FLIGHT_S = 60.0


@dataclass(frozen=True, repr=False)
class Placement:
    """The nodes that the swarm found.

    Attributes:
        gains: The nodes' centres and widths, over any gains that were given.
        fit_error: The mean absolute error of the fit with `no_network`, with the nodes `before`,
            and with those `after`.
        file: The gain file, if one was written.
    """

    gains: dict[str, float]
    fit_error: dict[str, float]
    file: Path | None

    @property
    def ok(self) -> bool:
        """Always true, as a placement has no limits to break."""
        return True

    def summary(self) -> dict[str, Any]:
        """What `tercel tune --pso --json` prints."""
        return {
            "gains": self.gains,
            "fit_error": self.fit_error,
            "ok": self.ok,
            "file": str(self.file) if self.file else None,
        }

    def __repr__(self) -> str:
        errors = self.fit_error
        lines = [f"Mean error of the fit: {errors['before']:.3g} -> {errors['after']:.3g}"]
        if self.file:
            lines.append(f"Gains in {self.file}")
        return brief(f"{LAW}: nodes placed by particle swarm", lines)


def minimise(
    cost: Callable[[Floats], float], low: Floats, high: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """Global-best particle swarm. Returns the best position within the bounds, and its cost."""
    positions = random.uniform(low, high, (PARTICLES, len(low)))
    velocities = np.zeros_like(positions)
    max_velocity = _MAX_VELOCITY * (high - low)
    own_bests = positions.copy()
    best_costs = np.full(PARTICLES, np.inf)
    for inertia in np.linspace(_FIRST_INERTIA, _LAST_INERTIA, ITERATIONS):
        costs = np.array([cost(position) for position in positions])
        improved = costs < best_costs
        own_bests[improved] = positions[improved]
        best_costs[improved] = costs[improved]
        global_best = own_bests[best_costs.argmin()]
        cognitive, social = _ATTRACTION * random.uniform(size=(2, *positions.shape))
        pull = cognitive * (own_bests - positions) + social * (global_best - positions)
        velocities = np.clip(inertia * velocities + pull, -max_velocity, max_velocity)
        positions = np.clip(positions + velocities, low, high)
    return own_bests[best_costs.argmin()], float(best_costs.min())


def place_nodes(
    scenario: Scenario | str | Path = "attitude",
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    out: Path | None = None,
) -> Placement:
    """Fits the network to c e' - yd'' + f over a flight with no disturbance, and keeps the nodes.

    That is the term which the network learns in flight, with e the tracking error, c the slope of
    the sliding surface, yd the reference and f the vehicle's own dynamics.

    A scenario of attitude steps places the attitude nodes, and any other the position nodes.
    """
    refuse_existing(out)
    scenario = load_scenario(scenario, airframe)
    plant = cases(scenario.undisturbed(), 1, seed, tuning=True)[0]
    duration = min(scenario.duration, _MAX_FLIGHT_S)
    flight = simulate(plant.scenario, LAW, gains=gains, seed=plant.seed, duration=duration)
    if flight.failure:
        raise TercelError(f"There are no samples to fit. {flight.failure}")
    if stage_of(scenario) == "attitude":
        names = node_parameters("RBF")
        inputs, targets = _attitude_samples(flight, scenario)
    else:
        names = node_parameters("RBFP")
        inputs, targets = _position_samples(flight)
    random = np.random.default_rng(seed)
    picks = random.choice(targets.size, SAMPLES)
    inputs = inputs.reshape(targets.size, -1)[picks]
    targets = targets.ravel()[picks]

    # Each row of `names` is a node: the coordinates of its centre, and then its width.
    start = configure(scenario, LAW, gains).parameters
    present = np.array([[start[name] for name in row] for row in names])
    width = PARAMETERS[names[0][-1]]
    reach = np.minimum(1.5 * np.abs(inputs).max(axis=0), width.maximum)
    low = np.tile([*-reach, width.minimum], (NODES, 1))
    high = np.tile([*reach, max(reach.max(), 1)], (NODES, 1))
    # With the nodes as both bounds, only the weights are free.
    _, before = _fit(inputs, targets, present, present, random)
    nodes, after = _fit(inputs, targets, low, high, random)

    placed = dict(zip(np.ravel(names).tolist(), nodes.round(3).ravel().tolist(), strict=True))
    errors = {"no_network": float(np.abs(targets).mean()), "before": before, "after": after}
    placed = given_gains(gains) | placed
    if out:
        comment = f"{LAW}'s nodes, placed on {scenario.name} with {scenario.airframe.name}."
        write_gains(out, placed, comment)
    return Placement(placed, errors, out)


def _fit(
    inputs: Floats, targets: Floats, low: Floats, high: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """The best nodes within the bounds, and their error.

    A particle holds the nodes and then the weights. The weights are discarded, as the law learns
    its own in flight.
    """

    def cost(particle: Floats) -> float:
        nodes = particle[:-NODES].reshape(low.shape)
        weights = particle[-NODES:]
        return float(np.abs(activations(inputs, nodes) @ weights - targets).mean())

    weight = np.full(NODES, 2 * np.abs(targets).max())
    best, error = minimise(cost, np.append(low, -weight), np.append(high, weight), random)
    return best[:-NODES].reshape(low.shape), error


def _attitude_samples(flight: Recording, scenario: Scenario) -> tuple[Floats, Floats]:
    """The network's inputs, shaped (ticks, axes, 5), and its targets, shaped (ticks, axes)."""
    reference = flight.output("reference")
    rate = flight.truth["rate"].astype(float)
    error = np.radians(error_degrees(reference, flight.truth["attitude"]))
    goal = np.radians(euler_degrees(reference))
    turn_rates = np.radians(error_degrees(reference[:-1], reference[1:])) * flight.rate_hz
    goal_rate = np.vstack([turn_rates[:1], turn_rates])
    goal_acceleration = np.gradient(goal_rate, 1 / flight.rate_hz, axis=0)
    rate_error = rate - goal_rate
    goal_tilt = goal * (1, 1, 0)  # The dynamics do not depend on the heading.
    inputs = [error, rate_error, goal_tilt, goal_rate, goal_acceleration]

    inertia = np.array(scenario.airframe.inertia)
    gyroscopic = -np.cross(rate, inertia * rate) / inertia
    dynamics = gyroscopic - np.mean(scenario.spread.rate_damping) * rate
    slopes = [flight.parameters[f"RBF_C_{axis}"] for axis in "RPY"]
    return np.stack(inputs, axis=-1), slopes * rate_error - goal_acceleration + dynamics


def _position_samples(flight: Recording) -> tuple[Floats, Floats]:
    """The same for the position network."""
    truth = flight.truth
    goal = flight.input("setpoint_position")
    goal_rate = flight.input("setpoint_velocity")
    goal_acceleration = flight.input("setpoint_acceleration")
    max_error = flight.parameters["POS_ERROR_MAX"]
    error = np.clip(truth["position"] - goal, -max_error, max_error)
    rate_error = truth["velocity"] - goal_rate
    goal_offset = np.clip(goal - goal[0], -FARTHEST_GOAL, FARTHEST_GOAL)
    inputs = [error, rate_error, goal_offset, goal_rate, goal_acceleration]

    # At right angles to the thrust, the only specific force is drag.
    attitude = Rotation.from_quat(truth["attitude"], scalar_first=True)
    drag = attitude.apply(truth["specific_force"] * (1, 1, 0))
    slopes = [flight.parameters[f"RBFP_C_{axis}"] for axis in "HHV"]
    return np.stack(inputs, axis=-1), slopes * rate_error - goal_acceleration + drag
