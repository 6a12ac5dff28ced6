"""it2-smc: adaptive-smc with Chen and Li's type-2 network. See docs/laws/it2-smc.md."""

import numpy as np

from tercel.reference import adaptive_smc
from tercel.reference.it2_network import GRID, INPUT_LIMIT, SPREAD, WIDTH, karnik_mendel, nie_tan
from tercel.reference.law import AxisInput, Vector
from tercel.reference.sliding import learned

MOST_RULES = 9
DRIFT_SCALE = 0.5
EFFECT_SCALE = 0.6
LEAST_FIRING = 2.0**-12
COVERED = 0.3
WIDTHS = 0.3, 1.2
AXIS_TURNS, RULE_TURNS = 3, 16
"""The axes take turns to run their networks, and in those the rules take turns to reshape."""
_TIE = 2.0**-24


class Law(adaptive_smc.Law):
    """Arrays are kept flat, with room for every rule, as the C keeps them."""

    spread = SPREAD

    @property
    def exact(self) -> bool:
        return bool(self.parameters["SMC_EXACT"])

    def _rows(self, sets: Vector) -> Vector:
        """A view with a row for each rule in use, and a column for each input."""
        return sets.reshape(MOST_RULES, 2)[: int(self.rules)]

    def _ends(self, weights: Vector) -> Vector:
        """A view with a row for the left ends and one for the right, of the rules in use."""
        return weights.reshape(2, MOST_RULES)[:, : int(self.rules)]

    def _add_rule(self, means: Vector) -> None:
        self.rules += 1
        self._rows(self.means)[-1], self._rows(self.widths)[-1] = means, WIDTH

    def reset(self, given: AxisInput) -> None:
        super().reset(given)
        self.rules, self.drift, self.effect = 0, 0.0, 1.0
        self.means, self.widths, self.drift_weights, self.effect_weights = np.zeros((4, 18))
        for means in [_inputs(given, given.gyro)] if self.parameters["SMC_GROW"] else GRID:
            self._add_rule(means)

    def model(self, given: AxisInput, rate: float) -> tuple[float, float]:
        if given.tick % AXIS_TURNS == self.axis:
            self._evaluate(_inputs(given, rate))
        return self.drift, self.effect

    def _evaluate(self, inputs: Vector) -> None:
        self._inputs = inputs
        gap = np.abs(self._inputs - self._rows(self.means))
        # To the far end of each uncertain mean, for the lower strength, and to the near end.
        reach = np.array([gap + self.spread, np.maximum(gap - self.spread, 0)])
        self._distances = reach / self._rows(self.widths)
        self._firing = np.exp(-np.square(self._distances).sum(axis=2) / 2) + LEAST_FIRING

        self._drift_bases, self._drifts = self._reduce("drift_weights")
        self._effect_bases, self._effects = self._reduce("effect_weights")
        self.drift = DRIFT_SCALE * self.authority * float(self._drifts.mean())
        self.effect = max(1 + EFFECT_SCALE * float(self._effects.mean()), 0.6)

    def _reduce(self, name: str) -> tuple[Vector, Vector]:
        """The bases of the left and right end of an output, and those ends."""
        weights, (lower, upper) = self._ends(getattr(self, name)), self._firing
        if self.exact:
            bases = np.array([karnik_mendel(lower, upper, weights[end])[end] for end in (0, 1)])
        else:
            bases = np.tile(nie_tan(lower, upper), (2, 1))
        ends = (weights * bases).sum(axis=1)
        # A weight that equals its end may take either strength, to the same output.
        if self.exact and self.rules > 1 and (np.abs(weights.T - ends) < _TIE).any():
            self.undecided |= {name, "means", "widths"}
        return bases, ends

    def learn(self, given: AxisInput, sigma: float, command: float) -> None:
        turn, axis = divmod(given.tick, AXIS_TURNS)
        if axis != self.axis:
            return
        gain, h = self.gain, AXIS_TURNS * self.period
        if (rule := turn % RULE_TURNS) < self.rules:
            self._reshape(rule, -RULE_TURNS * h * gain("SMC_GP") * sigma)
        drift_rate = -gain("SMC_GF") * sigma * self._drift_bases / (DRIFT_SCALE * self.authority)
        effect_rate = -gain("SMC_GB") * sigma * command * self._effect_bases / EFFECT_SCALE
        for weights, rate in (self.drift_weights, drift_rate), (self.effect_weights, effect_rate):
            self._ends(weights)[:] = learned(self._ends(weights), rate, h)

        may_grow = self.parameters["SMC_GROW"] and given.airborne and given.shortfall == 0
        coverage = float(self._firing.mean(axis=0).max())
        if may_grow and self.rules < MOST_RULES and not self.exceeds(coverage, COVERED):
            self._add_rule(self._inputs)
            self._ends(self.drift_weights)[:, -1] = self._drifts
            self._ends(self.effect_weights)[:, -1] = self._effects

    def _reshape(self, rule: int, step: float) -> None:
        """A gradient step on one rule's means and widths, by the chain rule through ln F."""
        leads = self._ends(self.drift_weights)[:, rule] - self._drifts
        by_firing = leads * self._drift_bases[:, rule] / 2
        if self.exact:
            at_upper = np.array([leads[0] < 0, leads[1] > 0])
            pulls = np.array([by_firing[~at_upper].sum(), by_firing[at_upper].sum()])
        else:
            pulls = by_firing.sum() * self._firing[:, rule] / self._firing[:, rule].sum()
        means, widths = self._rows(self.means)[rule], self._rows(self.widths)[rule]
        distances = self._distances[:, rule]
        by_mean = pulls @ distances * np.sign(self._inputs - means) / widths
        if (np.abs(self._inputs - means) < _TIE).any():  # the lower set has a corner there
            self.undecided.add("means")
        by_width = pulls @ distances**2 / widths
        means[:] = np.clip(means + step * by_mean, -INPUT_LIMIT, INPUT_LIMIT)
        widths[:] = np.clip(widths + step * by_width, *WIDTHS)


def _inputs(given: AxisInput, rate: float) -> Vector:
    return np.clip([given.tilt / 0.35, rate / 1.5], -INPUT_LIMIT, INPUT_LIMIT)
