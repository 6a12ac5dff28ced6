"""rbf-smc: Li et al.'s law, repaired. See docs/laws/rbf-smc.md."""

from functools import cached_property

import numpy as np

from tercel.reference.law import Vector, clip
from tercel.reference.rbf_channel import AttitudeChannel, Channel, Tracking
from tercel.reference.sliding import learned

NODES = 5
INPUTS = ("E", "DE", "R", "DR", "DDR")


def node_parameters(prefix: str) -> list[list[str]]:
    """A row of names for each node: its centre on each input, then its width."""
    families = [*(f"{prefix}_AT_{name}" for name in INPUTS), f"{prefix}_WIDTH"]
    return [[f"{family}_{node + 1}" for family in families] for node in range(NODES)]


def activations(inputs: Vector, nodes: Vector) -> Vector:
    """From inputs (..., 5) and nodes laid out as in `node_parameters`, to (..., 5)."""
    squares = np.square(inputs[..., None, :] - nodes[:, :-1]).sum(axis=-1)
    return np.exp(-squares / (2 * nodes[:, -1] ** 2))


class RbfChannel(Channel):
    @cached_property
    def _nodes(self) -> Vector:
        return np.array([[self.parameters[n] for n in row] for row in node_parameters(self.prefix)])

    def _basis(self, t: Tracking) -> Vector:
        inputs = t.error, t.rate_error, t.goal, t.goal_rate, t.goal_acceleration
        return activations(np.array(inputs), self._nodes)

    def start(self, tracking: Tracking, trim: float) -> None:
        share = -trim / max(self._basis(tracking).sum(), 1)
        self.weights: Vector = np.full(NODES, clip(share, self.authority))

    def demand(self, tracking: Tracking) -> float:
        own, basis = self.own, self._basis(tracking)
        self.surface = s = own("C") * tracking.error + tracking.rate_error
        self.network = float(self.weights @ basis)
        switching = own("XI") * self.authority * clip(s / own("PHI"), 1)
        demand = -self.network - own("TAU") * s - switching
        rate = own("G") * self.teacher(s, demand, tracking) * basis
        self.weights = learned(self.weights, rate, self.period, self.authority)
        return demand


class Law(RbfChannel, AttitudeChannel):
    prefix = "RBF"
