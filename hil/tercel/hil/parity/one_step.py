"""Layer 1: from the C law's own state, the reference must take the same step."""

import numpy as np
from numpy.typing import NDArray

from tercel.core.table import Field, Record
from tercel.hil.parity.case import TORQUE, Case, Check, largest_gap
from tercel.reference.law import AxisLaw, Vector
from tercel.reference.stage import axis_inputs

STRIDE = 5
"""Every so many ticks are checked. It shares no factor with a law's own periods."""
TORQUE_LIMIT = 2e-4
EDGE_SHARE = 1e-4
UNITS, SHARE = 2, 1e-3
"""A state's step may differ by this many last bits, plus this share of its size."""
TABLE_ERROR = 4e-5
"""What the C's table of membership grades may add to a state that is read from it."""
BIAS_LIMIT = 0.25
"""Last bits. Truncation leaves a mean error of half a bit, and rounding none."""


def one_step(case: Case) -> list[Check]:
    flight, reference = case.start()
    torque_gaps = np.zeros((len(case.recording.inputs), 3))
    ticks, before, after, expected = [], [], [], []
    edges = 0
    for tick, record in enumerate(case.recording.inputs):
        stage_input, start = flight.guide(record), flight.law_state(case.state)
        torque = flight.control()
        flight.actuate(torque)
        if tick % STRIDE:
            continue
        if tick:  # The first step resets both laws instead.
            for law, state in zip(reference.axes, start, strict=True):
                _load(law, case.state, state)
        wanted = reference.step(axis_inputs(stage_input, reference.authority))
        if any(law.on_edge for law in reference.axes):
            edges += 1
            continue
        torque_gaps[tick] = TORQUE.decode(torque) - wanted
        if tick:
            ticks.append(tick)
            before.append(start)
            after.append(flight.law_state(case.state))
            axes = zip(reference.axes, after[-1], strict=True)
            expected.append([_words(law, case.state, state) for law, state in axes])

    steps = _Steps(
        case.state,
        reference.axes[0].tabulated,
        ticks,
        np.array(before),
        np.array(after),
        np.array(expected),
    )
    return [
        largest_gap("torque, of authority", torque_gaps, TORQUE_LIMIT),
        steps.worst(),
        steps.bias(),
        Check("ticks skipped on a threshold", edges, np.ceil(EDGE_SHARE * len(torque_gaps))),
    ]


def _scale(law: AxisLaw, field: Field) -> float:
    """What the reference's SI value is of the C's."""
    return law.authority if field.unit.startswith("authority") else 1.0


def _load(law: AxisLaw, record: Record, state: np.void) -> None:
    for name, values in record.values(state).items():
        if hasattr(law, name):
            scale = _scale(law, record.fields[name])
            setattr(law, name, np.array(values) * scale if len(values) > 1 else values[0] * scale)


def _words(law: AxisLaw, record: Record, theirs: np.void) -> Vector:
    """The reference's state in the C's last bits, unrounded. The C's own where it has no say."""
    return np.hstack(
        [
            getattr(law, name) * 2.0**field.q / _scale(law, field)
            if hasattr(law, name) and name not in law.undecided
            else theirs[name]
            for name, field in record.fields.items()
        ]
    )


class _Steps:
    """Arrays with one row per checked tick, then the axis, then each word of the state."""

    def __init__(
        self,
        record: Record,
        tabulated: tuple[str, ...],
        ticks: list[int],
        before: NDArray[np.void],
        after: NDArray[np.void],
        expected: Vector,
    ) -> None:
        start, end = (x.view("<i4").reshape(expected.shape).astype(float) for x in (before, after))
        self.ticks = ticks
        self.names = [name for name, field in record.fields.items() for _ in range(field.count)]
        self.table_error = np.array(
            [
                TABLE_ERROR * 2.0 ** record.fields[name].q * (name in tabulated)
                for name in self.names
            ]
        )
        self.error = end - expected
        self.step = expected - start

    def worst(self) -> Check:
        size = np.maximum(np.abs(self.step), np.sqrt(np.mean(self.step**2, axis=0)))
        excess = np.abs(self.error) / (UNITS + SHARE * size + self.table_error)
        over = ~(excess <= 1)
        row, axis, word = np.unravel_index(np.argmax(over if over.any() else excess), excess.shape)
        where = f"{self._name(axis, word)}, tick {self.ticks[row]}"
        return Check("state step, of its tolerance", float(excess.max()), 1, where)

    def bias(self) -> Check:
        """The mean error, less four standard errors, of words that are exact but for rounding."""
        moves = np.abs(self.step) > 1  # Less than a bit may rightly be lost.
        moving, count = np.where(moves, self.error, np.nan), moves.sum(axis=0)
        usable = (count > 30) & (self.table_error == 0) & (np.abs(self.error).max(axis=0) <= UNITS)
        bias = np.zeros(count.shape)
        errors = moving[:, usable]
        bias[usable] = np.abs(np.nanmean(errors, axis=0)) - 4 * np.nanstd(errors, axis=0) / np.sqrt(
            count[usable]
        )
        axis, word = np.unravel_index(np.argmax(bias), bias.shape)
        return Check("state bias, last bits", float(bias.max()), BIAS_LIMIT, self._name(axis, word))

    def _name(self, axis: np.intp, word: np.intp) -> str:
        return f"{('roll', 'pitch', 'yaw')[axis]} {self.names[word]}"
