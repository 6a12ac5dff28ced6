"""Layer 1: from the C law's own state, the reference must take the same step."""

from itertools import islice

import numpy as np

from tercel.core.table import Record
from tercel.hil.parity.case import Case, Check, index_to_report, largest_gap
from tercel.hil.parity.probes import Probe, Step
from tercel.reference.law import ReferenceLaw, Vector

STRIDE = 5
"""Every so many steps are checked. It shares no factor with a law's own periods."""
OUTPUT_LIMIT = 2e-4
# The share of ticks that may be skipped because a choice was within rounding of its threshold.
EDGE_SHARE = 1e-4
SWITCHING_EDGE_SHARE = 1e-2
# A state's step may differ by so many least significant bits (LSB), plus this share of its size.
STEP_LIMIT_LSB = 2
STEP_LIMIT_SHARE = 1e-3
TABLE_ERROR = 4e-5
"""What the C's table of membership grades may add to a state that is read from it."""
BIAS_LIMIT = 0.25
"""In LSB. Truncation leaves a mean error of half a bit, and rounding none."""
_MIN_BIAS_SAMPLES = 30


def one_step(case: Case) -> list[Check]:
    probe = case.probe()
    laws = probe.reference.axes
    state = probe.state
    gaps = np.zeros((len(case.recording.inputs), 3))
    checked = []
    expected = []
    edges = 0
    for step in islice(probe.steps(case.recording.inputs), 0, None, STRIDE):
        for law, start in zip(laws, step.before, strict=True):
            law.on_edge = False
            law.undecided = set()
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

    edge_share = SWITCHING_EDGE_SHARE if case.is_user_law and laws[0].switches else EDGE_SHARE
    errors = _StateErrors(probe, state, checked[1:], np.array(expected[1:]))
    return [
        largest_gap(probe.output, gaps, OUTPUT_LIMIT, probe.axes),
        errors.worst(),
        errors.bias(),
        Check("ticks skipped on a threshold", edges, np.ceil(edge_share * len(gaps))),
    ]


def _load(law: ReferenceLaw, record: Record, state: np.void) -> None:
    """Sets the reference's state to the C's."""
    for name, values in record.values(state).items():
        if hasattr(law, name):
            scale = law.scale(record.fields[name].unit)
            setattr(law, name, np.array(values) * scale if len(values) > 1 else values[0] * scale)


def _words(law: ReferenceLaw, record: Record, c_state: np.void) -> Vector:
    """The reference's state in LSB, unrounded. A field that it does not decide is the C's own."""
    words = []
    for name, field in record.fields.items():
        if hasattr(law, name) and name not in law.undecided:
            words.append(np.asarray(getattr(law, name)) * 2.0**field.q / law.scale(field.unit))
        else:
            words.append(c_state[name])
    return np.hstack(words)


class _StateErrors:
    """How the C's state stepped against the reference's, in arrays of (tick, axis, word)."""

    def __init__(self, probe: Probe, record: Record, steps: list[Step], expected: Vector) -> None:
        states = np.array([(step.before, step.after) for step in steps]).view("<i4")
        start, end = states.reshape(len(steps), 2, 3, -1).astype(float).swapaxes(0, 1)
        tabulated = probe.reference.axes[0].tabulated
        self.axes = probe.axes
        self.ticks = [step.tick for step in steps]
        self.names = [name for name, field in record.fields.items() for _ in range(field.count)]
        self.table_error = np.zeros(len(self.names))
        for word, name in enumerate(self.names):
            if name in tabulated:
                self.table_error[word] = TABLE_ERROR * 2.0 ** record.fields[name].q
        self.error = end - expected
        self.step = expected - start

    def worst(self) -> Check:
        """The largest error, over its tolerance."""
        rms_step = np.sqrt(np.mean(self.step**2, axis=0))
        size = np.maximum(np.abs(self.step), rms_step)
        tolerance = STEP_LIMIT_LSB + STEP_LIMIT_SHARE * size + self.table_error
        excess = np.abs(self.error) / tolerance
        row, axis, word = index_to_report(excess, 1)
        where = f"{self._name(axis, word)}, tick {self.ticks[row]}"
        return Check("state step, of its tolerance", float(excess.max()), 1, where)

    def bias(self) -> Check:
        """The mean error, less four standard errors, of words that are exact but for rounding."""
        moves = np.abs(self.step) > 1  # A step of less than a bit may rightly be lost.
        count = moves.sum(axis=0)
        exact = (self.table_error == 0) & (np.abs(self.error).max(axis=0) <= STEP_LIMIT_LSB)
        usable = exact & (count > _MIN_BIAS_SAMPLES)
        errors = np.where(moves, self.error, np.nan)[:, usable]
        standard_error = np.nanstd(errors, axis=0) / np.sqrt(count[usable])
        bias = np.zeros(count.shape)
        bias[usable] = np.abs(np.nanmean(errors, axis=0)) - 4 * standard_error
        axis, word = np.unravel_index(np.argmax(bias), bias.shape)
        return Check("state bias, last bits", float(bias.max()), BIAS_LIMIT, self._name(axis, word))

    def _name(self, axis: np.intp, word: np.intp) -> str:
        return f"{self.axes[axis]} {self.names[word]}"
