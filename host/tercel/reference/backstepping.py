"""backstepping: the slung-load paper's law, repaired. See docs/reference/paper-laws.md."""

import numpy as np

from tercel.reference.law import Vector, clip
from tercel.reference.rbf_channel import AttitudeChannel, Channel, Tracking
from tercel.reference.sliding import update_weights

CENTRES = np.arange(-2.0, 3.0)
WIDTH = 5.0


class BacksteppingChannel(Channel):
    def start(self, tracking: Tracking, trim: float) -> None:
        self.weights: Vector = np.zeros(len(CENTRES))
        self.compensator = clip(-trim, self.authority)

    def demand(self, tracking: Tracking) -> float:
        gain = self.channel_gain
        limit = self.authority
        e = tracking.error
        de = tracking.rate_error
        basis = np.exp(-((e - CENTRES) ** 2 + (de - CENTRES) ** 2) / WIDTH**2)
        self.surface = de + gain("ALPHA") * e
        self.network = float(self.weights @ basis)
        nominal = tracking.goal_acceleration - gain("ALPHA") * de
        switching = gain("H") * limit * clip(self.surface / gain("PHI"), 1)
        sliding = gain("GAMMA") * self.surface + switching
        demand = nominal - sliding - self.network - self.compensator

        signal = self.learning_signal(self.surface, demand, tracking)
        weight_rates = gain("ETA1") * signal * basis
        self.weights = update_weights(self.weights, weight_rates, self.period, limit)
        compensator_rate = np.array(gain("ETA2") * signal)
        compensator = np.array(self.compensator)
        self.compensator = float(update_weights(compensator, compensator_rate, self.period, limit))
        return demand


class Law(BacksteppingChannel, AttitudeChannel):
    prefix = "BS"
