"""Simulated seconds per second of processor time at 1 kHz, beside RotorPy in the same run."""

from collections.abc import Callable, Iterator
from time import process_time

from tercel.bench import Figure
from tercel.bench.extras import absent_peer, installed
from tercel.bench.timing.rotorpy_hover import hover
from tercel.core.errors import TercelError
from tercel.hil.flight import fly

_REPEATS = 3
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
