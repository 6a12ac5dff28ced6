"""An emulated Pixhawk on a desk, with a ground station on TELEM2."""

from random import Random

from support.ground_station import talk_to

from tercel.airframe import load_airframe
from tercel.hil.emulator.attached.pixhawk import Pixhawk
from tercel.link.hardware import read_hardware
from tercel.link.parameters import set_parameters


def without_second_imu(board):
    board.other_imus[0].present = False


class Bench(Pixhawk):
    def __init__(self, name, prepare=lambda board: None, settle=0.6, **options):
        super().__init__(name, powered=False, **options)
        prepare(self)
        self.power_cycle()
        self.link = talk_to(self)
        self.run(settle)

    @property
    def seen(self):
        return read_hardware(self.link)

    def set(self, **parameters):
        set_parameters(self.link, parameters)
        self.run(0.05)

    def load_airframe(self, airframe="x500", **more):
        """Unless `more` says otherwise, the ESCs' idle counts as measured."""
        self.set(**load_airframe(airframe).parameters | {"PWM_MIN": 1000} | more)

    def release_safety(self):
        self.io.hold_safety_switch()
        self.run(0.06)

    def add_noise(self):
        """Without any, the estimator takes the IMU to be stuck."""
        world, random, on_sleep = self.surroundings, Random(0), self.chip.on_sleep
        self.turning = (0, 0, 0)

        def jitter():
            on_sleep()
            world.rates = [random.gauss(rate, 0.003) for rate in self.turning]
            world.specific_force = [random.gauss(mean, 0.02) for mean in (0, 0, -9.81)]

        self.chip.on_sleep = jitter

    def widest_pulse(self, seconds):
        """On any motor pin, looked at twice a millisecond."""
        widest, end = 0, self.now + seconds
        while self.now < end:
            self.run(0.0005)
            widest = max(widest, *self.io.widths(), *self.aux_widths())
        return widest
