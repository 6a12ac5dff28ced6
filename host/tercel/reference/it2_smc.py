"""it2-smc: adaptive-smc with Chen and Li's type-2 network. See docs/reference/paper-laws.md."""

import numpy as np

from tercel.reference import adaptive_smc
from tercel.reference.it2_network import GRID, INPUT_LIMIT, SPREAD, WIDTH, karnik_mendel, nie_tan
from tercel.reference.law import AxisInput, Vector
from tercel.reference.sliding import update_weights

MAX_RULES = 9
DRIFT_SCALE = 0.5
"""The share of the authority that an output of 1 adds to f."""
EFFECT_SCALE = 0.6
"""What an output of 1 adds to b."""
MIN_EFFECT = 0.6
"""The law divides by b."""
MIN_FIRING = 2.0**-12
"""Every rule fires at least this much, so that the output is defined far from all of them."""
COVERED = 0.3
"""A new rule is added where none fires more strongly than this."""
WIDTH_RANGE = (0.3, 1.2)
AXIS_TURNS = 3
"""The axes take turns to run their networks, one in each tick."""
RULE_TURNS = 16
"""In an axis's turns, the rules take turns to adapt their sets."""
_TIE = 2.0**-24
"""The C may order two values either way if they are closer than this."""


class Law(adaptive_smc.Law):
    """Arrays are kept flat, with room for every rule, so that parity can load the C's into them."""

    spread = SPREAD

    @property
    def exact(self) -> bool:
        """Whether the type reduction is Karnik and Mendel's, and not Nie and Tan's."""
        return bool(self.parameters["SMC_EXACT"])

    def _rows(self, sets: Vector) -> Vector:
        """A view with a row for each rule in use, and a column for each input."""
        return sets.reshape(MAX_RULES, 2)[: int(self.rules)]

    def _ends(self, weights: Vector) -> Vector:
        """A view with a row for the left ends and one for the right, of the rules in use."""
        return weights.reshape(2, MAX_RULES)[:, : int(self.rules)]

    def _add_rule(self, means: Vector) -> None:
        self.rules += 1
        self._rows(self.means)[-1] = means
        self._rows(self.widths)[-1] = WIDTH

    def reset(self, given: AxisInput) -> None:
        super().reset(given)
        self.rules = 0
        self.drift = 0.0
        self.effect = 1.0
        self.means = np.zeros(2 * MAX_RULES)
        self.widths = np.zeros(2 * MAX_RULES)
        self.drift_weights = np.zeros(2 * MAX_RULES)
        self.effect_weights = np.zeros(2 * MAX_RULES)
        if self.parameters["SMC_GROW"]:
            self._add_rule(_inputs(given, given.gyro))
        else:
            for means in GRID:
                self._add_rule(means)

    def model(self, given: AxisInput, rate: float) -> tuple[float, float]:
        if given.tick % AXIS_TURNS == self.axis:
            self._evaluate(_inputs(given, rate))
        return self.drift, self.effect

    def _evaluate(self, inputs: Vector) -> None:
        self._inputs = inputs
        gap = np.abs(inputs - self._rows(self.means))
        # The far end of an uncertain mean gives the lower strength, and the near end the upper.
        to_far_end = gap + self.spread
        to_near_end = np.maximum(gap - self.spread, 0)
        self._distances = np.array([to_far_end, to_near_end]) / self._rows(self.widths)
        self._firing = np.exp(-np.square(self._distances).sum(axis=2) / 2) + MIN_FIRING

        self._drift_bases, self._drifts = self._reduce("drift_weights")
        self._effect_bases, self._effects = self._reduce("effect_weights")
        self.drift = DRIFT_SCALE * self.authority * float(self._drifts.mean())
        self.effect = max(1 + EFFECT_SCALE * float(self._effects.mean()), MIN_EFFECT)

    def _reduce(self, name: str) -> tuple[Vector, Vector]:
        """For the weights `name`: the bases of the output's left and right end, and those ends."""
        weights = self._ends(getattr(self, name))
        lower, upper = self._firing
        if self.exact:
            left, _ = karnik_mendel(lower, upper, weights[0])
            _, right = karnik_mendel(lower, upper, weights[1])
        else:
            left = right = nie_tan(lower, upper)
        bases = np.array([left, right])
        ends = (weights * bases).sum(axis=1)
        # A weight that equals its end may take either strength. The output is the same, but what
        # is learned from it is not.
        if self.exact and self.rules > 1 and (np.abs(weights.T - ends) < _TIE).any():
            self.undecided |= {name, "means", "widths"}
        return bases, ends

    def learn(self, given: AxisInput, sigma: float, command: float) -> None:
        turn, axis = divmod(given.tick, AXIS_TURNS)
        if axis != self.axis:
            return
        h = AXIS_TURNS * self.period
        rule = turn % RULE_TURNS
        if rule < self.rules:
            self._adapt_sets(rule, -RULE_TURNS * h * self.gain("SMC_GP") * sigma)

        drift_scale = DRIFT_SCALE * self.authority
        drift_rate = -self.gain("SMC_GF") * sigma * self._drift_bases / drift_scale
        drift_weights = self._ends(self.drift_weights)
        drift_weights[:] = update_weights(drift_weights, drift_rate, h)

        effect_rate = -self.gain("SMC_GB") * sigma * command * self._effect_bases / EFFECT_SCALE
        effect_weights = self._ends(self.effect_weights)
        effect_weights[:] = update_weights(effect_weights, effect_rate, h)

        if self.parameters["SMC_GROW"] and given.airborne and given.shortfall == 0:
            self._grow()

    def _grow(self) -> None:
        """Adds a rule at an input that none covers. Its weights leave the outputs as they are."""
        coverage = float(self._firing.mean(axis=0).max())
        if self.rules < MAX_RULES and not self.exceeds(coverage, COVERED):
            self._add_rule(self._inputs)
            self._ends(self.drift_weights)[:, -1] = self._drifts
            self._ends(self.effect_weights)[:, -1] = self._effects

    def _adapt_sets(self, rule: int, step: float) -> None:
        """A gradient step on one rule's means and widths, by the chain rule through ln F."""
        above_ends = self._ends(self.drift_weights)[:, rule] - self._drifts
        by_end = above_ends * self._drift_bases[:, rule] / 2
        # The output's derivatives by the logarithms of the lower and the upper strength.
        if self.exact:
            uses_upper = np.array([above_ends[0] < 0, above_ends[1] > 0])
            by_strength = np.array([by_end[~uses_upper].sum(), by_end[uses_upper].sum()])
        else:
            by_strength = by_end.sum() * self._firing[:, rule] / self._firing[:, rule].sum()

        means = self._rows(self.means)[rule]
        widths = self._rows(self.widths)[rule]
        distances = self._distances[:, rule]
        offsets = self._inputs - means
        # The lower set has a corner at its mean, where the derivative changes sign.
        if (np.abs(offsets) < _TIE).any():
            self.undecided.add("means")
        by_mean = by_strength @ distances * np.sign(offsets) / widths
        by_width = by_strength @ distances**2 / widths
        means[:] = np.clip(means + step * by_mean, -INPUT_LIMIT, INPUT_LIMIT)
        widths[:] = np.clip(widths + step * by_width, *WIDTH_RANGE)


def _inputs(given: AxisInput, rate: float) -> Vector:
    """A tilt of 20 degrees, or 1.5 rad/s, moves an input by one rule of the grid."""
    return np.clip([given.tilt / 0.35, rate / 1.5], -INPUT_LIMIT, INPUT_LIMIT)
