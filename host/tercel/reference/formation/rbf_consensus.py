"""The quadrotor consensus paper's law and its two baselines, on all three axes at once."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from tercel.reference.formation.view import Vector, View

Form = Literal["full", "rank-one", "sigma", "nominal"]

_NODES = 25
"""Each axis's network is a grid of five positions by five velocities."""
_WIDTH = 0.7
_HORIZONTAL_CENTRES = (-6, -3, 0, 3, 6)
_VERTICAL_CENTRES = (-2, -3.5, -5, -7.5, -9)
_POSITIONS = np.repeat([_HORIZONTAL_CENTRES, _HORIZONTAL_CENTRES, _VERTICAL_CENTRES], 5, axis=1)
_VELOCITIES = np.tile([-0.6, -0.3, 0, 0.3, 0.6], 5)


class RbfConsensus:
    """The law, in one of four forms that differ in how the weights W are corrected.

    `full` is the paper's, with its matrices P and Q, on every axis at every step. `rank-one`
    replaces those matrices with their latest terms, `sigma` is a plain leak, and `nominal` learns
    nothing. These three fly, and in them the axes take turns to run their networks.

    Each axis is modelled as p'' = -a2 p - a1 p' + b (u + W psi). Arrays have a row for each axis.
    """

    def __init__(self, parameters: Mapping[str, float], period: float, form: Form) -> None:
        def by_axis(name: str) -> Vector:
            return np.array([parameters[f"RBFC_{name}_{suffix}"] for suffix in "HHV"])

        self._parameters = parameters
        self._period = period
        self._form = form
        self._coupling = by_axis("COUPLING")
        self._kp = by_axis("KP")
        self._kd = by_axis("KD")
        self._gamma = by_axis("GAMMA")[:, None]
        self._kw = by_axis("KW")[:, None]
        self._a1 = np.array([0, 0, parameters["FORM_Z_DAMPING"]])
        self._a2 = np.array([0, 0, parameters["FORM_Z_SPRING"]])
        self._b = np.array([1, 1, parameters["FORM_Z_GAIN"]])

        self._steps = 0
        self._weights = np.zeros((3, _NODES))
        self._network = np.zeros(3)
        self._filtered_basis = np.zeros((3, _NODES))
        self._filtered_velocity = np.zeros(3)
        self._filtered_known = np.zeros(3)
        self._p_matrix = np.zeros((3, _NODES, _NODES))
        self._q_vector = np.zeros((3, _NODES))

    def step(self, view: View) -> Vector:
        """The commanded acceleration."""
        predicts = bool(self._parameters["FORM_PREDICT"])
        error, rate = view.consensus(self._parameters["FORM_LEADER"], predicts)
        surface = self._kp * error + self._kd * rate

        basis = _basis(view)
        intervals = self._learning_intervals()
        self._steps += 1
        self._network = np.where(intervals > 0, (self._weights * basis).sum(axis=1), self._network)
        limit = self._parameters["FORM_ACCEL"]
        command = np.clip(-self._coupling * surface - self._network, -limit, limit)
        if self._form == "nominal":
            return command

        # Every term of the model passes the same lag, so that no acceleration need be measured.
        filter_time = self._parameters["RBFC_FILTER"]
        position, velocity, _ = view.from_leader(predicts)
        filtered_acceleration = (velocity - self._filtered_velocity) / filter_time
        correction = self._correction(filtered_acceleration - self._filtered_known)
        interval = intervals[:, None]
        self._weights += interval * self._gamma * (basis * surface[:, None] - self._kw * correction)

        regressor = self._b[:, None] * basis
        known = -self._a2 * position - self._a1 * velocity + self._b * command
        share = self._period / filter_time
        self._filtered_basis += interval / filter_time * (regressor - self._filtered_basis)
        self._filtered_velocity += share * (velocity - self._filtered_velocity)
        self._filtered_known += share * (known - self._filtered_known)
        return command

    def _learning_intervals(self) -> Vector:
        """The time, in s, that each axis's network covers in this step. 0 if it does not run."""
        if self._form == "full":
            return np.full(3, self._period)
        intervals = np.zeros(3)
        if self._steps > 0:
            intervals[(self._steps - 1) % 3] = 3 * self._period
        return intervals

    def _correction(self, unknown: Vector) -> Vector:
        """What is taken off the weights, given the filtered acceleration that the model lacks."""
        if self._form == "sigma":
            return self._weights
        basis = self._filtered_basis
        forgetting = self._parameters["RBFC_FORGET"]
        if self._form == "rank-one":
            prediction_error = (basis * self._weights).sum(axis=1) - unknown
            return basis * prediction_error[:, None] / forgetting

        estimation_error = np.einsum("aij,aj->ai", self._p_matrix, self._weights) - self._q_vector
        outer = basis[:, :, None] * basis[:, None, :]
        self._p_matrix += self._period * (outer - forgetting * self._p_matrix)
        self._q_vector += self._period * (basis * unknown[:, None] - forgetting * self._q_vector)
        return estimation_error


def _basis(view: View) -> Vector:
    """psi: how strongly each node of each axis fires."""
    position_gaps = view.position[:, None] - _POSITIONS
    velocity_gaps = view.velocity[:, None] - _VELOCITIES
    return np.exp(-(position_gaps**2 + velocity_gaps**2) / (2 * _WIDTH**2))
