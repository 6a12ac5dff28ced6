"""rbf-smc: Li et al.'s law, repaired. See docs/reference/paper-laws.md."""

from functools import cached_property

import numpy as np

from tercel.reference.law import Vector, clip
from tercel.reference.rbf_channel import AttitudeChannel, Channel, Tracking
from tercel.reference.sliding import update_weights

NODES = 5
INPUTS = ("E", "DE", "R", "DR", "DDR")


def node_parameters(prefix: str) -> list[list[str]]:
    """A row of names for each node: its centre on each input, then its width."""
    families = [*(f"{prefix}_AT_{name}" for name in INPUTS), f"{prefix}_WIDTH"]
    return [[f"{family}_{node + 1}" for family in families] for node in range(NODES)]


def activations(inputs: Vector, nodes: Vector) -> Vector:
    """From inputs (..., 5) and nodes laid out as in `node_parameters`, to (..., 5)."""
    centres = nodes[:, :-1]
    widths = nodes[:, -1]
    squared_distances = np.square(inputs[..., None, :] - centres).sum(axis=-1)
    return np.exp(-squared_distances / (2 * widths**2))


class RbfChannel(Channel):
    @cached_property
    def _nodes(self) -> Vector:
        rows = node_parameters(self.prefix)
        return np.array([[self.parameters[name] for name in row] for row in rows])

    def _basis(self, tracking: Tracking) -> Vector:
        inputs = [
            tracking.error,
            tracking.rate_error,
            tracking.goal,
            tracking.goal_rate,
            tracking.goal_acceleration,
        ]
        return activations(np.array(inputs), self._nodes)

    def start(self, tracking: Tracking, trim: float) -> None:
        # The law has no integrator, so the weights must give the trim between them.
        share = -trim / max(self._basis(tracking).sum(), 1)
        self.weights: Vector = np.full(NODES, clip(share, self.authority))

    def demand(self, tracking: Tracking) -> float:
        gain = self.channel_gain
        basis = self._basis(tracking)
        self.surface = gain("C") * tracking.error + tracking.rate_error
        self.network = float(self.weights @ basis)
        switching = gain("XI") * self.authority * clip(self.surface / gain("PHI"), 1)
        demand = -self.network - gain("TAU") * self.surface - switching

        rate = gain("G") * self.learning_signal(self.surface, demand, tracking) * basis
        self.weights = update_weights(self.weights, rate, self.period, self.authority)
        return demand


class Law(RbfChannel, AttitudeChannel):
    prefix = "RBF"
