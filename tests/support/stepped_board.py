"""A board in another simulator."""

import select

from support.ground_station import talk_to

from tercel.bench.stepped_port import SteppedPort
from tercel.built import dialect
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.link.commands import arm, disarm
from tercel.link.hil import Lockstep, enter_hil

PATIENCE_S = 120


class PipedBoard:
    """Runs a millisecond for each line that it is sent. Lines hold octets in hexadecimal."""

    def __init__(self, requests, answers):
        self._requests, self._answers, self.serial = requests, answers, SteppedPort(self._step)

    @property
    def now(self):
        return self.serial.now

    def _step(self, octets):
        print(octets.hex(), file=self._requests, flush=True)
        assert select.select([self._answers], [], [], PATIENCE_S)[0], "the simulator is silent"
        return bytes.fromhex(self._answers.readline())


def assert_flies_like_the_host(board, name, law, duration, **changes):
    scenario, link = load_scenario(name).changed(**changes), talk_to(board)
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, configure(scenario, law, None).parameters)
    arm(link)
    flown = simulate(scenario, law, duration=duration, controller=Lockstep(link), record=False)
    disarm(link, force=True)
    expected = simulate(scenario, law, duration=duration, record=False)
    assert flown.info["ticks"] == expected.info["ticks"] > 0
    assert flown.info["output_digest"] == expected.info["output_digest"], law
