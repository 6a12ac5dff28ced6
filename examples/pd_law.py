"""The smallest law: one file and no table. `tercel fly --law examples/pd_law.py` flies it too."""

import tercel
from tercel.reference.law import AxisInput, AxisLaw


class Law(AxisLaw):
    def reset(self, given: AxisInput) -> None:
        """It has no memory."""

    def step(self, given: AxisInput) -> float:
        return given.acceleration - 80 * given.error - 14 * (given.gyro - given.rate)


if __name__ == "__main__":
    print(tercel.simulate("attitude", __file__, duration=5))
