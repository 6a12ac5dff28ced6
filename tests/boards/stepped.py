"""A board in another simulator, stepped one millisecond for each line that it is sent."""

import select

from boards.emulated import talk_to

from tercel.built import dialect
from tercel.hil.gains import flight_parameters
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.link.commands import arm, disarm
from tercel.link.hil import Lockstep, enter_hil

PATIENCE_S = 120
BURST = 256


class SteppedBoard:
    """Just enough of a board and its serial port for a Connection. Lines hold octets in hex."""

    timeout = 1.0

    def __init__(self, requests, answers):
        self.serial, self.now = self, 0.0
        self._requests, self._answers = requests, answers
        self._to_chip, self._from_chip = b"", b""
        self._link = talk_to(self)

    def write(self, octets):
        self._to_chip += bytes(octets)

    @property
    def in_waiting(self):
        return len(self._from_chip)

    def read(self, size=1):
        deadline = self.now + self.timeout
        while len(self._from_chip) < size and self.now < deadline:
            burst, self._to_chip = self._to_chip[:BURST], self._to_chip[BURST:]
            print(burst.hex(), file=self._requests, flush=True)
            assert select.select([self._answers], [], [], PATIENCE_S)[0], "the simulator is silent"
            self._from_chip += bytes.fromhex(self._answers.readline())
            self.now += 0.001
        octets, self._from_chip = self._from_chip[:size], self._from_chip[size:]
        return octets

    def assert_flies_like_the_host(self, name, law, duration, **changes):
        scenario, link = load_scenario(name).changed(**changes), self._link
        enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, flight_parameters(scenario, law, None))
        arm(link)
        flown = simulate(scenario, law, duration=duration, controller=Lockstep(link), record=False)
        disarm(link, force=True)
        expected = simulate(scenario, law, duration=duration, record=False)
        assert flown.info["ticks"] == expected.info["ticks"] > 0
        assert flown.info["output_digest"] == expected.info["output_digest"], law
