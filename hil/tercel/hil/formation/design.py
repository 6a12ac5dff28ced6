"""Linear design: each loop's poles with the vehicle's lag, and the quadrotor paper's gains."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.linalg import solve_continuous_are

from tercel.core.errors import InputError
from tercel.core.members import STEP_RATE
from tercel.core.table import ENUMS
from tercel.hil.formation.scenario import Formation

# The quadrotor paper's identified vehicle: x'' = -a1 x' - a2 x + a3 u.
IDENTIFIED_HEIGHT = (0.1862, 0.1093, 1.2737)
IDENTIFIED_PITCH = (25.353, 179.523, 177.246)
IDENTIFIED_ROLL = (22.747, 170.635, 167.685)

_S = Polynomial([0, 1])
"""The Laplace variable."""
_ONE = Polynomial([1])
_HOLD = 1 + _S * 0.5 / STEP_RATE
"""Holding each command for a step delays it by half a step, which is modelled as a lag."""
_NEIGHBOUR_WEIGHT = 0.25
"""How much the relayed law weighs the neighbours' mean error against the vehicle's own."""
_TIMEOUT_MARGIN_S = 1


@dataclass(frozen=True)
class Loop:
    """One axis of the closed loop, with all the vehicles together."""

    axis: str
    gains: dict[str, float]
    """The parameters that set it."""
    lag: float
    """Seconds by which the acceleration lags its command."""
    slowest_pole: complex

    @property
    def stable(self) -> bool:
        return self.slowest_pole.real < 0


@dataclass(frozen=True)
class _Axis:
    """One axis of a vehicle, whose position is its command times gain / (lag * body)."""

    name: str
    suffix: str
    """The ending of this axis's parameter names. A fixed wing's have none."""
    lag: Polynomial
    modelled_lag: float
    """The lag in seconds that the law assumes."""
    body: Polynomial = field(default_factory=lambda: _S**2)
    gain: float = 1.0


def coupling_matrix(formation: Formation) -> NDArray[np.float64]:
    """The papers' H: the graph's Laplacian, plus 1 for each vehicle that hears the leader."""
    return formation.laplacian + np.diag(formation.hears_leader)


def least_coupling(formation: Formation) -> float:
    """The quadrotor paper's condition on c, with the sign of its one half corrected."""
    return float(0.5 / np.linalg.eigvals(coupling_matrix(formation)).real.min() + 0.5)


def riccati_gains(model: tuple[float, float, float] = (0, 0, 1)) -> tuple[float, float]:
    """-K = B^T M, where A^T M + M A + I - M B B^T M = 0, for (a1, a2, a3)."""
    a1, a2, a3 = model
    b = np.array([[0.0], [a3]])
    m = solve_continuous_are([[0, 1], [-a2, -a1]], b, np.eye(2), [[1.0]])
    position, velocity = (b.T @ m)[0]
    return float(position), float(velocity)


def _axes(formation: Formation, parameters: Mapping[str, float]) -> Iterator[_Axis]:
    if formation.plant == "wing":
        wing = formation.wing
        yield _Axis("along the track", "", 1 + wing.speed_lag * _S, parameters["WING_LAG_SPEED"])
        yield _Axis("across the track", "", 1 + wing.bank_lag * _S, parameters["WING_LAG_BANK"])
    elif formation.plant == "identified":
        for name, (a1, a2, a3) in (("north", IDENTIFIED_PITCH), ("east", IDENTIFIED_ROLL)):
            yield _Axis(name, "_H", (_S**2 + a1 * _S + a2) / a3, parameters["FORM_LAG_H"])
        a1, a2, a3 = IDENTIFIED_HEIGHT
        yield _Axis("in height", "_V", _ONE, parameters["FORM_LAG_V"], _S**2 + a1 * _S + a2, a3)
    else:
        reference_filter = (1 + _S / parameters["FORM_POLE"]) ** 3
        yield _Axis("sideways", "_H", reference_filter, parameters["FORM_LAG_H"])
        motors = (1 + parameters["AF_MOTOR_LAG"] * _S) * (1 + parameters["AF_DELAY"] * _S)
        yield _Axis("in height", "_V", motors, parameters["FORM_LAG_V"])


def _slowest_pole(fixed: Polynomial, coupled: Polynomial, matrix: NDArray[np.float64]) -> complex:
    """The loop splits into one mode for each eigenvalue x, with the poles of fixed + x coupled."""
    couplings = np.unique(np.linalg.eigvals(matrix).round(4))
    poles = np.concatenate([(fixed + coupled * complex(x)).trim().roots() for x in couplings])
    return complex(poles[poles.real.argmax()])


