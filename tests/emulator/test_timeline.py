import math
import random

from tercel.hil.emulator.timeline import Timeline


class Counter:
    """A processor that stops exactly at its limit."""

    total = limit = 0

    def stop_at(self, total):
        self.limit = total


def test_the_processor_never_stops_short_of_an_event():
    """If it did, it would be given the same limit again, for ever."""
    chance = random.Random(1)
    for _ in range(20_000):
        counter = Counter()
        timeline = Timeline(counter)
        timeline.set_speed(chance.choice([168e6, 216e6, 480e6]))
        timeline.sleep_until(chance.uniform(0, 1))
        # Rounding decides when the event is a whole number of cycles away, as SysTick's are.
        time = math.nextafter(timeline.now + chance.randrange(5000) / 1000, math.inf)
        timeline.allow_until(time)
        counter.total = counter.limit
        assert time <= timeline.now < time + 3 / timeline.hz
