"""The smallest law: one file and no table. `tercel fly --law examples/pd_law.py` flies it too."""

from tercel.hil.simulation import simulate
from tercel.reference.law import AxisInput, AxisLaw


class Law(AxisLaw):
    def reset(self, given: AxisInput) -> None:
        """It has no memory."""

    def step(self, given: AxisInput) -> float:
        return given.acceleration - 80 * given.error - 14 * (given.gyro - given.rate)


if __name__ == "__main__":
    print(f"{simulate('attitude', __file__, duration=5).info['attitude_rms_deg']:.2f} deg")