def _relayed_pole(formation: Formation, axis: _Axis, parameters: Mapping[str, float]) -> complex:
    """The observer cancels the body's own terms, and sees the gap between the two lags."""
    laplacian = formation.laplacian
    neighbours = np.maximum(laplacian.diagonal()[:, None], 1)
    matrix = np.eye(formation.count) + _NEIGHBOUR_WEIGHT * laplacian / neighbours
    lag = axis.lag * _HOLD
    model = 1 + axis.modelled_lag * _S
    observer = parameters["FORM_OBSERVER"]
    filtered = _S + observer if observer else _ONE
    fixed = _S**2 * (filtered * lag * model + observer * (model - lag))
    feedback = parameters["FORM_KD"] * _S + parameters["FORM_KP"]
    return _slowest_pole(fixed, feedback * filtered * model, matrix)


def _consensus_pole(
    formation: Formation, axis: _Axis, position: float, velocity: float, coupling: float = 1.0
) -> complex:
    feedback = axis.gain * coupling * (velocity * _S + position)
    return _slowest_pole(axis.body * axis.lag * _HOLD, feedback, coupling_matrix(formation))


def loops(formation: Formation, parameters: Mapping[str, float]) -> list[Loop]:
    """Each axis's linear loop over a perfect radio."""
    found = []
    for axis in _axes(formation, parameters):
        if parameters["FORM_LAW"] == ENUMS["formation_law"]["relayed"]:
            names = ["FORM_KP", "FORM_KD", "FORM_OBSERVER"]
            pole = _relayed_pole(formation, axis, parameters)
        else:
            names = ["GPC_KP", "GPC_KD"]
            if formation.plant != "wing":
                names = [f"RBFC_{name}{axis.suffix}" for name in ("KP", "KD", "COUPLING")]
            pole = _consensus_pole(formation, axis, *(parameters[name] for name in names))
        lag = float(axis.lag.deriv()(0) / axis.lag(0))
        found.append(Loop(axis.name, {name: parameters[name] for name in names}, lag, pole))
    return found


def design_figures(formation: Formation, parameters: Mapping[str, float]) -> dict[str, Any]:
    """What `tercel formation design` prints."""
    eigenvalues = np.linalg.eigvals(coupling_matrix(formation)).real
    riccati = {"sideways": riccati_gains()}
    if formation.plant == "identified":
        riccati["in height"] = riccati_gains(IDENTIFIED_HEIGHT)
    found = loops(formation, parameters)
    return {
        "ok": all(loop.stable for loop in found),
        "loops": [
            {
                "axis": loop.axis,
                "gains": loop.gains,
                "lag_s": loop.lag,
                "slowest_pole": [loop.slowest_pole.real, abs(loop.slowest_pole.imag)],
            }
            for loop in found
        ],
        "eigenvalues": [float(eigenvalues.min()), float(eigenvalues.max())],
        "hops": int(formation.hops().max()),
        "least_coupling": least_coupling(formation),
        "riccati": riccati,
    }


def refuse_unstable(formation: Formation, parameters: Mapping[str, float]) -> None:
    for loop in loops(formation, parameters):
        if not loop.stable:
            position, velocity, *_ = loop.gains
            pole = loop.slowest_pole
            gains = ", ".join(f"{name} = {value:g}" for name, value in loop.gains.items())
            raise InputError(
                f"{gains} are unstable "
                f"{loop.axis}, with this graph and the vehicle's lag of {loop.lag:.2f} s: a pole "
                f"is at {pole.real:+.2f} +- {abs(pole.imag):.2f}j. Keep {velocity} / {position} "
                "well above that lag, or lower them all."
            )


def refuse_long_relay(formation: Formation, parameters: Mapping[str, float]) -> None:
    """A member accepts the leader's state only if it is a second younger than FORM_TIMEOUT."""
    radio = formation.radio
    hops = formation.hops()
    # At each hop the state waits half a period for a beacon, and a whole one for each that is lost.
    mean_wait = (1 / (1 - radio.loss) - 0.5) / radio.rate
    age = hops.max() * (radio.delay + mean_wait)
    timeout = parameters["FORM_TIMEOUT"]
    if age > timeout - _TIMEOUT_MARGIN_S:
        raise InputError(
            f"Vehicle {hops.argmax() + 1} is {hops.max()} hops from the leader. On this radio "
            f"its news would be {age:.1f} s old, and FORM_TIMEOUT is {timeout:g} s. "
            "Let more vehicles hear the leader, or use a quicker radio."
        )
