"""The quadrotor consensus paper's law and its two baselines, on all three axes at once."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from tercel.reference.formation.view import Vector, View

Form = Literal["full", "rank-one", "sigma", "nominal"]

_WIDTH = 0.7
_SIDEWAYS, _DOWN = (-6, -3, 0, 3, 6), (-2, -3.5, -5, -7.5, -9)
_POSITIONS = np.repeat([_SIDEWAYS, _SIDEWAYS, _DOWN], 5, axis=1)
_VELOCITIES = np.tile([-0.6, -0.3, 0, 0.3, 0.6], 5)


class RbfConsensus:
    """`full` is the paper's form, with its matrices P and Q, on every axis at every step.

    In the forms that fly, the axes take turns to run their networks, from the second step on.
    """

    def __init__(self, p: Mapping[str, float], period: float, form: Form) -> None:
        def by_axis(name: str) -> Vector:
            return np.array([p[f"RBFC_{name}_{suffix}"] for suffix in "HHV"])

        self._p, self._period, self._form = p, period, form
        self._c, self._k = by_axis("COUPLING"), (by_axis("KP"), by_axis("KD"))
        self._gamma, self._kw = by_axis("GAMMA")[:, None], by_axis("KW")[:, None]
        self._a1, self._a2 = (np.array([0, 0, p[f"FORM_Z_{n}"]]) for n in ("DAMPING", "SPRING"))
        self._b = np.array([1, 1, p["FORM_Z_GAIN"]])
        self._w, self._f, self._q = np.zeros((3, 3, 25))
        self._matrix = np.zeros((3, 25, 25))
        self._dv_f, self._h_f, self._learned = np.zeros((3, 3))
        self._steps = 0

    def step(self, view: View) -> Vector:
        p, period = self._p, self._period
        predicts, kf = bool(p["FORM_PREDICT"]), p["RBFC_FILTER"]
        error, rate = view.consensus(p["FORM_LEADER"], predicts)
        dp, dv, _ = view.from_leader(predicts)
        s = self._k[0] * error + self._k[1] * rate
        gaps = view.position[:, None] - _POSITIONS, view.velocity[:, None] - _VELOCITIES
        psi = np.exp(-(gaps[0] ** 2 + gaps[1] ** 2) / (2 * _WIDTH**2))
        due = np.arange(3) == (self._steps - 1) % 3 if self._steps else np.zeros(3, bool)
        spans = (np.ones(3) if self._form == "full" else 3 * due)[:, None] * period
        self._steps += 1
        self._learned = np.where(spans[:, 0] > 0, (self._w * psi).sum(axis=1), self._learned)
        u = np.clip(-self._c * s - self._learned, -p["FORM_ACCEL"], p["FORM_ACCEL"])
        if self._form == "nominal":
            return u

        y = (dv - self._dv_f) / kf - self._h_f
        self._w += spans * self._gamma * (psi * s[:, None] - self._kw * self._correction(y))
        self._f += spans / kf * (self._b[:, None] * psi - self._f)
        self._dv_f += period / kf * (dv - self._dv_f)
        self._h_f += period / kf * (-self._a2 * dp - self._a1 * dv + self._b * u - self._h_f)
        return u

    def _correction(self, y: Vector) -> Vector:
        f, w, forget = self._f, self._w, self._p["RBFC_FORGET"]
        if self._form == "sigma":
            return w
        if self._form == "rank-one":
            return f * ((f * w).sum(axis=1) - y)[:, None] / forget
        estimation_error = np.einsum("aij,aj->ai", self._matrix, w) - self._q
        self._matrix += self._period * (f[:, :, None] * f[:, None, :] - forget * self._matrix)
        self._q += self._period * (f * y[:, None] - forget * self._q)
        return estimation_error
