"""Layer 1: from the C law's own state, the reference must take the same step."""

from itertools import islice

import numpy as np

from tercel.core.table import Record
from tercel.hil.parity.case import Case, Check, largest_gap
from tercel.hil.parity.probes import Probe, Step
from tercel.reference.law import ReferenceLaw, Vector

STRIDE = 5
"""Every so many steps are checked. It shares no factor with a law's own periods."""
OUTPUT_LIMIT = 2e-4
EDGE_SHARE, SWITCHING_EDGE_SHARE = 1e-4, 1e-2
UNITS, SHARE = 2, 1e-3
"""A state's step may differ by this many last bits, plus this share of its size."""
TABLE_ERROR = 4e-5
"""What the C's table of membership grades may add to a state that is read from it."""
BIAS_LIMIT = 0.25
"""Last bits. Truncation leaves a mean error of half a bit, and rounding none."""


def one_step(case: Case) -> list[Check]:
    probe = case.probe()
    laws, state = probe.reference.axes, probe.state
    gaps = np.zeros((len(case.recording.inputs), 3))
    checked, expected, edges = [], [], 0
    for step in islice(probe.steps(case.recording.inputs), 0, None, STRIDE):
        for law, start in zip(laws, step.before, strict=True):
            law.on_edge, law.undecided = False, set()
            _load(law, state, start)
        wanted = probe.reference.step(step.given)  # The first step resets both laws.
        if any(law.on_edge for law in laws):
            edges += 1
            continue
        gaps[step.tick] = step.output - wanted
        checked.append(step)
        expected.append(
            [_words(law, state, end) for law, end in zip(laws, step.after, strict=True)]
        )

    edge_share = SWITCHING_EDGE_SHARE if case.is_users and laws[0].switches else EDGE_SHARE
    steps = _Steps(probe, state, checked[1:], np.array(expected[1:]))
    return [
        largest_gap(probe.output, gaps, OUTPUT_LIMIT, probe.axes),
        steps.worst(),
        steps.bias(),
        Check("ticks skipped on a threshold", edges, np.ceil(edge_share * len(gaps))),
    ]


def _load(law: ReferenceLaw, record: Record, state: np.void) -> None:
    for name, values in record.values(state).items():
        if hasattr(law, name):
            scale = law.scale(record.fields[name].unit)
            setattr(law, name, np.array(values) * scale if len(values) > 1 else values[0] * scale)


def _words(law: ReferenceLaw, record: Record, theirs: np.void) -> Vector:
    """The reference's state in the C's last bits, unrounded. The C's own where it has no say."""
    return np.hstack(
        [
            np.asarray(getattr(law, name)) * 2.0**field.q / law.scale(field.unit)
            if hasattr(law, name) and name not in law.undecided
            else theirs[name]
            for name, field in record.fields.items()
        ]
    )


class _Steps:
    """Arrays with one row per checked tick, then the axis, then each word of the state."""

    def __init__(self, probe: Probe, record: Record, steps: list[Step], expected: Vector) -> None:
        states = np.array([(step.before, step.after) for step in steps]).view("<i4")
        start, end = states.reshape(len(steps), 2, 3, -1).astype(float).swapaxes(0, 1)
        tabulated = probe.reference.axes[0].tabulated
        self.axes, self.ticks = probe.axes, [step.tick for step in steps]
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
        return f"{self.axes[axis]} {self.names[word]}"
