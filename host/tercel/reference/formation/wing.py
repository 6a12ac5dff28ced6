"""The two fixed-wing laws. Each gives a rate of airspeed and a bank."""

from collections.abc import Mapping

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.reference.formation.relayed import Guidance
from tercel.reference.formation.view import Vector, View
from tercel.reference.wing.table import Model


def _in_track(vector: Vector, heading: float) -> Vector:
    """Along the track, and to the right of it."""
    cosine, sine = np.cos(heading), np.sin(heading)
    return np.array([[cosine, sine], [-sine, cosine]]) @ vector[:2]


def _command(wanted: Vector, unasked: Vector, view: View, p: Mapping[str, float]) -> Vector:
    speed, (along, right) = view.airspeed, _in_track(wanted, view.heading)
    along = np.clip(along, (p["WING_SPEED_MIN"] - speed) / 2, (p["WING_SPEED_MAX"] - speed) / 2)
    bank = np.arctan((right / speed - unasked[1]) * speed / GRAVITY)
    return np.array(
        [
            np.clip(along - unasked[0], -p["WING_BRAKE"], p["WING_ACCEL"]),
            np.clip(bank, -p["WING_BANK"], p["WING_BANK"]),
        ]
    )


def _read(model: Model, speed: float, heading: float) -> Vector:
    return np.asarray(model(np.array([speed]), np.array([heading]))[0])


class WingConsensus:
    """The fixed-wing paper's: (a, w) = -mu + G^-1 (-k1 eps - k2 eps' + p0'')."""

    def __init__(self, p: Mapping[str, float], model: Model) -> None:
        self._p, self._model = p, model

    def step(self, view: View) -> Vector:
        p, predicts = self._p, bool(self._p["FORM_PREDICT"])
        error, rate = view.consensus(p["FORM_LEADER"], predicts)
        wanted = view.from_leader(predicts)[2] - p["GPC_KP"] * error - p["GPC_KD"] * rate
        return _command(wanted, _read(self._model, view.airspeed, view.heading), view, p)


class WingLaw:
    """`formation`, with an observer on airspeed and heading."""

    def __init__(self, p: Mapping[str, float], period: float, model: Model, first: View) -> None:
        self._p, self._period, self._model = p, period, model
        self._guidance = Guidance(p, (1, 1, 0))
        self._modelled, self._lagged = np.array([first.airspeed, first.heading]), np.zeros(2)
        self._lags = np.array([p["WING_LAG_SPEED"], p["WING_LAG_BANK"]])

    def step(self, view: View) -> Vector:
        p, period, speed, heading = self._p, self._period, view.airspeed, view.heading
        wanted, planned = self._guidance.step(view)
        surprise = np.array([speed, heading]) - self._modelled
        surprise[1] = (surprise[1] + np.pi) % (2 * np.pi) - np.pi
        disturbance = p["FORM_OBSERVER"] * surprise
        lead = 1.2 * p["WING_LAG_BANK"] * _in_track(planned, heading)[1] / speed
        command = _command(wanted, _read(self._model, speed, heading + lead) + disturbance, view, p)

        self._lagged += period / (period + self._lags) * (command - self._lagged)
        forced = np.array([self._lagged[0], GRAVITY * np.tan(self._lagged[1]) / speed])
        self._modelled += period * (forced + _read(self._model, speed, heading) + disturbance)
        return command
