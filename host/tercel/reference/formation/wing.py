"""The two fixed-wing laws. Each gives a rate of airspeed and a bank."""

from collections.abc import Mapping

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.reference.formation.relayed import Guidance
from tercel.reference.formation.view import Vector, View
from tercel.reference.wing.table import Model

_SPEED_LIMIT_TIME = 2
"""s. The airspeed nears either of its limits no faster than with this time constant."""
_LEAD = 1.2
"""How far ahead in a turn the model is read, in multiples of the bank's lag."""


def _in_track(vector: Vector, heading: float) -> Vector:
    """A world vector's parts along the track and to the right of it."""
    cosine = np.cos(heading)
    sine = np.sin(heading)
    return np.array([[cosine, sine], [-sine, cosine]]) @ vector[:2]


def _command(wanted: Vector, drift: Vector, view: View, parameters: Mapping[str, float]) -> Vector:
    """The rate of airspeed and the bank that give the acceleration `wanted`.

    `drift` holds the rates of airspeed and heading that the vehicle would have with no command.
    """
    speed = view.airspeed
    along, right = _in_track(wanted, view.heading)
    slowest = (parameters["WING_SPEED_MIN"] - speed) / _SPEED_LIMIT_TIME
    fastest = (parameters["WING_SPEED_MAX"] - speed) / _SPEED_LIMIT_TIME
    speed_rate = np.clip(along, slowest, fastest) - drift[0]
    turn_rate = right / speed - drift[1]
    bank = np.arctan(turn_rate * speed / GRAVITY)
    return np.array(
        [
            np.clip(speed_rate, -parameters["WING_BRAKE"], parameters["WING_ACCEL"]),
            np.clip(bank, -parameters["WING_BANK"], parameters["WING_BANK"]),
        ]
    )


def _drift(model: Model, speed: float, heading: float) -> Vector:
    return np.asarray(model(np.array([speed]), np.array([heading]))[0])


class WingConsensus:
    """The fixed-wing paper's law: (a, w) = -mu + G^-1 (-k1 eps - k2 eps' + p0'')."""

    def __init__(self, parameters: Mapping[str, float], model: Model) -> None:
        self._parameters = parameters
        self._model = model

    def step(self, view: View) -> Vector:
        parameters = self._parameters
        predicts = bool(parameters["FORM_PREDICT"])
        error, rate = view.consensus(parameters["FORM_LEADER"], predicts)
        _, _, leader_acceleration = view.from_leader(predicts)
        wanted = leader_acceleration - parameters["GPC_KP"] * error - parameters["GPC_KD"] * rate
        drift = _drift(self._model, view.airspeed, view.heading)
        return _command(wanted, drift, view, parameters)


class WingLaw:
    """`formation` for a fixed wing, with a disturbance observer on airspeed and heading."""

    def __init__(
        self, parameters: Mapping[str, float], period: float, model: Model, first: View
    ) -> None:
        self._parameters = parameters
        self._period = period
        self._model = model
        self._guidance = Guidance(parameters, period, (1, 1, 0))
        self._modelled = np.array([first.airspeed, first.heading])
        self._lagged_command = np.zeros(2)
        self._lags = np.array([parameters["WING_LAG_SPEED"], parameters["WING_LAG_BANK"]])

    def step(self, view: View) -> Vector:
        parameters = self._parameters
        speed = view.airspeed
        heading = view.heading
        wanted, leader_acceleration = self._guidance.step(view)

        innovation = np.array([speed, heading]) - self._modelled
        innovation[1] = (innovation[1] + np.pi) % (2 * np.pi) - np.pi
        disturbance = parameters["FORM_OBSERVER"] * innovation

        # The bank acts late, so it must cancel the drift at the heading that the wing will have.
        _, turning = _in_track(leader_acceleration, heading)
        lead = _LEAD * parameters["WING_LAG_BANK"] * turning / speed
        drift_ahead = _drift(self._model, speed, heading + lead) + disturbance
        command = _command(wanted, drift_ahead, view, parameters)

        h = self._period
        self._lagged_command += h / (h + self._lags) * (command - self._lagged_command)
        speed_rate, bank = self._lagged_command
        forced = np.array([speed_rate, GRAVITY * np.tan(bank) / speed])
        self._modelled += h * (forced + _drift(self._model, speed, heading) + disturbance)
        return command
