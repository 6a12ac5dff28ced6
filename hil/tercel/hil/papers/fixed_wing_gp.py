"""The fixed-wing paper: its models of the unknown dynamics, and four vehicles that fly on them."""

from collections.abc import Iterator

import numpy as np

from tercel.hil.formation.design import coupling_matrix
from tercel.hil.formation.laws import unchecked_plan
from tercel.hil.formation.scenario import Formation, load_formation
from tercel.hil.formation.scored import ScoredFormation
from tercel.hil.papers import Claim, at_most, smaller
from tercel.reference.wing.paper import SPEEDS, paper_model, training_set, true_model
from tercel.reference.wing.process import WingProcess
from tercel.reference.wing.table import fine_grid

_PUBLISHED_ERRORS = {
    "gp": ("Gaussian process", 0.0285, 1.2407e-4),
    "neural": ("network", 0.0471, 0.0232),
    "polynomial": ("cubic", 0.05425, 0.9851),
}
"""Each model's name, and its RMS errors in the speed's drift f1 and the heading's drift f2."""
_UNITS = ("m/s^2", "rad/s")
_SAMPLING_ERROR = 1.1
"""An RMS over one draw of the noise may exceed the published one by this much."""
_PRINTED_GAINS = {"GPC_KP": 1.5, "GPC_KD": 0.5}
_NO_LIMITS = {
    "WING_SPEED_MIN": -100.0,
    "WING_SPEED_MAX": 120.0,
    "WING_BRAKE": 60.0,
    "WING_ACCEL": 60.0,
    "WING_BANK": 1.4,
}
_BOUND = 1.0  # m, the published bound on the consensus error


def _ideal_formation() -> Formation:
    """As the paper simulates it: no wind, sensor noise, lost messages or actuator lag."""
    quiet = dict.fromkeys(
        ("position_noise", "velocity_noise", "airspeed_noise", "heading_noise"), 0
    )
    return load_formation("wing-formation").changed(
        radio={"rate": 100, "delay": 0.01, "loss": 0, "clock_drift": 0},
        sensors=quiet,
        wind={"speed": 0},
        disturbances={"gusts": 0, "command_noise": 0.02},
        wing={"speed_lag": 0, "bank_lag": 0},
    )


def _largest_error(formation: Formation, law: str, gains: dict[str, float]) -> float:
    """The largest component of the paper's consensus error, in the scored window."""
    flight = ScoredFormation(unchecked_plan(formation, law, gains))
    matrix = coupling_matrix(formation)
    largest = 0.0
    with flight.open() as fleet:
        for chunk in flight.fly(fleet):
            if chunk.times[0] >= flight.window[0] or flight.failure:
                largest = max(largest, float(np.abs(matrix @ chunk.errors).max()))
    return largest


def _model_claims() -> Iterator[Claim]:
    """The published errors match those against the noisy labels for f1, and the truth for f2."""
    speed, heading, labels = training_set()
    against = np.column_stack([labels[:, 0], true_model(speed, heading)[:, 1]])
    errors = {}
    for kind, (name, *published) in _PUBLISHED_ERRORS.items():
        errors[kind] = np.sqrt(np.mean((paper_model(kind)(speed, heading) - against) ** 2, axis=0))
        for index, target in enumerate(("f1 against the labels", "f2 against the truth")):
            error = float(errors[kind][index])
            claimed = published[index]
            holds = error <= _SAMPLING_ERROR * claimed
            yield Claim(f"RMS error of the {name}, {target}", claimed, error, holds, _UNITS[index])
    for index in range(2):
        for other in "neural", "polynomial":
            claim = f"f{index + 1}: Gaussian process against {_PUBLISHED_ERRORS[other][0]}"
            yield smaller(claim, errors["gp"][index], errors[other][index])

    process = paper_model("gp")
    grid = [axis.ravel() for axis in fine_grid(SPEEDS)]
    assert isinstance(process, WingProcess)
    misses = np.abs(process(*grid) - true_model(*grid))
    for index, channel in enumerate(process.channels):
        share = float((misses[:, index] / channel.bound().ravel()).max())
        yield at_most(f"f{index + 1}'s largest error over its uniform bound", 1.0, share, "times")


def claims() -> Iterator[Claim]:
    yield from _model_claims()
    ideal = _ideal_formation()
    gains = _PRINTED_GAINS | _NO_LIMITS
    errors = {
        kind: _largest_error(ideal, f"{kind}-consensus", gains)
        for kind in ("gp", "neural", "polynomial", "nominal")
    }
    yield at_most("Consensus error after 60 s, Gaussian process", _BOUND, errors["gp"], "m")
    yield at_most("Consensus error after 60 s, network", _BOUND, errors["neural"], "m")
    yield smaller(
        "Consensus error, Gaussian process against no model", errors["gp"], errors["nominal"]
    )
    yield smaller(
        "Consensus error, cubic against no model", errors["polynomial"], errors["nominal"]
    )
    lagging = ideal.changed(wing=load_formation("wing-formation").wing)
    error = _largest_error(lagging, "gp-consensus", _PRINTED_GAINS)
    yield at_most(
        "The bound with actuator lags and limits, which the paper omits", _BOUND, error, "m"
    )
