"""The fixed-wing paper's unknown dynamics, its training set, and the models that it compares."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tercel.reference.wing.baselines import fit_network, fit_polynomial
from tercel.reference.wing.process import WingProcess
from tercel.reference.wing.table import Floats, Model, WingTable

SPEEDS = (8.0, 20.0)
"""m/s. The range of airspeed that the models cover."""
LABEL_NOISE = 0.03
"""The standard deviation of the noise on each rate of the training set."""

_FITS: dict[str, Callable[..., Model]] = {
    "gp": WingProcess.fit,
    "neural": fit_network,
    "polynomial": fit_polynomial,
}


def speed_drift(speed: Any) -> Any:
    """f1, in m/s^2."""
    return -0.0035 * np.abs(speed - 13) * np.exp(np.sqrt(0.8 * speed))


def turn_drift(speed: Any, heading: Any) -> Any:
    """f2, in rad/s."""
    sway = -0.04 * np.sqrt(speed) * np.sin(3 * heading)
    return sway + np.log(speed) * speed**-1.5 * np.cos(2 * heading)


def true_model(speed: Floats, heading: Floats) -> Floats:
    return np.column_stack([speed_drift(speed), turn_drift(speed, heading)])


def training_set() -> tuple[Floats, Floats, Floats]:
    """Airspeeds, headings and noisy rates at 50 x 50 points."""
    speeds, headings = np.meshgrid(np.linspace(*SPEEDS, 50), np.linspace(-np.pi, np.pi, 50))
    speed = speeds.ravel()
    heading = headings.ravel()
    noise = np.random.default_rng(0).normal(0, LABEL_NOISE, (len(speed), 2))
    return speed, heading, true_model(speed, heading) + noise


@cache
def paper_model(kind: str) -> Model:
    """`kind` is gp, neural, polynomial or none."""
    if kind == "none":
        return lambda speed, _: np.zeros((len(speed), 2))
    return _FITS[kind](SPEEDS, *training_set())


@cache
def paper_table(kind: str) -> WingTable:
    return WingTable.fitted(paper_model(kind), SPEEDS)
