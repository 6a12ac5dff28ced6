"""backstepping: the slung-load paper's law, repaired. See docs/laws/backstepping.md."""

import numpy as np

from tercel.reference.law import Vector, clip
from tercel.reference.rbf_channel import AttitudeChannel, Channel, Tracking
from tercel.reference.sliding import learned

CENTRES = np.arange(-2.0, 3.0)
WIDTH = 5.0


class BacksteppingChannel(Channel):
    def start(self, tracking: Tracking, trim: float) -> None:
        self.weights: Vector = np.zeros(len(CENTRES))
        self.compensator = clip(-trim, self.authority)

    def demand(self, tracking: Tracking) -> float:
        own, h, limit = self.own, self.period, self.authority
        e, de = tracking.error, tracking.rate_error
        basis = np.exp(-((e - CENTRES) ** 2 + (de - CENTRES) ** 2) / WIDTH**2)
        self.surface = s = de + own("ALPHA") * e
        self.network = float(self.weights @ basis)
        nominal = tracking.goal_acceleration - own("ALPHA") * de
        sliding = own("GAMMA") * s + own("H") * limit * clip(s / own("PHI"), 1)
        demand = nominal - sliding - self.network - self.compensator

        teacher = self.teacher(s, demand, tracking)
        self.weights = learned(self.weights, own("ETA1") * teacher * basis, h, limit)
        rate = np.array(own("ETA2") * teacher)
        self.compensator = float(learned(np.array(self.compensator), rate, h, limit))
        return demand


class Law(BacksteppingChannel, AttitudeChannel):
    prefix = "BS"
