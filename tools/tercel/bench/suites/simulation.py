"""Speed for each second of processor time: whole flights beside RotorPy, the plant beside l2f."""

from collections.abc import Callable, Iterator
from time import process_time

from tercel.bench import Figure
from tercel.bench.extras import absent_peer, installed
from tercel.bench.timing.l2f_steps import stepper
from tercel.bench.timing.rotorpy_hover import hover
from tercel.core.errors import TercelError
from tercel.core.table import OUTPUT
from tercel.hil.flight import fly
from tercel.hil.plant import Plant, Tape
from tercel.hil.scenario import load_scenario

_REPEATS = 3
_CHUNK = 2048
_PLANT_STEPS = 500 * _CHUNK
_STEPS_UNIT = "million steps/s"
_FLIGHTS = (("attitude", "host", 600), ("gusty-circle", "host", 600), ("attitude", "fmuv5", 15))


def run(quick: bool) -> Iterator[Figure]:
    share = 0.02 if quick else 1
    if installed("rotorpy"):
        peer = "RotorPy's bare loop"
        peer_speed = _speed(hover, share)
    else:
        peer = absent_peer("RotorPy", "rotorpy")
        peer_speed = None
    for scenario, target, seconds in _FLIGHTS:
        speed = _speed(_flight(scenario, target), share * seconds)
        name = f"{scenario} on {target}"
        yield Figure(name, speed, "x real time", peer, peer_speed, higher_is_better=True)
    yield _plant_alone(round(share * _PLANT_STEPS))


def _plant_alone(steps: int) -> Figure:
    """A quad with every default effect and sensor, damped, under constant commands."""
    scenario = load_scenario("attitude", "x500").changed(spread={"rate_damping": 5})
    tape = Tape.blank(_CHUNK + 1)
    tape.outputs["motors"][:, :4] = OUTPUT.fields["motors"].encode(0.5)
    plant = Plant(scenario)

    def step(count: float) -> None:
        for _ in range(0, int(count), _CHUNK):
            plant.run(tape, 0, _CHUNK)

    ours = _speed(step, steps) / 1e6
    if not installed("l2f"):
        return Figure("the plant alone", ours, _STEPS_UNIT, absent_peer("l2f", "l2f"), None, True)
    step_l2f = stepper()
    theirs = _speed(lambda count: step_l2f(int(count)), steps) / 1e6
    return Figure("the plant alone", ours, _STEPS_UNIT, "l2f's physics", theirs, True)


def _speed(flight: Callable[[float], object], seconds: float) -> float:
    """The best of a few whole flights, set-up included, after one that imports and compiles."""
    flight(0.01)
    times = []
    for _ in range(_REPEATS):
        start = process_time()
        flight(seconds)
        times.append(process_time() - start)
    return seconds / min(times)


def _flight(scenario: str, target: str) -> Callable[[float], None]:
    def flight(seconds: float) -> None:
        if failure := fly(scenario, target=target, duration=seconds, files=False).failure:
            raise TercelError(f"{scenario} on {target} cannot be timed. {failure}")

    return flight
