"""A law's margins at the corners of a scenario's spread: measured, or foretold from one flight.

A loop gain is the law's response times the plant's. So the ratio of a corner's loop gain to the
nominal one is the same for every law, and tuning need measure it only once.
"""

import numpy as np

from tercel.core.configuration import Configuration
from tercel.hil.gains import configure
from tercel.hil.rig.study import Figures
from tercel.hil.scenario import Scenario
from tercel.hil.studies.loop_gain import LoopGain, loop_gains, worst_margins
from tercel.hil.studies.trials import cases, corners

Loops = dict[str, LoopGain]


class CornerMargins:
    """The plants are those that `margins` measures by default, so that it agrees."""

    def __init__(self, scenario: Scenario) -> None:
        self._nominal = cases(scenario.nominal(), 1, 0)[0]
        self._corners = corners(scenario)
        # If each plant is told another file, the law differs too, and no ratio holds.
        self._known = (
            None if scenario.belief.is_drawn else self._loops(configure(scenario, "cascade"))
        )

    def measure(self, configuration: Configuration) -> dict[str, Figures] | None:
        """By axis, the worst margins of any plant. None if one does not settle."""
        loops = self._loops(configuration)
        return loops and _worst_by_axis(loops)

    def predict(self, configuration: Configuration) -> dict[str, Figures] | None:
        """The same from the nominal plant alone, if the ratios could be measured."""
        if self._known is None:
            return self.measure(configuration)
        nominal = loop_gains(self._nominal, configuration)
        if nominal is None:
            return None
        known_nominal, *known_corners = self._known
        loops = [nominal]
        for known in known_corners:
            loops.append(
                {
                    axis: _moved(loop, known_nominal[axis], known[axis])
                    for axis, loop in nominal.items()
                }
            )
        if not all(_is_stable(each[axis], nominal[axis]) for each in loops for axis in nominal):
            return None
        return _worst_by_axis(loops)

    def _loops(self, configuration: Configuration) -> list[Loops] | None:
        measured = []
        for plant in self._nominal, *self._corners:
            loops = loop_gains(plant, configuration)
            if loops is None:
                return None
            measured.append(loops)
        return measured


def _worst_by_axis(plants: list[Loops]) -> dict[str, Figures]:
    return {axis: worst_margins([loops[axis].margins() for loops in plants]) for axis in plants[0]}


def _moved(loop: LoopGain, before: LoopGain, after: LoopGain) -> LoopGain:
    """`loop`, changed as another law's was from `before` to `after`."""
    hertz, first, second = np.intersect1d(before.hertz, after.hertz, return_indices=True)
    ratio = after.values[second] / before.values[first]
    return LoopGain(loop.hertz, loop.values * np.interp(loop.hertz, hertz, ratio))


def _is_stable(loop: LoopGain, stable: LoopGain) -> bool:
    """By Nyquist's criterion, if 1 + L circles zero as often as that of a like, stable loop."""
    phase = np.unwrap(np.angle((1 + loop.values) / (1 + stable.values)))
    return bool(abs(phase[-1] - phase[0]) < np.pi)
